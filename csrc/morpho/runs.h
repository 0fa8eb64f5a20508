#pragma once

#include "morpho/image.h"
#include "morpho/strips.h"

namespace vsoc::morpho {

// The unit of our estimates: a vector kernel's pass over one byte in the cache, in nanoseconds.
inline constexpr double kPassCost = 0.04;

// Calls visit(y, count), from several threads, on runs of pixels that cover the image and start at
// the left of line y. A run goes on into the next lines if this and the `others` have no gaps.
template <class Visit>
void for_runs(const View& image, bool others_are_packed, double passes, Visit visit) {
  if (image.empty()) return;
  for_strips(image.lines(), image.bytes() * passes * kPassCost, 0, [&](int first, int end) {
    if (others_are_packed && image.is_packed()) {
      return visit(first, static_cast<size_t>(end - first) * image.width);
    }
    for (int y = first; y < end; ++y) visit(y, image.width);
  });
}

}  // namespace vsoc::morpho
