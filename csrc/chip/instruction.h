// Instruction words are decoded once, when they are written to program memory.
#pragma once

#include <cstdint>

#include "chip/config.h"
#include "chip/tables.h"

namespace vsoc::chip {

struct Instruction {
  Op op = Op::kIllegal;
  Unit unit = Unit::kBase;
  uint8_t taken_cycles = 1;
  bool may_head_loop = false;  // on `simd`, worth a look for a shortcut
  uint32_t word = 0;
  int32_t pops = 0;
  int32_t pushes = 0;
  int32_t operands[3] = {};
};

// Op::kIllegal unless the word is, bit for bit, an instruction of that ASIP on this chip.
Instruction decode(uint32_t word, int asip, const Config& config);

}  // namespace vsoc::chip
