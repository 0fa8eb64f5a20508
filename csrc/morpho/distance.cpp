// Distances: by two scans for the unit square, cross and hexagon, and else breadth first. The scans
// hold nearness (the type's maximum less the distance), so that they stop at 0.
#include <deque>

#include "morpho/grid.h"
#include "morpho/morpho.h"
#include "morpho/runs.h"
#include "morpho/sweeps.h"

namespace vsoc::morpho {
namespace {

constexpr double kScanPasses = 16;  // what the two scans cost

// With these, a shortest walk can always take its steps down and right first, and the rest after.
bool needs_only_two_scans(const Element& element) {
  const auto has_all = [&](std::initializer_list<Offset> points) {
    return std::all_of(points.begin(), points.end(), [&](Offset p) { return element.has(p); });
  };
  if (!has_all({{1, 0}, {-1, 0}, {0, 1}, {0, -1}})) return false;
  const size_t neighbours = element.points.size() - element.has_centre();
  if (element.hexagonal) return neighbours == 6 && has_all({{-1, 1}, {-1, -1}});
  return neighbours == 4 || (neighbours == 8 && has_all({{1, 1}, {-1, 1}, {1, -1}, {-1, -1}}));
}

void mark_ground(const View& nearness, const View& in, int first, int end) {
  threshold(nearness.window(0, first, in.width, end - first),
            in.window(0, first, in.width, end - first), {0, 0}, range_of(nearness.type).high, 0);
}

// Each strip is scanned on its own, in its thread's cache. A shortest walk can take its steps along
// the row first, so what crosses a seam then only goes from row to row, for as long as it matters.
void by_scans(const Sweep& whole, const View& nearness, const View& in) {
  const auto& kernels = scan_kernels(chosen_isa()).of[nearness.type];
  const int64_t rows = in.height;
  const int threads = threads_for(nearness.bytes() * kScanPasses * kPassCost);
  const int64_t cached = 2 * nearness.stride * rows / vsoc_get_topology().l2_bytes + 1;
  const int64_t wanted = splits_all_work() ? 3 : (cached + threads - 1) / threads * threads;
  const int strips = std::min(rows, wanted);
  const auto seam = [&](int strip) -> int { return rows * strip / strips; };
  for_parts(strips, threads, [&](int strip) {
    Sweep sweep = whole;
    mark_ground(nearness, in, sweep.first_row = seam(strip), sweep.end_row = seam(strip + 1));
    for (const Direction direction : {kDown, kUp}) kernels.distance[direction](sweep);
  });
  for (int strip = 1; strip < strips; ++strip) {
    stop_if_interrupted();
    int y = seam(strip);
    while (y < seam(strip + 1) && kernels.extend_distance[kDown](whole, y)) ++y;
  }
  for (int strip = strips - 1; strip > 0; --strip) {
    stop_if_interrupted();
    int y = seam(strip) - 1;
    while (y >= seam(strip - 1) && kernels.extend_distance[kUp](whole, y)) --y;
  }
}

void scanned_distance(const View& out, const View& in, const Element& element) {
  const Grid grid(in, element);
  const Memory memory(grid.size() * out.pixel_bytes());
  const View nearness = grid.inside(memory, in, out.type);
  grid.clear_frame(memory, in, out.pixel_bytes());
  by_scans(sweep_over(nearness, element).value(), nearness, in);
  combine(kBitXor, out, nearness, range_of(out.type).high);
}

template <class T>
void breadth_first(const View& out, const View& in, const Element& element) {
  const Image eroded(in);
  extreme(kMinimum, eroded, in, element);
  const Grid grid(in, element);
  const Memory memory(grid.size() * sizeof(T));
  T* const steps = memory.get<T>();
  std::vector<bool> unreached(grid.size());
  std::deque<size_t> queue;
  for (int y = 0; y < in.height; ++y) {
    for (int x = 0; x < in.width; ++x) {
      const size_t at = grid.index(x, y);
      const bool is_set = in.get(x, y) != 0, is_rim = is_set && eroded.get(x, y) == 0;
      steps[at] = is_rim;
      unreached[at] = is_set && !is_rim;
      if (is_rim) queue.push_back(at);
    }
  }
  const int top = range_of(out.type).high;
  for (Pacer pacer; !queue.empty(); queue.pop_front()) {
    pacer.step();
    const size_t from = queue.front();
    for (const ptrdiff_t step : grid.steps(from)) {
      if (!unreached[from + step]) continue;
      unreached[from + step] = false;
      steps[from + step] = std::min(steps[from] + 1, top);
      queue.push_back(from + step);
    }
  }
  convert(out, grid.inside(memory, in, out.type));
}

}  // namespace

void distance(const View& out, const View& in, const Element& element) {
  require_same_size(in, out);
  if (traits_of(out.type).is_signed()) throw Invalid("distances are unsigned");
  if (in.empty()) return;
  if (needs_only_two_scans(element) && element.size <= 1) {
    if (!element.hexagonal && element.has_centre()) return scanned_distance(out, in, element);
    if (element.size == 0 || value_range(in).low > 0) return fill(out, 0);
    return scanned_distance(out, in, element);
  }
  with_unsigned_type(out.type, [&](auto zero) { breadth_first<decltype(zero)>(out, in, element); });
}

}  // namespace vsoc::morpho
