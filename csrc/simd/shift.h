// Moving whole lanes along a register, which is what a prefix scan needs.
#pragma once

#include "simd/lanes.h"

namespace vsoc::simd::VSOC_SIMD_TARGET {

namespace detail {

template <size_t kFirst, class V, size_t... I>
VSOC_SIMD_INLINE V window(V low, V high, Indices<I...>) {
  return __builtin_shufflevector(low, high, (kFirst + I)...);
}

}  // namespace detail

namespace generic {

template <size_t kFirst>
inline U8 window(U8 low, U8 high) {
  return detail::window<kFirst>(low, high, detail::LanesOf<U8>{});
}

}  // namespace generic

// The bytes from kFirst on of `low` followed by `high`.
template <size_t kFirst>
VSOC_SIMD_INLINE U8 window(U8 low, U8 high) {
#if VSOC_SIMD_BYTES == 8
  return U8(U64(low) >> 8 * kFirst | U64(high) << (64 - 8 * kFirst));
#elif VSOC_SIMD_BYTES == 16 && defined(VSOC_SIMD_X86)      // SSE2 can only shift zeros in
  return generic::window<kFirst>(low, U8{}) | generic::window<kFirst>(U8{}, high);
#elif defined(VSOC_SIMD_X86) || defined(VSOC_SIMD_AVX512)  // whole blocks, then within each
  constexpr size_t kWord = kFirst / 16 * 2;
  const U8 first = U8(detail::window<kWord>(U64(low), U64(high), detail::LanesOf<U64>{}));
  if constexpr (kFirst % 16 == 0) return first;
  const U8 second = U8(detail::window<kWord + 2>(U64(low), U64(high), detail::LanesOf<U64>{}));
  U8 result;
  __asm__("vpalignr %3, %2, %1, %0" : "=v"(result) : "v"(second), "v"(first), "i"(kFirst % 16));
  return result;
#else
  return generic::window<kFirst>(low, high);
#endif
}

// Each lane takes the one kCount before it (kForward) or after it. `fill` comes in at the end.
template <bool kForward, size_t kCount, class V>
VSOC_SIMD_INLINE V shift_lanes(V v, V fill) {
  constexpr size_t kShift = kCount * sizeof(v[0]);
  if constexpr (kForward) {
    return V(window<kBytes - kShift>(U8(fill), U8(v)));
  } else {
    return V(window<kShift>(U8(v), U8(fill)));
  }
}

}  // namespace vsoc::simd::VSOC_SIMD_TARGET
