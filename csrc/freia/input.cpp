#include "freia/input.h"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "freia/posix.h"

namespace vsoc::freia {

Input Input::of_file(const std::string& path) {
  return Input(open_path(path, O_RDONLY).release(), {});
}

Input::~Input() {
  if (descriptor_ >= 0) close(descriptor_);
}

// The buffer grows with what arrives, since a damaged header may ask for any count.
void Input::fill(size_t count) {
  if (descriptor_ < 0) return;
  buffer_.erase(0, std::exchange(at_, 0));
  while (buffer_.size() < count) {
    char block[1 << 16];
    const size_t length = read_some(descriptor_, block, sizeof block);
    if (length == 0) {
      close(std::exchange(descriptor_, -1));
      return buffer_.shrink_to_fit();  // an open channel would keep the whole file's memory
    }
    buffer_.append(block, length);
  }
}

std::string read_file(const std::string& path, size_t most_bytes) {
  return naming("read", path, [&] {
    std::string data(Input::of_file(path).peek(most_bytes + 1));
    if (data.size() <= most_bytes) return data;
    throw file_failure("it is longer than the limit of " + std::to_string(most_bytes >> 10) +
                       " KiB");
  });
}

}  // namespace vsoc::freia
