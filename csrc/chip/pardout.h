// The parallel output port: a FIFO from which two words leave on each edge of its clock.
//
// The port is not stepped. The FIFO is the tail of all words written, and how far the head has
// moved is worked out whenever someone asks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "chip/archive.h"
#include "chip/clock.h"

namespace vsoc::chip {

// How full the FIFO is, over time.
struct Fifo {
  static constexpr Tick kWordsPerEdge = 2;  // double data rate

  size_t capacity;
  Clock clock;
  size_t level = 0;
  Tick edges_done = 0;

  // Lets out the words of all edges before `now`: within a tick, the port acts last.
  void advance(Tick now) {
    const Tick edges = clock.edges_before(now);
    level -= std::min<Tick>(level, kWordsPerEdge * (edges - edges_done));
    edges_done = edges;
  }

  bool has_room(size_t words) const { return level + words <= capacity; }

  // The first tick at which at most `rest` words are left, if nothing more is written.
  Tick drained_to(size_t rest) const {
    if (level <= rest) return 0;
    const Tick edges = (level - rest + kWordsPerEdge - 1) / kWordsPerEdge;
    return (edges_done + edges - 1) * clock.divider + 1;
  }
  Tick room_at(size_t words) const { return drained_to(capacity - words); }
};

class Pardout {
 public:
  Fifo fifo;

  Pardout(int capacity, int divider)
      : fifo{static_cast<size_t>(capacity), {static_cast<Tick>(divider)}} {}

  // Puts that many words into the FIFO, for the caller to fill in.
  uint16_t* append(size_t count) {
    fifo.level += count;
    return room_for(count);
  }
  // Returns room for words that `fifo` has counted already.
  uint16_t* room_for(size_t count) {
    if (written_ + count > words_.size()) words_.resize(2 * (written_ + count));
    written_ += count;
    return words_.data() + written_ - count;
  }

  // The words that have left and that the host has not collected yet.
  const uint16_t* delivered() const { return words_.data(); }
  size_t delivered_count() const { return written_ - fifo.level; }
  void collect() {
    if (delivered_count() == 0) return;
    collected_ += delivered_count();
    std::copy(words_.begin() + delivered_count(), words_.begin() + written_, words_.begin());
    written_ = fifo.level;
  }

  uint64_t words_out() const { return collected_ + delivered_count(); }

  void transfer(Archive& archive, Tick now);

  void discard_fifo() {
    written_ -= fifo.level;
    fifo.level = 0;
  }

 private:
  std::vector<uint16_t> words_;
  size_t written_ = 0;  // how many of them are in use
  uint64_t collected_ = 0;
};

}  // namespace vsoc::chip
