// What generated code includes. It is compiled with -fwrapv, -fno-strict-aliasing and
// -ffp-contract=off, and has nothing of the C++ library, whose headers would double the compile
// time.
//
// The C that `smil2freia emit` wrote in earlier releases must still build, so the names that
// printers use from here, from abi.h and from csrc/simd/ keep their meanings.
#pragma once

#include "hisui/abi.h"
#include "hisui/borders.h"

#if VSOC_SIMD_BYTES >= 16
#include "simd/shift.h"
#endif

#define HISUI_INLINE inline __attribute__((always_inline))
#define HISUI_EXPORT extern "C" __attribute__((visibility("default")))
#define HISUI_TRY(action) \
  if (const int status = (action); __builtin_expect(status, 0)) return status

namespace hisui {
namespace {

#if VSOC_SIMD_BYTES >= 16
using namespace vsoc::simd::VSOC_SIMD_TARGET;
#endif

// ---- Arithmetic, on numbers and on vectors alike ----

template <class T>
HISUI_INLINE T minimum(T a, T b) {
  return b < a ? b : a;
}

template <class T>
HISUI_INLINE T maximum(T a, T b) {
  return b > a ? b : a;
}

template <class T>
HISUI_INLINE T magnitude(T a) {
  return a < 0 ? -a : a;
}

template <class To, class From>
HISUI_INLINE To bits_as(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

// The processor would trap on a zero divisor, and on the lowest number divided by -1.
template <class T>
HISUI_INLINE T divide(T a, T b) {
  return b == 0 ? 0 : T(-1) < 0 && b == T(-1) ? -a : a / b;
}

template <class T>
HISUI_INLINE T modulo(T a, T b) {
  return b == 0 || (T(-1) < 0 && b == T(-1)) ? 0 : a % b;
}

HISUI_INLINE float square_root(float a) { return __builtin_sqrtf(a); }
HISUI_INLINE double square_root(double a) { return __builtin_sqrt(a); }

// Without the instruction these call the C library, which also rounds once.
HISUI_INLINE float fused_multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
HISUI_INLINE double fused_multiply_add(double a, double b, double c) {
  return __builtin_fma(a, b, c);
}

// ---- Pixels ----

HISUI_INLINE bool inside(const Buffer& buffer, int32_t x, int32_t y) {
  return within(x, buffer.width) && within(y, buffer.height);
}

template <class T, int kChannels = 1>
HISUI_INLINE T& at(const Buffer& buffer, int32_t x, int32_t y, int channel = 0) {
  return buffer.row<T>(y)[int64_t{x} * kChannels + channel];
}

// Updates of a sample that threads share. The end of a launch makes them visible.
template <class T>
HISUI_INLINE void atomic_add(T& sample, decltype(T()) term) {
  __atomic_fetch_add(&sample, term, __ATOMIC_RELAXED);
}

#define HISUI_ATOMIC(name, joined)                                                                \
  template <class T>                                                                              \
  HISUI_INLINE void atomic_##name(T& sample, decltype(T()) term) {                                \
    T old = __atomic_load_n(&sample, __ATOMIC_RELAXED);                                           \
    while ((joined) != old && !__atomic_compare_exchange_n(&sample, &old, joined, true,           \
                                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED)) { \
    }                                                                                             \
  }
HISUI_ATOMIC(min, minimum(old, term))
HISUI_ATOMIC(max, maximum(old, term))
HISUI_ATOMIC(and, old& term)
HISUI_ATOMIC(or, old | term)
HISUI_ATOMIC(xor, old ^ term)

// A line buffer, with the layout that abi.h describes.
template <int kPlanes, bool kIsInterleaved, bool kIsVolume = false>
struct Lines : Rows {
  template <class T>
  HISUI_INLINE T* row(int64_t y, int run) const {
    const bool is_outside = kIsVolume && uint64_t(y - first) >= uint64_t(count);
    return reinterpret_cast<T*>((is_outside ? outside : rows[y - first]) + run * plane);
  }
};

template <class T, int kChannels = 1, int kPlanes, bool kIsInterleaved, bool kIsVolume>
HISUI_INLINE T& at(const Lines<kPlanes, kIsInterleaved, kIsVolume>& lines, int32_t x, int32_t y,
                   int channel = 0) {
  const int64_t sample = kIsInterleaved ? int64_t{x} * kChannels + channel : x;
  const int run = (sample & (kPlanes - 1)) + (kIsInterleaved ? 0 : channel * kPlanes);
  return lines.template row<T>(y, run)[sample >> __builtin_ctz(kPlanes)];
}

template <class T>
HISUI_INLINE uint64_t bits_of(T value) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

// ---- Running ----

// Counts work, and asks now and then whether the call has been cancelled.
struct Pulse {
  Call* call;
  int64_t left = kInterval;
  static constexpr int64_t kInterval = 1 << 18;

  HISUI_INLINE int beat(int64_t work = 1) {
    if (__builtin_expect((left -= work) > 0, 1)) return kDone;
    left = kInterval;
    return call->runtime->cancelled(call) ? kCancelled : kDone;
  }
};

template <class Body>
HISUI_INLINE int run(Call* call, const Stage& stage, const Plan& plan, const Body& body) {
  const auto enter = [](const void* closure, Part part) {
    Body copy = *static_cast<const Body*>(closure);  // which no store through a pointer can change
    return copy(part);
  };
  return call->runtime->run(call, &stage, &plan, enter, &body);
}

template <class Body>
HISUI_INLINE RowKernel row_kernel(const Body& body) {
  const auto enter = [](const void* closure, const Rows* lines, Part part) {
    Body copy = *static_cast<const Body*>(closure);
    return copy(lines, part);
  };
  return {enter, &body};
}

inline int append_rows(Call* call, Buffer& list, const Buffer& more) {
  const int32_t first = list.height;
  HISUI_TRY(call->runtime->grow(call, &list, more.height));
  if (more.height) __builtin_memcpy(list.row<char>(first), more.data, more.height * more.stride);
  return kDone;
}

// One of several buffers of this size that follow each other in its memory.
HISUI_INLINE Buffer stacked(Buffer first, int index) {
  first.data += index * first.height * first.stride;
  return first;
}

// The columns of a row on which vector code may run, because no read there meets a border.
struct Interior {
  int64_t begin, end;

  // For reads from lowest to highest, counted from x * kQuarters / 4.
  template <int kQuarters = 4>
  HISUI_INLINE void keep_inside(const Buffer& buffer, int64_t lowest, int64_t highest) {
    if constexpr (kQuarters == 4) {
      begin = maximum(begin, -lowest);
      end = minimum(end, buffer.height ? buffer.width - highest : begin);
    } else {
      if (lowest < 0) begin = maximum(begin, (kQuarters - 1 - 4 * lowest) / kQuarters);
      const int64_t room = buffer.height ? buffer.width - highest : 0;
      end = minimum(end, room > 0 ? 4 * room / kQuarters : begin);
    }
  }
  HISUI_INLINE void align(int64_t unit) {
    begin = (begin + unit - 1) & -unit;
    end &= -unit;
  }
  HISUI_INLINE void keep_if(bool condition) { end = condition ? end : begin; }
};

#if VSOC_SIMD_BYTES >= 16

// These give their second operand unless the first one wins, also for NaNs and zeros. Compilers
// tend to miss that, and compare and blend instead.
#if defined(VSOC_SIMD_AVX512) || (defined(VSOC_SIMD_X86) && VSOC_SIMD_BYTES == 32)
#define HISUI_EXTREME(name, Type, instruction)                     \
  HISUI_INLINE Type name(Type a, Type b) {                         \
    __asm__(instruction " %2, %1, %0" : "=v"(a) : "v"(b), "v"(a)); \
    return a;                                                      \
  }
HISUI_EXTREME(minimum, F32, "vminps")
HISUI_EXTREME(maximum, F32, "vmaxps")
HISUI_EXTREME(minimum, F64, "vminpd")
HISUI_EXTREME(maximum, F64, "vmaxpd")
#endif

// Subtracting zero keeps a negative zero, which adding it would not.
template <class V, class T>
HISUI_INLINE V all(T value) {
  return value - V{};
}

// 0, step, 2 * step, ...
HISUI_INLINE I32 ramp(int32_t step) {
  I32 lanes{};
  for (size_t lane = 0; lane < kLanes<int32_t>; ++lane) lanes[lane] = lane * step;
  return lanes;
}

template <class V, class Function>
HISUI_INLINE V each_lane(Function function) {
  V lanes{};
  for (size_t lane = 0; lane < kBytes / sizeof(lanes[0]); ++lane) lanes[lane] = function(lane);
  return lanes;
}

#if defined(VSOC_SIMD_X86) && VSOC_SIMD_BYTES == 32
// Some virtual machines have AVX2 without FMA. Only a kernel that uses this asks, as it is loaded.
template <class>
const bool kHasFma = [] {
  uint32_t leaf = 1, features;
  __asm__("cpuid" : "+a"(leaf), "=c"(features) : : "ebx", "edx");
  return features >> 12 & 1;
}();
#endif

template <class V>
HISUI_INLINE V fused_multiply_add(V a, V b, V c) {
#if defined(VSOC_SIMD_AVX512) || (defined(VSOC_SIMD_X86) && VSOC_SIMD_BYTES == 32)
#ifndef VSOC_SIMD_AVX512
  if (__builtin_expect(kHasFma<V>, 1))
#endif
  {
    // These are volatile so that they stay behind the test.
    if constexpr (sizeof(a[0]) == 4) {
      __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
    } else {
      __asm__ volatile("vfmadd231pd %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
    }
    return c;
  }
#endif
  return each_lane<V>([=](int lane) { return fused_multiply_add(a[lane], b[lane], c[lane]); });
}

// All lanes joined by an operation, in halves.
template <size_t kHalf = kBytes / 2, class V, class Function>
HISUI_INLINE auto fold(V v, Function join) {
  if constexpr (kHalf < sizeof(v[0])) {
    return v[0];
  } else {
    return fold<kHalf / 2>(join(v, V(window<kHalf>(U8(v), U8(v)))), join);
  }
}

// The lanes from kFirst on of `low` followed by `high`.
template <int kFirst, class V>
HISUI_INLINE V slide(V low, V high) {
  constexpr size_t kShift = kFirst * sizeof(low[0]);
  if constexpr (kShift == kBytes) {
    return high;
#ifdef VSOC_SIMD_AVX512
  } else if constexpr (kShift % 4 == 0) {
    __asm__("valignd %3, %2, %1, %0" : "=v"(low) : "v"(high), "v"(low), "i"(kShift / 4));
    return low;
#endif
  } else if constexpr (kBytes == 64 && kShift % 2 == 0) {
    return V(detail::window<kShift / 2>(U16(low), U16(high), detail::LanesOf<U16>{}));
  } else {
    return V(window<kShift>(U8(low), U8(high)));
  }
}

// A piece of a row with the border's pixels in place, so that vectors can run to the row's ends.
template <class T, int kChannels, int kPixels>
struct Patch {
  T room[3 * kPixels * kChannels];  // a copy of fixed length is quicker, and may overhang

  // Returns a stand-in for the row, good from the column `left` on.
  template <int32_t kLand(int32_t, int32_t)>
  __attribute__((noinline)) const T* of(const T* row, int32_t width, int64_t left) {
    constexpr int64_t kPixel = sizeof(T) * kChannels;
    T* const patch = room + (kPixels - left) * kChannels;
    const int64_t right = left + kPixels;
    const auto land = [&](int64_t begin, int64_t end) {
      for (int64_t x = begin; x < end; ++x) {
        __builtin_memcpy(patch + x * kChannels, row + int64_t{kLand(x, width)} * kChannels, kPixel);
      }
    };
    if (width < kPixels || left > width) {
      land(left, right);
      return patch;
    }
    const int64_t start = maximum<int64_t>(minimum<int64_t>(left, width - kPixels), 0);
    __builtin_memcpy(patch + start * kChannels, row + start * kChannels, kPixels * kPixel);
    land(left, 0);
    land(width, right);
    return patch;
  }
};

// Cuts a row's interior into runs of whole vectors. A rest is covered by going back a little, so it
// is left only where doing a pixel twice does no harm.
struct Segments {
  int64_t at, end;
  int64_t plain_begin = INT64_MIN, plain_end = INT64_MAX;  // outside them, a step needs patches
  int64_t aligned_at = INT64_MAX, period = 1;              // where stores start a cache line
  bool may_stream = false;
  int64_t first = 0, count = 0, repeated = 0;
  bool streams = false, is_patched = false;

  // For reads from lowest to highest, in pixels of that many elements.
  HISUI_INLINE void patch_outside(const Buffer& image, int lowest, int highest, int elements) {
    plain_begin = maximum(plain_begin, int64_t{-lowest} * elements);
    plain_end = minimum(plain_end, (int64_t{image.columns()} - highest) * elements);
  }

  // A short row is not worth the extra step. Vectors start only at multiples of kUnit.
  template <int kSamples, int kUnit, class T>
  HISUI_INLINE void align_to(const T* row, bool stream) {
    constexpr int64_t kSize = sizeof(T) * kSamples, kPower = kSize & -kSize;
    constexpr int64_t kInverse = kSize == kPower ? 1 : 43;  // of 3, modulo 64
    const int64_t gap = -reinterpret_cast<uintptr_t>(row + at * kSamples) % 64;
    const int64_t x = at + gap / kPower * kInverse % (64 / kPower);
    const bool is_possible = gap % kPower == 0 && x % kUnit == 0;
    if (is_possible && (x == at || (end - at) * kSize > (stream ? 256 : 1024))) aligned_at = x;
    period = 64 / kPower;
    may_stream = stream;
  }

  // One of a step's kParts vectors, with zeros in the lanes that an earlier step has had.
  template <int kParts, class V>
  HISUI_INLINE V only_new(V values, int part) const {
    static constexpr int64_t kMask[] = {0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, -1, -1, -1, -1};
    const int64_t lanes = (repeated + kParts - 1 - part) / kParts;
    return values &
           V(load(reinterpret_cast<const uint8_t*>(kMask + 8) - lanes * sizeof(values[0])));
  }

  HISUI_INLINE bool next(int64_t step, int64_t longest) {
    if (at >= end) return false;
    first = minimum(at, end - step);
    repeated = at - first;
    const bool is_aligned = first >= aligned_at && ((first - aligned_at) & (period - 1)) == 0;
    const int64_t room = minimum(minimum(end, plain_end) - first, longest);
    is_patched = first < plain_begin || room < step;
    const bool is_seeking = !is_aligned && aligned_at < end;
    count = is_patched || is_seeking ? step : room / step * step;
    // Only whole cache lines stream. One that also gets an ordinary store costs ten times as much.
    streams = may_stream && is_aligned && count >= period;
    if (streams && step < period) count &= -period;
    at = first + count;
    if (is_seeking && at < end && at > aligned_at) {  // back to the last aligned place in this step
      const int64_t aligned = at - ((at - aligned_at) & (period - 1));
      at = aligned > first ? aligned : at;
    }
    return true;
  }
};

#endif

}  // namespace
}  // namespace hisui
