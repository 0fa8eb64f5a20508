// The C interface of channels.
#include <map>
#include <mutex>

#include "freia/fdescio.h"
#include "freia/posix.h"
#include "freia/receiver.h"
#include "freia/sender.h"

using namespace vsoc::freia;

namespace {

// Programs leave channels open, and close ones that they never opened, so `extend` is only a key.
template <class Channel>
class OpenChannels {
 public:
  static OpenChannels& all() {
    static auto& instance = *new OpenChannels;
    return instance;
  }

  void add(freia_dataio& io, std::shared_ptr<Channel> channel) {
    const std::lock_guard lock(mutex_);
    io.extend = reinterpret_cast<void*>(added_ += 2);
    open_[io.extend] = std::move(channel);
  }

  std::shared_ptr<Channel> find(const freia_dataio& io) {
    const std::lock_guard lock(mutex_);
    if (const auto found = open_.find(io.extend); found != open_.end()) return found->second;
    throw file_failure(std::string("the channel is not open for ") +
                       (kIsInput ? "input" : "output"));
  }

  std::map<void*, std::shared_ptr<Channel>> copy() {
    const std::lock_guard lock(mutex_);
    return open_;
  }

  // The caller destroys the channel, when the lock is free.
  auto remove(const freia_dataio& io) {
    const std::lock_guard lock(mutex_);
    return open_.extract(io.extend);
  }

 private:
  static constexpr bool kIsInput = std::is_same_v<Channel, Receiver>;
  std::mutex& mutex_ = fork_safe_mutex<Channel>();
  std::map<void*, std::shared_ptr<Channel>> open_;
  uintptr_t added_ = kIsInput ? 1 : 0;  // the keys of inputs are odd, and those of outputs even
};
using Receivers = OpenChannels<Receiver>;
using Senders = OpenChannels<Sender>;

char failed_to_open;  // its address is the key of such a channel

template <class Channel>
std::shared_ptr<Channel> channel_of(freia_dataio* io) {
  if (required(io, "the channel").extend == &failed_to_open) note_lost_frame();
  return OpenChannels<Channel>::all().find(*io);
}

Sequence single_file(const char* path) {
  return {&required(path, "the path"), "", "", {}, {}, true};
}

void clear(freia_dataio* io, uint32_t number, bool is_input) {
  required(io, "the channel") = {0, 0, 0, 0, 0, number, is_input, &failed_to_open};
}

void open_input(freia_dataio& io, const Sequence& sequence) {
  const auto receiver = std::make_shared<Receiver>(sequence);
  for (const auto& other : Receivers::all().copy()) receiver->require_same_gaps(*other.second);
  const View& frame = receiver->first_frame();
  io.framewidth = frame.width, io.frameheight = frame.height, io.framebpp = 8 * frame.pixel_bytes();
  io.framecount = receiver->count();
  Receivers::all().add(io, receiver);
}

void open_output(freia_dataio& io, const Sequence& sequence, uint32_t width, uint32_t height,
                 uint32_t bpp) {
  type_for(bpp);
  require_size(width, height);
  Senders::all().add(io, std::make_shared<Sender>(sequence));
  io.framewidth = width, io.frameheight = height, io.framebpp = bpp, io.framecount = -1;
}

void close_channel(freia_dataio& io) {
  Receivers::all().remove(io);
  Senders::all().remove(io);
  io.extend = nullptr;
}

// Guards a call whose failure lies in the files or the values, and not in its arguments.
template <class Action>
auto noting_loss(Action action) {
  try {
    return action();
  } catch (...) {
    note_lost_frame();
    throw;
  }
}

}  // namespace

freia_status freia_common_open_input(freia_dataio* io, uint32_t channel) {
  FREIA_GUARDED(clear(io, channel, true); open_input(*io, sequence_for(true, channel)));
}

freia_status freia_common_open_input_file(freia_dataio* io, const char* path) {
  FREIA_GUARDED(clear(io, 0, true); open_input(*io, single_file(path)));
}

freia_status freia_common_open_output(freia_dataio* io, uint32_t channel, uint32_t width,
                                      uint32_t height, uint32_t bpp) {
  FREIA_GUARDED(clear(io, channel, false);
                open_output(*io, sequence_for(false, channel), width, height, bpp));
}

freia_status freia_common_open_output_file(freia_dataio* io, const char* path, uint32_t width,
                                           uint32_t height, uint32_t bpp) {
  FREIA_GUARDED(clear(io, 0, false); open_output(*io, single_file(path), width, height, bpp));
}

freia_status freia_common_rx_image(freia_data2d* image, freia_dataio* io) {
  bool has_ended = false;  // which is how a program's loop ends, so it gets no message
  const freia_status status = guarded(__func__, [&] {
    const auto receiver = channel_of<Receiver>(io);
    const View area = area_of(image);
    has_ended = !noting_loss([&] { return receiver->receive(area, io->frameindex); });
    if (!has_ended) ++io->frameindex;
  });
  return has_ended ? FREIA_TRANSMIT_ERROR : status;
}

freia_status freia_common_tx_image(const freia_data2d* image, freia_dataio* io) {
  return guarded(__func__, [&] {
    const auto sender = channel_of<Sender>(io);
    const View area = area_of(image);
    noting_loss([&] {
      require_same_size(area, View{nullptr, 0, int(io->framewidth), int(io->frameheight)});
      sender->send(area, io->framebpp == 8 ? kUint8 : kUint16, io->frameindex);
    });
    ++io->frameindex;
  });
}

freia_status freia_common_close_input(freia_dataio* io) {
  FREIA_GUARDED(close_channel(required(io, "the channel")));
}

freia_status freia_common_close_output(freia_dataio* io) {
  FREIA_GUARDED(close_channel(required(io, "the channel")));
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
