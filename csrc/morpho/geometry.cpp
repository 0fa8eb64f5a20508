// Operators that move pixels.
#include <algorithm>

#include "morpho/entry.h"

namespace vsoc::morpho::entries {

SMIL_ENTRY void flip(const View& out, const View& a, bool is_vertical) {
  require_alike(a, out);
  write_apart(out, overlap(out, a), [&](const View& to) {
    with_type(a.type, [&](auto zero) {
      for (int y = 0; y < a.height; ++y) {
        const auto* const row = a.row<decltype(zero)>(is_vertical ? a.height - 1 - y : y);
        auto* const target = to.row<decltype(zero)>(y);
        is_vertical ? std::copy(row, row + a.width, target)
                    : std::reverse_copy(row, row + a.width, target);
      }
    });
  });
}

}  // namespace vsoc::morpho::entries
