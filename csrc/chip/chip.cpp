// The clock: which ASIP acts when, and how waits end.
#include "chip/chip.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace vsoc::chip {
namespace {

constexpr uint64_t kWorkPerTick = 10;

const Config& checked(const Config& config) {
  config.check();
  return config;
}

}  // namespace

Chip::Chip(const Config& config, const Kernels& kernels)
    : config_(checked(config)),
      asips_{Asip(0, config), Asip(1, config), Asip(2, config)},
      matrix_(config, kernels),
      pes_(config, kernels),
      latch_(config.columns),
      pardout_(config.fifo_words, config.pardout_divider) {}

Stop Chip::run(Tick max_cycles, const std::function<bool()>& interrupted) {
  if (std::any_of(asips_.begin(), asips_.end(),
                  [](const Asip& asip) { return asip.state == State::kFaulted; })) {
    return Stop::kFault;
  }
  limit_ = later_by(now_, max_cycles);
  for (bool faulted = false; !faulted;) {
    const Tick tick = std::min({asips_[0].next_tick, asips_[1].next_tick, asips_[2].next_tick});
    if (tick == kEndOfTime) return settle();
    if (tick >= limit_) return pause(limit_, Stop::kCycleLimit);
    if ((work_ += kWorkPerTick) > kWorkBetweenPolls) {
      work_ = 0;
      if (interrupted()) return pause(now_, Stop::kInterrupted);
    }
    for (int index = 0; has_breakpoints_ && index < kAsipCount; ++index) {
      if (is_at_breakpoint(index, tick)) return pause(tick, Stop::kBreakpoint);
    }
    now_ = tick;
    for (Asip& asip : asips_) {
      if (asip.next_tick != tick) continue;
      if (asip.index == kSimdIndex && fast_.destination) commit_skip();
      if (asip.instruction().may_head_loop && begin_skip()) continue;
      try {
        step(asip);
      } catch (const LightWanted& wanted) {  // from the first ASIP, so the tick has not begun
        light_wanted_ = wanted.tick;
        return pause(now_, Stop::kLight);
      } catch (const Trap& trap) {
        asip.enter(State::kFaulted, now_, trap.detail);
        asip.fault = trap.fault;
        asip.next_tick = kEndOfTime;
        limit_ = now_ + 1;
        faulted = true;
      }
    }
    ++now_;
  }
  return pause(now_, Stop::kFault);
}

// No ASIP will act again, so only the FIFO is left to run out.
Stop Chip::settle() {
  const Tick end = std::max(now_, pardout_.fifo.drained_to(0));
  if (end > limit_) return pause(limit_, Stop::kCycleLimit);
  const bool stuck =
      std::any_of(asips_.begin(), asips_.end(), [](const Asip& asip) { return asip.waiting(); });
  if (!stuck && frame_lit_until_ != kEndOfTime) {
    ++counters_.frames;
    counters_.latency += end - std::exchange(frame_lit_until_, kEndOfTime);
  }
  return pause(end, stuck ? Stop::kDeadlock : Stop::kIdle);
}

void Chip::idle(Tick cycles) {
  for (const Asip& asip : asips_) {
    if (asip.state != State::kIdle) throw std::invalid_argument("the chip is not idle");
  }
  pause(later_by(now_, cycles), Stop::kIdle);
}

Stop Chip::pause(Tick tick, Stop reason) {
  now_ = tick;
  pardout_.fifo.advance(tick);
  if (reason != Stop::kLight) cancel_skip();  // the scene is no concern of `simd`
  return reason;
}

inline void Chip::step(Asip& asip) {
  profiler_.begin_instruction(asip, now_);
  const Instruction& instruction = asip.program[asip.pc];
  const int base = asip.depth - instruction.pops;
  if (base < 0) throw Trap{Fault::kStackUnderflow};
  if (base + instruction.pushes > config_.stack_depth) throw Trap{Fault::kStackOverflow};
  Word* items = asip.stack.data() + base;
  Outcome outcome;
  switch (instruction.unit) {
    case Unit::kBase: outcome = execute_base(asip, instruction, items); break;
    case Unit::kMatrix: outcome = execute_matrix(asip, instruction, items); break;
    case Unit::kSimd: outcome = execute_simd(instruction, items); break;
    default: outcome = execute_readout(asip, instruction, items); break;
  }
  if (outcome.kind != Outcome::kAgain) retire(asip, instruction, outcome);
}

// Carries out the ASIP's next instruction, whatever the others do meanwhile.
void Chip::step_alone(Asip& asip) {
  now_ = asip.next_tick;
  step(asip);
}

void Chip::retire(Asip& asip, const Instruction& instruction, Outcome outcome) {
  ++asip.instructions;
  asip.depth += instruction.pushes - instruction.pops;
  if (asip.waiting()) asip.enter(State::kRunning, now_);
  if (outcome.kind == Outcome::kFinish) {
    asip.enter(State::kIdle, now_);
    asip.next_tick = kEndOfTime;
    profiler_.end_instruction(asip, now_ + 1);
    review_waits(asip.index);
    return;
  }
  const bool jumps = outcome.kind == Outcome::kJump;
  asip.go_to(jumps ? outcome.value : asip.pc + 1);
  asip.next_tick = now_ + (jumps ? instruction.taken_cycles : outcome.value) * asip.clock.divider;
}

// A barrier is complete when its last member arrives. The others then go on at their next edge.
Chip::Outcome Chip::meet(Asip& asip, uint32_t members) {
  const auto is_peer = [&](const Asip& other) {
    return &other != &asip && (members >> other.index & 1);
  };
  for (const Asip& other : asips_) {
    if (is_peer(other) && !(other.state == State::kBarrier && other.detail == members)) {
      return wait_for(asip, State::kBarrier, members);
    }
  }
  for (Asip& other : asips_) {
    if (!is_peer(other)) continue;
    ++other.instructions;
    other.enter(State::kRunning, now_);
    other.go_to(other.pc + 1);
    other.next_tick = other.clock.first_edge_from(now_ + 1);
  }
  return Outcome::next();
}

Chip::Outcome Chip::wait_for(Asip& asip, State state, uint32_t detail) {
  asip.enter(state, now_, detail);
  asip.next_tick = kEndOfTime;
  return Outcome::again();
}

bool Chip::wait_is_over(const Asip& asip) const {
  switch (asip.state) {
    case State::kMailboxFull:
      return static_cast<int>(mailbox(asip.index, asip.detail).size()) < config_.mailbox_depth;
    case State::kMailboxEmpty: return !mailbox(asip.detail, asip.index).empty();
    case State::kPeerBusy: return asips_[asip.detail].state == State::kIdle;
    case State::kRisingEdge: return gpio_.rises & asip.detail;
    case State::kFallingEdge: return gpio_.falls & asip.detail;
    default: return false;
  }
}

// Something has changed that an ASIP may be waiting for. Those whose turn in this tick comes after
// ASIP `after` can still use it.
void Chip::review_waits(int after) {
  for (Asip& asip : asips_) {
    if (!asip.waiting() || asip.state == State::kFifoFull) continue;
    const Tick earliest = now_ + (asip.index <= after);
    asip.next_tick = wait_is_over(asip) ? asip.clock.first_edge_from(earliest) : kEndOfTime;
  }
}

void Chip::set_gpio_inputs(uint16_t levels) {
  gpio_.rises |= levels & ~gpio_.in;
  gpio_.falls |= gpio_.in & ~levels;
  gpio_.in = levels;
  review_waits(-1);
}

}  // namespace vsoc::chip
