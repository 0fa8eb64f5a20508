#include "freia/call.h"
#include "freia/files.h"

#ifdef VSOC_HAVE_PNG
#include <png.h>

#include <array>
#include <cstring>
#include <new>

namespace vsoc::freia {
namespace {

// libpng reports errors by longjmp, so the steps that it may leave hold nothing with a destructor.
class Codec {
 public:
  explicit Codec(bool is_reading) : is_reading_(is_reading) {
    const auto fail = [](png_structp state, png_const_charp message) {
      auto& self = *static_cast<Codec*>(png_get_error_ptr(state));
      std::snprintf(self.message_, sizeof self.message_, "%s", message);
      png_longjmp(state, 1);
    };
    const auto create = is_reading ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    png_set_user_limits(png, kMaxExtent, kMaxExtent);
  }
  Codec(const Codec&) = delete;
  ~Codec() {
    is_reading_ ? png_destroy_read_struct(&png, &info, nullptr)
                : png_destroy_write_struct(&png, &info);
  }

  template <class Steps>
  void run(Steps steps) {
    if (!info) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png))) throw Failure(FREIA_TRANSMIT_ERROR, message_);
    steps();
  }

  png_structp png;
  png_infop info;

 private:
  bool is_reading_;
  char message_[200];
};

void read_from(png_structp png, png_bytep to, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "it is truncated");
  std::memcpy(to, rest.data(), count);
  rest.remove_prefix(count);
}

void append_to(png_structp png, png_bytep from, size_t count) {
  try {
    static_cast<std::string*>(png_get_io_ptr(png))->append(from, from + count);
    return;
  } catch (const std::bad_alloc&) {
  }
  png_error(png, "there is not enough memory");
}

using Levels = std::array<png_byte, 256>;

// Optimisers store grey images with a palette.
bool read_grey_palette(png_structp png, png_infop info, Levels& levels) {
  png_colorp colours = nullptr;
  int count = 0;
  png_get_PLTE(png, info, &colours, &count);
  for (int index = 0; index < count; ++index) {
    const auto [red, green, blue] = colours[index];
    if (red != green || red != blue) return false;
    levels[index] = red;
  }
  return true;
}

// libpng would take the first frame. acTL, which counts them, comes before the pixels.
bool is_animated(std::string_view data) {
  for (size_t at = 8; at + 12 <= data.size() && data.substr(at + 4, 4) != "IDAT";) {
    const auto* const chunk = reinterpret_cast<png_const_bytep>(data.data() + at);
    if (data.substr(at + 4, 4) == "acTL") return png_get_uint_32(chunk + 8) > 1;
    at += size_t{12} + png_get_uint_32(chunk);
  }
  return false;
}

}  // namespace

Image decode_png(std::string_view data) {
  if (is_animated(data))
    throw Failure(FREIA_TRANSMIT_ERROR,
                  "it holds several images, not one; save each in a file of its own");
  constexpr size_t kMostPixelsPerByte = 8 * 1032;  // one bit each, at deflate's best
  constexpr size_t kMostPixels = size_t{1} << 32;
  const size_t most_pixels = data.size() * kMostPixelsPerByte;
  Codec codec(true);
  const png_structp png = codec.png;
  png_uint_32 width = 0, height = 0;
  int depth = 0, kind = 0;
  Levels levels{};
  codec.run([&] {
    png_set_read_fn(png, &data, read_from);
    png_read_info(png, codec.info);
    png_get_IHDR(png, codec.info, &width, &height, &depth, &kind, nullptr, nullptr, nullptr);
    const bool has_palette = kind == PNG_COLOR_TYPE_PALETTE;
    if (has_palette ? !read_grey_palette(png, codec.info, levels) : kind & PNG_COLOR_MASK_COLOR)
      png_error(png, "it is a colour image, not a grey one");
    if (has_palette ? png_get_valid(png, codec.info, PNG_INFO_tRNS) : kind & PNG_COLOR_MASK_ALPHA)
      png_error(png, "it has an alpha channel");
    if (size_t{width} * height > most_pixels) png_error(png, "it is truncated");
    if (size_t{width} * height > kMostPixels)
      png_error(png, "its pixels are more than the limit of 2^32");
  });
  Image image(width, height, depth == 16 ? kUint16 : kUint8);
  codec.run([&] {
    if (depth < 8)
      kind == PNG_COLOR_TYPE_PALETTE ? png_set_packing(png) : png_set_expand_gray_1_2_4_to_8(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, codec.info);
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < image.height; ++y) png_read_row(png, image.row<png_byte>(y), nullptr);
    }
    png_read_end(png, codec.info);
  });
  if (kind == PNG_COLOR_TYPE_PALETTE) {
    png_byte* const pixels = image.row<png_byte>(0);
    for (size_t index = 0; index < image.pixels(); ++index) pixels[index] = levels[pixels[index]];
  }
  png_uint_32 length = 0;
  png_bytep exif = nullptr;
#ifdef PNG_eXIf_SUPPORTED
  png_get_eXIf_1(png, codec.info, &length, &exif);
#endif
  return upright(std::move(image), {reinterpret_cast<const char*>(exif), length});
}

std::string encode_png(const View& image) {
  constexpr int kQuickCompression = 2;
  std::string data;
  Codec codec(false);
  const png_structp png = codec.png;
  codec.run([&] {
    png_set_write_fn(png, &data, append_to, [](png_structp) {});
    png_set_compression_level(png, kQuickCompression);
    png_set_IHDR(png, codec.info, image.width, image.height, 8 * image.pixel_bytes(),
                 PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, codec.info);
    png_set_swap(png);
    for (int y = 0; y < image.height; ++y) png_write_row(png, image.row<png_byte>(y));
    png_write_end(png, nullptr);
  });
  return data;
}

}  // namespace vsoc::freia

#else

namespace vsoc::freia {

constexpr char kNoPng[] =
    "libpng's headers were missing when vsoc was built; use PGM, or install them (libpng-dev or "
    "libpng-devel) and build vsoc again";

Image decode_png(std::string_view) { throw Failure(FREIA_NOT_IMPLEMENTED, kNoPng); }
std::string encode_png(const View&) { throw Failure(FREIA_NOT_IMPLEMENTED, kNoPng); }

}  // namespace vsoc::freia

#endif
