#include "morpho/row_loop.h"

namespace vsoc::morpho::VSOC_SIMD_TARGET {
namespace {

// Signed lanes must not overflow, so wrapping is done in unsigned ones.
template <class T>
struct Unsigned {
  using Type = T;
};
template <>
struct Unsigned<int16_t> {
  using Type = uint16_t;
};
template <class T>
using Bits = Vector<typename Unsigned<T>::Type>;

template <class T>
VSOC_SIMD_INLINE Vector<T> multiply_clamped(Vector<T> a, Vector<T> b) {
  if constexpr (kIsSigned<T>) {
    const auto x = Widened<T>::of(a), y = Widened<T>::of(b);
    return Widened<T>::narrow([&](int k) VSOC_INLINE_LAMBDA {
      return min(max(x.part[k] * y.part[k], splat<int32_t>(-32768)), splat<int32_t>(32767));
    });
  } else if constexpr (sizeof(T) == 2) {
    return a * b | U16(multiply_high(a, b) != 0);
  } else {
    const U16 most = splat<uint16_t>(255);
    return join<U8>(min(even<U16>(a) * even<U16>(b), most), min(odd<U16>(a) * odd<U16>(b), most));
  }
}

template <class T>
VSOC_SIMD_INLINE Vector<T> divide_lanes(Vector<T> a, Vector<T> b) {
  const auto by_zero = Vector<T>(b == 0);
  const auto x = Widened<T>::of(a), y = Widened<T>::of(b | (by_zero & 1));
  const Vector<T> result = Widened<T>::narrow(
      [&](int k) VSOC_INLINE_LAMBDA { return quotient(x.part[k], to_float(y.part[k])); });
  return select(by_zero, splat(kHighest<T>), result);
}

template <class T, Op kOp>
VSOC_SIMD_INLINE Vector<T> apply(Vector<T> a, Vector<T> b) {
  using V = Vector<T>;
  using U = Bits<T>;
  const V zero{}, highest = splat(kHighest<T>), lowest = splat(kLowest<T>);
  if constexpr (kOp == kAdd) return V(U(a) + U(b));
  if constexpr (kOp == kSubtract) return V(U(a) - U(b));
  if constexpr (kOp == kMultiply) return V(U(a) * U(b));
  if constexpr (kOp == kAddClamped) {
    if constexpr (!kIsSigned<T>) return a + min(b, ~a);
    return a + min(max(b, lowest - min(a, zero)), highest - max(a, zero));
  }
  if constexpr (kOp == kSubtractClamped) {
    if constexpr (!kIsSigned<T>) return max(a, b) - b;
    return min(max(a, lowest + max(b, zero)), highest + min(b, zero)) - b;
  }
  if constexpr (kOp == kMultiplyClamped) return multiply_clamped<T>(a, b);
  if constexpr (kOp == kDivide) return divide_lanes<T>(a, b);
  if constexpr (kOp == kLeast) return min(a, b);
  if constexpr (kOp == kGreatest) return max(a, b);
  if constexpr (kOp == kDifference) return V(U(max(a, b)) - U(min(a, b)));
  if constexpr (kOp == kBitAnd) return a & b;
  if constexpr (kOp == kBitOr) return a | b;
  if constexpr (kOp == kBitXor) return a ^ b;
  if constexpr (kOp == kLogicalAnd) return ~(V(a == 0) | V(b == 0)) & 1;
  if constexpr (kOp == kLogicalOr) return V((a | b) != 0) & 1;
  if constexpr (kOp == kLogicalXor) return (V(a == 0) ^ V(b == 0)) & 1;
  if constexpr (kOp == kEqual) return V(a == b) & highest;
  if constexpr (kOp == kUnequal) return V(a != b) & highest;
  if constexpr (kOp == kLess) return V(a < b) & highest;
  if constexpr (kOp == kLessOrEqual) return V(a <= b) & highest;
  if constexpr (kOp == kMask) return a & V(b != 0);
}

template <class T, Op kOp>
void combine(void* out, Run a, Run b, size_t count) {
  write_row<T>(out, count,
               [=](auto read) VSOC_INLINE_LAMBDA { return apply<T, kOp>(read(a), read(b)); });
}

// By a multiplication, after Granlund and Montgomery.
template <class T>
void divide(void* out, const void* in, int divisor, size_t count) {
  const int bits = 32 - __builtin_clz(divisor - 1);
  const uint32_t scaled = sizeof(T) == 1 ? 1 : (1u << bits) - divisor;
  const U16 factor = splat<uint16_t>((scaled << 16) / divisor + 1);
  write_row<T>(out, count, [=](auto read) VSOC_INLINE_LAMBDA {
    const Vector<T> v = read(in);
    if constexpr (sizeof(T) == 1) {
      return join<U8>(multiply_high(even<U16>(v), factor), multiply_high(odd<U16>(v), factor));
    } else {
      const U16 high = multiply_high(U16(v), factor);
      return Vector<T>((high + ((U16(v) - high) >> 1)) >> (bits - 1));
    }
  });
}

template <class T>
void choose(void* out, const void* condition, Run yes, Run no, size_t count) {
  write_row<T>(out, count, [=](auto read) VSOC_INLINE_LAMBDA {
    return select(Vector<T>(read(condition) == 0), read(no), read(yes));
  });
}

template <class T>
void threshold(void* out, const void* in, Range range, Run yes, int no, size_t count) {
  const Vector<T> low = splat<T>(range.low), high = splat<T>(range.high), outside = splat<T>(no);
  write_row<T>(out, count, [=](auto read) VSOC_INLINE_LAMBDA {
    const Vector<T> v = read(in);
    return select(Vector<T>(min(max(v, low), high) == v), read(yes), outside);
  });
}

template <class T>
void log2(void* out, const void* in, size_t count) {
  write_row<T>(out, count, [=](auto read) VSOC_INLINE_LAMBDA {
    const auto wide = Widened<T>::of(max(read(in), splat<T>(1)));
    return Widened<T>::narrow(
        [&](int k) VSOC_INLINE_LAMBDA { return (I32(to_float(wide.part[k])) >> 23) - 127; });
  });
}

template <class T>
Range range(const void* in, bool skip_zeros, size_t count) {
  const T* const pixels = static_cast<const T*>(in);
  const Vector<T> highest = splat(kHighest<T>), lowest = splat(kLowest<T>);
  Vector<T> low = highest, high = lowest;
  size_t index = 0;
  for (; index + kLanes<T> <= count; index += kLanes<T>) {
    const Vector<T> v = load(pixels + index);
    const Vector<T> skipped = skip_zeros ? Vector<T>(v == 0) : Vector<T>{};
    low = min(low, v | (skipped & highest));
    high = max(high, v | (skipped & lowest));
  }
  Range result{kHighest<T>, kLowest<T>};
  const auto include = [&](int least, int greatest) {
    result = {min(result.low, least), max(result.high, greatest)};
  };
  for (size_t lane = 0; lane < kLanes<T>; ++lane) include(low[lane], high[lane]);
  for (; index < count; ++index) {
    if (pixels[index] != 0 || !skip_zeros) include(pixels[index], pixels[index]);
  }
  return result;
}

// The sum of term(pixel), where vector_terms gives the same in 64-bit lanes.
template <class T, class VectorTerms, class Term>
VSOC_SIMD_INLINE int64_t total(const void* in, size_t count, VectorTerms vector_terms, Term term) {
  const T* const pixels = static_cast<const T*>(in);
  U64 sums{};
  size_t index = 0;
  for (; index + kLanes<T> <= count; index += kLanes<T>) sums += vector_terms(load(pixels + index));
  uint64_t result = 0;
  for (size_t lane = 0; lane < kLanes<uint64_t>; ++lane) result += sums[lane];
  for (; index < count; ++index) result += term(pixels[index]);
  return result;
}

template <class T>
int64_t sum(const void* in, size_t count) {
  const auto above_lowest = [](Vector<T> v) VSOC_INLINE_LAMBDA {
    if constexpr (sizeof(T) == 1) return sum_bytes(U8(v));
    const U16 words = U16(v ^ kLowest<T>);
    return sum_bytes(U8(words)) + sum_bytes(U8(words >> 8)) * 255;
  };
  return total<T>(in, count, above_lowest, [](T pixel) { return pixel - kLowest<T>; }) +
         static_cast<int64_t>(count) * kLowest<T>;
}

template <class T>
int64_t count_non_zero(const void* in, size_t count) {
  return total<T>(
      in, count, [](Vector<T> v) VSOC_INLINE_LAMBDA { return sum_bytes(U8((v != 0) & 1)); },
      [](T pixel) { return pixel != 0; });
}

template <class To, class From>
void convert(To* __restrict out, const From* __restrict in, size_t count) {
  for (size_t index = 0; index < count; ++index) out[index] = static_cast<To>(in[index]);
}

template <class T, size_t... kOps>
constexpr PixelKernels::ForType for_type(detail::Indices<kOps...>) {
  return {{combine<T, static_cast<Op>(kOps)>...},
          divide<T>,
          choose<T>,
          threshold<T>,
          log2<T>,
          range<T>,
          sum<T>,
          count_non_zero<T>};
}

constexpr detail::CountUpTo<kOpCount>::Type kEachOp;

}  // namespace

extern const PixelKernels pixel_kernels;
constexpr PixelKernels pixel_kernels{
    {for_type<uint8_t>(kEachOp), for_type<uint16_t>(kEachOp), for_type<int16_t>(kEachOp)},
    convert<uint16_t, uint8_t>,
    convert<uint8_t, uint16_t>};

}  // namespace vsoc::morpho::VSOC_SIMD_TARGET
