// Minima and maxima over a rectangle, one row at a time: first down the columns, then along the row.
//
// Down the columns it is van Herk's method, three comparisons a pixel for any height. That method
// does not vectorise along a row. There each pass in the L1 cache makes the window four times as
// wide, which is quicker than transposing for it at every width that an image has.
#include "morpho/lines.h"
#include "morpho/runs.h"

namespace vsoc::morpho {
namespace {

using Kernel = void (*)(void*, WindowKernels::Rows, size_t, size_t);
constexpr int kMostAtOnce = 5, kGrowth = 4;

class AlongRow {
 public:
  AlongRow(Kernel kernel, const View& in, Box box, int border)
      : kernel_(kernel),
        width_(in.width),
        left_(box.left),
        window_(box.left + box.right + 1),
        lines_(in.type, passes(window_) + 1, box.left + kAlignment, in.width, window_) {
    lines_.fill(border);
  }

  static int passes(int window) {
    int count = window > 1;
    for (int span = 1; span * int64_t{kMostAtOnce} < window; span *= kGrowth) ++count;
    return count;
  }

  // Where the caller puts the row that is to end up in `out`.
  void* input(void* out) const { return window_ > 1 ? lines_.at(0) : out; }

  void finish(void* out) const {
    if (window_ == 1) return;
    const void* rows[kMostAtOnce];
    int line = 0, span = 1;  // a line holds the extremes of `span` pixels from each one on
    for (; span * int64_t{kMostAtOnce} < window_; span *= kGrowth, ++line) {
      // Further left it is all border, or never read.
      const int start = -std::min(left_, span * kGrowth - 1) & -kAlignment;
      for (int k = 0; k < kGrowth; ++k) rows[k] = lines_.at(line, start + k * span);
      kernel_(lines_.at(line + 1, start), rows, kGrowth, width_ - start);
    }
    size_t count = 0;
    for (int x = 0; x < window_; x += span) {
      rows[count++] = lines_.at(line, std::min(x, window_ - span) - left_);
    }
    kernel_(out, rows, count, width_);
  }

 private:
  static constexpr int kAlignment = simd::kWidestVector;
  Kernel kernel_;
  int width_, left_, window_;
  Lines lines_;
};

class Strip {
 public:
  Strip(Kernel kernel, const View& out, const View& in, Box box, int border)
      : kernel_(kernel),
        out_(out),
        in_(in),
        up_(box.up),
        window_(box.up + box.down + 1),
        along_(kernel, in, box, border),
        outside_(in.type, 1, 0, in.width, 0) {
    outside_.fill(border);
  }

  void run(int first, int end) const {
    if (window_ > kMostAtOnce) return run_in_blocks(first, end);
    for (int y = first; y < end; ++y) {
      const void* rows[kMostAtOnce];
      for (int k = 0; k < window_; ++k) rows[k] = source(y - up_ + k);
      emit(y, rows, window_);
    }
  }

 private:
  const void* source(int y) const { return 0 <= y && y < in_.height ? in_.row(y) : outside_.at(0); }

  void emit(int y, WindowKernels::Rows rows, size_t count) const {
    kernel_(along_.input(out_.row(y)), rows, count, in_.width);
    along_.finish(out_.row(y));
  }

  const void* merge(void* to, const void* so_far, int y) const {
    const void* rows[] = {so_far, source(y)};
    kernel_(to, rows, 2, in_.width);
    return to;
  }

  // The windows of a block of rows all hold one row. Each is the part from there upwards, which is
  // stored, and the part below, which grows.
  void run_in_blocks(int first, int end) const {
    const int most = std::min(window_, end - first);
    const Lines upwards(in_.type, most, 0, in_.width, 0), below(in_.type, 1, 0, in_.width, 0);
    for (int start = first; start < end; start += window_) {
      stop_if_interrupted();
      const int count = std::min(window_, end - start), top = start - up_;
      const int shared = top + window_ - 1;
      const void* so_far = source(shared);
      for (int y = std::max(std::min(shared, in_.height), top + count - 1); y >= top; --y) {
        so_far = merge(upwards.at(std::min(y - top, count - 1)), so_far, y);
      }
      so_far = source(shared);
      for (int k = 0; k < count; ++k) {
        if (k > 0) so_far = merge(below.at(0), so_far, shared + k);
        const void* rows[] = {upwards.at(k), so_far};
        emit(start + k, rows, 2);
      }
    }
  }

  Kernel kernel_;
  const View &out_, &in_;
  int up_, window_;
  AlongRow along_;
  Lines outside_;
};

}  // namespace

void box_extreme(Extreme which, const View& out, const View& in, Box box, int border) {
  const Kernel kernel = window_kernels(chosen_isa()).of[in.type].extreme[which];
  const int tall = box.up + box.down + 1;
  const int passes = (tall > kMostAtOnce ? 3 : 1) + AlongRow::passes(box.left + box.right + 1);
  for_strips(in.height, in.bytes() * passes * kPassCost, tall / passes, [&](int first, int end) {
    Strip(kernel, out, in, box, border).run(first, end);
  });
}

}  // namespace vsoc::morpho
