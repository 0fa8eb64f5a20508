// Bytes as a PGM file; or, if they start as a TIFF header does, as EXIF.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include "freia/call.h"
#include "freia/files.h"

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

void check_exif(std::string_view exif) {
  Image stored = decode_pgm("P5 3 2 255 abcdef");
  const std::vector<int> before = samples(stored);
  const Image turned = upright(std::move(stored), exif);
  const std::vector<int> after = samples(turned);
  require(std::is_permutation(before.begin(), before.end(), after.begin(), after.end()));
}

void check_pgm(std::string_view data) {
  std::optional<Image> image;
  try {
    image = decode_image(data);
  } catch (const Failure& failure) {
    return require(*failure.what());
  }
  require(image->pixels() <= data.size());
  if (image->empty()) return;
  const Image again = decode_image(encode_pgm(*image));
  require(again.width == image->width && again.type == image->type);
  require(samples(again) == samples(*image));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  const std::string_view data(reinterpret_cast<const char*>(bytes), size);
  const bool is_exif = data.substr(0, 2) == "II" || data.substr(0, 2) == "MM";
  is_exif ? check_exif(data) : check_pgm(data);
  return 0;
}
