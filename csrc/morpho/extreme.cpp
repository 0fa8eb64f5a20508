// Erosion and dilation: replaces many passes of an element by the few that give the same pixels.
//
// The border applies in each pass, so a walk that leaves the image ends there. A rectangle, a line,
// a diamond and a hexagon can join any two pixels by a shortest walk that stays inside, so for
// these the passes equal one large element on an image that is padded once. Others are really
// repeated.
#include <cstdlib>

#include "morpho/lines.h"
#include "morpho/morpho.h"
#include "morpho/strips.h"

namespace vsoc::morpho {
namespace {

constexpr uint32_t kMostRepeated = 16;  // in one cascade, whose rows should fit in the cache
constexpr uint32_t kMostMargin = 128;

const std::vector<Offset> kCross = {{0, 0}, {1, 0}, {-1, 0}, {0, -1}, {0, 1}};
const std::vector<Offset> kHexagon = {{0, 0}, {1, 0}, {-1, 0}, {0, -1}, {-1, -1}, {0, 1}, {-1, 1}};

bool has_exactly(const Element& element, const std::vector<Offset>& points) {
  return element.points.size() == points.size() &&
         std::is_permutation(points.begin(), points.end(), element.points.begin());
}

std::optional<Box> as_box(const Element& element, const View& in) {
  const std::vector<Chord> chords = chords_of(element.points);
  if (!element.has_centre() || (element.hexagonal && chords.size() > 1)) return {};
  const Chord top = chords.front();
  for (int row = 0; row < static_cast<int>(chords.size()); ++row) {
    const bool is_below = chords[row].first == Offset{top.first.dx, top.first.dy + row};
    if (!is_below || chords[row].length != top.length) return {};
  }
  const auto reach = [&](int64_t unit, int extent) -> int {
    return std::min<int64_t>(unit * element.size, extent);
  };
  return Box{reach(-top.first.dx, in.width), reach(top.first.dx + top.length - 1, in.width),
             reach(-top.first.dy, in.height), reach(chords.back().first.dy, in.height)};
}

// Passes that together read 0 to `steps` times the offset; each makes the ray four times as long.
void add_ray(std::vector<Element>& passes, bool hexagonal, Offset step, int steps) {
  for (int span = 1; span <= steps; span *= 4) {
    Element& pass = passes.emplace_back(Element{{}, hexagonal});
    for (int k = 0; k < 4 && k * span <= steps; ++k) {
      pass.points.push_back(pass.times(step, std::min(k * span, steps + 1 - span)));
    }
  }
}

// The centre, and one offset or two opposite ones.
std::optional<Cascade> as_line(const Element& element, const View& in) {
  std::vector<Offset> ends = element.points;
  ends.erase(std::remove(ends.begin(), ends.end(), Offset{0, 0}), ends.end());
  const bool is_line =
      ends.size() == 1 || (ends.size() == 2 && element.times(ends[0], -1) == ends[1]);
  if (!element.has_centre() || !is_line) return {};
  Cascade cascade;
  for (const Offset end : ends) {
    // Beyond these many steps a ray has left the image, wherever it starts.
    const Offset two_steps = element.times(end, 2);  // hexagonal ones differ from row to row
    const int longest = std::max(std::abs(two_steps.dx), std::abs(two_steps.dy));
    const uint32_t enough = 2 * (std::max(in.width, in.height) + int64_t{1}) / longest + 1;
    add_ray(cascade.passes, element.hexagonal, end, std::min(element.size, enough));
  }
  return cascade;
}

Cascade diamond(int radius) {
  Cascade cascade{{}, radius, {}};
  // Two diagonals give every other pixel of a smaller diamond, to the right of the centre.
  add_ray(cascade.passes, false, {1, 1}, radius - 1);
  add_ray(cascade.passes, false, {1, -1}, radius - 1);
  Element& cross = cascade.passes.emplace_back(Element{kCross});
  for (Offset& p : cross.points) p.dx -= radius - 1;
  return cascade;
}

Cascade hexagon(int radius) {
  Cascade cascade{{}, radius, {}};
  for (const Offset axis : {Offset{1, 0}, Offset{-1, -1}, Offset{-1, 1}}) {
    add_ray(cascade.passes, true, axis, radius);
  }
  return cascade;
}

// Does `size` passes by cascades of up to `most`, and stops once they change nothing.
template <class MakeCascade>
void in_batches(Extreme which, const View& out, const View& in, int border, uint32_t size,
                uint32_t most, MakeCascade make_cascade) {
  if (size <= most) return cascade_extreme(which, out, in, make_cascade(size), border);
  const Image spare(out);
  View current = in, next = out, other = spare;
  for (; size > most; size -= most, current = next, std::swap(next, other)) {
    cascade_extreme(which, next, current, make_cascade(most), border);
    if (equal(next, current)) size = most + (size - 1) % most + 1;  // the period divides `most`
  }
  cascade_extreme(which, next, current, make_cascade(size), border);
  convert(out, next);
}

void repeat(Extreme which, const View& out, const View& in, const Element& element, int border,
            const std::optional<View>& limit) {
  in_batches(which, out, in, border, element.size, kMostRepeated,
             [&](uint32_t count) { return Cascade{std::vector(count, element), 0, limit}; });
}

void decomposed(Extreme which, const View& out, const View& in, const Element& element,
                int border) {
  if (const auto box = as_box(element, in)) return box_extreme(which, out, in, *box, border);
  if (const auto line = as_line(element, in)) return cascade_extreme(which, out, in, *line, border);
  if (element.size > 2 && has_exactly(element, element.hexagonal ? kHexagon : kCross)) {
    const uint32_t size = std::min<uint32_t>(element.size, in.width + in.height);
    return in_batches(which, out, in, border, size, kMostMargin,
                      element.hexagonal ? hexagon : diamond);
  }
  repeat(which, out, in, element, border, {});
}

int neutral(Extreme which, Type type) {
  return which == kMinimum ? range_of(type).high : range_of(type).low;
}

}  // namespace

void extreme(Extreme which, const View& out, const View& in, const Element& element, int border) {
  require_alike(in, out);
  require_pixel_value(in.type, border);
  if (element.size == 0 || in.empty()) return convert(out, in);
  if (element.points.empty()) return fill(out, neutral(which, in.type));
  write_apart(out, overlap(out, in),
              [&](const View& to) { decomposed(which, to, in, element, border); });
}

void extreme(Extreme which, const View& out, const View& in, const Element& element) {
  extreme(which, out, in, element, neutral(which, in.type));
}

void limited_extreme(Extreme which, const View& out, const View& in, const View& limit,
                     const Element& element) {
  require_alike(in, out);
  require_alike(in, limit);
  if (element.size == 0 || in.empty()) return convert(out, in);
  if (element.points.empty()) return fill(out, neutral(which, in.type));
  write_apart(out, overlap(out, in) || overlap(out, limit), [&](const View& to) {
    repeat(which, to, in, element, neutral(which, in.type), limit);
  });
}

// Brent's method: a cycle comes back to the image that was kept at the last power of two.
void until_stable(const View& out, const View& start,
                  const std::function<void(const View&, const View&)>& step) {
  require_flat(start);
  require_alike(start, out);
  constexpr uint64_t kFirstKept = 64;
  Image current(start), next(start);
  std::optional<Image> kept;
  convert(current, start);
  for (uint64_t count = 1;; ++count, std::swap(current, next)) {
    stop_if_interrupted();
    step(next, current);
    if (equal(next, current)) return convert(out, next);
    if (kept && equal(next, *kept)) {
      throw Invalid("the image never becomes stable: with this element it runs in a cycle");
    }
    if (count >= kFirstKept && (count & (count - 1)) == 0) convert(kept.emplace(start), next);
  }
}

}  // namespace vsoc::morpho
