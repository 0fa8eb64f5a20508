// The operators that give each connected zone a value.
#include <string>

#include "morpho/morpho.h"
#include "morpho/zones.h"

namespace vsoc::morpho {
namespace {

void require_room(const View& out, const Zones& zones, Labelling labelling) {
  const bool by_area = labelling == kByArea;
  const int64_t needed = by_area ? zones.greatest_area() : zones.count();
  const int top = range_of(out.type).high;
  if (needed <= top) return;
  const std::string number = std::to_string(needed);
  const std::string cause =
      by_area ? "a zone has " + number + " pixels" : "there are " + number + " zones";
  const char* const cure = needed <= 65535 ? "make it with Image(a, \"UINT16\")"
                           : by_area       ? "use areaThreshold or blobsArea"
                                           : "first remove small zones, as areaThreshold does";
  throw Overflow(cause + ", but the output cannot hold more than " + std::to_string(top) + "; " +
                 cure);
}

}  // namespace

int64_t label(const View& out, const View& in, const Element& element, Labelling labelling) {
  require_same_size(in, out);
  const Zones zones(in, element);
  require_room(out, zones, labelling);
  zones.paint(
      out, [&](int64_t number, int64_t area) { return labelling == kByArea ? area : number + 1; });
  return zones.count();
}

int64_t count_zones(const View& in, const Element& element) { return Zones(in, element).count(); }

void keep_zones(const View& out, const View& in, const Element& element, int64_t least,
                int64_t most) {
  require_same_size(in, out);
  const int top = range_of(out.type).high;
  Zones(in, element).paint(out, [&](int64_t, int64_t area) {
    return least <= area && area <= most ? top : 0;
  });
}

}  // namespace vsoc::morpho
