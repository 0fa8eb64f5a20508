// The stack core that all three ASIPs share.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "chip/clock.h"
#include "chip/instruction.h"

namespace vsoc::chip {

using Word = int16_t;

// Thrown by an instruction before it has changed anything; the chip stops on it.
struct Trap {
  Fault fault;
  uint32_t detail = 0;
};

// The rows or columns that two stack items name.
struct Range {
  int first, count;

  static Range checked(Word first, Word count, int size, Fault fault) {
    if (first >= 0 && count >= 0 && first + count <= size) return {first, count};
    throw Trap{fault, uint32_t{static_cast<uint16_t>(first)} << 16 | static_cast<uint16_t>(count)};
  }
  int end() const { return first + count; }

  // For a test that seldom holds: the first loop has no exit, so that it is vectorised.
  template <class Test>
  std::optional<int> find(Test holds) const {
    int is_anywhere = 0;
    for (int index = first; index < end(); ++index) is_anywhere |= holds(index);
    for (int index = first; is_anywhere; ++index) {
      if (holds(index)) return index;
    }
    return std::nullopt;
  }
};

// An entry of the return stack. Loops live there too, so they nest with calls and recursion.
struct Frame {
  static constexpr uint32_t kCall = UINT32_MAX;

  uint32_t resume;  // the address after the `call` or `loop`
  uint32_t end = kCall;
  int iteration = 0;
  int trip_count = 0;
};

struct Asip {
  int index;
  Clock clock;
  std::vector<Instruction> program;  // with one illegal word past the end, for a pc that runs off
  std::vector<Word> data;
  std::vector<Word> stack;
  std::vector<Frame> frames;
  int depth = 0;
  uint32_t pc = 0;

  State state = State::kIdle;
  Fault fault = Fault::kNone;
  uint32_t detail = 0;
  Tick next_tick = kEndOfTime;  // when it next tries an instruction
  Tick waiting_since = 0;
  Tick stalls = 0;  // of the waits that have ended
  uint64_t instructions = 0;

  Asip(int asip_index, const Config& config)
      : index(asip_index),
        clock{static_cast<Tick>(config.dividers[asip_index])},
        program(config.program_words + 1),
        data(config.data_words),
        stack(config.stack_depth) {}

  uint32_t program_words() const { return static_cast<uint32_t>(program.size() - 1); }
  const Instruction& instruction() const { return program[pc]; }
  bool waiting() const { return state > State::kFaulted; }
  Tick stalls_until(Tick now) const { return stalls + (waiting() ? now - waiting_since : 0); }

  void enter(State next, Tick now, uint32_t next_detail = 0) {
    stalls = stalls_until(now);
    waiting_since = now;
    state = next;
    detail = next_detail;
  }

  // Reaching the end of a loop costs nothing: it starts the next iteration, or closes the loop.
  void go_to(uint32_t address) {
    while (!frames.empty() && frames.back().end == address) {
      Frame& loop = frames.back();
      if (++loop.iteration < loop.trip_count) {
        address = loop.resume;
        break;
      }
      frames.pop_back();
    }
    pc = address;
  }
};

}  // namespace vsoc::chip
