// The chip finds a shortcut at the head of a loop, and begins, commits or cancels a skip.
#include <algorithm>

#include "chip/chip.h"
#include "chip/recorder.h"

namespace vsoc::chip {
namespace {

constexpr size_t kShortcutsPerHead = 6, kMaxBytes = size_t{64} << 20;
// Recording adds kInterest times its cost to a head's debt, and stops while that exceeds kCredit.
// So code whose shortcuts never fit is slowed by at most one part in kInterest, after a start.
constexpr uint64_t kInterest = 16, kCredit = 2048, kRepaidByHit = 64;

bool fits(const Shortcut& shortcut, const Chip& chip) {
  const auto has_cell = [&](Cell cell) { return cell.in(chip.asip(kSimdIndex)) == cell.value; };
  const auto has_uniform = [&](UniformPlane uniform) {
    return chip.pes().common_value(uniform.plane) == uniform.value;
  };
  return shortcut.nesting == chip.nesting() &&
         std::all_of(shortcut.inputs.begin(), shortcut.inputs.end(), has_cell) &&
         std::all_of(shortcut.uniforms.begin(), shortcut.uniforms.end(), has_uniform);
}

}  // namespace

Nesting Chip::nesting() const {
  const Asip& asip = asips_[kSimdIndex];
  return {asip.depth, static_cast<int>(asip.frames.size()), pes_.scope_depth(),
          asip.frames.empty() ? Frame::kCall : asip.frames.back().end};
}

// A head is a counted loop, a jump back, or the first analog step of a conversion, which may be
// unrolled.
bool Chip::is_at_loop_head() const {
  const Asip& asip = asips_[kSimdIndex];
  const Instruction& instruction = asip.instruction();
  if (instruction.unit == Unit::kSimd) return !pes_.has_compared();
  if (instruction.op == Op::kLoop) return true;
  if (static_cast<uint32_t>(instruction.operands[0]) > asip.pc) return false;
  if (instruction.op == Op::kJump) return true;
  return asip.depth > 0 && (asip.stack[asip.depth - 1] == 0) == (instruction.op == Op::kJumpZero);
}

// Recording pays only for code that runs for row after row, so it waits for a head's second row.
std::shared_ptr<const Shortcut> Chip::find_shortcut() {
  const uint32_t pc = asips_[kSimdIndex].pc;
  if (fast_.bytes > kMaxBytes) fast_.forget();
  if (pc >= fast_.heads.size()) fast_.heads.resize(pc + 1);
  FastForward::Head& head = fast_.heads[pc];
  const bool is_new_row = head.is_seen && head.row != counters_.pixel_reads;
  head.is_seen = true;
  head.row = counters_.pixel_reads;
  for (const auto& shortcut : head.shortcuts) {
    if (!fits(*shortcut, *this)) continue;
    head.debt -= std::min(head.debt, kRepaidByHit);
    return shortcut;
  }
  if (!is_new_row) return nullptr;
  if (head.debt > kCredit) {
    --head.debt;
    return nullptr;
  }
  Recorder recorder(*this, !head.shortcuts.empty());
  const auto shortcut = recorder.record();
  head.debt += kInterest * recorder.cost();
  work_ += kWorkBetweenPolls / 4;
  if (!shortcut) return nullptr;
  if (head.shortcuts.size() == kShortcutsPerHead) {
    fast_.bytes -= head.shortcuts.back()->bytes;
    head.shortcuts.pop_back();
  }
  fast_.bytes += shortcut->bytes;
  head.shortcuts.insert(head.shortcuts.begin(), shortcut);
  return shortcut;
}

// Returns whether `simd` now sleeps until the furthest checkpoint that this row is sure to reach.
bool Chip::begin_skip() {
  Asip& asip = asips_[kSimdIndex];
  if (!fast_.is_enabled || !breakpoints_[kSimdIndex].is_at.empty()) return false;
  if (asip.instructions < fast_.no_skip_until || limit_ - now_ < Recorder::kMinLength) return false;
  if (!is_at_loop_head()) return false;
  const std::shared_ptr<const Shortcut> shortcut = find_shortcut();
  if (!shortcut || !pes_.classify(shortcut->classes)) return false;
  const uint32_t anys = shortcut->anys_passed.empty() ? 0 : pes_.largest(shortcut->anys_passed);
  const std::vector<Checkpoint>& points = shortcut->checkpoints;
  const auto beyond = std::partition_point(points.begin(), points.end(), [&](const Checkpoint& at) {
    return at.anys <= anys && now_ + at.cycles <= limit_;
  });
  if (beyond != points.end() && beyond->anys > anys) {
    // The loop ends before that checkpoint, but others may follow it.
    const uint64_t reached = beyond == points.begin() ? 0 : beyond[-1].instructions;
    fast_.no_skip_until = asip.instructions + std::min(beyond->instructions, reached + 256);
  }
  if (beyond == points.begin()) return false;
  fast_.destination = {shortcut, &beyond[-1]};
  fast_.skip_start = now_;
  profiler_.end_instruction(asip, now_);
  asip.next_tick = now_ + fast_.destination->cycles;
  work_ += 2 * config_.columns;
  return true;
}

// Applies the changes that the skipped instructions would have made.
void Chip::commit_skip() {
  const std::shared_ptr<const Checkpoint> point = std::move(fast_.destination);
  Asip& asip = asips_[kSimdIndex];
  for (const Cell& cell : point->cells) cell.in(asip) = cell.value;
  asip.depth = point->depth;
  asip.frames.insert(asip.frames.end(), point->frames.begin(), point->frames.end());
  asip.go_to(point->pc);
  asip.instructions += point->instructions;
  pes_.apply(point->columns);
  counters_.pe_operations += point->pe_instructions * pes_.window().count;
  counters_.column_steps += point->column_instructions * pes_.window().count;
  fast_.skipped += point->instructions;
  if (!profiler_.is_on) return;
  for (const auto& [address, cycles] : point->spent) profiler_.add(asip, address, cycles);
}

// Ends a skip early. Afterwards `simd` has done all that it does before the present tick.
void Chip::cancel_skip() {
  if (!fast_.destination) return;
  Asip& asip = asips_[kSimdIndex];
  if (asip.next_tick <= now_) return commit_skip();
  fast_.destination = nullptr;
  const Tick present = now_;
  for (asip.next_tick = fast_.skip_start; asip.next_tick < present;) step_alone(asip);
  now_ = present;
}

}  // namespace vsoc::chip
