// Bytes as a Netpbm file; or, if they start as a TIFF header does, as EXIF.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include "freia/formats.h"

using namespace vsoc::freia;

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

std::vector<int> samples(const View& image) {
  std::vector<int> all;
  for (size_t at = 0; at < image.pixels(); ++at)
    all.push_back(image.get(at % image.width, at / image.width));
  return all;
}

Frame decoded(std::string_view data) {
  Input input = Input::of_bytes(data);
  return decode_image(input);
}

void check_exif(std::string_view exif) {
  Image stored = decoded("P5 3 2 255 abcdef").pixels;
  const std::vector<int> before = samples(stored);
  const Image turned = upright(std::move(stored), exif);
  const std::vector<int> after = samples(turned);
  require(std::is_permutation(before.begin(), before.end(), after.begin(), after.end()));
}

void check_round_trip(const Frame& frame) {
  if (frame.pixels.empty()) return;
  const Frame again = decoded(encode_pgm(frame.pixels, frame.white));
  require(again.pixels.width == frame.pixels.width && again.pixels.type == frame.pixels.type);
  require(again.white == frame.white && samples(again.pixels) == samples(frame.pixels));
}

void check_netpbm(std::string_view data) {
  Input input = Input::of_bytes(data);
  for (bool has_more = true; has_more;) {
    std::optional<Frame> frame;
    try {
      frame = decode_image(input);
      has_more = find_next_image(input, frame->format);
    } catch (const Failure& failure) {
      return require(*failure.what());
    }
    require(frame->pixels.pixels() <= 8 * data.size());
    check_round_trip(*frame);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  const std::string_view data(reinterpret_cast<const char*>(bytes), size);
  const bool is_exif = data.substr(0, 2) == "II" || data.substr(0, 2) == "MM";
  is_exif ? check_exif(data) : check_netpbm(data);
  return 0;
}
