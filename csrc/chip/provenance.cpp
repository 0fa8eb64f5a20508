// Each PE value is followed through the instructions of a shortcut that is being recorded.
#include "chip/provenance.h"

#include <algorithm>
#include <utility>

namespace vsoc::chip {
namespace {

constexpr int kNone = -1;

uint64_t bit(int plane) { return plane == kNone ? 0 : uint64_t{1} << plane; }

}  // namespace

// The planes that an instruction reads and writes. Sources are codes, with 0 for an absent one.
struct Provenance::Use {
  Op op;
  int a = 0, b = 0;
  int results[2] = {kNone, kNone};
  bool reads_flags = false, writes_flags = false;

  explicit Use(const Instruction& instruction) : op(instruction.op) {
    const auto [first, second, third] = instruction.operands;
    const auto tests = [](int condition) {
      return condition > static_cast<int>(Condition::kNever);
    };
    switch (op) {
      case Op::kPeMov: a = second; [[fallthrough]];
      case Op::kPeLoad: results[0] = first; break;
      case Op::kPeLoadWord:
        results[0] = first;
        results[1] = second;
        break;
      case Op::kPeSet:
        results[0] = first;
        reads_flags = tests(second);
        break;
      case Op::kPeIf:
      case Op::kPeExit: reads_flags = tests(first); break;
      case Op::kPeCmp:
      case Op::kPeCmpc:
        a = first;
        b = second;
        [[fallthrough]];
      case Op::kColCompare: writes_flags = true; break;
      default:
        if (op < Op::kPeAdd || op > Op::kPeSar) break;
        results[0] = first;
        a = second;
        b = third;  // a shift's count reads as a constant
        writes_flags = true;
    }
    reads_flags |= op == Op::kPeAdc || op == Op::kPeSbc || op == Op::kPeCmpc;
  }

  bool adds() const { return op == Op::kPeAdd || op == Op::kPeAdc; }
  bool subtracts() const { return op == Op::kPeSub || op == Op::kPeSbc; }
  uint64_t written() const {
    return bit(results[0]) | bit(results[1]) | (writes_flags ? bit(kFlagsPlane) : 0);
  }
};

bool Provenance::is_column_local(const Instruction& instruction) {
  const Use use(instruction);
  return use.a < kSourceR0Left && use.b < kSourceR0Left;
}

Provenance::Provenance(int lanes, const std::vector<UniformPlane>& uniforms, uint64_t counters)
    : lanes_(lanes), counters_(counters) {
  for (const UniformPlane& uniform : uniforms) known_ |= bit(uniform.plane);
  for (uint8_t plane = 0; plane < kFlagsPlane; ++plane) {
    origins_[plane].assign(lanes, known_ & bit(plane) ? Origin{} : Origin{plane});
  }
  flags_.assign(lanes, {known_ & bit(kFlagsPlane) ? Flags::kKnown : Flags::kInitial});
}

bool Provenance::is_known(int source) const {
  return source < kSourceR0 || known_ & bit(source - kSourceR0);
}

std::optional<int> Provenance::follow(const Instruction& instruction, const PeArray& pes) {
  const Use use(instruction);
  written_ |= use.written();
  const uint64_t touched = use.written() | (use.reads_flags ? bit(kFlagsPlane) : 0);
  if (is_known(use.a) && is_known(use.b) && !(touched & ~known_)) return std::nullopt;

  for (int lane = 0; lane < lanes_; ++lane) {
    if (pes.off()[lane]) continue;
    if (const auto obstacle = follow_lane(use, pes, lane)) return obstacle;
  }
  known_ &= ~use.written();
  for (const int result : use.results) {
    if (result == kNone) continue;
    const std::vector<Origin>& origins = origins_[result];
    if (std::all_of(origins.begin(), origins.end(), [](Origin each) { return each.known(); })) {
      known_ |= bit(result);
    }
  }
  if (use.writes_flags) {
    const auto count_from = [&](Flags::Kind first) {
      return std::count_if(flags_.begin(), flags_.end(),
                           [=](Flags each) { return each.kind >= first; });
    };
    open_flags_ = static_cast<int>(count_from(Flags::kAdded));
    if (count_from(Flags::kInitial) == 0) known_ |= bit(kFlagsPlane);
  }
  return std::nullopt;
}

std::optional<int> Provenance::follow_lane(const Use& use, const PeArray& pes, int lane) {
  const auto origin_of = [&](int source) {
    return source < kSourceR0 ? Origin{} : origins_[source - kSourceR0][lane];
  };
  const auto value_of = [&](int source) {
    return source < kSourceR0 ? static_cast<uint8_t>(source)
                              : pes.register_plane(source - kSourceR0)[lane];
  };
  const auto unknown_plane = [](Origin origin) {
    return origin.base == kNoPlane ? origin.low : origin.base;
  };
  int first = use.a, second = use.b;
  if (use.adds() && !origin_of(second).known()) std::swap(first, second);
  Origin result = origin_of(first);
  const Flags old = use.reads_flags ? flags_[lane] : Flags{Flags::kKnown};
  Flags flags{Flags::kKnown};

  if (!origin_of(second).known()) return unknown_plane(origin_of(second));
  if (use.op != Op::kPeMov && !(result.known() && old.kind == Flags::kKnown)) {
    const int blamed = result.known() ? old.base : unknown_plane(result);
    if (!(use.adds() || use.subtracts()) || !(counters_ & bit(blamed))) return blamed;
    const Flags::Kind carry = use.adds() ? Flags::kAdded : Flags::kSubtracted;
    flags = {Flags::kOpaque, static_cast<uint8_t>(blamed)};
    if (old.kind != Flags::kKnown) {  // a high byte, which must be in step with the low one
      const bool has_that_low = result.low == kNoPlane || result.low == old.base;
      if (old.kind != carry || !has_that_low || result.low_delta != old.before) return old.base;
      result = {result.base, old.base, old.after};
    } else if (result.low == kNoPlane) {
      const int step = value_of(second) + (use.reads_flags ? pes.flags()[lane] & kCarry : 0);
      const uint8_t before = value_of(first);
      flags = {carry, result.base, before,
               static_cast<uint8_t>(before + (use.adds() ? step : -step))};
    }
  }
  for (const int plane : use.results) {
    if (plane != kNone) origins_[plane][lane] = result;
  }
  if (use.writes_flags) flags_[lane] = flags;
  return std::nullopt;
}

std::vector<PlaneChange> Provenance::changes(const PeArray& pes) const {
  constexpr uint16_t kKeep = 0xff00;
  const auto tabulate = [&](int plane, auto keeps) {
    PlaneChange change{plane, std::vector<uint16_t>(lanes_ + 1, kKeep), {}};
    const uint8_t* values = pes.bytes(plane);
    for (int lane = 0; lane < lanes_; ++lane) {
      change.table[lane] = values[lane] | (keeps(lane) ? kKeep : 0);
    }
    return change;
  };
  std::vector<PlaneChange> changes;
  for (uint8_t plane = 0; plane < kFlagsPlane; ++plane) {
    if (!(written_ & bit(plane))) continue;
    const std::vector<Origin>& origins = origins_[plane];
    changes.push_back(tabulate(plane, [&](int lane) { return origins[lane].base == plane; }));
    const auto is_foreign = [&](Origin each) {
      return each.low != kNoPlane || (each.base != kNoPlane && each.base != plane);
    };
    if (std::any_of(origins.begin(), origins.end(), is_foreign)) {
      changes.back().origins = origins;
      changes.back().origins.push_back({plane});
    }
  }
  if (written_ & bit(kFlagsPlane)) {
    changes.push_back(
        tabulate(kFlagsPlane, [&](int lane) { return flags_[lane].kind == Flags::kInitial; }));
  }
  if (std::any_of(pes.off(), pes.off() + lanes_, [](uint8_t tag) { return tag != 0; })) {
    changes.push_back(tabulate(kOffPlane, [](int) { return false; }));
  }
  return changes;
}

}  // namespace vsoc::chip
