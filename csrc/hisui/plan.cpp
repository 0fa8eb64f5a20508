// The two policies: how many threads, whether they are pinned, and how the rows are cut.
#include <algorithm>
#include <cmath>

#include "hisui/runtime.h"

namespace hisui {
namespace {

constexpr double kCyclesWorthAThread = 60'000;  // a few times the cost of waking one
constexpr double kCyclesWorthPinning = 1'000'000;
constexpr double kCyclesPerPart = 300'000;  // small enough to even out the threads' loads
constexpr double kBytesPerCycle = 16;
constexpr int64_t kPaperReductionUnits = 2048 * 1200;
constexpr int32_t kNarrowestBlock = 256;
constexpr double kUnitsInABatch = 4096;  // they make the cost of a stage's call small
constexpr double kMostBatchRows = 16;
constexpr double kLargestHaloShare = 0.03;

Plan paper_plan(const Stage& stage, double units, const vsoc_topology& machine) {
  Plan plan{};
  if (stage.pattern == Pattern::kReduction) {
    plan.threads = units > kPaperReductionUnits ? machine.physical_cores : 1;
  } else {
    plan.threads = std::max(1, machine.physical_cores / 2);
    plan.pin = true;
  }
  if (stage.pattern == Pattern::kStencil && units * stage.bytes > 2.0 * machine.last_level_bytes) {
    plan.block_width = (stage.x1 - stage.x0 + 1) / 2;  // `bytes` counts the output too
  }
  return plan;
}

Plan automatic_plan(const Stage& stage, double units, double cycles, const vsoc_topology& machine) {
  Plan plan{};
  plan.threads =
      static_cast<int>(std::clamp<double>(cycles / kCyclesWorthAThread, 1, machine.threads));
  plan.pin = plan.threads > 1 && cycles > kCyclesWorthPinning;
  plan.stream = units * stage.bytes > machine.last_level_bytes;
  // The rows under a stencil's window are read again for the next output row, so they should stay
  // in the core's own cache.
  const double column_bytes = 0.5 * stage.bytes * (stage.window_rows + 1);
  const double fitting = 0.5 * machine.l2_bytes / std::max(column_bytes, 1.0);
  if (stage.window_rows > 1 && fitting < stage.x1 - stage.x0) {
    plan.block_width = std::max(1, static_cast<int>(fitting / kNarrowestBlock)) * kNarrowestBlock;
  }
  return plan;
}

// Strips of one width, whose line buffers mostly stay in the core's own cache. A further cut
// measures dearer than a few lines that come from the next cache.
void cut_pipeline(const Stage& stage, const vsoc_topology& machine, Plan& plan) {
  const double width = 1.0 * stage.x1 - stage.x0;
  const double column_bytes = 1.0 * stage.line_bytes * row_step(stage);
  const double fitting = std::max<double>(1.25 * machine.l2_bytes / column_bytes, kNarrowestBlock);
  const double strips = stage.may_block ? std::ceil(width / fitting) : 1;
  const double strip = std::ceil(width / strips / 64) * 64;
  plan.block_width = 0;
  plan.strip_width = strip < width ? static_cast<int32_t>(strip) : 0;
  plan.batch_rows = static_cast<int32_t>(std::clamp(kUnitsInABatch / strip, 1.0, kMostBatchRows));
}

}  // namespace

Plan make_plan(const Stage& stage, const Options& options, const vsoc_topology& machine) {
  const int64_t width = int64_t{stage.x1} - stage.x0, height = int64_t{stage.y1} - stage.y0;
  if (width <= 0 || height <= 0) return {0, 1, 0, false, false};
  const double units = static_cast<double>(width) * height;
  const double cycles = units * std::max<double>(stage.cycles, stage.bytes / kBytesPerCycle);
  Plan plan = options.paper_policy ? paper_plan(stage, units, machine)
                                   : automatic_plan(stage, units, cycles, machine);
  if (options.threads > 0) plan.threads = std::min(plan.threads, options.threads);
  plan.pin = machine.may_pin && (options.pin < 0 ? plan.pin : options.pin);
  if (!stage.may_block) plan.block_width = 0;
  if (stage.line_bytes > 0) cut_pipeline(stage, machine, plan);

  if (stage.panel_bytes > 0 && stage.split == Split::kColumns) {
    const double fitting =
        0.5 * machine.l2_bytes / (stage.run_rows ? stage.run_rows : height) / stage.panel_bytes;
    plan.block_width = static_cast<int32_t>(std::clamp(fitting / 64, 1.0, 64.0)) * 64;
  }

  const int64_t rows = row_step(stage);
  const int64_t most = std::min<int64_t>(
      splits_columns(stage) ? (width + 63) / 64 : (height + rows - 1) / rows, kMaxParts);
  const bool even_out =
      plan.threads > 1 && !stage.few_parts &&
      (stage.split != Split::kColumns || stage.panel_bytes > 0 || !splits_columns(stage));
  // Each part also starts its line buffers anew, which costs about two rows.
  const double repeated = stage.line_bytes > 0 ? (stage.halo_rows + 2) * rows : 0;
  const double wished = std::min(cycles / kCyclesPerPart, kLargestHaloShare * height / repeated);
  const double each = even_out ? std::clamp(wished / plan.threads, 1.0, 16.0) : 1;
  plan.parts = static_cast<int>(std::min<int64_t>(plan.threads * static_cast<int>(each), most));
  plan.threads = std::min(plan.threads, plan.parts);
  return plan;
}

}  // namespace hisui
