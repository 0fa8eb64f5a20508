// Skipping `simd`'s loops with shortcuts, so that nobody can tell.
//
// A flight changes nothing when it takes off: `simd` just sleeps until the tick at which stepping
// would reach the checkpoint, and the changes are made then. Its instructions touch nothing that
// another ASIP reads. If something needs the true state meanwhile (a read pulse, a trap, the host),
// the flight is grounded: the instructions that were due until then are stepped after all.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "chip/shortcut.h"

namespace vsoc::chip {

struct FastForward {
  // A place where loops start.
  struct Head {
    std::vector<std::shared_ptr<const Shortcut>> shortcuts;  // the newest first
    uint64_t row = 0;                                        // that it last worked on
    bool is_seen = false;
    uint64_t debt = 0;  // recording that has not paid yet, in rows
  };

  bool is_enabled = true;
  std::vector<Head> heads;  // by address; grows as needed
  size_t bytes = 0;
  // `simd`'s instruction count. Before it, this row has no checkpoint near.
  uint64_t resting_until = 0;
  uint64_t skipped = 0;  // instructions, since power-on

  // The flight, if `destination` is set.
  std::shared_ptr<const Checkpoint> destination;
  Tick takeoff = 0;

  void forget() {
    heads.clear();
    bytes = resting_until = 0;
  }
};

}  // namespace vsoc::chip
