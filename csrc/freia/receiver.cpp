#include "freia/receiver.h"

#include <unistd.h>

#include "freia/output.h"

namespace vsoc::freia {
namespace {

std::string size_text(const View& image) {
  return std::to_string(image.width) + "x" + std::to_string(image.height);
}

Frame read_only_image(const std::string& path) {
  Input input = Input::of_file(path);
  Frame frame = decode_image(input);
  if (!find_next_image(input, frame.format)) return frame;
  decode_image(input);  // if that fails, its reason is the better one
  throw file_failure("it holds several images, not one; save each in a file of its own");
}

// A damaged image counts, so that a loop over the count comes to it and fails.
int32_t count_images(const std::string& path) {
  Input input = Input::of_file(path);
  int32_t count = 0;
  try {
    for (bool has_more = true; has_more && count < INT32_MAX - 1;) {
      const Format format = decode_image(input).format;
      ++count;
      has_more = find_next_image(input, format);
    }
  } catch (const Failure&) {
    ++count;
  }
  return count;
}

}  // namespace

Receiver::Receiver(Sequence sequence)
    : sequence_(std::move(sequence)),
      is_stream_(sequence_.is_single() && !sequence_.is_named_by_program) {
  for (const auto& [number, path] : files_of(sequence_)) {
    add_file(number, path);
    numbers_.push_back(number);
  }
  count_ = std::min<size_t>(paths_.size(), INT32_MAX);
  naming("read", paths_[0], [&] {
    hold(0);
    if (is_stream_ && find_next_image(*stream_, stream_format_))
      count_ = is_stream(paths_[0]) ? -1 : count_images(paths_[0]);
  });
}

void Receiver::add_file(int64_t number, const std::string& path) {
  claims_.add_input(path);
  paths_.push_back(path);
  last_number_ = number;
}

void Receiver::require_same_gaps(const Receiver& other) const {
  const auto step = [](const std::vector<int64_t>& numbers, size_t index) {
    return static_cast<uint64_t>(numbers[index]) - numbers[index - 1];
  };
  // Ranges that overlap should also begin alike, unless a `start` has shifted one on purpose.
  const bool are_from_first = !(sequence_.start || other.sequence_.start) &&
                              !(sequence_.is_single() || other.sequence_.is_single());
  const bool may_differ_at_first = !are_from_first || numbers_.back() < other.numbers_.front() ||
                                   other.numbers_.back() < numbers_.front();
  for (size_t index = 0; index < std::min(numbers_.size(), other.numbers_.size()); ++index) {
    if (index == 0 ? may_differ_at_first || numbers_[0] == other.numbers_[0]
                   : step(numbers_, index) == step(other.numbers_, index))
      continue;
    throw file_failure("'" + paths_[index] + "' would be paired with the number " +
                       std::to_string(other.numbers_[index]) +
                       " of another channel; one of the two sequences lacks a file");
  }
}

// A program may set `frameindex`, to play a sequence again or to skip frames.
void Receiver::hold_from_stream(uint32_t index) {
  if (decoded_ > 0 && (!stream_ || index < decoded_) && is_stream(paths_[0]))
    throw file_failure("a pipe cannot give a frame again");
  std::unique_ptr<Input> stream = std::move(stream_);
  if (!stream || index < decoded_) {
    stream.reset(new Input(Input::of_file(paths_[0])));
    decoded_ = 0;
  }
  while (!held_ && (decoded_ == 0 || find_next_image(*stream, stream_format_))) {
    Frame frame = decode_image(*stream);
    stream_format_ = frame.format;
    if (decoded_++ == index) held_ = std::move(frame);
  }
  stream_ = std::move(stream);
}

void Receiver::hold(uint32_t index) {
  if (is_stream_) return hold_from_stream(index);
  held_ = read_only_image(paths_[index]);
}

// A camera may still be adding files.
bool Receiver::has_file(uint32_t index) {
  while (index >= paths_.size() && !sequence_.is_single()) {
    const std::string next = sequence_.name(last_number_ + 1);
    if (access(next.c_str(), F_OK) != 0 || is_own_output(next)) break;
    add_file(last_number_ + 1, next);
  }
  return index < paths_.size();
}

bool Receiver::receive(const View& image, uint32_t index) {
  if (index != held_index_) held_.reset();
  held_index_ = index;
  if (!is_stream_ && !has_file(index)) return false;
  return naming("read", paths_[is_stream_ ? 0 : index], [&] {
    if (!held_) hold(index);
    if (!held_) return false;
    const View& frame = held_->pixels;
    if (frame.width != image.width || frame.height != image.height) {
      throw Failure(FREIA_SIZE_ERROR, "the frame has " + size_text(frame) +
                                          " pixels, and the image " + size_text(image));
    }
    require_values_fit(frame, image.type, "an image",
                       image.type == kUint8
                           ? "receive it into an image of 16 bits"
                           : "make the program's images with the depth 16 | FREIA_UNSIGNED");
    convert(image, frame);
    claims_.add_white(frame.type, held_->white);
    held_.reset();
    return true;
  });
}

}  // namespace vsoc::freia
