#include "morpho/image.h"

#include <functional>
#include <new>
#include <string>

namespace vsoc::morpho {
namespace {

std::string size_text(const View& view) {
  const std::string flat = std::to_string(view.width) + "x" + std::to_string(view.height);
  return view.depth == 1 ? flat : flat + "x" + std::to_string(view.depth);
}

std::string type_text(Type type) { return traits_of(type).name; }

}  // namespace

Memory::Memory(size_t bytes) : memory_(vsoc_allocate(bytes), vsoc_free) {
  if (!memory_) throw std::bad_alloc();
}

Image::Image(int columns, int rows, Type pixel_type, int slices)
    : View{nullptr, columns * bytes_of(pixel_type), columns, rows, pixel_type, slices},
      memory_(bytes()) {
  slice_stride = rows * stride;
  data = memory_.get();
}

void require_flat(const View& view) {
  if (view.depth != 1) throw Invalid("the operator takes no volume, and got " + size_text(view));
}

void require_same_size(const View& a, const View& b) {
  if (a.width != b.width || a.height != b.height || a.depth != b.depth) {
    throw Mismatch("the images differ in size: " + size_text(a) + " and " + size_text(b));
  }
}

void require_alike(const View& a, const View& b) {
  require_same_size(a, b);
  if (a.type != b.type) {
    throw Mismatch("the images differ in depth: " + type_text(a.type) + " and " +
                   type_text(b.type));
  }
}

void require_pixel_value(Type type, int value) {
  if (value < range_of(type).low || value > range_of(type).high) {
    throw Invalid(std::to_string(value) + " is not a value of " + type_text(type));
  }
}

bool overlap(const View& a, const View& b) {
  if (a.empty() || b.empty()) return false;
  const auto starts_before_end = [](const View& one, const View& other) {
    return std::less<>()(one.row(0), other.line(other.lines() - 1) + other.row_bytes());
  };
  return starts_before_end(a, b) && starts_before_end(b, a);
}

}  // namespace vsoc::morpho
