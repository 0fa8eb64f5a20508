// The cipo and ecipo operators. Each writes its destination last, so a failure leaves it alone.
#include <algorithm>

#include "freia/call.h"
#include "freiaExtendedOpenMorpho.h"

using namespace vsoc::freia;

namespace {

using Filter = void(Extreme first, const View& out, const View& a, const Element& element);

Extreme opposite(Extreme which) { return which == kMinimum ? kMaximum : kMinimum; }
Op op_for(Extreme which) { return which == kMinimum ? kLeast : kGreatest; }

void steps(Extreme which, const View& out, const View& a, const Element& element) {
  extreme(which, out, a, element);
}

void there_and_back(Extreme first, const View& out, const View& a, const Element& element) {
  const Image between(a);
  extreme(first, between, a, element);
  extreme(opposite(first), out, between, element.transposed());
}

// Computes what a filter takes from the image, or adds to it.
template <Filter* kFilter>
void residue(Extreme first, const View& out, const View& a, const Element& element) {
  const Image filtered(a);
  kFilter(first, filtered, a, element);
  first == kMinimum ? combine(kSubtract, out, a, filtered) : combine(kSubtract, out, filtered, a);
}

void gradient(Extreme, const View& out, const View& a, const Element& element) {
  const Image dilated(a), eroded(a);
  extreme(kMaximum, dilated, a, element);
  extreme(kMinimum, eroded, a, element);
  combine(kSubtract, out, dilated, eroded);
}

void geodesic(Extreme which, const View& out, const View& marker, const View& mask,
              const Element& element) {
  const Image spread(marker);
  extreme(which, spread, marker, element);
  combine(op_for(opposite(which)), out, spread, mask);
}

void settle(Extreme which, const View& out, const View& marker, const View& mask,
            const Element& element) {
  const Element unit = element.resized(1);
  if (!unit.has_centre()) {  // pixels can fall as well as rise
    return until_stable(out, marker, [&](const View& next, const View& current) {
      geodesic(which, next, current, mask, unit);
    });
  }
  const Image first(marker);  // the first step sees the marker before the mask cuts it
  extreme(which, first, marker, unit);
  reconstruct(which, out, first, mask, unit.transposed());
}

void level(Extreme, const View& out, const View& marker, const View& mask, const Element& unit) {
  const Image eroded(marker);
  until_stable(out, marker, [&](const View& next, const View& current) {
    geodesic(kMaximum, next, current, mask, unit);
    extreme(kMinimum, eroded, current, unit);
    combine(kGreatest, next, next, eroded);
  });
}

void by_reconstruction(Extreme first, const View& out, const View& a, const Element& element) {
  const Image marker(a);
  extreme(first, marker, a, element);
  settle(opposite(first), out, marker, a, element.transposed());
}

void by_height(Extreme which, const View& out, const View& a, int64_t h, const Element& unit) {
  const Image marker(a);
  const Range range = range_of(a.type);
  if (wrapped(a.type, h) == h) {
    combine(which == kMaximum ? kSubtractClamped : kAddClamped, marker, a, static_cast<int>(h));
  } else {
    map_values(marker, a, [&](int pixel) {
      return std::clamp<int64_t>(which == kMaximum ? pixel - h : pixel + h, range.low, range.high);
    });
  }
  settle(which, out, marker, a, unit);
}

void over_lines(Extreme first, const View& out, const View& a, int32_t connexity, int32_t size) {
  Element line = element_of(connexity, size);
  if (size < 0) throw Invalid("the size is negative");
  require_alike(a, out);
  std::vector<Offset> directions = {{1, 0}, {0, -1}};
  if (connexity != 4) directions.push_back({line.hexagonal ? -1 : 1, -1});
  const Image best(a), filtered(a);
  for (size_t index = 0; index < directions.size(); ++index) {
    line.points = {{0, 0}, directions[index], line.times(directions[index], -1)};
    there_and_back(first, index ? filtered : best, a, line);
    const View& to = index + 1 == directions.size() ? out : best;
    if (index) combine(op_for(opposite(first)), to, best, filtered);
  }
}

void wrapping_distance(const View& out, const View& a, const Element& unit) {
  require_alike(a, out);
  if (value_range(a).low >= 1) return fill(out, 3);
  const Image far(a.width, a.height, kUint16), total(static_cast<const View&>(far));
  threshold(far, a, {1, 65535}, 1, 0);
  distance(total, far, unit);
  // The engine's distances stop at 65535. Those that do go on from the pixels at 65534.
  for (View last = total; value_range(last).high == 65535; last = far) {
    threshold(far, last, {65535, 65535}, 1, 0);
    combine(kSubtract, total, total, far);
    distance(far, far, unit);
    combine(kAdd, total, total, far);
  }
  convert(out, total);
}

}  // namespace

// Each operator takes a connexity, and its twin a kernel.
#define BOTH_FORMS(FORM, name, ...)                                              \
  FORM(freia_cipo_##name, int32_t connexity, element_of, connexity, __VA_ARGS__) \
  FORM(freia_cipo_##name##_generic_8c, const int32_t* kernel, kernel_element, kernel, __VA_ARGS__)

#define FILTER(name, parameter, element, shape, filter, first)                            \
  freia_status name(freia_data2d* out, const freia_data2d* a, parameter, uint32_t size) { \
    FREIA_GUARDED(filter(first, area_of(out), area_of(a), element(shape, size)));         \
  }
BOTH_FORMS(FILTER, erode, steps, kMinimum)
BOTH_FORMS(FILTER, dilate, steps, kMaximum)
BOTH_FORMS(FILTER, open, there_and_back, kMinimum)
BOTH_FORMS(FILTER, close, there_and_back, kMaximum)
BOTH_FORMS(FILTER, gradient, gradient, kMaximum)
BOTH_FORMS(FILTER, inner_gradient, residue<steps>, kMinimum)
BOTH_FORMS(FILTER, outer_gradient, residue<steps>, kMaximum)
BOTH_FORMS(FILTER, open_tophat, residue<there_and_back>, kMinimum)
BOTH_FORMS(FILTER, close_tophat, residue<there_and_back>, kMaximum)
BOTH_FORMS(FILTER, geodesic_reconstruct_open, by_reconstruction, kMinimum)
BOTH_FORMS(FILTER, geodesic_reconstruct_close, by_reconstruction, kMaximum)
BOTH_FORMS(FILTER, geodesic_reconstruct_open_tophat, residue<by_reconstruction>, kMinimum)
BOTH_FORMS(FILTER, geodesic_reconstruct_close_tophat, residue<by_reconstruction>, kMaximum)

#define GEODESIC(name, parameter, element, shape, which)                                      \
  freia_status name(freia_data2d* out, const freia_data2d* marker, const freia_data2d* mask,  \
                    parameter, uint32_t size) {                                               \
    FREIA_GUARDED(                                                                            \
        geodesic(which, area_of(out), area_of(marker), area_of(mask), element(shape, size))); \
  }
BOTH_FORMS(GEODESIC, geodesic_dilate, kMaximum)
BOTH_FORMS(GEODESIC, geodesic_erode, kMinimum)

#define IN_MARKER(name, parameter, element, shape, function, which)                           \
  freia_status name(freia_data2d* marker, const freia_data2d* mask, parameter) {              \
    FREIA_GUARDED(                                                                            \
        function(which, area_of(marker), area_of(marker), area_of(mask), element(shape, 1))); \
  }
BOTH_FORMS(IN_MARKER, geodesic_reconstruct_dilate, settle, kMaximum)
BOTH_FORMS(IN_MARKER, geodesic_reconstruct_erode, settle, kMinimum)
BOTH_FORMS(IN_MARKER, geodesic_reconstruct_dual, level, kMaximum)

#define REGIONAL(name, parameter, element, shape, which)                              \
  freia_status name(freia_data2d* out, const freia_data2d* a, int32_t h, parameter) { \
    FREIA_GUARDED(by_height(which, area_of(out), area_of(a), h, element(shape, 1)));  \
  }
BOTH_FORMS(REGIONAL, regional_hminima, kMaximum)
BOTH_FORMS(REGIONAL, regional_hmaxima, kMinimum)

#define EXTENDED(name, filter, first)                                                            \
  freia_status name(freia_data2d* out, const freia_data2d* a, const int32_t* kernel,             \
                    int32_t connexity, uint32_t size) {                                          \
    FREIA_GUARDED(filter(first, area_of(out), area_of(a), element_of(kernel, connexity, size))); \
  }
EXTENDED(freia_ecipo_erode, steps, kMinimum)
EXTENDED(freia_ecipo_dilate, steps, kMaximum)
EXTENDED(freia_ecipo_open, there_and_back, kMinimum)
EXTENDED(freia_ecipo_close, there_and_back, kMaximum)

freia_status freia_ecipo_inf_close(freia_data2d* out, const freia_data2d* a, int32_t connexity,
                                   int32_t size) {
  FREIA_GUARDED(over_lines(kMaximum, area_of(out), area_of(a), connexity, size));
}

freia_status freia_ecipo_sup_open(freia_data2d* out, const freia_data2d* a, int32_t connexity,
                                  int32_t size) {
  FREIA_GUARDED(over_lines(kMinimum, area_of(out), area_of(a), connexity, size));
}

void freia_ecipo_distance(freia_data2d* out, const freia_data2d* a, int32_t connexity) {
  guarded(__func__, [&] { wrapping_distance(area_of(out), area_of(a), element_of(connexity, 1)); });
}
