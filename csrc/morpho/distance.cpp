// Distances, held as nearness (the type's maximum less the distance), so that they stop at 0.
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
  if (element.hexagonal) return has_all({{-1, 1}, {-1, -1}});
  const size_t neighbours = element.points.size() - element.has_centre();
  return neighbours == 4 || has_all({{1, 1}, {-1, 1}, {1, -1}, {-1, -1}});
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

template <class T>
void breadth_first(const Grid& grid, T* nearness, const View& in) {
  std::vector<bool> unreached(grid.size());
  std::deque<size_t> queue;
  for (int y = 0; y < in.height; ++y) {
    for (size_t at = grid.index(0, y); at < grid.index(in.width, y); ++at) {
      nearness[at] ? queue.push_back(at) : void(unreached[at] = true);
    }
  }
  for (Pacer pacer; !queue.empty() && nearness[queue.front()] > 0; queue.pop_front()) {
    pacer.step();
    const size_t from = queue.front();
    for (const ptrdiff_t step : grid.steps(from)) {
      if (!unreached[from + step]) continue;
      unreached[from + step] = false;
      nearness[from + step] = nearness[from] - 1;
      queue.push_back(from + step);
    }
  }
}

}  // namespace

void distance(const View& out, const View& in, const Element& element) {
  require_same_size(in, out);
  if (out.type == kInt16) throw Invalid("distances are unsigned");
  if (in.empty()) return;
  const Grid grid(in, element);
  const Memory memory(grid.size() * out.pixel_bytes());
  const View nearness = grid.inside(memory, in, out.type);
  const int top = range_of(out.type).high;
  grid.clear_frame(memory, in, out.pixel_bytes());
  if (const auto sweep = sweep_over(nearness, element); sweep && needs_only_two_scans(element)) {
    by_scans(*sweep, nearness, in);
  } else {
    mark_ground(nearness, in, 0, in.height);
    out.type == kUint8 ? breadth_first(grid, memory.get<uint8_t>(), in)
                       : breadth_first(grid, memory.get<uint16_t>(), in);
  }
  combine(kBitXor, out, nearness, top);
}

}  // namespace vsoc::morpho
