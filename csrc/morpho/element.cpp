#include "morpho/element.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <unordered_set>

#include "morpho/image.h"
#include "morpho/strips.h"

namespace vsoc::morpho {

Offset Element::times(Offset p, int factor) const {
  if (!hexagonal) return {p.dx * factor, p.dy * factor};
  const int half_pixels = (2 * p.dx + (p.dy & 1)) * factor;
  return {half_pixels >> 1, p.dy * factor};
}

bool Element::has(Offset p) const {
  return std::find(points.begin(), points.end(), p) != points.end();
}

Element Element::transposed() const {
  Element result = *this;
  for (Offset& p : result.points) p = times(p, -1);
  return result;
}

Element Element::reached(int width, int height) const {
  // Steps can be ordered so that a walk strays at most two of them from the line between its ends.
  int64_t x_limit = width, y_limit = height;
  for (const Offset p : points) {
    x_limit = std::max(x_limit, width + 4 * int64_t{std::abs(p.dx) + 1});
    y_limit = std::max(y_limit, height + 4 * int64_t{std::abs(p.dy)});
  }
  std::vector<Offset> found;
  std::unordered_set<uint64_t> seen;
  const auto add = [&](Offset p) {
    if (std::abs(p.dx) > x_limit || std::abs(p.dy) > y_limit) return;
    if (seen.insert(uint64_t{uint32_t(p.dx)} << 32 | uint32_t(p.dy)).second) found.push_back(p);
  };
  for (const Offset p : points) add(p);
  for (size_t step = 1, done = 0; step < size && done < found.size(); ++step) {
    stop_if_interrupted();
    for (const size_t end = found.size(); done < end; ++done) {
      for (const Offset p : points) add(sum(found[done], p));
    }
  }
  const auto leaves = [&](Offset p) { return std::abs(p.dx) > width || std::abs(p.dy) >= height; };
  found.erase(std::remove_if(found.begin(), found.end(), leaves), found.end());
  return {found, hexagonal, 1};
}

std::vector<Chord> chords_of(std::vector<Offset> points) {
  std::sort(points.begin(), points.end(),
            [](Offset p, Offset q) { return std::tie(p.dy, p.dx) < std::tie(q.dy, q.dx); });
  points.erase(std::unique(points.begin(), points.end()), points.end());
  std::vector<Chord> chords;
  for (const Offset p : points) {
    if (chords.empty() || !(chords.back().first == Offset{p.dx - chords.back().length, p.dy})) {
      chords.push_back({p, 0});
    }
    ++chords.back().length;
  }
  return chords;
}

}  // namespace vsoc::morpho
