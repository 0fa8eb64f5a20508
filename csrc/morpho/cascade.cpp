// Level 0 is the source with its border, and level k the result of k passes. A level keeps only the
// rows that the next pass still reads, and computes one when that pass asks for it.
#include <cstdlib>

#include "morpho/lines.h"
#include "morpho/runs.h"

namespace vsoc::morpho {
namespace {

// What a pass reads. Offsets that always leave the computed area only bring in the border.
struct Reach {
  std::vector<Offset> by_parity[2];
  bool reads_only_border = false;
  int left = 0, right = 0, up = 0, down = 0;

  Reach(const Element& element, int width, int height) {
    for (const int parity : {0, 1}) {
      for (const Offset point : element.points) {
        const Offset p = element.from_row(parity, point);
        if (std::abs(point.dx) > width || std::abs(point.dy) >= height) {
          reads_only_border = true;
          continue;
        }
        by_parity[parity].push_back(p);
        left = std::max(left, -p.dx), right = std::max(right, p.dx);
        up = std::max(up, -p.dy), down = std::max(down, p.dy);
      }
    }
  }
};

class Strip {
 public:
  Strip(Extreme which, const View& in, const Cascade& cascade, const std::vector<Reach>& reaches,
        int border, int first)
      : kernels_(window_kernels(chosen_isa()).of[in.type]),
        which_(which),
        in_(in),
        cascade_(cascade),
        reaches_(reaches),
        margin_(cascade.margin),
        width_(in.width + 2 * margin_),
        outside_(in.type, 1, 0, width_, 0) {
    outside_.fill(border);
    for (const Reach& reach : reaches) {
      int kept = 1;  // a power of two
      while (kept <= reach.up + reach.down) kept *= 2;
      levels_.push_back({Lines(in.type, kept, reach.left, width_, reach.right), kept - 1, 0});
      levels_.back().lines.fill(border);
    }
    for (size_t level = levels_.size(); level-- > 0;) {
      levels_[level].next = first = std::max(first - reaches[level].up, -margin_);
    }
  }

  // Row y after `passes` passes: `count` pixels from column x of the computed area on.
  void compute(size_t passes, int y, void* to, int x, int count) {
    const Reach& reach = reaches_[passes - 1];
    Level& level = levels_[passes - 1];
    for (; level.next <= y + reach.down && is_computed(level.next); ++level.next) {
      if (passes > 1) {
        compute(passes - 1, level.next, level.at(level.next, 0), 0, width_);
      } else {
        const bool inside = 0 <= level.next && level.next < in_.height;
        std::memcpy(level.at(level.next, margin_), inside ? in_.row(level.next) : outside_.at(0),
                    in_.row_bytes());
      }
    }
    rows_.clear();
    for (const Offset p : reach.by_parity[y & 1]) {
      rows_.push_back(is_computed(y + p.dy) ? level.at(y + p.dy, x + p.dx) : outside_.at(0));
    }
    if (reach.reads_only_border) rows_.push_back(outside_.at(0));
    kernels_.extreme[which_](to, rows_.data(), rows_.size(), count);
    if (cascade_.limit) {
      const void* rows[] = {to, cascade_.limit->row(y)};
      kernels_.extreme[1 - which_](to, rows, 2, count);
    }
  }

 private:
  struct Level {
    Lines lines;
    int row_mask, next;

    std::byte* at(int y, int x) const { return lines.at(y & row_mask, x); }
  };

  bool is_computed(int y) const { return -margin_ <= y && y < in_.height + margin_; }

  const WindowKernels::ForType& kernels_;
  Extreme which_;
  const View& in_;
  const Cascade& cascade_;
  const std::vector<Reach>& reaches_;
  int margin_, width_;
  Lines outside_;
  std::vector<Level> levels_;
  std::vector<const void*> rows_;
};

}  // namespace

void cascade_extreme(Extreme which, const View& out, const View& in, const Cascade& cascade,
                     int border) {
  std::vector<Reach> reaches;
  double passes = 1, halo = 0;
  for (const Element& pass : cascade.passes) {
    reaches.emplace_back(pass, in.width + 2 * cascade.margin, in.height + 2 * cascade.margin);
    passes += 1 + pass.points.size() / 5.0;
    halo += (reaches.back().up + reaches.back().down) / 2.0;
  }
  const double cost = in.bytes() * passes * kPassCost;
  for_strips(in.height, cost, std::min<double>(halo, in.height), [&](int first, int end) {
    Strip strip(which, in, cascade, reaches, border, first);
    for (int y = first; y < end; ++y) {
      if (y % 64 == 0) stop_if_interrupted();
      strip.compute(reaches.size(), y, out.row(y), cascade.margin, in.width);
    }
  });
}

}  // namespace vsoc::morpho
