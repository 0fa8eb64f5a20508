// These are the limits within which the simulator can model a chip.
#include "chip/config.h"

#include <stdexcept>
#include <string>

namespace vsoc::chip {
namespace {

void check_range(const std::string& name, int value, int low, int high) {
  if (value >= low && value <= high) return;
  throw std::invalid_argument(name + " must be between " + std::to_string(low) + " and " +
                              std::to_string(high) + ", not " + std::to_string(value));
}

}  // namespace

void Config::check() const {
  check_range("rows", rows, 1, 16384);
  check_range("columns", columns, 1, 16384);
  check_range("pe_registers", pe_registers, 2, 32);
  check_range("activity_depth", activity_depth, 1, 127);
  check_range("program_words", program_words, 1, 65535);
  check_range("data_words", data_words, 1, 32768);
  check_range("stack_depth", stack_depth, 1, 65536);
  check_range("return_depth", return_depth, 1, 65536);
  check_range("mailbox_depth", mailbox_depth, 1, 65536);
  check_range("bus_words", bus_words, 1, 1024);
  // One beat of a burst, or one hit of a sparse scan, has to fit.
  check_range("fifo_words", fifo_words, bus_words > 2 ? bus_words : 2, 1 << 20);
  check_range("nominal_exposure", nominal_exposure, 16, 65536);
  if (nominal_exposure & (nominal_exposure - 1)) {
    throw std::invalid_argument("nominal_exposure must be a power of two, not " +
                                std::to_string(nominal_exposure));
  }
  check_range("matrix_divider", dividers[0], 1, 65536);
  check_range("simd_divider", dividers[1], 1, 65536);
  check_range("readout_divider", dividers[2], 1, 65536);
  check_range("pardout_divider", pardout_divider, 1, 65536);
}

}  // namespace vsoc::chip
