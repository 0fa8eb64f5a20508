// The entries that only choose among the operators of morpho.h. Each does what the SMIL function of
// its name does, except that no element is reflected.
#include "morpho/entry.h"

namespace vsoc::morpho::entries {

// ---- Pixel by pixel ----

SMIL_ENTRY void scale(const Volume& out, const Volume& a, double factor) {
  morpho::scale(out, a, factor);
}

SMIL_ENTRY void log(const Volume& out, const Volume& a, int base) { logarithm(out, a, base); }

SMIL_ENTRY void sqrt(const Volume& out, const Volume& a) { square_root(out, a); }

SMIL_ENTRY void pow(const Volume& out, const Volume& a, double exponent) {
  power(out, a, exponent);
}

SMIL_ENTRY void exp(const Volume& out, const Volume& a) { exponential(out, a); }

SMIL_ENTRY void stretch(const Volume& out, const Volume& a, int low, int high, int out_low,
                        int out_high) {
  morpho::stretch(out, a, {low, high}, {out_low, out_high});
}

// ---- Measures ----

SMIL_ENTRY int otsu(const Volume& a) { return otsu_thresholds(a, 1)[0]; }

SMIL_ENTRY double mean_value(const Volume& a, bool only_non_zero) {
  return spread(a, only_non_zero).mean;
}

SMIL_ENTRY double deviation(const Volume& a, bool only_non_zero) {
  return spread(a, only_non_zero).deviation;
}

// ---- Neighbourhoods ----

SMIL_ENTRY void erode(const View& out, const View& a, const Element& element, int border) {
  extreme(kMinimum, out, a, element, border);
}

SMIL_ENTRY void dilate(const View& out, const View& a, const Element& element, int border) {
  extreme(kMaximum, out, a, element, border);
}

SMIL_ENTRY void geo_erode(const View& out, const View& a, const View& mask,
                          const Element& element) {
  limited_extreme(kMinimum, out, a, mask, element);
}

SMIL_ENTRY void geo_dilate(const View& out, const View& a, const View& mask,
                           const Element& element) {
  limited_extreme(kMaximum, out, a, mask, element);
}

SMIL_ENTRY void mean(const View& out, const View& a, const Element& element) {
  morpho::mean(out, a, element);
}

SMIL_ENTRY void rank(const View& out, const View& a, const Element& element, double fraction) {
  morpho::rank(out, a, element, fraction);
}

SMIL_ENTRY void gaussian(const View& out, const View& a, int radius) {
  morpho::gaussian(out, a, radius);
}

SMIL_ENTRY void convolve(const View& out, const View& a, bool is_vertical,
                         const std::vector<double>& weights) {
  morpho::convolve(out, a, is_vertical ? kAlongColumns : kAlongRows, weights);
}

// ---- Propagation ----

SMIL_ENTRY void build(const View& out, const View& a, const View& mask, const Offsets& element) {
  reconstruct(kMaximum, out, a, mask, element);
}

SMIL_ENTRY void dual_build(const View& out, const View& a, const View& mask,
                           const Offsets& element) {
  reconstruct(kMinimum, out, a, mask, element);
}

SMIL_ENTRY void distance(const View& out, const View& a, const Offsets& element) {
  morpho::distance(out, a, element.resized(1));
}

SMIL_ENTRY void sized_distance(const View& out, const View& a, const Element& element) {
  morpho::distance(out, a, element);
}

SMIL_ENTRY int64_t label(const View& out, const View& a, const Element& element) {
  return morpho::label(out, a, element, kByNumber);
}

SMIL_ENTRY int64_t label_with_area(const View& out, const View& a, const Element& element) {
  return morpho::label(out, a, element, kByArea);
}

SMIL_ENTRY int64_t count_zones(const View& a, const Element& element) {
  return morpho::count_zones(a, element);
}

SMIL_ENTRY void area_threshold(const View& out, const View& a, const Element& element,
                               int64_t least, int64_t most) {
  keep_zones(out, a, element, least, most);
}

SMIL_ENTRY void area_open(const View& out, const View& a, const Offsets& element, int64_t area) {
  area_filter(kMaximum, out, a, element, area);
}

SMIL_ENTRY void area_close(const View& out, const View& a, const Offsets& element, int64_t area) {
  area_filter(kMinimum, out, a, element, area);
}

// ---- Flooding ----

SMIL_ENTRY void basins(const View& out, const View& a, const View& markers,
                       const Offsets& element) {
  if (value_range(markers).high == range_of(markers.type).high) {
    throw Invalid("a marker has the type's maximum; label the markers first");
  }
  flood(out, {}, a, markers, element);
}

SMIL_ENTRY void watershed(const View& out, const View& a, const View& markers,
                          const Offsets& element) {
  flood({}, out, a, markers, element);
}

SMIL_ENTRY void watershed_basins(const View& out, const View& a, const View& markers,
                                 const Offsets& element) {
  const Image lines(a);
  flood(out, lines, a, markers, element);
}

SMIL_ENTRY void watershed_and_basins(const View& out, const View& out_basins, const View& a,
                                     const View& markers, const Offsets& element) {
  flood(out_basins, out, a, markers, element);
}

SMIL_ENTRY void watershed_of_zones(const View& out, const View& a, const View& seeds,
                                   const Element& element) {
  flood_from_zones(out, a, seeds, element);
}

// ---- Drawing ----

SMIL_ENTRY void draw_line(const View& out, Point from, Point to, int value) {
  morpho::draw_line(out, from, to, value);
}

SMIL_ENTRY void draw_rectangle(const View& out, Point corner, Point opposite, int value,
                               bool filled) {
  morpho::draw_rectangle(out, corner, opposite, value, filled);
}

}  // namespace vsoc::morpho::entries
