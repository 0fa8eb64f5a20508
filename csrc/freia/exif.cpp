// EXIF is a TIFF header, and a list of tags of 12 bytes each.
#include "freia/formats.h"

namespace vsoc::freia {
namespace {

using namespace std::string_view_literals;

// Returns the orientation, from 1 (upright) to 8. What cannot be read counts as upright.
int orientation_in(std::string_view exif) {
  constexpr size_t kOrientation = 0x0112, kLong = 4;
  if (exif.substr(0, 6) == "Exif\0\0"sv) exif.remove_prefix(6);  // copied from a JPEG file
  const bool is_big_endian = exif.substr(0, 4) == "MM\0*"sv;
  if (!is_big_endian && exif.substr(0, 4) != "II*\0"sv) return 1;
  const auto number = [&](size_t at, size_t bytes) {
    size_t value = 0;
    for (size_t index = 0; index < bytes && at + bytes <= exif.size(); ++index) {
      const size_t place = is_big_endian ? index : bytes - 1 - index;
      value = value << 8 | static_cast<uint8_t>(exif[at + place]);
    }
    return value;
  };
  const size_t list = number(4, 4);
  for (size_t tag = list + 2, left = number(list, 2); left > 0 && tag + 12 <= exif.size();
       --left, tag += 12) {
    if (number(tag, 2) != kOrientation) continue;
    const size_t value = number(tag + 8, number(tag + 2, 2) == kLong ? 4 : 2);
    return 1 <= value && value <= 8 ? value : 1;
  }
  return 1;
}

}  // namespace

Image upright(Image stored, std::string_view exif) {
  const int orientation = orientation_in(exif);
  if (orientation == 1) return stored;
  const bool transpose = orientation >= 5, flip_rows = orientation % 4 == 3 || orientation % 4 == 0,
             flip_columns = orientation % 4 >= 2;
  Image image(transpose ? stored.height : stored.width, transpose ? stored.width : stored.height,
              stored.type);
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      const int column = flip_columns ? image.width - 1 - x : x;
      const int row = flip_rows ? image.height - 1 - y : y;
      image.set(x, y, transpose ? stored.get(row, column) : stored.get(column, row));
    }
  }
  return image;
}

}  // namespace vsoc::freia
