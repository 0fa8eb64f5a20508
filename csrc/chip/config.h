// Sizes and clocks of one chip. vsoc.ChipConfig documents the fields and holds their defaults.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace vsoc::chip {

inline constexpr int kAsipCount = 3;
inline constexpr int kSimdIndex = 1;

// vsoc.Noise documents the fields, and checks their ranges.
struct Noise {
  uint64_t seed;
  bool shot, logarithmic;
  double gain, full_well, knee, read_noise, dark_current, prnu, dsnu, offset, droop;
  double comparator_noise, column_offset, black_level, column_limit;
};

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
  double clock_hz = 100e6;
  std::optional<Noise> noise = std::nullopt;

  // Throws std::invalid_argument, naming the field, unless the simulator can model this chip.
  void check() const;
};

}  // namespace vsoc::chip
