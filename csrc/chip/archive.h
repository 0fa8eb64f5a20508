// A chip's state as bytes. The same code lists the fields for writing and for reading.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace vsoc::chip {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "snapshots are little-endian");

class Archive {
 public:
  Archive() = default;
  explicit Archive(std::string_view to_read) : unread_(to_read) {}

  bool is_reading() const { return unread_.has_value(); }
  bool is_used_up() const { return !unread_ || unread_->empty(); }
  std::string written() && { return std::move(written_); }

  // What is read may be anything, so all that the simulator relies on has to be stated.
  void require(bool holds, const char* what) const {
    if (!holds && is_reading()) throw std::invalid_argument(std::string("impossible ") + what);
  }

  template <class T>
  void array(T* values, size_t count) {
    static_assert((std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) || std::is_enum_v<T>);
    const size_t bytes = count * sizeof(T);
    if (bytes == 0) return;
    if (!is_reading()) return void(written_.append(reinterpret_cast<const char*>(values), bytes));
    require(bytes <= unread_->size(), "length");
    std::memcpy(values, unread_->data(), bytes);
    unread_->remove_prefix(bytes);
  }

  template <class... T>
  void fields(T&... values) {
    (array(&values, 1), ...);
  }

  bool flag(bool value) {
    uint8_t byte = value;
    fields(byte);
    return byte != 0;
  }

  // The length of what follows, which has a byte or more for each item.
  size_t length(size_t value, size_t most, const char* what) {
    uint64_t wide = value;
    fields(wide);
    require(wide <= most && (!is_reading() || wide <= unread_->size()), what);
    return wide;
  }

 private:
  std::optional<std::string_view> unread_;
  std::string written_;
};

}  // namespace vsoc::chip
