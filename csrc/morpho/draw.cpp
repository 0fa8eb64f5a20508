// Each shape is computed for the columns or rows of the image, so a huge one costs no more.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "morpho/morpho.h"

namespace vsoc::morpho {
namespace {

__extension__ using Int128 = __int128;

void fill_box(const View& out, int64_t left, int64_t top, int64_t right, int64_t bottom,
              int value) {
  left = std::max<int64_t>(left, 0), right = std::min<int64_t>(right, out.width - 1);
  top = std::max<int64_t>(top, 0), bottom = std::min<int64_t>(bottom, out.height - 1);
  if (left > right || top > bottom) return;
  fill(out.window(left, top, right - left + 1, bottom - top + 1), value);
}

// The root, rounded to the nearest: where the midpoint method puts a circle.
int64_t nearest_root(int64_t square) {
  int64_t root = std::sqrt(static_cast<double>(square));
  while (root * root + root < square) ++root;
  while (root > 0 && root * root - root >= square) --root;
  return root;
}

}  // namespace

// Bresenham's pixels: walked from the left end along the longer axis, with ties towards that end.
void draw_line(const View& out, Point from, Point to, int value) {
  require_pixel_value(out.type, value);
  if (from.x > to.x) std::swap(from, to);
  const int64_t across = to.x - from.x, down = std::abs(to.y - from.y),
                sign = to.y < from.y ? -1 : 1;
  const bool is_flat = across >= down;
  const int64_t length = std::max(across, down), rise = std::min(across, down);
  for (int at = 0; at < (is_flat ? out.width : out.height); ++at) {
    const int64_t step = is_flat ? at - from.x : (at - from.y) * sign;
    if (step < 0 || step > length) continue;
    const int64_t aside = step ? (Int128{2} * step * rise + length - 1) / (2 * length) : 0;
    const Point p = is_flat ? Point{at, from.y + sign * aside} : Point{from.x + aside, at};
    if (out.contains(p.x, p.y)) out.set(p.x, p.y, value);
  }
}

void draw_rectangle(const View& out, Point corner, Point opposite, int value, bool filled) {
  require_pixel_value(out.type, value);
  const auto [left, right] = std::minmax(corner.x, opposite.x);
  const auto [top, bottom] = std::minmax(corner.y, opposite.y);
  if (filled) return fill_box(out, left, top, right, bottom, value);
  for (const int64_t y : {top, bottom}) fill_box(out, left, y, right, y, value);
  for (const int64_t x : {left, right}) fill_box(out, x, top, x, bottom, value);
}

void draw_circle(const View& out, Point centre, int32_t radius, int value, bool filled) {
  require_pixel_value(out.type, value);
  if (radius < 0) throw Invalid("the radius is negative");
  const int64_t square = int64_t{radius} * radius;
  // The steep parts have a pixel in each row, and the flat ones in each column.
  for (const bool by_rows : {true, false}) {
    for (int at = 0; at < (by_rows ? out.height : out.width); ++at) {
      const int64_t along = std::abs(at - (by_rows ? centre.y : centre.x));
      if (along > radius) continue;
      const int64_t aside = nearest_root(square - along * along),
                    middle = by_rows ? centre.x : centre.y;
      if (aside < along) continue;
      const auto span = [&](int64_t from, int64_t to) {
        by_rows ? fill_box(out, from, at, to, at, value) : fill_box(out, at, from, at, to, value);
      };
      span(middle - aside, filled ? middle + aside : middle - aside);
      span(middle + aside, middle + aside);
    }
  }
}

}  // namespace vsoc::morpho
