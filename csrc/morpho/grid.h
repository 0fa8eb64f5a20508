// Pixels by one index, in a frame so wide that no neighbour needs a test of its coordinates.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "morpho/element.h"
#include "morpho/image.h"
#include "morpho/strips.h"
#include "simd/aligned.h"

namespace vsoc::morpho {

// Rows start at multiples of the widest vector, and at least two of those lie between them.
class Grid {
 public:
  Grid(const View& image, const Element& element) : hexagonal_(element.hexagonal) {
    std::vector<Offset> points;
    int reach = 0;
    for (const Offset p : element.resized(1).reached(image.width, image.height).points) {
      if (p == Offset{0, 0}) continue;
      points.push_back(p);
      reach = std::max(reach, std::abs(p.dx) + 1);
      rows_above_ = std::max(rows_above_, std::abs(p.dy) + 1);
    }
    pitch_ = simd::padded(image.width) + simd::padded(std::max<size_t>(reach, 128));
    size_ = pitch_ * (image.height + 2 * rows_above_);
    for (const int parity : {0, 1}) {
      for (const Offset point : points) {
        const Offset p = element.from_row(parity, point);
        steps_[parity].push_back(p.dy * static_cast<ptrdiff_t>(pitch_) + p.dx);
      }
    }
  }

  size_t size() const { return size_; }
  size_t pitch() const { return pitch_; }
  size_t index(int x, int y) const { return (y + rows_above_) * pitch_ + x; }

  // What to add to an index for each neighbour, in the element's order, without the centre.
  const std::vector<ptrdiff_t>& steps(size_t index) const {
    return steps_[hexagonal_ && (index / pitch_ - rows_above_) % 2];
  }

  // The image's part of an array of size() pixels.
  View inside(const Memory& memory, const View& like, Type type) const {
    const size_t bytes = bytes_of(type);
    return {memory.get() + index(0, 0) * bytes, pitch_ * bytes, like.width, like.height, type};
  }

  // Zeroes what lies before and after the image's rows, and between them.
  void clear_frame(const Memory& memory, const View& like, size_t bytes) const {
    std::memset(memory.get(), 0, index(0, 0) * bytes);
    for (int y = 0; y < like.height; ++y) {
      std::memset(memory.get() + index(like.width, y) * bytes, 0, (pitch_ - like.width) * bytes);
    }
    std::memset(memory.get() + index(0, like.height) * bytes, 0, rows_above_ * pitch_ * bytes);
  }

 private:
  bool hexagonal_;
  int rows_above_ = 2;
  size_t pitch_, size_;
  std::vector<ptrdiff_t> steps_[2];
};

// For loops whose turns are too short to look at the clock in each.
class Pacer {
 public:
  void step() {
    if (++count_ == 0) stop_if_interrupted();
  }

 private:
  uint16_t count_ = 0;
};

// Returns the bits to flip so that the given extreme becomes the top of the unsigned type.
inline int flip_for(Extreme which, Type type) {
  const Traits& traits = traits_of(type);
  const int top = range_of(traits.as_unsigned).high, sign_bit = -traits.range.low;
  return (which == kMinimum ? top : 0) ^ sign_bit;
}
inline View as_unsigned(View view) {
  view.type = traits_of(view.type).as_unsigned;
  return view;
}

}  // namespace vsoc::morpho
