// What the PEs have handed to the common bus: a word and a flag for each column.
#pragma once

#include <cstdint>
#include <vector>

namespace vsoc::chip {

struct Latch {
  std::vector<uint8_t> low, high, flagged;

  explicit Latch(int columns) : low(columns), high(columns), flagged(columns) {}

  uint16_t word(int x) const { return static_cast<uint16_t>(low[x] | high[x] << 8); }
};

}  // namespace vsoc::chip
