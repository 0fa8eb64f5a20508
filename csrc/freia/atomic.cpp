// The aipo operators.
#include <algorithm>
#include <cstdlib>

#include "freia/call.h"

using namespace vsoc::freia;

namespace {

// Computes the operators whose result can depend on more than the low bits of an operand.
std::optional<int64_t> exact(Op op, int64_t a, int64_t b, Range range) {
  switch (op) {
    case kAddClamped: return std::clamp<int64_t>(a + b, range.low, range.high);
    case kSubtractClamped: return std::clamp<int64_t>(a - b, range.low, range.high);
    case kDivide: return b ? a / b : range.high;
    case kLeast: return std::min(a, b);
    case kGreatest: return std::max(a, b);
    case kDifference: return std::abs(a - b);
    default: return {};
  }
}

void with_constant(Op op, const View& out, const View& a, int32_t constant, bool is_left) {
  require_alike(a, out);
  const Range range = range_of(a.type);
  const int low_bits = wrapped(a.type, constant);
  if (low_bits == constant || !exact(op, 0, 0, range)) {
    return is_left ? combine(op, out, low_bits, a) : combine(op, out, a, low_bits);
  }
  map_values(out, a, [&](int pixel) {
    return *(is_left ? exact(op, constant, pixel, range) : exact(op, pixel, constant, range));
  });
}

void keep_range(const View& out, const View& a, Range range, bool binarize) {
  require_alike(a, out);
  threshold(out, a, range, binarize ? Operand(range_of(a.type).high) : Operand(a), 0);
}

void convolution(const View& out, const View& a, const int32_t* weights, uint32_t width,
                 uint32_t height) {
  required(weights, "the kernel");
  if (width % 2 == 0 || height % 2 == 0) throw Invalid("the kernel's width and height must be odd");
  require_size(width, height);
  Element element;
  std::vector<int32_t> used;
  for (int dy = -int(height / 2); dy <= int(height / 2); ++dy) {
    for (int dx = -int(width / 2); dx <= int(width / 2); ++dx, ++weights) {
      if (*weights == 0) continue;
      element.points.push_back({dx, dy});
      used.push_back(*weights);
    }
  }
  weighted_mean(out, a, element, used);
}

int64_t absolute_differences(const View& a, const View& b) {
  Image difference(a);
  combine(kDifference, difference, a, b);
  if (a.type == kInt16) difference.type = kUint16;
  return sum(difference);
}

void correlate(const View& out, const View& a, const View& reference, int64_t horizon) {
  if (reference.width != a.width + 2 * horizon || reference.height != a.height + 2 * horizon) {
    throw Mismatch("the reference must be wider and taller than the image by twice the horizon");
  }
  if (out.width != 2 * horizon + 1 || out.height != out.width) {
    throw Mismatch("the result must be a square whose side is twice the horizon plus 1");
  }
  const Image result(out.width, out.height, a.type);
  require_alike(result, out);
  for (int y = 0; y < out.height; ++y) {
    for (int x = 0; x < out.width; ++x) {
      const int64_t total = absolute_differences(a, reference.window(x, y, a.width, a.height));
      result.set(x, y, total / std::max<int64_t>(a.pixels(), 1));
    }
  }
  convert(out, result);
}

void locate(const View& a, int Range::* end, int32_t& value, uint32_t& x, uint32_t& y) {
  value = value_range(a).*end;
  const Offset place = find(a, value).value_or(Offset{0, 0});
  x = place.dx, y = place.dy;
}

}  // namespace

#define BINARY(name, constant_name, op)                                                \
  freia_status name(freia_data2d* out, const freia_data2d* a, const freia_data2d* b) { \
    FREIA_GUARDED(combine(op, area_of(out), area_of(a), area_of(b)));                  \
  }                                                                                    \
  WITH_CONSTANT(constant_name, op, false)
#define WITH_CONSTANT(name, op, is_left)                                           \
  freia_status name(freia_data2d* out, const freia_data2d* a, int32_t constant) {  \
    FREIA_GUARDED(with_constant(op, area_of(out), area_of(a), constant, is_left)); \
  }

BINARY(freia_aipo_add, freia_aipo_add_const, kAdd)
BINARY(freia_aipo_sub, freia_aipo_sub_const, kSubtract)
BINARY(freia_aipo_mul, freia_aipo_mul_const, kMultiply)
BINARY(freia_aipo_addsat, freia_aipo_addsat_const, kAddClamped)
BINARY(freia_aipo_subsat, freia_aipo_subsat_const, kSubtractClamped)
BINARY(freia_aipo_div, freia_aipo_div_const, kDivide)
BINARY(freia_aipo_inf, freia_aipo_inf_const, kLeast)
BINARY(freia_aipo_sup, freia_aipo_sup_const, kGreatest)
BINARY(freia_aipo_absdiff, freia_aipo_absdiff_const, kDifference)
BINARY(freia_aipo_and, freia_aipo_and_const, kBitAnd)
BINARY(freia_aipo_or, freia_aipo_or_const, kBitOr)
BINARY(freia_aipo_xor, freia_aipo_xor_const, kBitXor)
WITH_CONSTANT(freia_aipo_const_sub, kSubtract, true)
WITH_CONSTANT(freia_aipo_const_subsat, kSubtractClamped, true)
WITH_CONSTANT(freia_aipo_const_div, kDivide, true)

freia_status freia_aipo_not(freia_data2d* out, const freia_data2d* a) {
  FREIA_GUARDED(with_constant(kBitXor, area_of(out), area_of(a), -1, false));
}

freia_status freia_aipo_log2(freia_data2d* out, const freia_data2d* a) {
  FREIA_GUARDED(log2(area_of(out), area_of(a)));
}

freia_status freia_aipo_copy(freia_data2d* out, const freia_data2d* a) {
  FREIA_GUARDED(require_alike(area_of(a), area_of(out)); convert(area_of(out), area_of(a)));
}

freia_status freia_aipo_cast(freia_data2d* out, const freia_data2d* a) {
  FREIA_GUARDED(convert(area_of(out), area_of(a)));
}

freia_status freia_aipo_set_constant(freia_data2d* out, int32_t constant) {
  FREIA_GUARDED(const View area = area_of(out); fill(area, wrapped(area.type, constant)));
}

freia_status freia_aipo_threshold(freia_data2d* out, const freia_data2d* a, int32_t low,
                                  int32_t high, bool binarize) {
  FREIA_GUARDED(keep_range(area_of(out), area_of(a), {low, high}, binarize));
}

freia_status freia_aipo_replace_const(freia_data2d* out, const freia_data2d* selector,
                                      const freia_data2d* a, int32_t constant) {
  return guarded(__func__, [&] {
    require_alike(area_of(selector), area_of(out));
    threshold(area_of(out), area_of(selector), {constant, constant}, area_of(a), 0);
  });
}

freia_status freia_aipo_mask(freia_data2d* out, const freia_data2d* a, const freia_data2d* mask) {
  FREIA_GUARDED(combine(kMask, area_of(out), area_of(a), area_of(mask)));
}

#define UNIT_STEP(name, which, hexagonal)                                                          \
  freia_status name(freia_data2d* out, const freia_data2d* a, const int32_t* kernel) {             \
    FREIA_GUARDED(extreme(which, area_of(out), area_of(a), kernel_element(kernel, 1, hexagonal))); \
  }
UNIT_STEP(freia_aipo_erode_8c, kMinimum, false)
UNIT_STEP(freia_aipo_dilate_8c, kMaximum, false)
UNIT_STEP(freia_aipo_erode_6c, kMinimum, true)
UNIT_STEP(freia_aipo_dilate_6c, kMaximum, true)

freia_status freia_aipo_median_8c(freia_data2d* out, const freia_data2d* a, const int32_t* kernel) {
  FREIA_GUARDED(rank(area_of(out), area_of(a), kernel_element(kernel, 1), 0.5));
}

freia_status freia_aipo_convolution(freia_data2d* out, const freia_data2d* a,
                                    const int32_t* weights, uint32_t width, uint32_t height) {
  FREIA_GUARDED(convolution(area_of(out), area_of(a), weights, width, height));
}

freia_status freia_aipo_fast_correlation(freia_data2d* out, const freia_data2d* a,
                                         const freia_data2d* reference, uint32_t horizon) {
  FREIA_GUARDED(correlate(area_of(out), area_of(a), area_of(reference), horizon));
}

freia_status freia_aipo_global_min(const freia_data2d* a, int32_t* value) {
  FREIA_GUARDED(required(value, "the result") = value_range(area_of(a)).low);
}

freia_status freia_aipo_global_max(const freia_data2d* a, int32_t* value) {
  FREIA_GUARDED(required(value, "the result") = value_range(area_of(a)).high);
}

freia_status freia_aipo_global_min_coord(const freia_data2d* a, int32_t* value, uint32_t* x,
                                         uint32_t* y) {
  FREIA_GUARDED(locate(area_of(a), &Range::low, required(value, "the result"), required(x, "x"),
                       required(y, "y")));
}

freia_status freia_aipo_global_max_coord(const freia_data2d* a, int32_t* value, uint32_t* x,
                                         uint32_t* y) {
  FREIA_GUARDED(locate(area_of(a), &Range::high, required(value, "the result"), required(x, "x"),
                       required(y, "y")));
}

freia_status freia_aipo_global_vol(const freia_data2d* a, int32_t* value) {
  FREIA_GUARDED(required(value, "the result") = static_cast<int32_t>(sum(area_of(a))));
}

freia_status freia_aipo_global_sad(const freia_data2d* a, const freia_data2d* b, uint32_t* value) {
  FREIA_GUARDED(required(value, "the result") = absolute_differences(area_of(a), area_of(b)));
}

freia_status freia_aipo_global_vol64(const freia_data2d* a, long long* value) {
  FREIA_GUARDED(required(value, "the result") = sum(area_of(a)));
}

freia_status freia_aipo_global_sad64(const freia_data2d* a, const freia_data2d* b,
                                     long long* value) {
  FREIA_GUARDED(required(value, "the result") = absolute_differences(area_of(a), area_of(b)));
}

freia_status freia_cipo_global_sad(const freia_data2d* a, const freia_data2d* b, uint32_t* value) {
  return freia_aipo_global_sad(a, b, value);
}

freia_status freia_cipo_fast_correlation(freia_data2d* out, const freia_data2d* a,
                                         const freia_data2d* reference, uint32_t horizon) {
  return freia_aipo_fast_correlation(out, a, reference, horizon);
}
