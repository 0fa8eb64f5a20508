// Area opening by union-find, after Meijster and Wilkinson. Pixels are taken from the highest down.
// Each absorbs the components beside it that are still too small, and so pulls them to its level.
#include <utility>

#include "morpho/grid.h"
#include "morpho/morpho.h"

namespace vsoc::morpho {
namespace {

// Link is a signed type that holds any index.
template <class T, class Link>
void open_by_area(const Grid& grid, T* values, const View& view, Link enough) {
  std::vector<int64_t> places = histogram(view);
  int64_t higher = 0;
  for (size_t level = places.size(); level-- > 0;) higher += std::exchange(places[level], higher);
  std::vector<Link> order(view.pixels());
  for (int y = 0; y < view.height; ++y) {
    for (size_t at = grid.index(0, y); at < grid.index(view.width, y); ++at) {
      order[places[values[at]]++] = at;
    }
  }

  // 0 before a pixel is taken; then the pixel that absorbed it, or minus its component's area.
  std::vector<Link> links(grid.size());
  const auto root_of = [&](Link at) {
    for (Link up; (up = links[at]) > 0; at = up) {
      if (links[up] > 0) links[at] = up = links[up];
    }
    return at;
  };
  Pacer pacer;
  for (const Link pixel : order) {
    pacer.step();
    int64_t area = 1;
    links[pixel] = -1;
    for (const ptrdiff_t step : grid.steps(pixel)) {
      if (links[pixel + step] == 0) continue;
      const Link root = root_of(pixel + step);
      if (root == pixel) continue;
      area = std::min<int64_t>(area - links[root], enough);
      if (-links[root] < enough) links[root] = pixel;
    }
    links[pixel] = -area;
  }

  const T lowest = values[order.back()];
  for (auto at = order.rbegin(); at != order.rend(); ++at) {
    const Link link = links[*at];
    values[*at] = link > 0 ? values[link] : -link < enough ? lowest : values[*at];
  }
}

}  // namespace

void area_filter(Extreme which, const View& out, const View& in, const Element& element,
                 int64_t area) {
  require_alike(in, out);
  if (in.empty()) return;
  Element both_ways = element;
  for (const Offset p : element.transposed().points) both_ways.points.push_back(p);
  const Grid grid(in, both_ways);
  const Memory memory(grid.size() * in.pixel_bytes());
  const View values = grid.inside(memory, in, traits_of(in.type).as_unsigned);
  const int flip = flip_for(which, in.type);
  const int64_t enough = std::clamp<int64_t>(area, 1, in.pixels() + 1);
  combine(kBitXor, values, as_unsigned(in), flip);
  const auto run = [&](auto* pixels) {
    if (grid.size() <= INT32_MAX) return open_by_area(grid, pixels, values, int32_t(enough));
    open_by_area(grid, pixels, values, enough);
  };
  with_unsigned_type(in.type, [&](auto zero) { run(memory.get<decltype(zero)>()); });
  combine(kBitXor, as_unsigned(out), values, flip);
}

}  // namespace vsoc::morpho
