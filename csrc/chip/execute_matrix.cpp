// ASIP 1: the control lines of the pixel rows.
#include <algorithm>

#include "chip/chip.h"

namespace vsoc::chip {
namespace {

constexpr Tick kExposureStep = 16;
constexpr int kLowestWidth = -256, kHighestWidth = 255;

}  // namespace

Chip::Outcome Chip::execute_matrix(Asip& asip, const Instruction& instruction, Word* items) {
  if (instruction.op == Op::kRowWait) {
    const Tick wake = asip.clock.first_edge_from(std::max(exposure_ends_, now_ + 1));
    return Outcome::next(static_cast<uint32_t>((wake - now_) / asip.clock.divider));
  }
  const bool single = instruction.op == Op::kRowPulseValue;
  const Range rows = Range::checked(items[0], single ? 1 : items[1], config_.rows, Fault::kRows);
  const uint64_t pixels = static_cast<uint64_t>(rows.count) * config_.columns;
  work_ += config_.noise ? 8 * pixels : pixels / 4;
  switch (instruction.op) {
    case Op::kRowReset:
      matrix_.reset(rows, now_);
      counters_.pixel_writes += pixels;
      break;
    case Op::kRowExpose: matrix_.expose(rows, now_, kEndOfTime); break;
    case Op::kRowShut: matrix_.shut(rows, now_); break;
    case Op::kRowMem:
      matrix_.memorise(rows, now_);
      counters_.pixel_writes += pixels;
      break;
    case Op::kRowExposeFor: {
      const Tick end = now_ + kExposureStep * static_cast<uint16_t>(items[2]);
      matrix_.expose(rows, now_, end);
      exposure_ends_ = std::max(exposure_ends_, end);
      break;
    }
    default: {
      const int width = single ? instruction.operands[0] : items[2];
      if (width < kLowestWidth || width > kHighestWidth) {
        throw Trap{Fault::kPulseWidth, static_cast<uint16_t>(width)};
      }
      pulse(rows, width);
      counters_.pixel_reads += pixels;
    }
  }
  return Outcome::next();
}

void Chip::pulse(Range rows, int width) {
  if (rows.count == 0) return;
  cancel_skip();
  fast_.no_skip_until = 0;
  if (config_.noise) pes_.spread_common_charge();  // clipping needs the true values
  Clipping clipping{pes_.window(), watches_pixels_ && !hazards_[Hazard::kFullPixel], {}, {}};
  matrix_.pulse(rows, now_, width, pes_.column_wires(), !pes_.holds_signal(), clipping);
  if (pes_.has_compared()) note(Hazard::kPulseInConversion, {pes_.window().first, rows.first});
  if (clipping.column) note(Hazard::kClippedColumn, *clipping.column);
  if (clipping.pixel) note(Hazard::kFullPixel, *clipping.pixel);
  pes_.note_pulse();
  if (frame_lit_until_ == kEndOfTime) {
    frame_lit_until_ = std::min(matrix_.lit_until(rows.first), now_);
  }
}

}  // namespace vsoc::chip
