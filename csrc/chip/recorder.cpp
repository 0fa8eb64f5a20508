// A shortcut is recorded in two runs: one finds its length and classes, and one its tables.
#include "chip/recorder.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

namespace vsoc::chip {
namespace {

constexpr int64_t kMaxClasses = 16384, kMaxCharge = 1 << 28;
// Checkpoints at `pe.any` thin out, so that at most this fraction of a loop is left to step.
constexpr uint32_t kAnysPerGap = 64;
// An instruction's fixed cost, and that of making a model, in the time that one column takes.
constexpr uint64_t kWorkPerStep = 512, kWorkPerModel = 1 << 21;

const Word* arguments(const Asip& asip) {
  return asip.stack.data() + asip.depth - asip.instruction().pops;
}

// The charge that the ASIP's next instruction takes away.
int64_t drained(const Asip& asip) {
  const Instruction& instruction = asip.instruction();
  if (instruction.op == Op::kColDrain) return int64_t{*arguments(asip)} * kChargePerPulseUnit;
  const bool drains = instruction.op == Op::kColDrainValue;
  return drains ? int64_t{instruction.operands[0]} * kChargePerPulseUnit : 0;
}

}  // namespace

// The words of the stack and of data memory that a stretch reads as they were, and that it writes.
class Recorder::Footprint {
 public:
  std::vector<Cell> inputs;

  // Call it before each instruction, which must not trap.
  void follow(const Asip& asip) {
    const Instruction& instruction = asip.instruction();
    const int base = asip.depth - instruction.pops, n = instruction.operands[0];
    const auto copy = [&](int from, int to) {
      read(asip, false, base + from);
      write(false, base + to);
    };
    switch (instruction.op) {
      case Op::kDrop: return;
      case Op::kPick: return copy(0, n + 1);
      case Op::kPut: return copy(n + 1, 0);
      case Op::kSlide: return copy(n, 0);
      case Op::kLoad: read(asip, true, n); break;
      case Op::kLoadIndexed: read(asip, true, n + asip.stack[base]); break;
      case Op::kStore: write(true, n); break;
      case Op::kStoreIndexed: write(true, n + asip.stack[base + 1]); break;
      default: break;
    }
    for (int item = 0; item < instruction.pops; ++item) read(asip, false, base + item);
    for (int item = 0; item < instruction.pushes; ++item) write(false, base + item);
  }

  std::vector<Cell> outputs(const Asip& asip) const {
    std::vector<Cell> cells;
    for (const auto& [place, is_written] : seen_) {
      Cell cell{place.first, place.second, 0};
      cell.value = cell.in(asip);
      if (is_written && (cell.is_data || cell.index < asip.depth)) cells.push_back(cell);
    }
    return cells;
  }

 private:
  void read(const Asip& asip, bool is_data, int index) {
    Cell cell{is_data, static_cast<uint16_t>(index), 0};
    if (!seen_.emplace(std::pair(is_data, cell.index), false).second) return;
    cell.value = cell.in(asip);
    inputs.push_back(cell);
  }
  void write(bool is_data, int index) { seen_[{is_data, static_cast<uint16_t>(index)}] = true; }

  std::map<std::pair<bool, uint16_t>, bool> seen_;
};

Recorder::Recorder(const Chip& chip, bool prefers_counters)
    : chip_(chip), start_(chip.asip(kSimdIndex)), nesting_(chip.nesting()) {
  const Instruction& head = start_.instruction();
  if (head.unit == Unit::kBase) exit_ = head.op == Op::kLoop ? head.operands[0] : start_.pc + 1;
  const std::vector<uint32_t> charges = chip.pes().charges();
  for (int x = 0; x < chip.config().columns; ++x) {
    const int64_t size = std::abs(int64_t{static_cast<int32_t>(charges[x])});
    if (!chip.pes().off()[x]) reach_ = std::max(reach_, 2 * size);
  }
  for (int plane = 0; plane < chip.config().pe_registers && !prefers_counters; ++plane) {
    if (chip.pes().common_value(plane)) counters_ &= ~(uint64_t{1} << plane);
  }
}

std::shared_ptr<const Shortcut> Recorder::record() {
  // Each round takes another plane as uniform, or shortens the stretch.
  for (uint64_t most = kMaxLength;;) {
    const Survey stretch = survey(most);
    length_ = std::max(length_, stretch.length);
    if (stretch.length < kMinLength) return nullptr;
    if (auto shortcut = tabulate(stretch, most)) return shortcut;
  }
}

uint64_t Recorder::cost() const {
  return 1 + work_ / (std::max(length_, kMinLength) * (chip_.pes().window().count + kWorkPerStep));
}

// How far the code can be followed, and which charges it can tell apart. Neither depends on the
// PEs.
Recorder::Survey Recorder::survey(uint64_t most) {
  Chip model = make_model({0, 1, 1});
  const Asip& asip = model.asip(kSimdIndex);
  Survey found;
  int64_t taken = 0, given = 0, divisor = 0;
  while (asip.instructions < most && can_follow(model)) {
    const bool compares = asip.instruction().op == Op::kColCompare;
    if (asip.instruction().op == Op::kPeAny && std::max(taken, given) > reach_) break;
    const int64_t amount = drained(asip);
    (amount > 0 ? taken : given) += std::abs(amount);
    divisor = std::gcd(divisor, amount);
    const int64_t width = std::max<int64_t>(divisor, 1), count = (taken + given) / width + 2;
    if (count > kMaxClasses || taken + given > kMaxCharge || !step(model)) break;
    if (!exit_ && !compares) continue;  // unrolled code is followed to its last comparison
    found = {asip.instructions,
             {static_cast<int32_t>(-given - width), static_cast<int32_t>(width),
              static_cast<int32_t>(count)}};
  }
  return found;
}

// Returns null if it has to be tried again: with another uniform plane, or with at most `shorter`
// instructions.
std::shared_ptr<const Shortcut> Recorder::tabulate(const Survey& stretch, uint64_t& shorter) {
  const Classes& classes = stretch.classes;
  Chip model = make_model(classes);
  const Asip& asip = model.asip(kSimdIndex);
  Provenance provenance(classes.count, uniforms_, counters_);
  Footprint footprint;
  std::map<uint32_t, Tick> spent;
  auto shortcut = std::make_shared<Shortcut>();
  std::vector<uint32_t> passed(classes.count + 1);
  uint32_t anys = 0, next_gap_at = 0;
  uint64_t last_clean = 0;

  const auto add_checkpoint = [&] {
    Checkpoint& added = shortcut->checkpoints.emplace_back(checkpoint(model, classes, provenance));
    added.anys = anys;
    added.cells = footprint.outputs(asip);
    added.spent.assign(spent.begin(), spent.end());
    shortcut->bytes += sizeof(added.spent[0]) * added.spent.size();
    shortcut->bytes += classes.count * (4 + 5 * added.columns.planes.size()) +
                       sizeof(Cell) * added.cells.size() + sizeof(Frame) * added.frames.size();
  };
  while (asip.instructions < stretch.length) {
    const Instruction& instruction = asip.instruction();
    if (instruction.op == Op::kPeAny) {
      if (anys >= next_gap_at && asip.instructions >= kMinLength && !provenance.has_open_flags()) {
        add_checkpoint();
        next_gap_at = anys + 1 + anys / kAnysPerGap;
      }
      bool goes_on = false;
      for (int lane = 0; lane < classes.count; ++lane) {
        const bool is_on = passed[lane] == anys && !model.pes().off()[lane];
        passed[lane] += is_on;
        goes_on |= is_on;
      }
      if (!goes_on) break;
      ++anys;
    }
    if (const auto plane = provenance.follow(instruction, model.pes())) {
      if (const auto value = chip_.pes().common_value(*plane)) {
        uniforms_.push_back({*plane, *value});
      } else {
        shorter = last_clean;
      }
      return nullptr;
    }
    footprint.follow(asip);
    Tick& cycles = spent[asip.pc];
    step(model);
    cycles += asip.next_tick - model.now();
    if (!provenance.has_open_flags()) last_clean = asip.instructions;
  }
  if (provenance.has_open_flags() || asip.instructions < kMinLength) {
    shorter = last_clean;
    return nullptr;
  }
  add_checkpoint();
  shortcut->nesting = nesting_;
  shortcut->inputs = std::move(footprint.inputs);
  shortcut->uniforms = uniforms_;
  shortcut->classes = classes;
  if (anys > 0) shortcut->anys_passed = std::move(passed);
  return shortcut;
}

Chip Recorder::make_model(const Classes& classes) {
  Config config = chip_.config();
  config.rows = 1;
  config.columns = classes.count;
  config.noise.reset();
  Chip model(config, chip_.pes().kernels());
  Asip& asip = model.asips_[kSimdIndex] = start_;
  asip.instructions = asip.next_tick = 0;
  std::fill(asip.frames.begin(), asip.frames.end(), Frame{});  // the stretch leaves them alone
  model.pes_.become_model(classes, uniforms_, nesting_.scopes);
  work_ += kWorkPerModel;
  return model;
}

bool Recorder::can_follow(const Chip& model) const {
  const Asip& asip = model.asip(kSimdIndex);
  const auto own_frames = asip.frames.begin() + nesting_.frames;
  const bool is_outermost = own_frames == asip.frames.end();
  if (is_outermost && asip.instructions > 0 && (asip.pc == exit_ || asip.pc == nesting_.loop_end)) {
    return false;
  }
  const Instruction& instruction = asip.instruction();
  if (instruction.pops > asip.depth) return false;
  switch (instruction.op) {
    case Op::kRet:
      return std::any_of(own_frames, asip.frames.end(),
                         [](const Frame& frame) { return frame.end == Frame::kCall; });
    case Op::kLeave:
    case Op::kIndex: return !is_outermost;
    case Op::kPeElse:
    case Op::kPeEnd: return model.pes().scope_depth() > nesting_.scopes;
    case Op::kHalt:
    case Op::kSync:
    case Op::kSyncAll:
    case Op::kPost:
    case Op::kFetch:
    case Op::kStart:
    case Op::kPeWindow:
    case Op::kPeLatch:
    case Op::kColClear: return false;
    default: return Provenance::is_column_local(instruction);
  }
}

// Returns false if the instruction traps.
bool Recorder::step(Chip& model) {
  Asip& asip = model.asips_[kSimdIndex];
  const bool asks = asip.instruction().op == Op::kPeAny;
  work_ += kWorkPerStep + model.config().columns;
  try {
    model.step_alone(asip);
  } catch (const Trap&) {
    return false;
  }
  if (asks) asip.stack[asip.depth - 1] = 1;
  return true;
}

Checkpoint Recorder::checkpoint(const Chip& model, const Classes& classes,
                                const Provenance& provenance) const {
  const Asip& asip = model.asip(kSimdIndex);
  Checkpoint point;
  point.cycles = asip.next_tick;
  point.instructions = asip.instructions;
  point.pe_instructions = model.counters_.pe_operations / classes.count;
  point.column_instructions = model.counters_.column_steps / classes.count;
  point.pc = asip.pc;
  point.depth = asip.depth;
  point.frames.assign(asip.frames.begin() + nesting_.frames, asip.frames.end());

  ColumnChanges& columns = point.columns;
  columns.planes = provenance.changes(model.pes());
  columns.scope_depth = model.pes().scope_depth();
  columns.compares = model.pes().has_compared();
  std::vector<uint32_t> added = model.pes().charges();
  added.resize(classes.count);
  for (int lane = 0; lane < classes.count; ++lane)
    added[lane] -= classes.lowest + lane * classes.width;
  if (std::count(added.begin(), added.end(), added[0]) == classes.count) {
    columns.common_charge = added[0];
  } else {
    columns.charges = std::move(added);
    columns.charges.push_back(0);
  }
  return point;
}

}  // namespace vsoc::chip
