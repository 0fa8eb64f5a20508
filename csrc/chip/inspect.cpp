// What a debugger asks of the chip. None of it changes what the chip does.
#include <algorithm>
#include <stdexcept>
#include <utility>

#include "chip/chip.h"

namespace vsoc::chip {

void Chip::set_breakpoints(int index, const std::vector<uint32_t>& addresses, uint64_t from) {
  cancel_skip();
  Breakpoints& own = breakpoints_.at(index);
  own.is_at.assign(addresses.empty() ? 0 : asips_[index].program.size(), false);
  for (const uint32_t address : addresses) own.is_at.at(address) = true;
  own.from = from;
  has_breakpoints_ = std::any_of(breakpoints_.begin(), breakpoints_.end(),
                                 [](const Breakpoints& each) { return !each.is_at.empty(); });
}

bool Chip::is_at_breakpoint(int index, Tick tick) const {
  const Asip& asip = asips_.at(index);
  const Breakpoints& own = breakpoints_[index];
  return asip.next_tick == tick && !own.is_at.empty() && own.is_at[asip.pc] &&
         asip.instructions >= own.from;
}

void Chip::set_profiling(bool is_on) {
  cancel_skip();
  profiler_.is_on = is_on;
  profiler_.restart(asips_, now_);
}

std::vector<Profiler::Cost> Chip::take_costs(int index) {
  if (!profiler_.is_on) throw std::invalid_argument("profiling is off");
  cancel_skip();
  return profiler_.take(asips_.at(index), now_);
}

void Chip::note(Hazard::Kind kind, Pixel pixel) {
  if (hazards_[kind]) return;
  hazards_[kind] = Hazard{now_, asips_[0].pc, asips_[kSimdIndex].pc, pixel};
}

Hazards Chip::take_hazards() { return std::exchange(hazards_, {}); }

}  // namespace vsoc::chip
