// What follows from an image's histogram.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "morpho/entry.h"
#include "morpho/strips.h"

namespace vsoc::morpho {
namespace {

// The best cuts of the values that occur, by dynamic programming. The last cut moves right as the
// end does, so each added class takes n log n steps.
class Classes {
 public:
  explicit Classes(const View& in) {
    int value = range_of(in.type).low;
    for (const int64_t count : histogram(in)) {
      if (count) {
        values_.push_back(value);
        counts_.push_back(counts_.back() + count);
        sums_.push_back(sums_.back() + count * value);
      }
      ++value;
    }
  }

  std::vector<int> thresholds(int wanted) {
    const int end = values_.size(), count = std::clamp(end - 1, 0, wanted);
    scores_.resize(end + 1);
    for (int stop = 1; stop <= end; ++stop) scores_[stop] = score(0, stop);
    for (int cuts = 1; cuts <= count; ++cuts) {
      stop_if_interrupted();
      fewer_ = scores_;
      last_cuts_.emplace_back(end + 1);
      add_class({cuts == count ? end : cuts + 1, end}, {cuts, end - 1});
    }
    std::vector<int> result(wanted);
    for (int cuts = count, stop = end; cuts > 0; --cuts) {
      stop = last_cuts_[cuts - 1][stop];
      result[wanted - count + cuts - 1] = values_[stop - 1];
    }
    return result;
  }

 private:
  double score(int first, int stop) const {
    const double sum = sums_[stop] - sums_[first];
    return sum * sum / (counts_[stop] - counts_[first]);
  }

  void add_class(Range stops, Range cuts) {
    if (stops.low > stops.high) return;
    const int stop = (stops.low + stops.high) / 2;
    int& best = last_cuts_.back()[stop];
    scores_[stop] = -1;
    for (int cut = cuts.low; cut <= std::min(cuts.high, stop - 1); ++cut) {
      const double total = fewer_[cut] + score(cut, stop);
      if (total > scores_[stop]) scores_[stop] = total, best = cut;
    }
    add_class({stops.low, stop - 1}, {cuts.low, best});
    add_class({stop + 1, stops.high}, {best, cuts.high});
  }

  std::vector<int> values_;
  std::vector<int64_t> counts_{0}, sums_{0};  // of the values before each
  std::vector<double> scores_, fewer_;        // the best for the values before each
  std::vector<std::vector<int>> last_cuts_;
};

}  // namespace

Spread spread(const View& in, bool skip_zeros) {
  double count = 0, total = 0, squares = 0, value = range_of(in.type).low;
  for (const int64_t pixels : histogram(in)) {
    if (value != 0 || !skip_zeros) count += pixels;
    total += pixels * value;
    squares += pixels * value * value;
    ++value;
  }
  if (count == 0) return {0, 0};
  const double mean = total / count;
  return {mean, std::sqrt(std::max(squares / count - mean * mean, 0.0))};
}

std::vector<int> otsu_thresholds(const View& in, int count) {
  if (count < 1 || count > 255) throw Invalid("the number of thresholds is not between 1 and 255");
  return Classes(in).thresholds(count);
}

namespace entries {

// Leaves out that many of the zeros, which stand for the pixels that a mask hides.
SMIL_ENTRY double entropy(const Volume& a, int64_t hidden) {
  std::vector<int64_t> counts = histogram(a);
  int64_t& zeros = counts[-range_of(a.type).low];
  if (hidden < 0 || hidden > zeros) throw Invalid("the image has not that many zeros to leave out");
  zeros -= hidden;
  const double total = std::accumulate(counts.begin(), counts.end(), int64_t{0});
  double bits = 0;
  for (const int64_t count : counts) {
    if (count) bits += count / total * std::log2(total / count);
  }
  return bits;
}

}  // namespace entries
}  // namespace vsoc::morpho
