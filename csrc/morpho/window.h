#pragma once

#include <algorithm>
#include <vector>

#include "morpho/element.h"
#include "morpho/image.h"

namespace vsoc::morpho {

// An element laid on one row of an image, without the points whose row is outside.
struct Window {
  std::vector<Offset> offsets;
  std::vector<size_t> points;     // which of the element's they are
  int first = 0, end = 0;         // the columns at which all of them are inside
  std::vector<const void*> rows;  // where they lead from column `first`

  void lay(const Element& element, const View& in, int y) {
    offsets.clear(), points.clear(), rows.clear();
    first = 0, end = in.width;
    for (size_t index = 0; index < element.points.size(); ++index) {
      const Offset p = element.from_row(y, element.points[index]);
      if (!in.contains(0, y + p.dy)) continue;
      offsets.push_back(p);
      points.push_back(index);
      first = std::max(first, -p.dx);
      end = std::min(end, in.width - p.dx);
    }
    if (first >= end || offsets.empty()) return void(first = end = 0);
    for (const Offset p : offsets)
      rows.push_back(in.row(y + p.dy) + (first + p.dx) * in.pixel_bytes());
  }
};

}  // namespace vsoc::morpho
