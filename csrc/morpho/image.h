// Pixels that somebody else owns, and pixels of our own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>

#include "morpho/pixel_types.h"
#include "parallel/parallel.h"

#pragma GCC visibility push(default)
namespace vsoc::morpho {

// What operators throw, besides std::bad_alloc. They check their arguments before writing a pixel.
struct Invalid : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};
struct Mismatch : Invalid {  // of sizes or types
  using Invalid::Invalid;
};

inline constexpr int kMaxExtent = 1 << 28;  // so that sums of a few coordinates fit in an int

struct View {
  void* data = nullptr;
  size_t stride = 0;  // in bytes
  int width = 0, height = 0;
  Type type = kUint8;
  int depth = 1;
  size_t slice_stride = 0;  // in bytes; it matters only with several slices

  size_t pixel_bytes() const { return bytes_of(type); }
  size_t row_bytes() const { return width * pixel_bytes(); }
  size_t pixels() const { return static_cast<size_t>(width) * lines(); }
  size_t bytes() const { return row_bytes() * lines(); }
  bool empty() const { return width == 0 || lines() == 0; }
  bool is_packed() const {
    return stride == row_bytes() && (depth == 1 || slice_stride == height * stride);
  }
  bool contains(int64_t x, int64_t y) const { return 0 <= x && x < width && 0 <= y && y < height; }

  template <class T = std::byte>
  T* row(int y) const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(data) + y * stride);
  }
  // The lines are the rows of all slices, in order. There are at most kMaxExtent.
  int lines() const { return height * depth; }
  template <class T = std::byte>
  T* line(int number) const {
    return depth == 1 ? row<T>(number) : slice(number / height).row<T>(number % height);
  }
  View slice(int z) const { return {row(0) + z * slice_stride, stride, width, height, type}; }
  View window(int x, int y, int columns, int rows) const {
    return {row(y) + x * pixel_bytes(), stride, columns, rows, type};
  }
  int get(int x, int y) const {
    return with_type(type, [&](auto zero) -> int { return row<decltype(zero)>(y)[x]; });
  }
  void set(int x, int y, int value) const {
    with_type(type, [&](auto zero) { row<decltype(zero)>(y)[x] = value; });
  }
};

// Uninitialised, aligned to a vector, and from the memory that the process reuses.
class Memory {
 public:
  explicit Memory(size_t bytes);

  template <class T = std::byte>
  T* get() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  std::unique_ptr<void, void (*)(void*)> memory_;
};

class Image : public View {
 public:
  Image(int columns, int rows, Type pixel_type, int slices = 1);
  explicit Image(const View& like) : Image(like.width, like.height, like.type, like.depth) {}

 private:
  Memory memory_;
};

void require_flat(const View& view);  // one slice
void require_same_size(const View& a, const View& b);
void require_alike(const View& a, const View& b);  // in size and type
void require_pixel_value(Type type, int value);
bool overlap(const View& a, const View& b);

// Keeps the low bits, so a byte keeps its value.
void convert(const View& out, const View& in);

// Runs write(out), or write(a temporary) and a copy, if `out` would destroy what is still needed.
template <class Write>
void write_apart(const View& out, bool would_destroy, Write write) {
  if (!would_destroy) return write(out);
  const Image temporary(out);
  write(temporary);
  convert(out, temporary);
}

}  // namespace vsoc::morpho
#pragma GCC visibility pop
