#include "morpho/row_loop.h"

namespace vsoc::morpho::VSOC_SIMD_TARGET {
namespace {

using Rows = WindowKernels::Rows;

template <class T, Extreme kWhich, size_t kRows>
void extreme_of(void* out, const void* first, Rows others, size_t count) {
  const void* rows[kRows] = {first};  // a copy, which stores cannot change
  for (size_t row = 1; row < kRows; ++row) rows[row] = others[row - 1];
  write_row<T>(out, count, [&](auto read) VSOC_INLINE_LAMBDA {
    Vector<T> v = read(rows[0]);
#pragma GCC unroll 8
    for (size_t row = 1; row < kRows; ++row) {
      v = kWhich == kMinimum ? min(v, read(rows[row])) : max(v, read(rows[row]));
    }
    return v;
  });
}

template <class T, Extreme kWhich>
void extreme(void* out, Rows rows, size_t row_count, size_t count) {
  const void* first = rows[0];
  for (Rows others = rows + 1;; others += 4, row_count -= 4, first = out) {
    switch (row_count) {
      case 1: return extreme_of<T, kWhich, 1>(out, first, others, count);
      case 2: return extreme_of<T, kWhich, 2>(out, first, others, count);
      case 3: return extreme_of<T, kWhich, 3>(out, first, others, count);
      case 4: return extreme_of<T, kWhich, 4>(out, first, others, count);
      case 5: return extreme_of<T, kWhich, 5>(out, first, others, count);
      case 7: return extreme_of<T, kWhich, 7>(out, first, others, count);  // a hexagon
      case 9: return extreme_of<T, kWhich, 9>(out, first, others, count);  // a square
      default: extreme_of<T, kWhich, 5>(out, first, others, count);
    }
  }
}

template <class V>
VSOC_SIMD_INLINE V median_of(V a, V b, V c) {
  return max(min(a, b), min(max(a, b), c));
}

// The median of nine is that of the greatest low, the median middle and the least high of three
// triples. This much fits in registers.
template <class T>
void median_of_nine(void* out, Rows rows, size_t count) {
  write_row<T>(out, count, [=](auto read) VSOC_INLINE_LAMBDA {
    Vector<T> low = splat(kLowest<T>), high = splat(kHighest<T>), middle[3];
#pragma GCC unroll 3
    for (int triple = 0; triple < 3; ++triple) {
      const Vector<T> a = read(rows[triple]), b = read(rows[triple + 3]),
                      c = read(rows[triple + 6]);
      low = max(low, min(min(a, b), c));
      high = min(high, max(max(a, b), c));
      middle[triple] = median_of(a, b, c);
    }
    return median_of(low, median_of(middle[0], middle[1], middle[2]), high);
  });
}

template <class T>
void rank(void* out, Rows rows, size_t row_count, Network network, size_t count) {
  if (row_count == 9 && network.result == 4) return median_of_nine<T>(out, rows, count);
  write_row<T>(out, count, [=](auto read) VSOC_INLINE_LAMBDA {
    Vector<T> values[kMostRanked];
    for (size_t row = 0; row < row_count; ++row) values[row] = read(rows[row]);
    for (size_t step = 0; step < network.length; ++step) {
      const auto [low, high] = network.comparators[step];
      const Vector<T> a = values[low], b = values[high];
      values[low] = min(a, b);
      values[high] = max(a, b);
    }
    return values[network.result];
  });
}

template <class T>
VSOC_SIMD_INLINE Vector<T> divided(const Widened<T>& sums, F32 divisor) {
  return Widened<T>::narrow([&](int k)
                                VSOC_INLINE_LAMBDA { return quotient(sums.part[k], divisor); });
}

// Adding whole pairs of lanes, and the odd lanes apart, saves masking the even ones each time.
template <class T, class Twice>
void plain_mean(void* out, Rows rows, size_t row_count, F32 divisor, size_t count) {
  constexpr int kBits = 8 * sizeof(T);
  const int32_t bias = kLowest<T> * static_cast<int32_t>(row_count);
  write_row<T>(out, count, [=](auto read) VSOC_INLINE_LAMBDA {
    Twice pairs{}, odds{};
#pragma GCC unroll 3
    for (size_t row = 0; row < row_count; ++row) {
      const Twice v = Twice(read(rows[row]) ^ kLowest<T>);
      pairs += v;
      odds += v >> kBits;
    }
    const Twice evens = pairs - (odds << kBits);
    if constexpr (sizeof(T) == 2) {
      return divided<T>({{I32(evens) + bias, I32(odds) + bias}}, divisor);
    } else {
      return divided<T>({{I32(even<U32>(evens)), I32(even<U32>(odds)), I32(odd<U32>(evens)),
                          I32(odd<U32>(odds))}},
                        divisor);
    }
  });
}

template <class T, class Twice>
void mean(void* out, Rows rows, size_t row_count, const int32_t* weights, int divisor,
          size_t count) {
  const F32 real_divisor = splat<float>(divisor);
  bool is_plain = true;
  for (size_t row = 0; row < row_count; ++row) is_plain &= weights[row] == 1;
  if (is_plain) return plain_mean<T, Twice>(out, rows, row_count, real_divisor, count);
  write_row<T>(out, count, [=](auto read) VSOC_INLINE_LAMBDA {
    Widened<T> sums{};
    for (size_t row = 0; row < row_count; ++row) {
      const auto wide = Widened<T>::of(read(rows[row]));
#pragma GCC unroll 4
      for (int k = 0; k < wide.kParts; ++k) sums.part[k] += wide.part[k] * weights[row];
    }
    return divided<T>(sums, real_divisor);
  });
}

template <class T>
void accumulate(double* __restrict sums, const void* __restrict row, double weight, size_t count) {
  const T* const pixels = static_cast<const T*>(row);
  for (size_t index = 0; index < count; ++index) sums[index] += weight * pixels[index];
}

template <class T, class Twice>
constexpr WindowKernels::ForType for_type() {
  return {{extreme<T, kMinimum>, extreme<T, kMaximum>}, rank<T>, mean<T, Twice>, accumulate<T>};
}

}  // namespace

extern const WindowKernels window_kernels;
constexpr WindowKernels window_kernels{
    {for_type<uint8_t, U16>(), for_type<uint16_t, U32>(), for_type<int16_t, U32>()}};

}  // namespace vsoc::morpho::VSOC_SIMD_TARGET
