// Distances, held as nearness (the type's maximum less the distance), so that they stop at 0.
#include <deque>

#include "morpho/grid.h"
#include "morpho/morpho.h"
#include "morpho/sweeps.h"

namespace vsoc::morpho {
namespace {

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

void by_scans(Sweep sweep, Type type) {
  constexpr int kRowsAtOnce = 1024;
  const auto& kernels = scan_kernels(chosen_isa()).of[type].distance;
  const int rows = sweep.end_row;
  for (const Direction direction : {kDown, kUp}) {
    for (int done = 0; done < rows; done += kRowsAtOnce) {
      stop_if_interrupted();
      const int count = std::min(kRowsAtOnce, rows - done);
      sweep.first_row = direction == kDown ? done : rows - done - count;
      sweep.end_row = sweep.first_row + count;
      kernels[direction](sweep);
    }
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
  threshold(nearness, in, {0, 0}, top, 0);
  if (const auto sweep = sweep_over(nearness, element); sweep && needs_only_two_scans(element)) {
    by_scans(*sweep, out.type);
  } else if (out.type == kUint8) {
    breadth_first(grid, memory.get<uint8_t>(), in);
  } else {
    breadth_first(grid, memory.get<uint16_t>(), in);
  }
  combine(kBitXor, out, nearness, top);
}

}  // namespace vsoc::morpho
