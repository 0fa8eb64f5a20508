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
      Account& account = accounts_[asip.index];
      account.costs.assign(is_on ? asip.program.size() + 1 : 0, {});
      account.slot = asip.state == State::kIdle ? kNoAddress : asip.pc + 1;
      account.since = now;
      account.stalls = asip.stalls_until(now);
    }
  }

  void begin_instruction(const Asip& asip, Tick now) {
    if (is_on) move(asip, now, asip.pc + 1);
  }
  // The time from now on is idle, or will be given with `add`.
  void end_instruction(const Asip& asip, Tick now) {
    if (is_on) move(asip, now, kNoAddress);
  }
  void add(const Asip& asip, uint32_t address, Tick cycles) {
    accounts_[asip.index].costs[address + 1].cycles += cycles;
  }

  // Returns the costs by address since the last call. The profiler must be on.
  std::vector<Cost> take(const Asip& asip, Tick now) {
    Account& account = accounts_[asip.index];
    move(asip, now, account.slot);
    std::vector<Cost> costs(account.costs.begin() + 1, account.costs.end());
    account.costs.assign(account.costs.size(), {});
    return costs;
  }

 private:
  static constexpr uint32_t kNoAddress = 0;

  struct Account {
    std::vector<Cost> costs;  // by slot: kNoAddress, and then the addresses
    uint32_t slot = kNoAddress;
    Tick since = 0, stalls = 0;
  };

  void move(const Asip& asip, Tick now, uint32_t slot) {
    Account& account = accounts_[asip.index];
    const Tick stalls = asip.stalls_until(now);
    account.costs[account.slot].cycles += now - account.since;
    account.costs[account.slot].stalls += stalls - account.stalls;
    account.slot = slot;
    account.since = now;
    account.stalls = stalls;
  }

  std::array<Account, kAsipCount> accounts_;
};

}  // namespace vsoc::chip
