#include "freia/sender.h"

#include <fcntl.h>

#include "freia/output.h"

namespace vsoc::freia {
namespace {

Format format_for(const std::string& path, std::optional<Format> stated) {
  const std::string suffix = lower_case(std::filesystem::path(path).extension());
  if (suffix == ".png" || suffix == ".pgm")
    return suffix == ".png" ? Format::kPng : Format::kNetpbm;
  if (stated) return *stated;
  if (suffix.empty() && is_stream(path)) return Format::kNetpbm;
  throw Failure(FREIA_NOT_IMPLEMENTED, "the format '" + suffix + "' is not .png or .pgm");
}

// Returns the inputs' maximum, such as 4095, if the values fit it, and else that of the depth.
int white_for(const View& frame) {
  const int white = white_of_inputs(frame.type), most = range_of(frame.type).high;
  return 0 < white && white < most && value_range(frame).high <= white ? white : most;
}

}  // namespace

Sender::Sender(Sequence sequence) : sequence_(std::move(sequence)) {
  const std::string first = path_of(0);
  naming("write", first, [&] {
    format_ = format_for(first, sequence_.format);
    require_unclaimed(first, is_stream(first));
  });
}

std::string Sender::path_of(uint32_t index) const {
  return sequence_.name(sequence_.start.value_or(0) + index);
}

std::string Sender::encoded(const View& image, Type type) const {
  if (image.empty()) throw Failure(FREIA_SIZE_ERROR, "the image has no pixels");
  require_values_fit(image, type, "a file", "shift, scale or clamp the image first");
  const Image frame(image.width, image.height, type);
  convert(frame, image);
  return format_ == Format::kPng ? encode_png(frame) : encode_pgm(frame, white_for(frame));
}

void Sender::write_to_stream(const std::string& path, std::string_view bytes) {
  if (!stream_.is_open()) stream_ = open_path(path, O_WRONLY);
  std::fflush(stdout);  // what the program has printed comes first
  write_all(stream_.get(), bytes);
  if (!sequence_.is_single()) stream_ = Descriptor();
}

void Sender::send(const View& image, Type type, uint32_t index) {
  const std::string path = path_of(index);
  naming("write", path, [&] {
    const bool appends = is_stream(path);
    if (has_sent_ && sequence_.is_single() && !appends) {
      throw file_failure(std::string("it already holds the frame before; ") +
                         (sequence_.is_named_by_program
                              ? "open a file for each frame"
                              : "put a %d in the channel's name, as in out%d.png"));
    }
    require_unclaimed(path, appends);
    const std::string bytes = encoded(image, type);
    appends ? write_to_stream(path, bytes) : replace_file(path, bytes);
    if (!appends || !has_sent_) claims_.add_output(path, sequence_.is_named_by_program);
    has_sent_ = true;
  });
}

}  // namespace vsoc::freia
