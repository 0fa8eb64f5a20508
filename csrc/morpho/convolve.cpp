// Filters with real weights, along one axis. Terms are added in the order of the weights, so the
// last bit does not depend on the instruction set.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "morpho/kernels.h"
#include "morpho/morpho.h"
#include "morpho/runs.h"

namespace vsoc::morpho {
namespace {

// out = sum / divisors[place on the axis] + rounding, clamped and truncated.
void filter(const View& out, const View& in, Axis axis, const std::vector<double>& weights,
            const std::vector<double>& divisors, double rounding) {
  const auto accumulate = window_kernels(chosen_isa()).of[in.type].accumulate;
  const int radius = weights.size() / 2;
  const int reach = std::min(radius, (axis == kAlongRows ? in.width : in.height) - 1);
  const double cost = in.pixels() * (20 + 8.0 * reach) * kPassCost;
  const double low = range_of(out.type).low, high = range_of(out.type).high;
  for_strips(in.height, cost, 0, [&](int first, int end) {
    std::vector<double> sums;
    for (int y = first; y < end; ++y) {
      sums.assign(in.width, 0);
      for (int step = -reach; step <= reach; ++step) {
        const double weight = weights[radius + step];
        if (axis == kAlongRows) {
          accumulate(&sums[std::max(-step, 0)], in.row(y) + std::max(step, 0) * in.pixel_bytes(),
                     weight, in.width - std::abs(step));
        } else if (in.contains(0, y + step)) {
          accumulate(sums.data(), in.row(y + step), weight, in.width);
        }
      }
      with_type(out.type, [&](auto zero) {
        auto* const row = out.row<decltype(zero)>(y);
        for (int x = 0, width = in.width; x < width; ++x) {
          const double value = sums[x] / divisors[axis == kAlongRows ? x : y] + rounding;
          row[x] = static_cast<int32_t>(std::min(std::max(low, value), high));  // NaN gives `low`
        }
      });
    }
  });
}

}  // namespace

void convolve(const View& out, const View& in, Axis axis, const std::vector<double>& weights) {
  require_alike(in, out);
  if (weights.size() % 2 == 0) throw Invalid("a kernel needs an odd number of weights");
  if (in.empty()) return;
  const int extent = axis == kAlongRows ? in.width : in.height, radius = weights.size() / 2;
  std::vector<double> divisors(extent, 1), sums(weights.size());
  std::partial_sum(weights.begin(), weights.end(), sums.begin());
  for (int at = 0; at < extent; ++at) {
    const int to_end = std::min(at, extent - 1 - at);
    if (to_end < radius && sums[radius + to_end] != 0) divisors[at] = sums[radius + to_end];
  }
  write_apart(out, overlap(out, in),
              [&](const View& to) { filter(to, in, axis, weights, divisors, 0); });
}

void gaussian(const View& out, const View& in, int radius) {
  require_alike(in, out);
  if (radius < 0) throw Invalid("the radius is negative");
  if (radius == 0 || in.empty()) return convert(out, in);
  const int reach = std::min(radius, std::max(in.width, in.height));
  const double sigma = radius / 2.0;
  std::vector<double> weights;
  for (double step = -reach; step <= reach; ++step) {
    weights.push_back(std::exp(-step * step / (2 * sigma * sigma)));
  }
  const auto weights_inside = [&](int extent) {
    std::vector<double> divisors;
    for (int at = 0; at < extent; ++at) {
      const auto centre = weights.begin() + reach;
      divisors.push_back(std::accumulate(centre - std::min(reach, at),
                                         centre + std::min(reach + 1, extent - at), 0.0));
    }
    return divisors;
  };
  const Image between(in);
  filter(between, in, kAlongRows, weights, weights_inside(in.width), 0.5);
  filter(out, between, kAlongColumns, weights, weights_inside(in.height), 0.5);
}

}  // namespace vsoc::morpho
