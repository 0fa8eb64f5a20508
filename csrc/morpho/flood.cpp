// The watershed, by a bucket queue. The order of the flooding decides ties, so it is fixed: lowest
// first, oldest first among equals, markers row by row, and neighbours in the element's order.
#include "morpho/bucket_queue.h"
#include "morpho/grid.h"
#include "morpho/morpho.h"
#include "morpho/zones.h"

namespace vsoc::morpho {
namespace {

enum State : uint8_t { kOutside, kUnreached, kQueued, kSettled, kLine };

template <class Label>
class Flood {
 public:
  Flood(const View& relief, const Element& element)
      : grid_(relief, element),
        memory_(grid_.size() * sizeof(Cell)),
        cells_(memory_.get<Cell>()),
        queue_(size_t{1} << 8 * relief.pixel_bytes()) {
    grid_.clear_frame(memory_, relief, sizeof(Cell));
    const int lowest = range_of(relief.type).low;
    for (int y = 0; y < relief.height; ++y) {
      for (int x = 0; x < relief.width; ++x) {
        cells_[grid_.index(x, y)] = {0, static_cast<uint16_t>(relief.get(x, y) - lowest),
                                     kUnreached};
      }
    }
  }

  void add_marker(int x, int y, Label label) {
    Cell& cell = cells_[grid_.index(x, y)];
    cell.label = label;
    cell.state = kSettled;
    queue_.push(cell.height, grid_.index(x, y));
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
      bool divides = false;
      for (const ptrdiff_t step : grid_.steps(at)) {
        const Cell& other = cells_[at + step];
        if (other.state != kSettled) continue;
        // With an asymmetric element a pixel can settle without having seen a label.
        if (cell.label == 0) cell.label = other.label;
        divides |= other.label != cell.label;
      }
      cell.state = divides ? kLine : kSettled;
      if (!divides) queue_neighbours(at, 0);
    }
  }

  void write_basins(const View& out) const {
    write(out, [](const Cell& cell) { return cell.label; });
  }

  void write_lines(const View& out) const {
    const int top = range_of(out.type).high;
    write(out, [top](const Cell& cell) { return cell.state == kSettled ? 0 : top; });
  }

 private:
  // Together, so that a neighbour costs one cache line.
  struct Cell {
    Label label;
    uint16_t height;
    State state;
  };

  template <class ValueOf>
  void write(const View& out, ValueOf value_of) const {
    for (int y = 0; y < out.height; ++y) {
      for (int x = 0; x < out.width; ++x) out.set(x, y, value_of(cells_[grid_.index(x, y)]));
    }
  }

  void queue_neighbours(size_t at, Label label) {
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
  Flood<uint16_t> water(relief, element);
  for (int y = 0; y < markers.height; ++y) {
    for (int x = 0; x < markers.width; ++x) {
      if (const int label = markers.get(x, y)) water.add_marker(x, y, label);
    }
  }
  lines ? water.with_lines() : water.without_lines();
  if (basins) water.write_basins(*basins);
  if (lines) water.write_lines(*lines);
}

void flood_from_zones(const View& lines, const View& relief, const View& seeds,
                      const Element& element) {
  require_same_size(relief, seeds);
  require_alike(lines, relief);
  if (relief.empty()) return;
  const Zones zones(seeds, element);
  if (zones.count() > UINT32_MAX) throw Overflow("there are 2^32 basins or more");
  Flood<uint32_t> water(relief, element);
  zones.for_each_pixel([&](int x, int y, size_t number) { water.add_marker(x, y, number + 1); });
  water.with_lines();
  water.write_lines(lines);
}

}  // namespace vsoc::morpho
