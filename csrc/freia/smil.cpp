// The helpers of smil-engine.h: the engine's entries, with arguments from C.
#include <algorithm>
#include <set>

#include "freia/call.h"
#include "morpho/entries.h"
#include "smil-engine.h"

using namespace vsoc::freia;

namespace {

Element element_from(const smil_shape* shape, long long size) {
  if (size < 0 || size > UINT32_MAX) throw Invalid("the element's size is out of range");
  Element element{{}, required(shape, "the shape").connexity == 6, static_cast<uint32_t>(size)};
  std::vector<const smil_shape*> parts;
  for (; shape; shape = shape->earlier) parts.push_back(shape);
  std::set<std::pair<int, int>> seen;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    for (int index = 0; index < (*part)->count; ++index) {
      const int64_t dx = (*part)->offsets[2 * index], dy = (*part)->offsets[2 * index + 1];
      if (std::max(std::abs(dx), std::abs(dy)) > kMaxExtent) throw Invalid("an offset is too long");
      if (seen.emplace(dx, dy).second) element.points.push_back({int(dx), int(dy)});
    }
  }
  return element;
}

std::vector<double> reals_from(const double* reals, long long count) {
  if (count < 0) throw Invalid("the kernel's length is negative");
  return {&required(reals, "the kernel"), reals + count};
}

int int_from(long long number) {
  if (number != static_cast<int>(number)) throw Invalid(std::to_string(number) + " is too large");
  return number;
}

}  // namespace

#include "freia/entries.inc"
