#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

#include "morpho/kernels.h"
#include "morpho/morpho.h"
#include "morpho/runs.h"

namespace vsoc::morpho {
namespace {

constexpr double kCountingCost = 20 * kPassCost;

int64_t total(const View& in, int64_t (*kernel)(const void*, size_t)) {
  std::atomic<int64_t> result{0};
  for_runs(in, true, 0.5, [&](int y, size_t count) { result += kernel(in.line(y), count); });
  return result;
}

template <class T>
void count_values(std::vector<int64_t>& counts, const View& in, const std::optional<View>& mask,
                  int first, int end) {
  // Several tables, so that equal neighbours do not wait for one another's count.
  constexpr size_t kTables = sizeof(T) == 1 ? 4 : 1;
  const size_t values = counts.size();
  std::vector<int64_t> tables(kTables * values);
  int64_t* const zero = tables.data() - range_of(in.type).low;
  for (int y = first; y < end; ++y) {
    const T* const row = in.line<T>(y);
    const T* const kept = mask ? mask->line<T>(y) : nullptr;
    for (size_t x = 0, width = in.width; x < width; ++x) {
      zero[x % kTables * values + row[x]] += !kept || kept[x] != 0;
    }
  }
  for (size_t index = 0; index < tables.size(); ++index) counts[index % values] += tables[index];
}

}  // namespace

Range value_range(const View& in, bool skip_zeros) {
  const auto kernel = pixel_kernels(chosen_isa()).of[in.type].range;
  Range result{range_of(in.type).high, range_of(in.type).low};
  std::mutex mutex;
  for_runs(in, true, 0.5, [&](int y, size_t count) {
    const Range part = kernel(in.line(y), skip_zeros, count);
    const std::lock_guard lock(mutex);
    result = {std::min(result.low, part.low), std::max(result.high, part.high)};
  });
  return result;
}

int64_t sum(const View& in) { return total(in, pixel_kernels(chosen_isa()).of[in.type].sum); }

int64_t count_non_zero(const View& in) {
  return total(in, pixel_kernels(chosen_isa()).of[in.type].count_non_zero);
}

bool equal(const View& a, const View& b) {
  require_alike(a, b);
  std::atomic<bool> differ{false};
  for_runs(a, b.is_packed(), 0.5, [&](int y, size_t count) {
    if (!differ && std::memcmp(a.line(y), b.line(y), count * a.pixel_bytes()) != 0) differ = true;
  });
  return !differ;
}

std::optional<Offset> find(const View& in, int value) {
  return with_type(in.type, [&](auto zero) -> std::optional<Offset> {
    for (int y = 0; y < in.height; ++y) {
      const auto* const row = in.row<decltype(zero)>(y);
      const int x = std::find(row, row + in.width, value) - row;
      if (x < in.width) return Offset{x, y};
    }
    return {};
  });
}

std::vector<int64_t> histogram(const View& in, const std::optional<View>& mask) {
  if (mask) require_alike(in, *mask);
  std::vector<int64_t> counts(size_t{1} << 8 * in.pixel_bytes());
  if (in.empty()) return counts;
  std::mutex mutex;
  const int setup_rows = counts.size() / in.width;
  for_strips(in.lines(), in.pixels() * kCountingCost, setup_rows, [&](int first, int end) {
    std::vector<int64_t> part(counts.size());
    with_type(in.type,
              [&](auto zero) { count_values<decltype(zero)>(part, in, mask, first, end); });
    const std::lock_guard lock(mutex);
    std::transform(part.begin(), part.end(), counts.begin(), counts.begin(), std::plus<>());
  });
  return counts;
}

std::vector<Region> regions(const View& labels, const View& values, bool skip_zeros) {
  require_flat(labels);
  require_same_size(labels, values);
  const Range range = value_range(labels);
  if (range.low < 0) throw Invalid("a label is negative");
  std::vector<Region> result(std::max(range.high, 0) + 1);
  for (int y = 0; y < labels.height; ++y) {
    stop_if_interrupted();
    for (int x = 0; x < labels.width; ++x) {
      const int label = labels.get(x, y);
      if (label == 0 && skip_zeros) continue;
      Region& region = result[label];
      const int64_t value = values.get(x, y);
      ++region.area;
      region.volume += value;
      region.x_moment += value * x;
      region.y_moment += value * y;
      region.columns = {std::min(region.columns.low, x), std::max(region.columns.high, x)};
      region.rows = {std::min(region.rows.low, y), y};
    }
  }
  return result;
}

}  // namespace vsoc::morpho
