// The operators. The destination comes first. It may be a source, or overlap one in any way: the
// result is as if the sources had been read first. Images have one size and type, unless stated.
// Those that go pixel by pixel take volumes, and so do the measures that give no position.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "morpho/element.h"
#include "morpho/image.h"

#pragma GCC visibility push(default)
namespace vsoc::morpho {

// ---- Pixel by pixel ----

// An image, or one value for all pixels.
struct Operand {
  Operand(const View& view) : image(view) {}
  Operand(int constant) : value(constant) {}

  std::optional<View> image;
  int value = 0;
};

void fill(const View& out, int value);
void combine(Op op, const View& out, const Operand& a, const Operand& b);
// Gives `yes` where the condition, which may have another type, is not 0.
void choose(const View& out, const View& condition, const Operand& yes, const Operand& no);
// Gives `yes` where low <= in <= high. `in` may have another type.
void threshold(const View& out, const View& in, Range range, const Operand& yes, int no);
// Rounds down, and gives 0 for what is not positive.
void log2(const View& out, const View& in);
// Gives the low bits of function(in), calling it once for each value. `in` may have another type.
void map_values(const View& out, const View& in, const std::function<int64_t(int)>& function);

// These real functions of a pixel truncate and clamp. `in` may have another type.
void scale(const View& out, const View& in, double factor);
void logarithm(const View& out, const View& in, int base);  // natural for base 0; 0 for 0
void square_root(const View& out, const View& in);
void power(const View& out, const View& in, double exponent);
void exponential(const View& out, const View& in);
// Maps one range linearly to the other, and rounds. If `from` is one value, it gives `to.low`.
void stretch(const View& out, const View& in, Range from, Range to);

// ---- Measures ----

// With no pixel to look at, it returns the type's maximum and then its minimum.
Range value_range(const View& in, bool skip_zeros = false);
int64_t sum(const View& in);
int64_t count_non_zero(const View& in);
bool equal(const View& a, const View& b);
// Returns the first pixel with that value, row by row.
std::optional<Offset> find(const View& in, int value);
// The counts start at the type's minimum. With a mask, it counts only where that is not 0.
std::vector<int64_t> histogram(const View& in, const std::optional<View>& mask = {});

struct Spread {
  double mean, deviation;  // of the population; both 0 without a pixel
};
Spread spread(const View& in, bool skip_zeros);
// Returns the highest value of each class but the last, for the greatest variance between classes.
// Zeros come first if the image has too few values.
std::vector<int> otsu_thresholds(const View& in, int count);

struct Region {
  int64_t area = 0, volume = 0;
  double x_moment = 0, y_moment = 0;  // sums of coordinate times value
  Range columns{kMaxExtent, -1}, rows{kMaxExtent, -1};
};
// Returns a region for each label. `values` may have another type.
std::vector<Region> regions(const View& labels, const View& values, bool skip_zeros);

// ---- Neighbourhoods. An offset leads from a pixel to one that it reads. ----

// Makes `size` passes, in each of which the pixels outside the image have the value `border`.
void extreme(Extreme which, const View& out, const View& in, const Element& element, int border);
// Does the same, leaving those pixels out.
void extreme(Extreme which, const View& out, const View& in, const Element& element);
// Makes `size` such passes, each followed by the opposite extreme with `limit`.
void limited_extreme(Extreme which, const View& out, const View& in, const View& limit,
                     const Element& element);
// Sorts the n neighbours inside the image and takes item n * fraction, or the pixel if n is 0.
void rank(const View& out, const View& in, const Element& element, double fraction);
// Gives sum(weight * pixel) / sum(|weight|) over the neighbours inside the image, truncated, and 0
// for 0 / 0. There is a weight for each point, and the size is not used.
void weighted_mean(const View& out, const View& in, const Element& element,
                   const std::vector<int32_t>& weights);
void mean(const View& out, const View& in, const Element& element);

enum Axis { kAlongRows, kAlongColumns };
// Truncates and clamps. At d < r pixels from an end, divides by the sum of the first r + d + 1
// weights, unless that is 0.
void convolve(const View& out, const View& in, Axis axis, const std::vector<double>& weights);
void gaussian(const View& out, const View& in, int radius);

// ---- Propagation. An offset leads from a pixel to one that it affects. ----

// Spreads the marker's maxima (or minima) as far as the limit lets them. The size is not used.
void reconstruct(Extreme which, const View& out, const View& marker, const View& limit,
                 const Element& element);
// Repeats step(next, current) from `start` until nothing changes. Throws Invalid on a cycle.
void until_stable(const View& out, const View& start,
                  const std::function<void(const View&, const View&)>& step);
// SMIL's distance is 1 on the non-zero pixels that an erosion by the whole element removes, and 1
// more for each unit step from there, up to the maximum of `out`. What no step reaches is 0, but
// the maximum for the unit square and cross. Both images are unsigned, of any depth.
void distance(const View& out, const View& in, const Element& element);

struct Overflow : Invalid {
  using Invalid::Invalid;
};
enum Labelling { kByNumber, kByArea };
// Labels the zones of one non-zero value, and returns their count. Throws Overflow, and writes
// nothing, if a number or an area does not fit in `out`, which may have another type.
int64_t label(const View& out, const View& in, const Element& element, Labelling labelling);
int64_t count_zones(const View& in, const Element& element);
// Writes the maximum of `out` on the zones whose area is in the range.
void keep_zones(const View& out, const View& in, const Element& element, int64_t least,
                int64_t most);
// An opening (kMaximum) removes peaks of fewer pixels, and a closing (kMinimum) pits.
void area_filter(Extreme which, const View& out, const View& in, const Element& element,
                 int64_t area);
// Floods from the non-zero markers. `basins` has their type, and `lines` that of the relief. With
// lines, basins do not touch.
void flood(const std::optional<View>& basins, const std::optional<View>& lines, const View& relief,
           const View& markers, const Element& element);
// Draws the lines between the basins of the zones of `seeds`, however many there are.
void flood_from_zones(const View& lines, const View& relief, const View& seeds,
                      const Element& element);

// ---- Drawing. Both ends are included, and what leaves the image is cut off. ----

struct Point {
  int64_t x, y;
};
void draw_line(const View& out, Point from, Point to, int value);
void draw_rectangle(const View& out, Point corner, Point opposite, int value, bool filled);
void draw_circle(const View& out, Point centre, int32_t radius, int value, bool filled);

}  // namespace vsoc::morpho
#pragma GCC visibility pop
