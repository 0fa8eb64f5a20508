#include "freia/files.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "freia/call.h"

namespace vsoc::freia {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using File = std::unique_ptr<FILE, int (*)(FILE*)>;

Failure system_failure() { return Failure(FREIA_TRANSMIT_ERROR, std::strerror(errno)); }

template <class Action>
auto naming(const char* verb, const std::string& path, Action action) {
  try {
    return action();
  } catch (const Failure& failure) {
    throw Failure(failure.status,
                  std::string("cannot ") + verb + " '" + path + "': " + failure.what());
  }
}

void write_bytes(const fs::path& path, const char* mode, const std::string& bytes) {
  File file(std::fopen(path.c_str(), mode), std::fclose);
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fclose(file.release()) != 0) {
    throw system_failure();
  }
}

void replace_file(const std::string& path, const std::string& bytes) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) return write_bytes(path, "wb", bytes);
  fs::path target = fs::weakly_canonical(path, error);  // a link stays a link
  if (error) target = path;
  static std::atomic<unsigned> drafts{0};
  const fs::path draft = fs::path(target).replace_filename("." + std::to_string(getpid()) + "-" +
                                                           std::to_string(drafts++) + ".part");
  try {
    write_bytes(draft, "wbx", bytes);
    if (std::rename(draft.c_str(), target.c_str()) != 0) throw system_failure();
  } catch (...) {
    fs::remove(draft, error);
    throw;
  }
}

}  // namespace

Image decode_image(std::string_view data) {
  const auto starts = [&](std::string_view magic) { return data.substr(0, magic.size()) == magic; };
  if (starts("\x89PNG")) return decode_png(data);
  if (starts("\xef\xbb\xbf")) data.remove_prefix(3);  // from a text editor
  if (starts("P2") || starts("P5")) return decode_pgm(data);
  if (data.empty()) throw Failure(FREIA_TRANSMIT_ERROR, "the file is empty");
  if (starts("P3") || starts("P6"))
    throw Failure(FREIA_TRANSMIT_ERROR, "it is a colour image, not a grey one");
  const std::string kind = starts("\xff\xd8")                       ? "a JPEG file"
                           : starts("II*\0"sv) || starts("MM\0*"sv) ? "a TIFF file"
                           : starts("BM")                           ? "a BMP file"
                           : starts("\x93NUMPY")                    ? "a NumPy file"
                           : starts("P1") || starts("P4")           ? "a PBM file"
                           : starts("GIF8")                         ? "a GIF file"
                                                                    : "in an unknown format";
  throw Failure(FREIA_TRANSMIT_ERROR, "it is " + kind + ", and only PNG and PGM are read");
}

std::string read_file(const std::string& path, size_t most_bytes) {
  return naming("read", path, [&] {
    const File file(std::fopen(path.c_str(), "rb"), std::fclose);
    if (!file) throw system_failure();
    std::string data;
    char block[1 << 16];
    while (const size_t count = std::fread(block, 1, sizeof block, file.get())) {
      data.append(block, count);
      if (data.size() > most_bytes) {
        throw Failure(FREIA_TRANSMIT_ERROR, "it is longer than the limit of " +
                                                std::to_string(most_bytes >> 10) + " KiB");
      }
    }
    if (std::ferror(file.get())) throw system_failure();
    return data;
  });
}

Image read_image(const std::string& path) {
  const std::string data = read_file(path);
  return naming("read", path, [&] { return decode_image(data); });
}

Format format_for(const std::string& path, std::optional<Format> otherwise) {
  std::string suffix = fs::path(path).extension();
  for (char& letter : suffix) letter = std::tolower(static_cast<unsigned char>(letter));
  if (suffix == ".png" || suffix == ".pgm") return suffix == ".png" ? Format::kPng : Format::kPgm;
  if (otherwise) return *otherwise;
  throw Failure(FREIA_NOT_IMPLEMENTED,
                "cannot write '" + path + "': the format '" + suffix + "' is not .png or .pgm");
}

void write_image(const std::string& path, Format format, const View& image) {
  naming("write", path, [&] {
    if (image.empty()) throw Failure(FREIA_SIZE_ERROR, "the image has no pixels");
    replace_file(path, format == Format::kPng ? encode_png(image) : encode_pgm(image));
  });
}

}  // namespace vsoc::freia
