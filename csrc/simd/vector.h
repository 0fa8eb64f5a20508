// The thin vector layer: register-width GCC/Clang vectors, and the few operations that the language
// lacks or compiles badly. Arithmetic, comparisons and `?:` are the compiler's own.
//
// A kernel file is compiled once for each instruction set, with VSOC_SIMD_TARGET naming a namespace
// and VSOC_SIMD_BYTES giving the register width. Everything here lives in that namespace, and
// nothing comes from the C++ library, so the linker cannot hand one target another's inline code.
//
// Every target built-in has a twin in `generic`, which is the definition of what it computes.
#pragma once

#include <stddef.h>
#include <stdint.h>

#if !defined(VSOC_SIMD_TARGET) || !defined(VSOC_SIMD_BYTES)
#error "Compile this file through vsoc_add_kernels() in cmake/Kernels.cmake"
#endif

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "lanes are taken as little-endian");

// The x86 built-in of the register width in use, if the compiler may emit it.
#if VSOC_SIMD_BYTES == 16 && defined(__SSE2__)
#define VSOC_SIMD_X86(name) __builtin_ia32_##name##128
#elif VSOC_SIMD_BYTES == 32 && defined(__AVX2__)
#define VSOC_SIMD_X86(name) __builtin_ia32_##name##256
#elif VSOC_SIMD_BYTES == 64 && defined(__AVX512BW__)
#define VSOC_SIMD_AVX512  // GCC and Clang name most of its built-ins differently, so we use asm
#endif

namespace vsoc::simd::VSOC_SIMD_TARGET {

inline constexpr size_t kBytes = VSOC_SIMD_BYTES;

template <class T>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kBytes)));
};
template <class T>
using Vector = typename VectorOf<T>::Type;

using U8 = Vector<uint8_t>;
using I8 = Vector<int8_t>;
using U16 = Vector<uint16_t>;
using I16 = Vector<int16_t>;
using U32 = Vector<uint32_t>;
using I32 = Vector<int32_t>;

template <class T>
inline constexpr size_t kLanes = kBytes / sizeof(T);

// A widened vector: the first half of its lanes, then the second.
template <class V>
struct Pair {
  V low, high;
};

// Loads and stores need no alignment.
template <class T>
inline Vector<T> load(const T* from) {
  Vector<T> vector;
  __builtin_memcpy(&vector, from, kBytes);
  return vector;
}

template <class T>
inline void store(T* to, Vector<T> vector) {
  __builtin_memcpy(to, &vector, kBytes);
}

template <class T>
inline Vector<T> splat(T value) {
  return Vector<T>{} + value;
}

// `mask` has all or none of each lane's bits set.
template <class V>
inline V select(V mask, V yes, V no) {
  return no ^ ((no ^ yes) & mask);
}

template <class V>
inline V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
inline V max(V a, V b) {
  return a > b ? a : b;
}

namespace detail {

template <size_t... I>
struct Indices {};
template <size_t N, size_t... I>
struct CountUpTo : CountUpTo<N - 1, N - 1, I...> {};
template <size_t... I>
struct CountUpTo<0, I...> {
  using Type = Indices<I...>;
};
template <class V>
using LanesOf = typename CountUpTo<kBytes / sizeof(V{}[0])>::Type;

template <class V, size_t... I>
inline Pair<V> zip(V a, V b, Indices<I...>) {
  constexpr size_t n = sizeof...(I);
  return {__builtin_shufflevector(a, b, (I / 2 + I % 2 * n)...),
          __builtin_shufflevector(a, b, (n / 2 + I / 2 + I % 2 * n)...)};
}

template <class V, size_t... I>
inline V odd_lanes(V a, V b, Indices<I...>) {
  return __builtin_shufflevector(a, b, (2 * I + 1)...);
}

}  // namespace detail

// a0 b0 a1 b1 ...
template <class V>
inline Pair<V> zip(V a, V b) {
  return detail::zip(a, b, detail::LanesOf<V>{});
}

// a1 a3 ... b1 b3 ...
template <class V>
inline V odd_lanes(V a, V b) {
  return detail::odd_lanes(a, b, detail::LanesOf<V>{});
}

inline Pair<U32> widen(U16 narrow) {
  const Pair<U16> wide = zip(narrow, U16{});
  return {U32(wide.low), U32(wide.high)};
}

// A mask of bytes as four masks of 32-bit lanes.
inline void widen_mask(U8 mask, U32 (&wide)[4]) {
  const Pair<U8> halves = zip(mask, mask);
  const Pair<U16> low = zip(U16(halves.low), U16(halves.low));
  const Pair<U16> high = zip(U16(halves.high), U16(halves.high));
  wide[0] = U32(low.low);
  wide[1] = U32(low.high);
  wide[2] = U32(high.low);
  wide[3] = U32(high.high);
}

namespace generic {

inline bool any(U8 mask) {
  const auto words = Vector<uint64_t>(mask);
  uint64_t bits = 0;
  for (size_t lane = 0; lane < kLanes<uint64_t>; ++lane) bits |= words[lane];
  return bits != 0;
}

inline uint64_t mask_bits(U8 mask) {
  const auto words = Vector<uint64_t>(mask) & 0x8040201008040201;
  uint64_t bits = 0;
  for (size_t lane = 0; lane < kLanes<uint64_t>; ++lane) {
    bits |= words[lane] * 0x0101010101010101 >> 56 << 8 * lane;
  }
  return bits;
}

inline U8 negative_mask(I32 a, I32 b, I32 c, I32 d) {
  const I8 top_bytes = odd_lanes(I8(odd_lanes(I16(a), I16(b))), I8(odd_lanes(I16(c), I16(d))));
  return U8(top_bytes < 0);
}

}  // namespace generic

// One bit for each byte of a mask.
inline uint64_t mask_bits(U8 mask) {
#if defined(VSOC_SIMD_X86)
  return static_cast<uint32_t>(VSOC_SIMD_X86(pmovmskb)(Vector<char>(mask)));
#elif defined(VSOC_SIMD_AVX512)
  return __builtin_ia32_cvtb2mask512(Vector<char>(mask));
#else
  return generic::mask_bits(mask);
#endif
}

// Whether any lane of a mask is set.
inline bool any(U8 mask) {
#if defined(VSOC_SIMD_X86) || defined(VSOC_SIMD_AVX512)
  return mask_bits(mask) != 0;
#else
  return generic::any(mask);
#endif
}

// Which lanes of four vectors are below zero, as one mask of bytes.
inline U8 negative_mask(I32 a, I32 b, I32 c, I32 d) {
#ifdef VSOC_SIMD_X86
  // Saturation keeps the sign.
  I32 packed =
      I32(VSOC_SIMD_X86(packsswb)(VSOC_SIMD_X86(packssdw)(a, b), VSOC_SIMD_X86(packssdw)(c, d)));
#if VSOC_SIMD_BYTES == 32  // AVX2 packs each 128-bit half on its own
  packed = __builtin_shufflevector(packed, packed, 0, 4, 1, 5, 2, 6, 3, 7);
#endif
  return U8(I8(packed) < 0);
#else
  return generic::negative_mask(a, b, c, d);
#endif
}

}  // namespace vsoc::simd::VSOC_SIMD_TARGET
