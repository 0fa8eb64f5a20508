#pragma once

#include <cstdlib>
#include <optional>

#include "morpho/element.h"
#include "morpho/image.h"
#include "morpho/kernels.h"

namespace vsoc::morpho {

// A sweep over all the rows of `values`, if the element has only next neighbours.
inline std::optional<Sweep> sweep_over(const View& values, const Element& element) {
  Sweep sweep{};
  sweep.values = values.data;
  sweep.pitch = values.stride / values.pixel_bytes();
  sweep.width = values.width;
  sweep.end_row = values.height;
  for (const int source_parity : {0, 1}) {
    for (const Offset point : element.points) {
      const auto [dx, dy] = element.from_row(source_parity, point);
      if (std::abs(dx) > 1 || std::abs(dy) > 1) return {};
      if (dy != 0) sweep.across[dy > 0 ? kDown : kUp][1 - source_parity][1 - dx] = true;
      if (dy == 0 && dx != 0) sweep.along[dx > 0 ? kDown : kUp] = true;
    }
  }
  return sweep;
}

}  // namespace vsoc::morpho
