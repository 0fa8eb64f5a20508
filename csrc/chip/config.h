// Sizes and clocks of one chip. vsoc.ChipConfig documents the fields and holds their defaults.
#pragma once

#include <array>

namespace vsoc::chip {

inline constexpr int kAsipCount = 3;

struct Config {
  int rows;
  int columns;
  int pe_registers;
  int activity_depth;
  int program_words;
  int data_words;
  int stack_depth;
  int return_depth;
  int mailbox_depth;
  int bus_words;
  int fifo_words;
  int nominal_exposure;
  std::array<int, kAsipCount> dividers;
  int pardout_divider;

  // Throws std::invalid_argument, naming the field, unless the simulator can model this chip.
  void check() const;
};

}  // namespace vsoc::chip
