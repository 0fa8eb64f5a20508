#include <unistd.h>

#include <map>
#include <mutex>

#include "freia/call.h"
#include "freia/sequence.h"

using namespace vsoc::freia;

namespace {

struct Channel {
  Sequence sequence;
  std::optional<Image> first_frame;  // read on opening, for its format
};

// Programs leave channels open, and close ones that they never opened, so `extend` is only a key.
class Channels {
 public:
  void* add(std::shared_ptr<Channel> channel) {
    const std::lock_guard lock(mutex_);
    void* const key = reinterpret_cast<void*>(++added_);
    open_[key] = std::move(channel);
    return key;
  }

  std::shared_ptr<Channel> find(const freia_dataio& io, bool is_input) {
    const std::lock_guard lock(mutex_);
    const auto found = open_.find(io.extend);
    if (found != open_.end() && io.isinput == is_input) return found->second;
    throw Failure(FREIA_TRANSMIT_ERROR,
                  std::string("the channel is not open for ") + (is_input ? "input" : "output"));
  }

  void close(freia_dataio& io) {
    const std::lock_guard lock(mutex_);
    open_.erase(io.extend);
    io.extend = nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<void*, std::shared_ptr<Channel>> open_;
  uintptr_t added_ = 0;
};

Channels& channels() {
  static auto& instance = *new Channels;
  return instance;
}

Sequence single_file(const char* path) { return {&required(path, "the path"), "", "", 0, {}}; }

bool has_frame(const Sequence& sequence, int64_t frame) {
  return sequence.is_single() ? frame == 0 : access(sequence.name(frame).c_str(), F_OK) == 0;
}

freia_dataio& cleared(freia_dataio* io, uint32_t number, bool is_input) {
  return required(io, "the channel") = {0, 0, 0, 0, 0, number, is_input, nullptr};
}

void open_input(freia_dataio& io, const Sequence& sequence) {
  const auto channel = std::make_shared<Channel>(Channel{sequence, read_image(sequence.name(0))});
  const Image& frame = *channel->first_frame;
  io.framewidth = frame.width, io.frameheight = frame.height, io.framebpp = 8 * frame.pixel_bytes();
  while (io.framecount < INT32_MAX && has_frame(sequence, io.framecount)) ++io.framecount;
  io.extend = channels().add(channel);
}

void open_output(freia_dataio& io, Sequence sequence, uint32_t width, uint32_t height,
                 uint32_t bpp) {
  type_for(bpp);
  require_size(width, height);
  sequence.format = format_for(sequence.name(0), sequence.format);
  io.framewidth = width, io.frameheight = height, io.framebpp = bpp, io.framecount = -1;
  io.extend = channels().add(std::make_shared<Channel>(Channel{sequence, {}}));
}

}  // namespace

freia_status freia_common_open_input(freia_dataio* io, uint32_t channel) {
  FREIA_GUARDED(cleared(io, channel, true); open_input(*io, sequence_for(true, channel)));
}

freia_status freia_common_open_input_file(freia_dataio* io, const char* path) {
  FREIA_GUARDED(cleared(io, 0, true); open_input(*io, single_file(path)));
}

freia_status freia_common_open_output(freia_dataio* io, uint32_t channel, uint32_t width,
                                      uint32_t height, uint32_t bpp) {
  FREIA_GUARDED(cleared(io, channel, false);
                open_output(*io, sequence_for(false, channel), width, height, bpp));
}

freia_status freia_common_open_output_file(freia_dataio* io, const char* path, uint32_t width,
                                           uint32_t height, uint32_t bpp) {
  FREIA_GUARDED(cleared(io, 0, false); open_output(*io, single_file(path), width, height, bpp));
}

freia_status freia_common_rx_image(freia_data2d* image, freia_dataio* io) {
  bool has_ended = false;  // which is how a program's loop ends, so it gets no message
  const freia_status status = guarded(__func__, [&] {
    const auto channel = channels().find(required(io, "the channel"), true);
    const View area = area_of(image);
    has_ended = !has_frame(channel->sequence, io->frameindex);
    if (has_ended) return;
    if (io->frameindex == 0 && channel->first_frame) {
      convert(area, *channel->first_frame);
    } else {
      convert(area, read_image(channel->sequence.name(io->frameindex)));
    }
    channel->first_frame.reset();
    ++io->frameindex;
  });
  return has_ended ? FREIA_TRANSMIT_ERROR : status;
}

freia_status freia_common_tx_image(const freia_data2d* image, freia_dataio* io) {
  return guarded(__func__, [&] {
    const auto channel = channels().find(required(io, "the channel"), false);
    const Sequence& sequence = channel->sequence;
    const View area = area_of(image);
    require_same_size(area, View{nullptr, 0, int(io->framewidth), int(io->frameheight)});
    const Image frame(area.width, area.height, type_for(io->framebpp));
    convert(frame, area);
    write_image(sequence.name(io->frameindex), *sequence.format, frame);
    if (sequence.is_single() && io->frameindex == 1) {
      std::fprintf(stderr,
                   "freia_common_tx_image: warning: '%s' holds only the last frame; a %%d in a "
                   "channel's name keeps them all\n",
                   sequence.before.c_str());
    }
    ++io->frameindex;
  });
}

freia_status freia_common_close_input(freia_dataio* io) {
  FREIA_GUARDED(channels().close(required(io, "the channel")));
}

freia_status freia_common_close_output(freia_dataio* io) {
  FREIA_GUARDED(channels().close(required(io, "the channel")));
}

freia_status freia_aipo_open_input(freia_dataio* io, uint32_t channel) {
  return freia_common_open_input(io, channel);
}
freia_status freia_aipo_open_output(freia_dataio* io, uint32_t channel, uint32_t width,
                                    uint32_t height, uint32_t bpp) {
  return freia_common_open_output(io, channel, width, height, bpp);
}
freia_status freia_aipo_rx_image(freia_data2d* image, freia_dataio* io) {
  return freia_common_rx_image(image, io);
}
freia_status freia_aipo_tx_image(const freia_data2d* image, freia_dataio* io) {
  return freia_common_tx_image(image, io);
}
freia_status freia_aipo_close_input(freia_dataio* io) { return freia_common_close_input(io); }
freia_status freia_aipo_close_output(freia_dataio* io) { return freia_common_close_output(io); }
