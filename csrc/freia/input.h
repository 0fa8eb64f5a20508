// The bytes of a file or a pipe, which are read as a decoder asks for them.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "freia/call.h"

namespace vsoc::freia {

// Throws Failure with just the reason.
class Input {
 public:
  static Input of_file(const std::string& path);
  static Input of_bytes(std::string_view bytes) { return Input(-1, bytes); }
  Input(const Input&) = delete;
  ~Input();

  // Returns the next `count` bytes, or fewer at the end. They are valid until the next peek.
  std::string_view peek(size_t count) {
    if (count > buffer_.size() - at_) fill(count);
    return {buffer_.data() + at_, std::min(count, buffer_.size() - at_)};
  }
  // Returns the next byte, or EOF.
  int next() {
    const std::string_view byte = peek(1);
    return byte.empty() ? EOF : static_cast<uint8_t>(byte[0]);
  }
  bool starts_with(std::string_view text) { return peek(text.size()) == text; }
  void skip(size_t count) { at_ += count; }  // of those that were peeked at

 private:
  Input(int descriptor, std::string_view bytes) : descriptor_(descriptor), buffer_(bytes) {}
  void fill(size_t count);

  int descriptor_;  // -1 once all has been read
  std::string buffer_;
  size_t at_ = 0;
};

// Throws Failure, which names the file.
std::string read_file(const std::string& path, size_t most_bytes);

}  // namespace vsoc::freia
