#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

#define INLINE static inline __attribute__((always_inline))
#define GROUP_OF(items) __attribute__((reqd_work_group_size(items, 1, 1)))
// Hints before loops. One over a few pixels is not worth the compiler's time.
#ifdef __clang__
#define HINT(text) _Pragma(#text)
#else
#define HINT(text)
#endif
#define KEEP_ROLLED HINT(clang loop vectorize(disable) interleave(disable) unroll(disable))
#define IN_LANES(count) HINT(clang loop vectorize_width(count) interleave_count(1))

// ---- Arithmetic in which nothing is undefined ----

#define SIGNED_DIVISION(T)                                                                 \
  INLINE T divide_##T(T a, T b) { return b == 0 ? 0 : b == -1 ? (T)-(u##T)a : a / b; }     \
  INLINE T modulo_##T(T a, T b) { return b == 0 || b == -1 ? 0 : a % b; }                  \
  INLINE u##T divide_u##T(u##T a, u##T b) { return b == 0 ? 0 : a / b; }                   \
  INLINE u##T modulo_u##T(u##T a, u##T b) { return b == 0 ? 0 : a % b; }
SIGNED_DIVISION(int)
SIGNED_DIVISION(long)

// The first wins a tie, and against NaN.
#define EXTREMES(T)                                        \
  INLINE T min_##T(T a, T b) { return b < a ? b : a; }     \
  INLINE T max_##T(T a, T b) { return b > a ? b : a; }
EXTREMES(float)
#ifdef cl_khr_fp64
EXTREMES(double)
#endif

// For a driver that fuses despite the pragma: what has been stored has been rounded.
#define ROUNDED(T) INLINE T rounded_##T(T value) { volatile T stored = value; return stored; }
ROUNDED(float)
#ifdef cl_khr_fp64
ROUNDED(double)
#endif

// ---- Spans of coordinates, from x to just before y ----

typedef int2 Span;

INLINE Span nth_tile(Span whole, int index, int size) {
  const int begin = whole.x + index * size;
  return (Span)(begin, begin + min(size, whole.y - begin));
}

// What a span needs of an image, if c reads from (c * quarters >> 2) + low .. high.
INLINE Span needed(Span span, int quarters, int low, int high, int size) {
  if (span.x >= span.y || size == 0) return (Span)(0, 0);
  const long first = ((long)span.x * quarters >> 2) + low;
  const long last = ((long)(span.y - 1) * quarters >> 2) + high;
  return (Span)((int)clamp(first, 0L, size - 1L), (int)clamp(last, 0L, size - 1L) + 1);
}

// The part of a span in which such reads meet no border.
INLINE Span interior(Span span, int quarters, long low, long high, int size) {
  const long begin = clamp((quarters - 1 - 4 * low) / quarters, (long)span.x, (long)span.y);
  const long end = clamp((quarters - 1 + 4 * (size - high)) / quarters, begin, (long)span.y);
  return (Span)((int)begin, (int)end);
}

// The whole periods in a span.
INLINE Span aligned(Span span, int period) {
  const int begin = (span.x + period - 1) & -period, end = span.y & -period;
  return begin < end ? (Span)(begin, end) : (Span)(span.x, span.x);
}

// Where the share of one of `count` begins.
INLINE long share(long total, long index, long count) {
  return total / count * index + min(index, total % count);
}
