// An input channel: numbered files of one image each, or one file or pipe with any number of
// images.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "freia/ledger.h"
#include "freia/sequence.h"

namespace vsoc::freia {

class Receiver {
 public:
  explicit Receiver(Sequence sequence);  // reads the first frame

  const View& first_frame() const { return held_->pixels; }  // until a frame is received
  int32_t count() const { return count_; }                   // -1 for several images in a pipe

  // Programs pair the frames of their channels by order, which missing numbers would upset.
  void require_same_gaps(const Receiver& other) const;

  // Returns false past the end. A failure leaves the image alone.
  bool receive(const View& image, uint32_t index);

 private:
  void add_file(int64_t number, const std::string& path);
  bool has_file(uint32_t index);
  void hold(uint32_t index);
  void hold_from_stream(uint32_t index);

  const Sequence sequence_;
  const bool is_stream_;  // one file, which may hold several images
  std::vector<std::string> paths_;
  int64_t last_number_ = 0;
  std::vector<int64_t> numbers_;  // of the files that were there on opening
  int32_t count_ = 0;
  std::unique_ptr<Input> stream_;  // null after a failure
  Format stream_format_ = Format::kNetpbm;
  uint32_t decoded_ = 0;       // how many images have been taken from the stream
  std::optional<Frame> held_;  // read, and not yet received
  uint32_t held_index_ = 0;
  Claims claims_;
};

}  // namespace vsoc::freia
