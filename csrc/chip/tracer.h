// Records the chip's signals from outside, by running it one tick at a time.
#pragma once

#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "chip/chip.h"

namespace vsoc::chip {

class Tracer {
 public:
  // The first four are there for each ASIP. vsoc/debug/signals.py has the same list.
  enum Signal : uint32_t {
    kState = 0,
    kAct = kState + kAsipCount,  // the word of a completed instruction that reaches beyond its ASIP
    kPc = kAct + kAsipCount,
    kTop = kPc + kAsipCount,
    kRow = kTop + kAsipCount,
    kRowCount,
    kPulseWidth,
    kConverting,
    kGpioIn,
    kGpioOut,
    kFifoLevel,
    kPardoutWords,
    kPardoutData,
    kSignals
  };

  // A signal's new value. Those of kAct are moments, and the others last until the next.
  struct Change {
    Tick tick;
    uint32_t signal, value;
  };

  // Without `detail`, what changes with every instruction or word is left out.
  Tracer(bool detail, size_t most_changes) : has_detail_(detail), room_(most_changes) {
    values_.fill(kUnknown);
  }

  // Runs the chip as Chip::run does, and records what changes.
  Stop run(Chip& chip, Tick max_cycles, const std::function<bool()>& interrupted);
  // Records what the host has done to the chip.
  void sample(const Chip& chip) { sample_at(chip, chip.now(), chip.now()); }

  std::vector<Change> take() { return std::exchange(changes_, {}); }
  // The tick at which the room ran out, or kEndOfTime.
  Tick full_at() const { return full_at_; }

 private:
  static constexpr uint64_t kUnknown = UINT64_MAX;

  Stop run_tick(Chip& chip, Tick tick, const std::function<bool()>& interrupted);
  void sample_at(const Chip& chip, Tick tick, Tick idle_from);
  void note_rows(Tick tick, const Instruction& instruction, const Word* items);
  void note_output(Chip& chip, Tick tick, size_t words);
  void set(Tick tick, uint32_t signal, uint32_t value);
  void add(Change change);

  bool has_detail_;
  size_t room_;
  Tick full_at_ = kEndOfTime;
  std::array<uint64_t, kSignals> values_;
  std::vector<Change> changes_;
};

}  // namespace vsoc::chip
