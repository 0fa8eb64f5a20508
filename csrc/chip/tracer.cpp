// The tracer compares the chip before and after each tick in which something is due.
#include "chip/tracer.h"

#include <algorithm>

namespace vsoc::chip {
namespace {

constexpr int kMaxArguments = 3;

bool reaches_beyond_its_asip(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::kSync:
    case Op::kSyncAll:
    case Op::kPost:
    case Op::kFetch:
    case Op::kStart:
    case Op::kColClear:
    case Op::kPeLatch: return true;
    case Op::kRowWait: return false;
    default: return instruction.unit == Unit::kMatrix;
  }
}

}  // namespace

Stop Tracer::run(Chip& chip, Tick max_cycles, const std::function<bool()>& interrupted) {
  const Tick limit = later_by(chip.now(), max_cycles);
  sample(chip);
  while (full_at_ == kEndOfTime) {
    Tick tick = chip.pardout().fifo.level > 0 ? chip.now() : kEndOfTime;
    for (int index = 0; index < kAsipCount; ++index) {
      tick = std::min(tick, chip.asip(index).next_tick);
    }
    if (tick > chip.now()) note_output(chip, chip.now(), 0);
    if (tick >= limit) break;
    const Stop stop = run_tick(chip, tick, interrupted);
    if (stop == Stop::kIdle || stop == Stop::kDeadlock) note_output(chip, chip.now(), 0);
    if (stop != Stop::kCycleLimit) return stop;
  }
  return chip.run(limit - chip.now(), interrupted);
}

// Runs up to and including `tick`, before which nothing is due.
Stop Tracer::run_tick(Chip& chip, Tick tick, const std::function<bool()>& interrupted) {
  std::array<uint32_t, kAsipCount> pcs;
  std::array<uint64_t, kAsipCount> counts;
  std::array<bool, kAsipCount> is_due;
  for (int index = 0; index < kAsipCount; ++index) {
    pcs[index] = chip.asip(index).pc;
    counts[index] = chip.asip(index).instructions;
    is_due[index] = chip.asip(index).next_tick == tick;
  }
  const Asip& matrix = chip.asip(0);
  Word items[kMaxArguments] = {};
  if (const int count = matrix.instruction().pops; count <= std::min(matrix.depth, kMaxArguments)) {
    std::copy_n(matrix.stack.begin() + (matrix.depth - count), count, items);
  }
  const size_t delivered = chip.pardout().delivered_count();

  const Stop stop = chip.run(tick + 1 - chip.now(), interrupted);
  if (chip.now() <= tick) return stop;

  for (int index = 0; index < kAsipCount; ++index) {
    const Instruction& instruction = chip.asip(index).program[pcs[index]];
    if (has_detail_ && is_due[index]) set(tick, kPc + index, pcs[index]);
    if (chip.asip(index).instructions == counts[index]) continue;
    if (reaches_beyond_its_asip(instruction)) {
      add({tick, kAct + index, instruction.word});
      if (instruction.unit == Unit::kMatrix) note_rows(tick, instruction, items);
    }
  }
  note_output(chip, tick, chip.pardout().delivered_count() - delivered);
  sample_at(chip, tick, tick + 1);
  return stop;
}

// An ASIP's last instruction still has its own tick.
void Tracer::sample_at(const Chip& chip, Tick tick, Tick idle_from) {
  for (int index = 0; index < kAsipCount; ++index) {
    const Asip& asip = chip.asip(index);
    set(asip.state == State::kIdle ? idle_from : tick, kState + index,
        static_cast<uint32_t>(asip.state));
    if (!has_detail_) continue;
    set(tick, kTop + index, asip.depth ? static_cast<uint16_t>(asip.stack[asip.depth - 1]) : 0);
  }
  set(tick, kConverting, chip.pes().has_compared());
  set(tick, kGpioIn, chip.gpio().in);
  set(tick, kGpioOut, chip.gpio().out);
}

void Tracer::note_rows(Tick tick, const Instruction& instruction, const Word* items) {
  const bool is_single = instruction.op == Op::kRowPulseValue;
  set(tick, kRow, items[0]);
  set(tick, kRowCount, is_single ? 1 : items[1]);
  if (is_single || instruction.op == Op::kRowPulse) {
    set(tick, kPulseWidth, static_cast<uint16_t>(is_single ? instruction.operands[0] : items[2]));
  }
}

// That many words have left in this tick.
void Tracer::note_output(Chip& chip, Tick tick, size_t words) {
  if (!has_detail_) return;
  const Pardout& port = chip.pardout();
  set(tick, kFifoLevel, static_cast<uint32_t>(port.fifo.level));
  set(tick, kPardoutWords, static_cast<uint32_t>(words));
  if (words == 0) return;
  const uint16_t* sent = port.delivered() + port.delivered_count() - words;
  set(tick, kPardoutData, sent[0] | (words > 1 ? uint32_t{sent[1]} << 16 : 0));
}

void Tracer::set(Tick tick, uint32_t signal, uint32_t value) {
  if (std::exchange(values_[signal], value) != value) add({tick, signal, value});
}

void Tracer::add(Change change) {
  if (room_ == 0) {
    full_at_ = std::min(full_at_, change.tick);
    return;
  }
  --room_;
  changes_.push_back(change);
}

}  // namespace vsoc::chip
