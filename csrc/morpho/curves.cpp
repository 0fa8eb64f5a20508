// Real functions of a pixel's value, through a table.
#include <algorithm>
#include <cmath>

#include "morpho/morpho.h"

namespace vsoc::morpho {
namespace {

template <class Function>
void apply_curve(const View& out, const View& in, Function function) {
  const Range range = range_of(out.type);
  map_values(out, in, [&](int value) -> int64_t {
    const double result = function(static_cast<double>(value));
    return std::isnan(result) ? 0 : std::clamp<double>(result, range.low, range.high);
  });
}

}  // namespace

void scale(const View& out, const View& in, double factor) {
  apply_curve(out, in, [=](double value) { return value * factor; });
}

void logarithm(const View& out, const View& in, int base) {
  if (base < 0 || base == 1) throw Invalid("a logarithm's base must be 2 or more");
  if (base == 2 && out.type == in.type) return log2(out, in);
  const double unit = base ? std::log(base) : 1;
  apply_curve(out, in, [=](double value) {
    return value <= 0 ? 0 : base == 2 ? std::ilogb(value) : std::log(value) / unit;
  });
}

void square_root(const View& out, const View& in) {
  apply_curve(out, in, [](double value) { return std::sqrt(value); });
}

void power(const View& out, const View& in, double exponent) {
  apply_curve(out, in, [=](double value) { return std::pow(value, exponent); });
}

void exponential(const View& out, const View& in) {
  apply_curve(out, in, [](double value) { return std::exp(value); });
}

void stretch(const View& out, const View& in, Range from, Range to) {
  const double span = from.high - from.low, slope = span ? (to.high - to.low) / span : 0;
  apply_curve(out, in,
              [=](double value) { return std::round(to.low + (value - from.low) * slope); });
}

}  // namespace vsoc::morpho
