// The parallel output port: a FIFO from which two words leave on each edge of its clock.
//
// The port is not stepped. The FIFO is the tail of all words written, and how far the head has
// moved is worked out whenever someone asks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "chip/clock.h"

namespace vsoc::chip {

class Pardout {
 public:
  Pardout(int capacity, int divider) : capacity_(capacity), clock_{static_cast<Tick>(divider)} {}

  // Lets out the words of all edges before `now`: within a tick, the port acts last.
  void advance(Tick now) {
    const Tick edges = clock_.edges_before(now);
    level_ -= std::min<Tick>(level_, kWordsPerEdge * (edges - edges_done_));
    edges_done_ = edges;
  }

  bool has_room(size_t words) const { return level_ + words <= capacity_; }

  // Puts that many words into the FIFO, for the caller to fill in.
  uint16_t* append(size_t count) {
    if (written_ + count > words_.size()) words_.resize(2 * (written_ + count));
    level_ += count;
    written_ += count;
    return words_.data() + written_ - count;
  }

  // The first tick at which at most `level` words are left, if nothing more is written.
  Tick drained_to(size_t level) const {
    if (level_ <= level) return 0;
    const Tick edges = (level_ - level + kWordsPerEdge - 1) / kWordsPerEdge;
    return (edges_done_ + edges - 1) * clock_.divider + 1;
  }
  Tick room_at(size_t words) const { return drained_to(capacity_ - words); }

  // The words that have left and that the host has not collected yet.
  const uint16_t* delivered() const { return words_.data(); }
  size_t delivered_count() const { return written_ - level_; }
  void collect() {
    if (delivered_count() == 0) return;
    collected_ += delivered_count();
    std::copy(words_.begin() + delivered_count(), words_.begin() + written_, words_.begin());
    written_ = level_;
  }

  uint64_t words_out() const { return collected_ + delivered_count(); }
  size_t level() const { return level_; }

  void discard_fifo() {
    written_ -= level_;
    level_ = 0;
  }

 private:
  static constexpr Tick kWordsPerEdge = 2;  // double data rate

  size_t capacity_;
  Clock clock_;
  std::vector<uint16_t> words_;
  size_t written_ = 0;  // how many of them are in use
  size_t level_ = 0;
  Tick edges_done_ = 0;
  uint64_t collected_ = 0;
};

}  // namespace vsoc::chip
