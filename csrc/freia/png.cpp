#include "freia/formats.h"

#ifdef VSOC_HAVE_PNG
#include <png.h>
#include <zlib.h>

#include <cstring>
#include <new>
#include <optional>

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
    // Past the last row, libpng only warns of a wrong checksum.
    const auto warn = [](png_structp state, png_const_charp message) {
      if (std::strstr(message, "incorrect data check")) png_error(state, message);
    };
    const auto create = is_reading ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, fail, warn);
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
    if (setjmp(png_jmpbuf(png)))
      throw file_failure((is_reading_ ? "it is damaged: " : "") + std::string(message_));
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

uint32_t number_at(std::string_view bytes) {
  return png_get_uint_32(reinterpret_cast<png_const_bytep>(bytes.data()));
}

bool has_right_checksum(std::string_view chunk) {
  const auto* const name = reinterpret_cast<const Bytef*>(chunk.data() + 4);
  return crc32(0, name, chunk.size() - 8) == number_at(chunk.substr(chunk.size() - 4));
}

struct Parts {
  std::string pixels;  // the file without its metadata, over which libpng could stumble
  std::optional<std::string> exif;
};

// After the signature, each chunk is a length, a name, the content and a checksum.
Parts take_parts(Input& input) {
  const auto peek_whole = [&](size_t count) {
    if (input.peek(count).size() < count) throw file_failure("it is truncated");
    return input.peek(count);
  };
  Parts parts{std::string(peek_whole(8)), {}};
  if (parts.pixels != "\x89PNG\r\n\x1a\n")
    throw file_failure("it is damaged: its line ends were changed, as by a copy as text");
  input.skip(8);
  bool is_animation = false;
  for (std::string_view name; name != "IEND";) {
    const std::string_view chunk = peek_whole(size_t{12} + number_at(peek_whole(4)));
    const std::string_view content = chunk.substr(8, chunk.size() - 12);
    name = chunk.substr(4, 4);
    const bool is_metadata = name[0] & 0x20 && name != "tRNS";  // it starts in lower case
    if (!is_metadata) {
      if (!has_right_checksum(chunk)) throw file_failure("it is damaged: a checksum is wrong");
      parts.pixels += chunk;
    } else if (name == "eXIf" && !parts.exif && has_right_checksum(chunk)) {
      parts.exif = content;
    } else if (name == "acTL") {
      is_animation = true;
    } else if (name == "fdAT" && is_animation) {  // the pixels of a further frame
      throw file_failure("it holds several images, not one; save each in a file of its own");
    }
    input.skip(chunk.size());
  }
  return parts;
}

// Optimisers store grey images with a palette. Only the entries that are used need to be grey.
void apply_palette(const Image& image, const Codec& codec) {
  png_colorp colours = nullptr;
  png_bytep alphas = nullptr;
  int colour_count = 0, alpha_count = 0;
  png_get_PLTE(codec.png, codec.info, &colours, &colour_count);
  png_get_tRNS(codec.png, codec.info, &alphas, &alpha_count, nullptr);
  png_byte* const pixels = image.row<png_byte>(0);
  for (size_t index = 0; index < image.pixels(); ++index) {
    const int entry = pixels[index];
    if (entry >= colour_count) throw file_failure("it is damaged: a pixel is not in its palette");
    const auto [red, green, blue] = colours[entry];
    if (red != green || red != blue) throw colour_failure();
    if (entry < alpha_count && alphas[entry] != 255) throw transparency_failure();
    pixels[index] = red;
  }
}

}  // namespace

Frame decode_png(Input& input) {
  constexpr size_t kMostPixels = size_t{1} << 32, kBestDeflateRatio = 1032;
  const Parts parts = take_parts(input);
  std::string_view unread = parts.pixels;
  Codec codec(true);
  const png_structp png = codec.png;
  png_uint_32 width = 0, height = 0;
  int depth = 0, kind = 0;
  codec.run([&] {
    png_set_read_fn(png, &unread, read_from);
    png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);  // they have been checked
    png_read_info(png, codec.info);
    png_get_IHDR(png, codec.info, &width, &height, &depth, &kind, nullptr, nullptr, nullptr);
  });
  if (size_t{width} * height > kMostPixels)
    throw file_failure("its pixels are more than the limit of 2^32");
  if (height * png_get_rowbytes(png, codec.info) > kBestDeflateRatio * parts.pixels.size())
    throw file_failure("it is truncated");
  const int channels = png_get_channels(png, codec.info);
  Image samples(width * channels, height, depth == 16 ? kUint16 : kUint8);
  codec.run([&] {
    if (depth < 8)
      kind == PNG_COLOR_TYPE_PALETTE ? png_set_packing(png) : png_set_expand_gray_1_2_4_to_8(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, codec.info);
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < samples.height; ++y) png_read_row(png, samples.row<png_byte>(y), nullptr);
    }
    png_read_end(png, codec.info);
  });
  if (kind == PNG_COLOR_TYPE_PALETTE) apply_palette(samples, codec);
  const int white = range_of(samples.type).high;
  Image grey = only_grey(std::move(samples), channels, white);
  return {upright(std::move(grey), parts.exif.value_or("")), white, Format::kPng};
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

Frame decode_png(Input&) { throw Failure(FREIA_NOT_IMPLEMENTED, kNoPng); }
std::string encode_png(const View&) { throw Failure(FREIA_NOT_IMPLEMENTED, kNoPng); }

}  // namespace vsoc::freia

#endif
