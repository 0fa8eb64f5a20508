// Changing the width of lanes, and separating interleaved elements, without crossing the 16-byte
// blocks of a register: that is what every target does quickly.
//
// A value that is P times as wide as the narrowest one in a kernel is held in P vectors, of which
// vector k has the elements k, k + P, k + 2P and so on. Widening is then a mask and a shift.
#pragma once

#include "simd/vector.h"

#define VSOC_SIMD_INLINE inline __attribute__((always_inline))

namespace vsoc::simd::VSOC_SIMD_TARGET {

using U64 = Vector<uint64_t>;
using I64 = Vector<int64_t>;
using F32 = Vector<float>;
using F64 = Vector<double>;

// The even and the odd lanes of `narrow`, in lanes twice as wide and of the same signedness.
template <class Wide, class Narrow>
VSOC_SIMD_INLINE Wide even(Narrow narrow) {
  constexpr int kBits = 8 * sizeof(narrow[0]);
  const auto lane = narrow[0];
  if constexpr (static_cast<decltype(lane)>(-1) < 1) {
    return Wide(narrow) << kBits >> kBits;
  } else {
    return Wide(narrow) & (0xffffffffu >> (32 - kBits));
  }
}

template <class Wide, class Narrow>
VSOC_SIMD_INLINE Wide odd(Narrow narrow) {
  return Wide(narrow) >> 8 * sizeof(narrow[0]);
}

// The inverse. `evens` must have nothing in the upper half of its lanes.
template <class Narrow, class Wide>
VSOC_SIMD_INLINE Narrow join(Wide evens, Wide odds) {
  return Narrow(evens | odds << 4 * sizeof(odds[0]));
}

namespace detail {

template <int kFirst, size_t... I>
VSOC_SIMD_INLINE F64 to_doubles(F32 v, Indices<I...>) {
  return __builtin_convertvector(__builtin_shufflevector(v, v, (2 * I + kFirst)...), F64);
}

template <size_t... I>
VSOC_SIMD_INLINE F32 to_floats(F64 evens, F64 odds, Indices<I...>) {
  typedef float Half __attribute__((vector_size(kBytes / 2)));
  return __builtin_shufflevector(__builtin_convertvector(evens, Half),
                                 __builtin_convertvector(odds, Half),
                                 (I / 2 + I % 2 * kLanes<double>)...);
}

#if defined(__SSE2__) && !defined(__SSSE3__)
inline constexpr bool kShufflesShortLanes = false;  // it can only interleave them
#else
inline constexpr bool kShufflesShortLanes = true;
#endif

// Shuffles within each block. `Rule::from(lane, lanes)` counts through a's block and then b's.
template <class Rule, class V, size_t... I>
VSOC_SIMD_INLINE V in_blocks(V a, V b, Indices<I...>) {
  constexpr size_t n = 16 / sizeof(a[0]);
  return __builtin_shufflevector(
      a, b, (I / n * n + Rule::from(I % n, n) % n + Rule::from(I % n, n) / n * sizeof...(I))...);
}

template <class Rule, class V>
VSOC_SIMD_INLINE V in_blocks(V a, V b) {
  return in_blocks<Rule>(a, b, LanesOf<V>{});
}

template <size_t kFirst>
struct Unzip {
  static constexpr size_t from(size_t lane, size_t) { return 2 * lane + kFirst; }
};
template <size_t kHalf>
struct Zip {
  static constexpr size_t from(size_t lane, size_t n) {
    return (kHalf * n + lane) / 2 + lane % 2 * n;
  }
};

// Of three blocks of interleaved triples, each lane holds a given channel in exactly one. So two
// blends collect the channel, and one shuffle puts it in order.
template <size_t kBlock, size_t kChannel>
struct TakeSecondWhereBlockHasChannel {
  static constexpr size_t from(size_t lane, size_t n) {
    return lane + ((kBlock * n + lane) % 3 == kChannel ? n : 0);
  }
};
template <size_t kChannel>
struct Gather3 {
  static constexpr size_t from(size_t lane, size_t n) { return (3 * lane + kChannel) % n; }
};
template <size_t kChannel>
struct Scatter3 {
  static constexpr size_t from(size_t lane, size_t n) {
    size_t index = 0;
    while ((3 * index + kChannel) % n != lane) ++index;
    return index;
  }
};

template <size_t kChannel, class V>
VSOC_SIMD_INLINE V channel_of(V a, V b, V c) {
  const V mixed = in_blocks<TakeSecondWhereBlockHasChannel<2, kChannel>>(
      in_blocks<TakeSecondWhereBlockHasChannel<1, kChannel>>(a, b), c);
  return in_blocks<Gather3<kChannel>>(mixed, mixed);
}

template <size_t kBlock, class V>
VSOC_SIMD_INLINE V block_of(V a, V b, V c) {
  return in_blocks<TakeSecondWhereBlockHasChannel<kBlock, 2>>(
      in_blocks<TakeSecondWhereBlockHasChannel<kBlock, 1>>(a, b), c);
}

}  // namespace detail

VSOC_SIMD_INLINE F64 even_doubles(F32 v) {
  return detail::to_doubles<0>(v, detail::LanesOf<F64>{});
}
VSOC_SIMD_INLINE F64 odd_doubles(F32 v) { return detail::to_doubles<1>(v, detail::LanesOf<F64>{}); }
VSOC_SIMD_INLINE F32 join_floats(F64 evens, F64 odds) {
  return detail::to_floats(evens, odds, detail::LanesOf<F32>{});
}

// Two vectors to their even and their odd elements, and back, block by block.
template <int kFirst, class V>
VSOC_SIMD_INLINE V unzip_blocks(V a, V b) {
  return detail::in_blocks<detail::Unzip<kFirst>>(a, b);
}
template <int kHalf, class V>
VSOC_SIMD_INLINE V zip_blocks(V evens, V odds) {
  return detail::in_blocks<detail::Zip<kHalf>>(evens, odds);
}

// Three vectors to one of their three channels, and back to one of the three.
template <int kChannel, class V>
VSOC_SIMD_INLINE V unzip3_blocks(V a, V b, V c) {
  using namespace detail;
  if constexpr (kShufflesShortLanes || sizeof(a[0]) > 2) {
    return channel_of<kChannel>(a, b, c);
  } else {  // a perfect shuffle doubles each place modulo 3n - 1, so log2(n) of them sort the
            // channels
#pragma GCC unroll 4
    for (size_t done = 1; done < 16 / sizeof(a[0]); done *= 2) {
      const V first = zip_blocks<0>(a, V(zip_blocks<1>(I64(b), I64(b))));
      const V second = zip_blocks<0>(V(zip_blocks<1>(I64(a), I64(a))), c);
      c = zip_blocks<0>(b, V(zip_blocks<1>(I64(c), I64(c))));
      a = first;
      b = second;
    }
    return kChannel == 0 ? a : kChannel == 1 ? b : c;
  }
}

template <int kBlock, class V>
VSOC_SIMD_INLINE V zip3_blocks(V a, V b, V c) {
  using namespace detail;
  if constexpr (kShufflesShortLanes || sizeof(a[0]) > 2) {
    return block_of<kBlock>(in_blocks<Scatter3<0>>(a, a), in_blocks<Scatter3<1>>(b, b),
                            in_blocks<Scatter3<2>>(c, c));
  } else {
#pragma GCC unroll 4
    for (size_t done = 1; done < 16 / sizeof(a[0]); done *= 2) {
      const V first = unzip_blocks<0>(a, b);
      const V second = unzip_blocks<0>(c, V(U32(a) >> 8 * sizeof(a[0])));
      c = unzip_blocks<1>(b, c);
      a = first;
      b = second;
    }
    return kBlock == 0 ? a : kBlock == 1 ? b : c;
  }
}

// A vector whose blocks lie kApart blocks apart in memory. kApart of these cover a run of memory
// so that each block's place holds consecutive elements.
template <int kApart, class T>
VSOC_SIMD_INLINE Vector<T> load_blocks(const T* from) {
  typedef int64_t Block __attribute__((vector_size(16)));
  const auto block = [from](int index) {
    Block loaded;
    __builtin_memcpy(&loaded, from + index * kApart * 16 / sizeof(T), 16);
    return loaded;
  };
#if VSOC_SIMD_BYTES == 16
  return Vector<T>(block(0));
#elif VSOC_SIMD_BYTES == 32
  return Vector<T>(__builtin_shufflevector(block(0), block(1), 0, 1, 2, 3));
#else
  return Vector<T>(__builtin_shufflevector(__builtin_shufflevector(block(0), block(1), 0, 1, 2, 3),
                                           __builtin_shufflevector(block(2), block(3), 0, 1, 2, 3),
                                           0, 1, 2, 3, 4, 5, 6, 7));
#endif
}

namespace detail {

template <size_t kCount, size_t kIndex, size_t... I>
VSOC_SIMD_INLINE I64 in_memory_order(const I64* vectors, Indices<I...>) {
  // Block b of the result is number kIndex * blocks + b in memory.
  constexpr size_t kBlocks = kBytes / 16;
  if constexpr (kCount == 3) {  // the blocks of two vectors, and then those of the third
    constexpr size_t n = sizeof...(I), kFirst = kIndex * kBlocks;
    const I64 two = __builtin_shufflevector(
        vectors[0], vectors[1],
        ((kFirst + I / 2) % 3 % 2 * n + (kFirst + I / 2) / 3 * 2 + I % 2)...);
    return __builtin_shufflevector(
        two, vectors[2], ((kFirst + I / 2) % 3 == 2 ? n + (kFirst + I / 2) / 3 * 2 + I % 2 : I)...);
  } else {
    return I64{vectors[(kIndex * kBlocks + I / 2) % kCount]
                      [(kIndex * kBlocks + I / 2) / kCount * 2 + I % 2]...};
  }
}

}  // namespace detail

// The inverse of load_blocks: vector kIndex of the run of memory that the vectors cover.
template <int kIndex, class V, class... Others>
VSOC_SIMD_INLINE V in_memory_order(V first, Others... others) {
  const I64 vectors[] = {I64(first), I64(others)...};
  constexpr size_t kCount = 1 + sizeof...(Others);
#if VSOC_SIMD_BYTES == 32
  constexpr size_t a = 2 * kIndex, b = a + 1;
  return V(__builtin_shufflevector(vectors[a % kCount], vectors[b % kCount], a / kCount * 2,
                                   a / kCount * 2 + 1, 4 + b / kCount * 2, 5 + b / kCount * 2));
#else
  return V(detail::in_memory_order<kCount, kIndex>(vectors, detail::LanesOf<I64>{}));
#endif
}

// ---- What generated code uses: loads, unzips, zips and stores that agree on one order ----

// AVX-512 picks lanes of 16 bits and more from two whole registers in one step, and with VBMI also
// bytes. A 16-byte register is one block. All else goes block by block.
template <class V>
#ifdef __AVX512VBMI__
inline constexpr bool kShufflesWhole = kBytes == 64;
#else
inline constexpr bool kShufflesWhole = kBytes == 64 && sizeof(V{}[0]) > 1;
#endif

// The same value, but the compiler must hold it in a register and knows nothing of it. Otherwise it
// loads a vector again for each use, and replaces one multiplication by several shifts and sums.
template <class V>
VSOC_SIMD_INLINE V held(V value) {
#if defined(VSOC_SIMD_X86) || defined(VSOC_SIMD_AVX512)
  __asm__("" : "+v"(value));
#endif
  return value;
}

namespace detail {

template <class Rule, class V, size_t... I>
VSOC_SIMD_INLINE V in_whole(V a, V b, Indices<I...>) {
  return __builtin_shufflevector(a, b, Rule::from(I, sizeof...(I))...);
}

template <class Rule, class V>
VSOC_SIMD_INLINE V in_whole(V a, V b) {
  return in_whole<Rule>(a, b, LanesOf<V>{});
}

// Every third element of three vectors: first those that lie in two of them, and then the rest.
template <size_t kChannel>
struct ThirdsOfTwo {
  static constexpr size_t from(size_t lane, size_t n) { return (3 * lane + kChannel) % (2 * n); }
};
template <size_t kChannel>
struct ThirdsOfLast {
  static constexpr size_t from(size_t lane, size_t n) {
    return 3 * lane + kChannel < 2 * n ? lane : 3 * lane + kChannel - n;
  }
};
template <size_t kIndex>
struct TwoOfTriples {
  static constexpr size_t from(size_t lane, size_t n) {
    return (kIndex * n + lane) / 3 + ((kIndex * n + lane) % 3 == 1 ? n : 0);
  }
};
template <size_t kIndex>
struct LastOfTriples {
  static constexpr size_t from(size_t lane, size_t n) {
    return (kIndex * n + lane) % 3 == 2 ? n + (kIndex * n + lane) / 3 : lane;
  }
};

}  // namespace detail

template <int kCount, int kIndex, class T>
VSOC_SIMD_INLINE Vector<T> load_to_unzip(const T* from) {
  if constexpr (kShufflesWhole<Vector<T>>) return held(load(from + kIndex * kLanes<T>));
  return load_blocks<kCount>(from + kIndex * 16 / sizeof(T));
}

template <int kFirst, class V>
VSOC_SIMD_INLINE V unzip2(V a, V b) {
  if constexpr (kShufflesWhole<V>) return detail::in_whole<detail::Unzip<kFirst>>(a, b);
  return unzip_blocks<kFirst>(a, b);
}

template <int kHalf, class V>
VSOC_SIMD_INLINE V zip2(V evens, V odds) {
  if constexpr (kShufflesWhole<V>) return detail::in_whole<detail::Zip<kHalf>>(evens, odds);
  return zip_blocks<kHalf>(evens, odds);
}

template <int kChannel, class V>
VSOC_SIMD_INLINE V unzip3(V a, V b, V c) {
  using namespace detail;
  if constexpr (kShufflesWhole<V>) {
    return in_whole<ThirdsOfLast<kChannel>>(in_whole<ThirdsOfTwo<kChannel>>(a, b), c);
  }
  return unzip3_blocks<kChannel>(a, b, c);
}

template <int kIndex, class V>
VSOC_SIMD_INLINE V zip3(V a, V b, V c) {
  using namespace detail;
  if constexpr (kShufflesWhole<V>) {
    return in_whole<LastOfTriples<kIndex>>(in_whole<TwoOfTriples<kIndex>>(a, b), c);
  }
  return zip3_blocks<kIndex>(a, b, c);
}

template <int kIndex, class V, class... Others>
VSOC_SIMD_INLINE V zipped_to_store(V first, Others... others) {
  const V vectors[] = {first, others...};
  if constexpr (kShufflesWhole<V>) return vectors[kIndex];
  return in_memory_order<kIndex>(first, others...);
}

namespace generic {

inline U16 multiply_high(U16 a, U16 b) {
  return join<U16>(even<U32>(a) * even<U32>(b) >> 16, odd<U32>(a) * odd<U32>(b) >> 16);
}

inline U64 sum_bytes(U8 bytes) {
  const U16 twos = even<U16>(bytes) + odd<U16>(bytes);
  const U32 fours = even<U32>(twos) + odd<U32>(twos);
  return even<U64>(fours) + odd<U64>(fours);
}

template <class V>
inline V square_root(V v) {
  for (size_t lane = 0; lane < kBytes / sizeof(v[0]); ++lane) {
    v[lane] = sizeof(v[0]) == 4 ? __builtin_sqrtf(v[lane]) : __builtin_sqrt(v[lane]);
  }
  return v;
}

inline U8 look_up(const uint8_t* table, U8 indices) {
  uint8_t bytes[kBytes];
  __builtin_memcpy(bytes, &indices, kBytes);
#pragma GCC unroll 8
  for (uint8_t& byte : bytes) byte = table[byte];
  return load(bytes);
}

}  // namespace generic

// In a table of 256 bytes.
VSOC_SIMD_INLINE U8 look_up(const uint8_t* table, U8 indices) {
#if defined(VSOC_SIMD_AVX512) && defined(__AVX512VBMI__)
  U8 low = indices, high = indices;
  __asm__("vpermi2b %2, %1, %0" : "+v"(low) : "v"(load(table)), "v"(load(table + 64)));
  __asm__("vpermi2b %2, %1, %0" : "+v"(high) : "v"(load(table + 128)), "v"(load(table + 192)));
  return I8(indices) < 0 ? high : low;
#elif defined(VSOC_SIMD_AVX512) || (defined(VSOC_SIMD_X86) && VSOC_SIMD_BYTES == 32)
  U8 found{};
#pragma GCC unroll 16
  for (int block = 0; block < 16; ++block, indices -= 16) {
    U8 sixteen, chosen = indices;  // a lane whose top bit is set gets zero
    __asm__("vpaddusb %1, %0, %0" : "+v"(chosen) : "v"(U8{} + 0x70));
    const auto& entries = *reinterpret_cast<const uint8_t (*)[16]>(table + 16 * block);
#if VSOC_SIMD_BYTES == 64
    __asm__("vbroadcasti32x4 %1, %0" : "=v"(sixteen) : "m"(entries));
#else
    __asm__("vbroadcasti128 %1, %0" : "=x"(sixteen) : "m"(entries));
#endif
    __asm__("vpshufb %0, %1, %0" : "+v"(chosen) : "v"(sixteen));
    found |= chosen;
  }
  return found;
#else
  return generic::look_up(table, indices);
#endif
}

VSOC_SIMD_INLINE U16 multiply_high(U16 a, U16 b) {
#if defined(VSOC_SIMD_X86)
  return U16(VSOC_SIMD_X86(pmulhuw)(I16(a), I16(b)));
#elif defined(VSOC_SIMD_AVX512)
  U16 high;
  __asm__("vpmulhuw %2, %1, %0" : "=v"(high) : "v"(a), "v"(b));
  return high;
#else
  return generic::multiply_high(a, b);
#endif
}

// The whole products of the even lanes, and of the odd ones.
#if defined(VSOC_SIMD_X86) || defined(VSOC_SIMD_AVX512)
VSOC_SIMD_INLINE I32 multiply_and_add_pairs(I16 a, I16 b) {
#ifdef VSOC_SIMD_X86
  return I32(VSOC_SIMD_X86(pmaddwd)(a, b));
#else
  I32 sums;
  __asm__("vpmaddwd %2, %1, %0" : "=v"(sums) : "v"(a), "v"(b));
  return sums;
#endif
}
VSOC_SIMD_INLINE I32 multiply_evens(I16 a, I16 b) {
  return multiply_and_add_pairs(a, I16(U32(b) & 0xffff));
}
VSOC_SIMD_INLINE I32 multiply_odds(I16 a, I16 b) {
  return multiply_and_add_pairs(a, I16(U32(b) & 0xffff0000));
}
#else
VSOC_SIMD_INLINE I32 multiply_evens(I16 a, I16 b) { return even<I32>(a) * even<I32>(b); }
VSOC_SIMD_INLINE I32 multiply_odds(I16 a, I16 b) { return odd<I32>(a) * odd<I32>(b); }
#endif

// The sum of each eight bytes.
VSOC_SIMD_INLINE U64 sum_bytes(U8 bytes) {
#if defined(VSOC_SIMD_X86)
  return U64(VSOC_SIMD_X86(psadbw)(Vector<char>(bytes), Vector<char>{}));
#elif defined(VSOC_SIMD_AVX512)
  return U64(__builtin_ia32_psadbw512(Vector<char>(bytes), Vector<char>{}));
#else
  return generic::sum_bytes(bytes);
#endif
}

#if VSOC_SIMD_BYTES == 32 && defined(__AVX2__) && __has_builtin(__builtin_ia32_sqrtps256)
VSOC_SIMD_INLINE F32 square_root(F32 v) { return __builtin_ia32_sqrtps256(v); }
VSOC_SIMD_INLINE F64 square_root(F64 v) { return __builtin_ia32_sqrtpd256(v); }
#else
VSOC_SIMD_INLINE F32 square_root(F32 v) { return generic::square_root(v); }
VSOC_SIMD_INLINE F64 square_root(F64 v) { return generic::square_root(v); }
#endif

// A store that goes around the cache, where the target has one. `to` is aligned to the vector, and
// finish_streaming() comes before another thread reads it.
template <class T>
VSOC_SIMD_INLINE void stream(T* to, Vector<T> vector) {
  using Quads = Vector<long long>;
#if defined(__x86_64__) && __has_builtin(__builtin_nontemporal_store)
  __builtin_nontemporal_store(Quads(vector), reinterpret_cast<Quads*>(to));
#elif VSOC_SIMD_BYTES == 64 && defined(__AVX512F__)
  __builtin_ia32_movntdq512(reinterpret_cast<Quads*>(to), Quads(vector));
#elif VSOC_SIMD_BYTES == 32 && defined(__AVX2__)
  __builtin_ia32_movntdq256(reinterpret_cast<Quads*>(to), Quads(vector));
#elif VSOC_SIMD_BYTES == 16 && defined(__SSE2__)
  __builtin_ia32_movntdq(reinterpret_cast<Quads*>(to), Quads(vector));
#else
  store(reinterpret_cast<long long*>(to), Quads(vector));
#endif
}

VSOC_SIMD_INLINE void finish_streaming() {
#ifdef __x86_64__
  __builtin_ia32_sfence();
#endif
}

}  // namespace vsoc::simd::VSOC_SIMD_TARGET
