#include "freia/call.h"
#include "freia/files.h"

#ifdef VSOC_HAVE_PNG
#include <png.h>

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

}  // namespace

Image decode_png(std::string_view data) {
  constexpr size_t kMostPixelsPerByte = 8 * 1032;  // one bit each, at deflate's best
  const size_t most_pixels = data.size() * kMostPixelsPerByte;
  Codec codec(true);
  const png_structp png = codec.png;
  png_uint_32 width = 0, height = 0;
  int depth = 0, kind = 0;
  codec.run([&] {
    png_set_read_fn(png, &data, read_from);
    png_read_info(png, codec.info);
    png_get_IHDR(png, codec.info, &width, &height, &depth, &kind, nullptr, nullptr, nullptr);
    if (kind & PNG_COLOR_MASK_COLOR) png_error(png, "it is a colour image, not a grey one");
    if (kind & PNG_COLOR_MASK_ALPHA) png_error(png, "it has an alpha channel");
    if (size_t{width} * height > most_pixels) png_error(png, "it is truncated");
  });
  Image image(width, height, depth == 16 ? kUint16 : kUint8);
  codec.run([&] {
    if (depth < 8) png_set_expand_gray_1_2_4_to_8(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, codec.info);
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < image.height; ++y) png_read_row(png, image.row<png_byte>(y), nullptr);
    }
    png_read_end(png, nullptr);
  });
  return image;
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
