// Fast-forwarding skips `simd`'s loops with shortcuts, and gives the results that stepping gives.
//
// A skip changes nothing when it begins: `simd` just sleeps until the tick at which stepping would
// reach the checkpoint, and the changes are committed then. Its instructions touch nothing that
// another ASIP reads. If something needs the true state meanwhile (a read pulse, a trap, the host),
// the skip is cancelled: the instructions that were due until then are stepped after all.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "chip/shortcut.h"

namespace vsoc::chip {

struct FastForward {
  // An address at which loops start.
  struct Head {
    std::vector<std::shared_ptr<const Shortcut>> shortcuts;  // the newest first
    uint64_t row = 0;                                        // the row that it last worked on
    bool is_seen = false;
    uint64_t debt = 0;  // the cost of recording that hits have not repaid, in rows
  };

  bool is_enabled = true;
  std::vector<Head> heads;  // by address; grows as needed
  size_t bytes = 0;
  // `simd`'s instruction count. Before it, this row has no checkpoint near.
  uint64_t no_skip_until = 0;
  uint64_t skipped = 0;  // instructions, since power-on

  // A skip is under way if `destination` is set.
  std::shared_ptr<const Checkpoint> destination;
  Tick skip_start = 0;

  void forget() {
    heads.clear();
    bytes = no_skip_until = 0;
  }
};

}  // namespace vsoc::chip
