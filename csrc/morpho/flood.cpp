// The watershed, by a bucket queue. The order of the flooding decides ties, so it is fixed: lowest
// first, oldest first among equals, markers row by row, and neighbours in the element's order.
#include <utility>

#include "morpho/bucket_queue.h"
#include "morpho/grid.h"
#include "morpho/morpho.h"

namespace vsoc::morpho {
namespace {

enum State : uint8_t { kOutside, kUnreached, kQueued, kSettled, kLine };

// Together, so that a neighbour costs one cache line.
struct Cell {
  uint16_t height, label;
  State state;
};

class Flood {
 public:
  Flood(const View& relief, const View& markers, const Element& element)
      : grid_(relief, element),
        memory_(grid_.size() * sizeof(Cell)),
        cells_(memory_.get<Cell>()),
        queue_(size_t{1} << 8 * relief.pixel_bytes()) {
    grid_.clear_frame(memory_, relief, sizeof(Cell));
    const int lowest = range_of(relief.type).low;
    for (int y = 0; y < relief.height; ++y) {
      for (int x = 0; x < relief.width; ++x) {
        const uint16_t height = relief.get(x, y) - lowest, label = markers.get(x, y);
        cells_[grid_.index(x, y)] = {height, label, label ? kSettled : kUnreached};
        if (label) queue_.push(height, grid_.index(x, y));
      }
    }
  }

  void without_lines() {
    for (Pacer pacer; !queue_.empty(); pacer.step()) {
      const size_t at = queue_.pop();
      queue_neighbours(at, cells_[at].label);
    }
  }

  void with_lines() {
    for (Pacer pacer; !queue_.empty(); pacer.step()) {
      const size_t at = queue_.pop();
      Cell& cell = cells_[at];
      bool divides = false, adopts = cell.state == kQueued;
      for (const ptrdiff_t step : grid_.steps(at)) {
        const Cell& other = cells_[at + step];
        if (other.state != kSettled) continue;
        if (std::exchange(adopts, false)) cell.label = other.label;
        divides |= other.label != cell.label;
      }
      cell.state = divides ? kLine : kSettled;
      if (!divides) queue_neighbours(at, 0);
    }
  }

  template <class ValueOf>
  void write(const View& out, ValueOf value_of) const {
    for (int y = 0; y < out.height; ++y) {
      for (int x = 0; x < out.width; ++x) out.set(x, y, value_of(cells_[grid_.index(x, y)]));
    }
  }

 private:
  void queue_neighbours(size_t at, uint16_t label) {
    for (const ptrdiff_t step : grid_.steps(at)) {
      Cell& other = cells_[at + step];
      if (other.state != kUnreached) continue;
      other.state = kQueued;
      other.label = label;
      queue_.push(other.height, at + step);
    }
  }

  Grid grid_;
  Memory memory_;
  Cell* cells_;
  BucketQueue<size_t> queue_;
};

}  // namespace

void flood(const std::optional<View>& basins, const std::optional<View>& lines, const View& relief,
           const View& markers, const Element& element) {
  require_same_size(relief, markers);
  if (basins) require_alike(*basins, markers);
  if (lines) require_alike(*lines, relief);
  if (relief.empty()) return;
  Flood water(relief, markers, element);
  lines ? water.with_lines() : water.without_lines();
  if (basins) water.write(*basins, [](const Cell& cell) { return cell.label; });
  if (!lines) return;
  const int top = range_of(lines->type).high;
  water.write(*lines, [top](const Cell& cell) { return cell.state == kSettled ? 0 : top; });
}

}  // namespace vsoc::morpho
