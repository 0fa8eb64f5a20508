// Minima and maxima over a rectangle, one row at a time: first down the columns, then along the
// row.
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

// Rows go through each pass in small batches. A load that straddles two stores must wait until they
// have reached the cache, and by the time a batch comes round, they have.
class AlongRows {
 public:
  AlongRows(Kernel kernel, const View& out, Box box, int border)
      : kernel_(kernel),
        out_(out),
        left_(box.left),
        window_(box.left + box.right + 1),
        batch_(std::clamp<int>(kBatchBytes / (out.row_bytes() + window_), 1, kMostInBatch)),
        lines_(out.type, passes(window_) * batch_, box.left + kAlignment, out.width, window_) {
    lines_.fill(border);
  }

  static int passes(int window) {
    int count = window > 1;
    for (int span = 1; span * int64_t{kMostAtOnce} < window; span *= kGrowth) ++count;
    return count;
  }

  // Where the caller puts what is to end up in row y. It takes the rows in order.
  void* place_for(int y) {
    if (window_ == 1) return out_.row(y);
    if (waiting_ == batch_) finish(y);
    return lines_.at(waiting_++);
  }

  // Writes the rows that wait, the last of which is before `end`.
  void finish(int end) {
    const void* rows[kMostAtOnce];
    int first = 0, span = 1;  // these lines hold the extremes of `span` pixels from each one on
    for (; span * int64_t{kMostAtOnce} < window_; span *= kGrowth, first += batch_) {
      // Further left it is all border, or never read.
      const int start = -std::min(left_, span * kGrowth - 1) & -kAlignment;
      for (int line = first; line < first + waiting_; ++line) {
        for (int k = 0; k < kGrowth; ++k) rows[k] = lines_.at(line, start + k * span);
        kernel_(lines_.at(line + batch_, start), rows, kGrowth, out_.width - start);
      }
    }
    for (int line = first; waiting_ > 0; ++line, --waiting_) {
      size_t count = 0;
      for (int x = 0; x < window_; x += span) {
        rows[count++] = lines_.at(line, std::min(x, window_ - span) - left_);
      }
      kernel_(out_.row(end - waiting_), rows, count, out_.width);
    }
  }

 private:
  static constexpr int kAlignment = simd::kWidestVector, kBatchBytes = 4096, kMostInBatch = 8;
  Kernel kernel_;
  const View& out_;
  int left_, window_, batch_, waiting_ = 0;
  Lines lines_;
};

class Strip {
 public:
  Strip(Kernel kernel, const View& out, const View& in, Box box, int border)
      : kernel_(kernel),
        in_(in),
        up_(box.up),
        window_(box.up + box.down + 1),
        along_(kernel, out, box, border),
        outside_(in.type, 1, 0, in.width, 0) {
    outside_.fill(border);
  }

  void run(int first, int end) {
    window_ > kMostAtOnce ? run_in_blocks(first, end) : run_directly(first, end);
    along_.finish(end);
  }

 private:
  void run_directly(int first, int end) {
    for (int y = first; y < end; ++y) {
      const void* rows[kMostAtOnce];
      for (int k = 0; k < window_; ++k) rows[k] = source(y - up_ + k);
      emit(y, rows, window_);
    }
  }

  const void* source(int y) const { return 0 <= y && y < in_.height ? in_.row(y) : outside_.at(0); }

  void emit(int y, WindowKernels::Rows rows, size_t count) {
    kernel_(along_.place_for(y), rows, count, in_.width);
  }

  const void* merge(void* to, const void* so_far, int y) const {
    const void* rows[] = {so_far, source(y)};
    kernel_(to, rows, 2, in_.width);
    return to;
  }

  // The windows of a block of rows all hold one row. Each is the part from there upwards, which is
  // stored, and the part below, which grows.
  void run_in_blocks(int first, int end) {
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
  const View& in_;
  int up_, window_;
  AlongRows along_;
  Lines outside_;
};

}  // namespace

void box_extreme(Extreme which, const View& out, const View& in, Box box, int border) {
  const Kernel kernel = window_kernels(chosen_isa()).of[in.type].extreme[which];
  const int tall = box.up + box.down + 1;
  const int passes = (tall > kMostAtOnce ? 3 : 1) + AlongRows::passes(box.left + box.right + 1);
  for_strips(in.height, in.bytes() * passes * kPassCost, tall / passes,
             [&](int first, int end) { Strip(kernel, out, in, box, border).run(first, end); });
}

}  // namespace vsoc::morpho
