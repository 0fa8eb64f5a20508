// What generated code includes. It is compiled with -fwrapv, -fno-strict-aliasing and
// -ffp-contract=off, and has nothing of the C++ library, whose headers would double the compile
// time.
#pragma once

#include "hisui/abi.h"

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

// ---- Borders: where a coordinate lands in 0 .. size - 1, or 0 if that is empty ----

HISUI_INLINE bool within(int32_t at, int32_t size) { return uint32_t(at) < uint32_t(size); }

HISUI_INLINE int32_t clamped(int32_t at, int32_t size) { return maximum(minimum(at, size - 1), 0); }

HISUI_INLINE int32_t wrapped(int32_t at, int32_t size) {
  return within(at, size) ? at : size == 0 ? 0 : (at % size + size) % size;
}

HISUI_INLINE int32_t mirrored(int32_t at, int32_t size) {
  if (within(at, size)) return at;
  if (size < 2) return 0;
  const int32_t folded = magnitude(at % (2 * size - 2));
  return folded < size ? folded : 2 * size - 2 - folded;
}

HISUI_INLINE bool inside(const Buffer& buffer, int32_t x, int32_t y) {
  return within(x, buffer.width) && within(y, buffer.height);
}

template <class T, int kChannels = 1>
HISUI_INLINE T& at(const Buffer& buffer, int32_t x, int32_t y, int channel = 0) {
  return buffer.row<T>(y)[int64_t{x} * kChannels + channel];
}

// A line buffer, with the layout that abi.h describes.
template <int kPlanes, bool kIsInterleaved>
struct Lines : Rows {
  template <class T>
  HISUI_INLINE T* row(int64_t y, int run) const {
    return reinterpret_cast<T*>(rows[y - first] + run * plane);
  }
};

template <class T, int kChannels = 1, int kPlanes, bool kIsInterleaved>
HISUI_INLINE T& at(const Lines<kPlanes, kIsInterleaved>& lines, int32_t x, int32_t y,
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

// All lanes joined by an operation, in halves.
template <size_t kHalf = kBytes / 2, class V, class Function>
HISUI_INLINE auto fold(V v, Function join) {
  if constexpr (kHalf < sizeof(v[0])) {
    return v[0];
  } else {
    return fold<kHalf / 2>(join(v, V(window<kHalf>(U8(v), U8(v)))), join);
  }
}

// Cuts a row's interior into runs of whole vectors. A rest is covered by going back a little, so it
// is left only where doing a pixel twice does no harm.
struct Segments {
  int64_t at, end;
  int64_t aligned_at = INT64_MAX;  // from here on, stores may stream
  int64_t first = 0, count = 0;
  bool streams = false;

  template <class T>
  HISUI_INLINE void stream_to(const T* row, int channels, int unit) {
    for (int64_t x = at; x < at + 64 && x + 256 < end && aligned_at > x; x += unit) {
      if (reinterpret_cast<uintptr_t>(row + x * channels) % 64 == 0) aligned_at = x;
    }
  }

  HISUI_INLINE bool next(int64_t step, int64_t longest) {
    if (at >= end) return false;
    const bool is_head = at < aligned_at && aligned_at < end;
    first = minimum(at, end - step);
    count = (is_head ? aligned_at - at + step - 1 : minimum(end - first, longest)) / step * step;
    streams = first == at && at >= aligned_at;
    at = is_head ? aligned_at : first + count;
    return true;
  }
};

#endif

}  // namespace
}  // namespace hisui
