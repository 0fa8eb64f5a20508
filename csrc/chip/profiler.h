// Where each ASIP's time goes. An instruction has the time from its own start to the next one's.
#pragma once

#include <array>
#include <vector>

#include "chip/asip.h"

namespace vsoc::chip {

class Profiler {
 public:
  struct Cost {
    Tick cycles = 0;
    Tick stalls = 0;  // among those
  };

  bool is_on = false;

  // Forgets all costs. An ASIP that is under way is in the instruction at its pc.
  void restart(const std::array<Asip, kAsipCount>& asips, Tick now) {
    for (const Asip& asip : asips) {
      Lane& lane = lanes_[asip.index];
      lane.costs.assign(is_on ? asip.program.size() + 1 : 0, {});
      lane.place = asip.state == State::kIdle ? kNowhere : asip.pc + 1;
      lane.since = now;
      lane.stalls = asip.stalls_until(now);
    }
  }

  void begin_instruction(const Asip& asip, Tick now) {
    if (is_on) move(asip, now, asip.pc + 1);
  }
  // The time from now on is idle, or will be given with `add`.
  void end_instruction(const Asip& asip, Tick now) {
    if (is_on) move(asip, now, kNowhere);
  }
  void add(const Asip& asip, uint32_t address, Tick cycles) {
    lanes_[asip.index].costs[address + 1].cycles += cycles;
  }

  // By address, since the last call. Only while it is on.
  std::vector<Cost> take(const Asip& asip, Tick now) {
    Lane& lane = lanes_[asip.index];
    move(asip, now, lane.place);
    std::vector<Cost> costs(lane.costs.begin() + 1, lane.costs.end());
    lane.costs.assign(lane.costs.size(), {});
    return costs;
  }

 private:
  static constexpr uint32_t kNowhere = 0;

  struct Lane {
    std::vector<Cost> costs;  // by place: kNowhere, and then the addresses
    uint32_t place = kNowhere;
    Tick since = 0, stalls = 0;
  };

  void move(const Asip& asip, Tick now, uint32_t place) {
    Lane& lane = lanes_[asip.index];
    const Tick stalls = asip.stalls_until(now);
    lane.costs[lane.place].cycles += now - lane.since;
    lane.costs[lane.place].stalls += stalls - lane.stalls;
    lane.place = place;
    lane.since = now;
    lane.stalls = stalls;
  }

  std::array<Lane, kAsipCount> lanes_;
};

}  // namespace vsoc::chip
