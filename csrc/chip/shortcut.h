// What a stretch of `simd`'s code does, as tables.
//
// A converter runs the same instructions on every column, and columns differ only in their charge.
// All that the comparator can tell about a charge is which multiples of the pulses' common divisor
// it lies between, so charges fall into a few hundred classes. Running the code once, on one column
// of each class, gives its effect on any row. recorder.cpp does that, and fast_forward.cpp uses it.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "chip/asip.h"
#include "chip/kernels.h"

namespace vsoc::chip {

// The plane of a PE register has that register's number, and the other planes have these.
inline constexpr int kFlagsPlane = 32, kOffPlane = 33, kNoPlane = 255;

// A plane's value that is not known while recording: the initial value of plane `base` is added to
// it, and so is the carry of (the initial value of plane `low`) + `low_delta`.
struct Origin {
  uint8_t base = kNoPlane, low = kNoPlane, low_delta = 0;

  bool known() const { return base == kNoPlane && low == kNoPlane; }
};

// Tables have an entry for each class, and a last one that changes nothing, for PEs that are off.
struct PlaneChange {
  int plane;
  std::vector<uint16_t> table;  // the new byte is (old & entry >> 8) + entry
  std::vector<Origin> origins;  // empty unless other planes take part; `old` then does not
};

struct ColumnChanges {
  std::vector<PlaneChange> planes;
  std::vector<uint32_t> charges;  // what is added; empty if that is `common_charge` for all
  uint32_t common_charge = 0;
  int scope_depth = 0;
  bool compares = false;
};

// A word of the operand stack or of data memory.
struct Cell {
  bool is_data;
  uint16_t index;
  Word value;

  template <class Core>
  auto& in(Core& asip) const {
    return (is_data ? asip.data : asip.stack)[index];
  }
};

// A point that the code may be skipped to, as changes to the state at its start.
struct Checkpoint {
  uint32_t anys = 0;  // `pe.any`s on the way, which must all find a PE that is on
  Tick cycles = 0;
  uint64_t instructions = 0, pe_instructions = 0, column_instructions = 0;
  std::vector<std::pair<uint32_t, Tick>> spent;  // the cycles, by address
  uint32_t pc = 0;
  int depth = 0;
  std::vector<Frame> frames;  // on top of the old ones
  std::vector<Cell> cells;
  ColumnChanges columns;
};

// How deep the stacks are, and where the innermost open loop ends.
struct Nesting {
  int depth, frames, scopes;
  uint32_t loop_end;

  bool operator==(const Nesting& other) const {
    return depth == other.depth && frames == other.frames && scopes == other.scopes &&
           loop_end == other.loop_end;
  }
};

// A plane that has one value in all PEs that are on.
struct UniformPlane {
  int plane;
  uint8_t value;
};

struct Shortcut {
  // The shortcut applies only to a state that matches these three.
  Nesting nesting;
  std::vector<Cell> inputs;
  std::vector<UniformPlane> uniforms;

  Classes classes;
  std::vector<uint32_t> anys_passed;    // by class, until its PE is first off at one; empty if none
  std::vector<Checkpoint> checkpoints;  // in order
  size_t bytes = 0;
};

}  // namespace vsoc::chip
