// What the kernel files share: the loop over a row of any length, and 32-bit arithmetic on pixels.
#pragma once

#include "morpho/kernels.h"
#include "simd/lanes.h"

#define VSOC_INLINE_LAMBDA __attribute__((always_inline))

namespace vsoc::morpho::VSOC_SIMD_TARGET {

using namespace simd::VSOC_SIMD_TARGET;

template <class T>
inline constexpr bool kIsSigned = static_cast<T>(-1) < 0;
template <class T>
inline constexpr T kHighest = kIsSigned<T> ? 32767 : static_cast<T>(-1);
template <class T>
inline constexpr T kLowest = kIsSigned<T> ? -32768 : 0;

// Reads the vector at one index from any row.
template <class T>
struct Whole {
  size_t index;

  VSOC_SIMD_INLINE Vector<T> operator()(const void* row) const {
    return load(static_cast<const T*>(row) + index);
  }
  VSOC_SIMD_INLINE Vector<T> operator()(Run run) const {
    return load(static_cast<const T*>(run.data) + (index & run.index_mask));
  }
};

// The same for a row that is shorter than a vector.
template <class T>
struct Partial {
  size_t count;

  __attribute__((noinline)) Vector<T> operator()(const void* row) const {
    Vector<T> vector{};
    __builtin_memcpy(&vector, row, count * sizeof(T));
    return vector;
  }
  Vector<T> operator()(Run run) const { return (*this)(run.data); }
};

// Stores compute(read) all along a row. The last vector overlaps the one before, and is computed
// first, so that the row may be its own source.
template <class T, class Compute>
VSOC_SIMD_INLINE void write_row(void* out, size_t count, Compute compute) {
  if (count < kLanes<T>) {
    const Vector<T> part = compute(Partial<T>{count});
    __builtin_memcpy(out, &part, count * sizeof(T));
    return;
  }
  const size_t last = count - kLanes<T>;
  const Vector<T> tail = compute(Whole<T>{last});
  for (size_t index = 0; index < last; index += kLanes<T>) {
    store(static_cast<T*>(out) + index, compute(Whole<T>{index}));
  }
  store(static_cast<T*>(out) + last, tail);
}

// A vector of pixels as 32-bit integers: part k has the lanes k, k + kParts and so on.
template <class T>
struct Widened {
  static constexpr int kParts = 4 / sizeof(T), kBits = 8 * sizeof(T);
  I32 part[kParts];

  static VSOC_SIMD_INLINE Widened of(Vector<T> v) {
    Widened wide;
#pragma GCC unroll 4
    for (int k = 0; k < kParts; ++k) {
      if constexpr (kIsSigned<T>) {
        wide.part[k] = I32(U32(v) << (32 - kBits - kBits * k)) >> (32 - kBits);
      } else {
        wide.part[k] = I32(U32(v) >> kBits * k & kHighest<T>);
      }
    }
    return wide;
  }

  // The low bits of function(k) for each part.
  template <class Function>
  static VSOC_SIMD_INLINE Vector<T> narrow(Function function) {
    U32 joined{};
#pragma GCC unroll 4
    for (int k = 0; k < kParts; ++k)
      joined |= (U32(function(k)) & ((1u << kBits) - 1)) << kBits * k;
    return Vector<T>(joined);
  }
};

VSOC_SIMD_INLINE F32 to_float(I32 v) { return __builtin_convertvector(v, F32); }

// Exact below 2^24: a quotient that is not whole is further from a whole number than it is rounded.
VSOC_SIMD_INLINE I32 quotient(I32 dividend, F32 divisor) {
  return __builtin_convertvector(to_float(dividend) / divisor, I32);
}

}  // namespace vsoc::morpho::VSOC_SIMD_TARGET
