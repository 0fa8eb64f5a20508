// The helpers of smil-engine.h.
#include <algorithm>
#include <set>

#include "freia/call.h"
#include "smil-engine.h"

using namespace vsoc::freia;

namespace {

Element element_from(const smil_shape* shape, long long size = 1) {
  if (size < 0 || size > UINT32_MAX) throw Invalid("the element's size is out of range");
  Element element{{}, required(shape, "the shape").connexity == 6, static_cast<uint32_t>(size)};
  std::vector<const smil_shape*> parts;
  for (; shape; shape = shape->earlier) parts.push_back(shape);
  std::set<std::pair<int, int>> seen;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    for (int index = 0; index < (*part)->count; ++index) {
      const int64_t dx = (*part)->offsets[2 * index], dy = (*part)->offsets[2 * index + 1];
      if (std::max(std::abs(dx), std::abs(dy)) > kMaxExtent) throw Invalid("an offset is too long");
      if (seen.emplace(dx, dy).second) element.points.push_back({int(dx), int(dy)});
    }
  }
  return element;
}

void flood_into(const View* basins, const View* lines, bool with_lines, const View& a,
                const View& markers, const smil_shape* shape) {
  if (!with_lines && value_range(markers).high == range_of(markers.type).high) {
    throw Invalid("a marker has the type's maximum; label the markers first");
  }
  std::optional<Image> unwanted;
  if (with_lines && !lines) lines = &unwanted.emplace(a);
  const auto optional = [](const View* view) { return view ? std::optional(*view) : std::nullopt; };
  flood(optional(basins), optional(lines), a, markers, element_from(shape));
}

void flip(const View& out, const View& a, bool is_vertical) {
  require_alike(a, out);
  write_apart(out, overlap(out, a), [&](const View& to) {
    with_type(a.type, [&](auto zero) {
      for (int y = 0; y < a.height; ++y) {
        const auto* const row = a.row<decltype(zero)>(is_vertical ? a.height - 1 - y : y);
        auto* const target = to.row<decltype(zero)>(y);
        is_vertical ? std::copy(row, row + a.width, target)
                    : std::reverse_copy(row, row + a.width, target);
      }
    });
  });
}

}  // namespace

#define OUT_AND_A freia_data2d *out, const freia_data2d *a
#define VIEWS area_of(out), area_of(a)

#define BOTH_EXTREMES(FORM, lowest, highest) \
  FORM(smil_engine_##lowest, kMinimum) FORM(smil_engine_##highest, kMaximum)

#define STEPS(name, which)                                                                  \
  freia_status name(OUT_AND_A, const smil_shape* shape, long long size, long long border) { \
    FREIA_GUARDED(extreme(which, VIEWS, element_from(shape, size), border));                \
  }
BOTH_EXTREMES(STEPS, erode, dilate)

#define GEODESIC(name, which)                                                               \
  freia_status name(OUT_AND_A, const freia_data2d* mask, const smil_shape* shape,           \
                    long long size) {                                                       \
    FREIA_GUARDED(limited_extreme(which, VIEWS, area_of(mask), element_from(shape, size))); \
  }
BOTH_EXTREMES(GEODESIC, geo_erode, geo_dilate)

#define BUILD(name, which)                                                          \
  freia_status name(OUT_AND_A, const freia_data2d* mask, const smil_shape* shape) { \
    FREIA_GUARDED(reconstruct(which, VIEWS, area_of(mask), element_from(shape)));   \
  }
BOTH_EXTREMES(BUILD, dual_build, build)

#define BY_AREA(name, which)                                              \
  freia_status name(OUT_AND_A, const smil_shape* shape, long long area) { \
    FREIA_GUARDED(area_filter(which, VIEWS, element_from(shape), area));  \
  }
BOTH_EXTREMES(BY_AREA, area_close, area_open)

freia_status smil_engine_mean(OUT_AND_A, const smil_shape* shape, long long size) {
  FREIA_GUARDED(mean(VIEWS, element_from(shape, size)));
}

freia_status smil_engine_rank(OUT_AND_A, const smil_shape* shape, long long size, double fraction) {
  FREIA_GUARDED(rank(VIEWS, element_from(shape, size), fraction));
}

freia_status smil_engine_distance(OUT_AND_A, const smil_shape* shape) {
  FREIA_GUARDED(distance(VIEWS, element_from(shape)));
}

freia_status smil_engine_sized_distance(OUT_AND_A, const smil_shape* shape, long long size) {
  FREIA_GUARDED(distance(VIEWS, element_from(shape, size)));
}

freia_status smil_engine_label(OUT_AND_A, const smil_shape* shape, long long size) {
  FREIA_GUARDED(label(VIEWS, element_from(shape, size), kByNumber));
}

freia_status smil_engine_label_with_area(OUT_AND_A, const smil_shape* shape, long long size) {
  FREIA_GUARDED(label(VIEWS, element_from(shape, size), kByArea));
}

freia_status smil_engine_count_zones(const freia_data2d* a, const smil_shape* shape, long long size,
                                     long long* result) {
  FREIA_GUARDED(required(result, "the result") =
                    count_zones(area_of(a), element_from(shape, size)));
}

freia_status smil_engine_area_threshold(OUT_AND_A, const smil_shape* shape, long long size,
                                        long long least, long long most) {
  FREIA_GUARDED(keep_zones(VIEWS, element_from(shape, size), least, most));
}

freia_status smil_engine_basins(OUT_AND_A, const freia_data2d* markers, const smil_shape* shape) {
  FREIA_GUARDED(const View basins = area_of(out);
                flood_into(&basins, nullptr, false, area_of(a), area_of(markers), shape));
}

freia_status smil_engine_watershed(OUT_AND_A, const freia_data2d* markers,
                                   const smil_shape* shape) {
  FREIA_GUARDED(const View lines = area_of(out);
                flood_into(nullptr, &lines, true, area_of(a), area_of(markers), shape));
}

freia_status smil_engine_watershed_basins(OUT_AND_A, const freia_data2d* markers,
                                          const smil_shape* shape) {
  FREIA_GUARDED(const View basins = area_of(out);
                flood_into(&basins, nullptr, true, area_of(a), area_of(markers), shape));
}

freia_status smil_engine_watershed_of_zones(OUT_AND_A, const freia_data2d* seeds,
                                            const smil_shape* shape, long long size) {
  FREIA_GUARDED(flood_from_zones(VIEWS, area_of(seeds), element_from(shape, size)));
}

freia_status smil_engine_scale(OUT_AND_A, double factor) { FREIA_GUARDED(scale(VIEWS, factor)); }
freia_status smil_engine_log(OUT_AND_A, long long base) { FREIA_GUARDED(logarithm(VIEWS, base)); }
freia_status smil_engine_sqrt(OUT_AND_A) { FREIA_GUARDED(square_root(VIEWS)); }
freia_status smil_engine_pow(OUT_AND_A, double exponent) { FREIA_GUARDED(power(VIEWS, exponent)); }
freia_status smil_engine_exp(OUT_AND_A) { FREIA_GUARDED(exponential(VIEWS)); }

freia_status smil_engine_stretch(OUT_AND_A, long long low, long long high, long long out_low,
                                 long long out_high) {
  FREIA_GUARDED(stretch(VIEWS, {int(low), int(high)}, {int(out_low), int(out_high)}));
}

freia_status smil_engine_gaussian(OUT_AND_A, long long radius) {
  FREIA_GUARDED(gaussian(VIEWS, radius));
}

freia_status smil_engine_convolve(OUT_AND_A, bool is_vertical, const double* reals,
                                  long long count) {
  return guarded(__func__, [&] {
    required(reals, "the kernel");
    convolve(VIEWS, is_vertical ? kAlongColumns : kAlongRows, std::vector(reals, reals + count));
  });
}

freia_status smil_engine_flip(OUT_AND_A, bool is_vertical) {
  FREIA_GUARDED(flip(VIEWS, is_vertical));
}

freia_status smil_engine_otsu(const freia_data2d* a, long long* result) {
  FREIA_GUARDED(required(result, "the result") = otsu_thresholds(area_of(a), 1)[0]);
}

freia_status smil_engine_mean_value(const freia_data2d* a, bool only_non_zero, double* result) {
  FREIA_GUARDED(required(result, "the result") = spread(area_of(a), only_non_zero).mean);
}

freia_status smil_engine_deviation(const freia_data2d* a, bool only_non_zero, double* result) {
  FREIA_GUARDED(required(result, "the result") = spread(area_of(a), only_non_zero).deviation);
}
