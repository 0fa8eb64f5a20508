// Compiled once for each instruction set. Only operations that IEEE 754 rounds exactly are used,
// and none of the C library's approximations, so that all give the same bits.
#include "chip/kernels.h"
#include "simd/lanes.h"

namespace vsoc::chip::VSOC_SIMD_TARGET {
namespace {

using namespace simd::VSOC_SIMD_TARGET;

constexpr size_t kFloats = kLanes<float>;
// Below this mean the normal curve is too far from Poisson's, and events are counted one by one.
constexpr float kFewElectrons = 10;

VSOC_SIMD_INLINE F32 to_float(I32 v) { return __builtin_convertvector(v, F32); }
VSOC_SIMD_INLINE I32 truncated(F32 v) { return __builtin_convertvector(v, I32); }

template <class V, class T>
VSOC_SIMD_INLINE V within(V v, T limit) {
  return min(max(v, splat<T>(-limit)), splat<T>(limit));
}

VSOC_SIMD_INLINE I32 to_charge(F32 v) {
  const F32 half = F32((I32(v) & INT32_MIN) | I32(splat(0.5f)));
  return truncated(within(v + half, float{kWidestColumn}));
}

// Of a positive number: its exponent, and the series of 2 artanh((m - 1) / (m + 1)) for a mantissa
// m between the roots of 1/2 and 2.
VSOC_SIMD_INLINE F32 logarithm(F32 v) {
  const I32 exponent = (I32(v) - I32(splat(0.70710678f))) >> 23;
  const F32 mantissa = F32(U32(v) - (U32(exponent) << 23));
  const F32 s = (mantissa - 1.f) / (mantissa + 1.f), s2 = s * s;
  return to_float(exponent) * 0.69314718f +
         s * (2.f + s2 * (2.f / 3 + s2 * (2.f / 5 + s2 * (2.f / 7))));
}

// The finaliser of MurmurHash3.
VSOC_SIMD_INLINE U32 mix(U32 bits) {
  bits = (bits ^ bits >> 16) * 0x85ebca6bu;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
  return bits ^ bits >> 16;
}

VSOC_SIMD_INLINE U32 random_bits(Key key, size_t x) {
  static constexpr uint32_t kLaneNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return mix(mix(load(kLaneNumbers) + (static_cast<uint32_t>(x) + key.low)) ^ key.high);
}

// Strictly between 0 and 1, from the top 22 bits.
VSOC_SIMD_INLINE F32 uniform(U32 bits) { return (to_float(I32(bits >> 10)) + 0.5f) * 0x1p-22f; }

// Box and Muller's transform, with the angle from the low 10 bits. It reaches 5.6 deviations.
VSOC_SIMD_INLINE F32 normal(U32 bits) {
  const F32 a = (to_float(I32(bits & 1023)) - 511.5f) * (3.14159265f / 1024), a2 = a * a;
  const F32 tail = 1.f / 120 + a2 * (-1.f / 5040 + a2 * (1.f / 362880));
  const F32 sine = a * (1.f + a2 * (-1.f / 6 + a2 * tail));
  return square_root(-2.f * logarithm(uniform(bits))) * sine;
}

VSOC_SIMD_INLINE F32 draw(const Gaussian& source, size_t x) {
  return source.draws ? load(source.draws + x) * source.deviation : F32{};
}

// Adds up Poisson's probabilities until they pass `chance`.
F32 count_events(F32 mean, F32 chance) {
  F32 term = splat(1.f);  // exp(-mean), as the 16th power of a Taylor series
  for (int order = 8; order > 0; --order) term = 1.f - term * mean * (1.f / 16 / order);
  for (int squarings = 0; squarings < 4; ++squarings) term *= term;
  F32 total = term;
  I32 events{};
  for (int next = 1;; ++next) {
    const I32 more = (chance > total) & (term > 1e-7f);
    if (!any(U8(more))) return to_float(events);
    events -= more;
    term = F32(I32(term * mean * (1.f / next)) & more);
    total += term;
  }
}

// For many events, the normal curve with Cornish and Fisher's term for the skew. That and the
// rounding have a variance of their own, 1/18 + 1/12, which is left out of the first.
VSOC_SIMD_INLINE F32 poisson(F32 mean, U32 bits) {
  const F32 z = normal(bits);
  const F32 deviation = square_root(max(mean, splat(kFewElectrons)) - 5.f / 36);
  const F32 real = max(mean + deviation * z + (z * z - 1.f) * (1.f / 6), F32{});
  const F32 many = (real + 0x1p23f) - 0x1p23f;
  const I32 is_few = mean < kFewElectrons;
  if (!any(U8(is_few))) return many;
  return is_few ? count_events(F32(I32(mean) & is_few), uniform(bits)) : many;
}

VSOC_SIMD_INLINE F32 respond(F32 electrons, const Response& response) {
  F32 level = electrons * response.gain;
  if (response.knee > 0) level = response.knee * logarithm(1.f + level * (1 / response.knee));
  return min(level, splat(response.full));
}

}  // namespace

void draw_normal(float* draws, size_t count, Key key) {
  for (size_t x = 0; x < count; x += kFloats) store(draws + x, normal(random_bits(key, x)));
}

void collect(float* electrons, const uint32_t* signal, size_t count, Collection how) {
  for (size_t x = 0; x < count; x += kFloats) {
    const F32 sensitivity = max(1.f + draw(how.prnu, x), F32{}) * how.electrons_per_unit;
    const F32 mean = to_float(I32(load(signal + x))) * sensitivity + how.dark;
    const F32 freed = how.has_shot ? poisson(mean, random_bits(how.shot, x)) : mean;
    store(electrons + x, load(electrons + x) + freed);
  }
}

void read(uint32_t* charge, const float* photo, const float* stored, size_t count, Reading how) {
  for (size_t x = 0; x < count; x += kFloats) {
    F32 level = respond(load(photo + x), how.response);
    if (stored) level -= respond(load(stored + x), how.response) * how.kept;
    for (const Gaussian& error : how.errors) level += draw(error, x);
    const I32 sum = within(I32(load(charge + x)), kWidestColumn) + to_charge(level * how.weight);
    store(charge + x, U32(within(sum, how.limit)));
  }
}

void disturb(uint32_t* charge, size_t count, float mean, Gaussian first, Gaussian second) {
  for (size_t x = 0; x < count; x += kFloats) {
    store(charge + x, load(charge + x) + U32(to_charge(mean + draw(first, x) + draw(second, x))));
  }
}

}  // namespace vsoc::chip::VSOC_SIMD_TARGET
