// The two ways of taking minima and maxima over a neighbourhood. In both, `out` overlaps no source.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "morpho/element.h"
#include "morpho/image.h"
#include "morpho/kernels.h"
#include "simd/aligned.h"

namespace vsoc::morpho {

// How far a rectangle reaches from its centre.
struct Box {
  int left, right, up, down;
};
void box_extreme(Extreme which, const View& out, const View& in, Box box, int border);

// Passes that run together, each a few rows behind the one before, so that their results stay in
// the cache.
struct Cascade {
  std::vector<Element> passes;
  int margin = 0;             // the results in between are also computed this far outside
  std::optional<View> limit;  // applied after each pass; needs a margin of 0
};
void cascade_extreme(Extreme which, const View& out, const View& in, const Cascade& cascade,
                     int border);

// Scratch rows, aligned to vectors, with room before and after them.
class Lines {
 public:
  Lines(Type type, int count, int before, int width, int after)
      : type_(type),
        bytes_(bytes_of(type)),
        before_(simd::padded(before * bytes_)),
        pitch_(before_ + simd::padded((static_cast<size_t>(width) + after) * bytes_)),
        total_(pitch_ * count),
        memory_(total_) {}

  std::byte* at(int line, ptrdiff_t x = 0) const {
    return memory_.get() + line * pitch_ + before_ + x * static_cast<ptrdiff_t>(bytes_);
  }

  void fill(int value) const { fill_bytes(memory_.get(), total_, type_, value); }

 private:
  Type type_;
  size_t bytes_, before_, pitch_, total_;
  Memory memory_;
};

}  // namespace vsoc::morpho
