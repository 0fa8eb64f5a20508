#include "freia/formats.h"

namespace vsoc::freia {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPngMagic = "\x89PNG\r\n\x1a\n";

struct Signature {
  size_t offset;
  std::string_view bytes;
  const char* kind;
};

constexpr Signature kOtherFormats[] = {
    {0, "\xff\xd8", "a JPEG file"},
    {0, "II*\0"sv, "a TIFF file"},
    {0, "MM\0*"sv, "a TIFF file"},
    {0, "II+\0"sv, "a BigTIFF file"},
    {0, "MM\0+"sv, "a BigTIFF file"},
    {0, "BM", "a BMP file"},
    {0, "GIF8", "a GIF file"},
    {0, "\x93NUMPY", "a NumPy file"},
    {0, "Pf", "a PFM file"},
    {0, "PF", "a PFM file"},
    {0, "SIMPLE  =", "a FITS file"},
    {0, "v/1\x01", "an OpenEXR file"},
    {0, "\xff\x4f\xff\x51", "a JPEG 2000 file"},
    {4, "jP  ", "a JPEG 2000 file"},
    {0, "\xff\x0a", "a JPEG XL file"},
    {4, "JXL ", "a JPEG XL file"},
    {8, "WEBP", "a WebP file"},
    {4, "ftypavi", "an AVIF file"},
    {4, "ftyphei", "a HEIF file"},
    {4, "ftyp", "an MP4 or QuickTime video"},
    {8, "AVI ", "an AVI video"},
    {0, "\x1a\x45\xdf\xa3", "a Matroska video"},
    {0, "YUV4MPEG", "a Y4M video"},
    {0, "\x1f\x8b", "compressed with gzip"},
    {0, "\xff\xfe", "UTF-16 text"},
    {0, "\xfe\xff", "UTF-16 text"},
    {128, "DICM", "a DICOM file"},
};

bool may_start_netpbm(std::string_view start) {
  return start == "P" || (start[0] == 'P' && '1' <= start[1] && start[1] <= '7');
}

std::string other_format(Input& input) {
  for (const auto& [offset, bytes, kind] : kOtherFormats) {
    const std::string_view start = input.peek(offset + bytes.size());
    if (start.size() > offset && start.substr(offset) == bytes) return kind;
  }
  return "in an unknown format";
}

}  // namespace

Frame decode_image(Input& input) {
  if (input.starts_with(kPngMagic.substr(0, 4))) return decode_png(input);
  if (starts_netpbm(input)) return decode_netpbm(input);
  if (input.next() == EOF) throw file_failure("the file is empty");
  if (may_start_netpbm(input.peek(2))) throw file_failure("its header is damaged");
  throw file_failure("it is " + other_format(input) +
                     ", and only PNG, PGM, PPM, PBM and PAM are read");
}

bool find_next_image(Input& input, Format last) {
  if (last == Format::kNetpbm && starts_netpbm(input)) return true;
  if (input.next() == EOF) return false;
  // An image that is cut within its signature counts, so that reading it fails.
  const std::string_view rest = input.peek(kPngMagic.size());
  if (rest == kPngMagic.substr(0, rest.size())) return true;
  if (last == Format::kNetpbm && rest.size() <= 2 && may_start_netpbm(rest)) return true;
  for (; input.next() != EOF; input.skip(1)) {
    if (last == Format::kPng ? input.starts_with(kPngMagic) : is_netpbm(input))
      throw file_failure("it is damaged: there are other bytes between two of its images");
  }
  return false;
}

Image only_grey(Image samples, int channels, int opaque) {
  if (channels == 1) return samples;
  Image grey(samples.width / channels, samples.height, samples.type);
  const bool has_rgb = channels >= 3, has_alpha = channels % 2 == 0;
  bool is_colour = false, is_transparent = false;
  with_type(grey.type, [&](auto zero) {
    const auto* pixel = samples.row<decltype(zero)>(0);
    auto* const levels = grey.row<decltype(zero)>(0);
    for (size_t index = 0; index < grey.pixels(); ++index, pixel += channels) {
      levels[index] = pixel[0];
      is_colour |= has_rgb && (pixel[0] != pixel[1] || pixel[0] != pixel[2]);
      is_transparent |= has_alpha && pixel[channels - 1] != opaque;
    }
  });
  if (is_colour) throw colour_failure();
  if (is_transparent) throw transparency_failure();
  return grey;
}

}  // namespace vsoc::freia
