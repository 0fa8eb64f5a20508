// Integer means: on whole vectors for small elements, and from running sums of rows for the rest.
#include <cstdlib>
#include <map>

#include "morpho/kernels.h"
#include "morpho/morpho.h"
#include "morpho/runs.h"
#include "morpho/window.h"

namespace vsoc::morpho {
namespace {

constexpr int64_t kMostVectorWeight = 256;

template <class T>
void by_vectors(const View& out, const View& in, const Element& element,
                const std::vector<int32_t>& all_weights, int first, int end) {
  const auto kernel = window_kernels(chosen_isa()).of[in.type].mean;
  Window window;
  std::vector<int32_t> weights;
  for (int y = first; y < end; ++y) {
    window.lay(element, in, y);
    weights.clear();
    int divisor = 0;
    for (const size_t point : window.points)
      divisor += std::abs(weights.emplace_back(all_weights[point]));
    T* const row = out.row<T>(y);
    if (!window.rows.empty()) {
      kernel(row + window.first, window.rows.data(), weights.size(), weights.data(),
             std::max(divisor, 1), window.end - window.first);
    }
    const auto at_edge = [&](int x) {
      int total = 0, inside = 0;
      for (size_t k = 0; k < weights.size(); ++k) {
        const Offset p = window.offsets[k];
        if (x + p.dx < 0 || x + p.dx >= in.width) continue;
        total += weights[k] * in.row<T>(y + p.dy)[x + p.dx];
        inside += std::abs(weights[k]);
      }
      row[x] = total / std::max(inside, 1);
    };
    for (int x = 0; x < window.first; ++x) at_edge(x);
    for (int x = window.end; x < in.width; ++x) at_edge(x);
  }
}

struct WeightedChord : Chord {
  int64_t weight;
};

template <class T>
void by_running_sums(const View& out, const View& in, const Element& element,
                     const std::vector<WeightedChord>& chords, int first, int end) {
  const int width = in.width;
  std::map<int, std::vector<int64_t>> sums_before;  // by row
  int highest = 0;
  for (const Chord& chord : chords) highest = std::min(highest, chord.first.dy);
  std::vector<int64_t> totals, divisors;
  for (int y = first; y < end; ++y) {
    stop_if_interrupted();
    sums_before.erase(y + highest - 1);
    totals.assign(width, 0), divisors.assign(width, 0);
    int64_t full_divisor = 0;  // `divisors` holds what the edges lack of it
    for (const WeightedChord& chord : chords) {
      const auto [dx, dy] = element.from_row(y, chord.first);
      if (!in.contains(0, y + dy)) continue;
      std::vector<int64_t>& sums = sums_before[y + dy];
      if (sums.empty()) {
        sums.resize(width + 1);
        for (int x = 0; x < width; ++x) sums[x + 1] = sums[x] + in.row<T>(y + dy)[x];
      }
      const int64_t weight = chord.weight;
      const int length = chord.length, inner = std::clamp(-dx, 0, width);
      const int inner_end = std::clamp(width - dx - length + 1, inner, width);
      full_divisor += std::abs(weight) * length;
      for (int x = inner; x < inner_end; ++x)
        totals[x] += weight * (sums[x + dx + length] - sums[x + dx]);
      for (const auto& [from, to] : {Range{0, inner}, Range{inner_end, width}}) {
        for (int x = from; x < to; ++x) {
          const int low = std::clamp(x + dx, 0, width),
                    high = std::clamp(x + dx + length, 0, width);
          totals[x] += weight * (sums[high] - sums[low]);
          divisors[x] += std::abs(weight) * (length - (high - low));
        }
      }
    }
    for (int x = 0; x < width; ++x) {
      out.row<T>(y)[x] = totals[x] / std::max<int64_t>(full_divisor - divisors[x], 1);
    }
  }
}

std::vector<WeightedChord> weighted_chords(const Element& element,
                                           const std::vector<int32_t>& weights) {
  std::map<int32_t, std::vector<Offset>> by_weight;
  for (size_t k = 0; k < weights.size(); ++k) by_weight[weights[k]].push_back(element.points[k]);
  by_weight.erase(0);
  std::vector<WeightedChord> chords;
  for (const auto& [weight, points] : by_weight) {
    for (const Chord& chord : chords_of(points)) chords.push_back({chord, weight});
  }
  return chords;
}

}  // namespace

void weighted_mean(const View& out, const View& in, const Element& element,
                   const std::vector<int32_t>& weights) {
  require_alike(in, out);
  if (weights.size() != element.points.size()) throw Invalid("each point needs one weight");
  int64_t total = 0;
  for (const int64_t weight : weights) total += std::abs(weight);
  if (total >> 47) throw Invalid("the weights are so large that their sums would overflow");
  if (in.empty()) return;
  const bool is_small = total <= kMostVectorWeight && weights.size() <= kMostVectorWeight;
  const auto chords = is_small ? std::vector<WeightedChord>{} : weighted_chords(element, weights);
  const double passes = is_small ? 4 + weights.size() / 2 : 100 + 20 * chords.size();
  write_apart(out, overlap(out, in), [&](const View& to) {
    for_strips(in.height, in.bytes() * passes * kPassCost, !is_small, [&](int first, int end) {
      with_type(in.type, [&](auto zero) {
        if (is_small) return by_vectors<decltype(zero)>(to, in, element, weights, first, end);
        by_running_sums<decltype(zero)>(to, in, element, chords, first, end);
      });
    });
  });
}

void mean(const View& out, const View& in, const Element& element) {
  const Element whole = element.reached(in.width, in.height);
  weighted_mean(out, in, whole, std::vector<int32_t>(whole.points.size(), 1));
}

}  // namespace vsoc::morpho
