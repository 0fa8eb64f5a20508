// Simulated time, and the clocks that divide it.
#pragma once

#include <algorithm>
#include <cstdint>

namespace vsoc::chip {

// A cycle of the master clock, counted from power-on.
using Tick = uint64_t;
inline constexpr Tick kEndOfTime = UINT64_MAX;
// The clock stops here, so that no sum of times wraps.
inline constexpr Tick kLastTick = kEndOfTime / 2;

inline Tick later_by(Tick now, Tick cycles) { return now + std::min(cycles, kLastTick - now); }

// Has an edge on every tick that is a multiple of its divider.
struct Clock {
  Tick divider;

  // The number of edges before `tick`. Undivided clocks are the rule, and division is slow.
  Tick edges_before(Tick tick) const {
    if (__builtin_expect(divider <= 1, true)) return tick;
    return (tick + divider - 1) / divider;
  }

  Tick first_edge_from(Tick tick) const { return edges_before(tick) * divider; }
};

}  // namespace vsoc::chip
