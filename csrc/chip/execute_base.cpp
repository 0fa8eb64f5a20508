// The instructions that every ASIP has. machine.toml gives their stack effects.
#include <algorithm>
#include <utility>

#include "chip/chip.h"

namespace vsoc::chip {
namespace {

constexpr uint32_t kAllAsips = (1u << kAsipCount) - 1;

uint16_t unsigned_word(int value) { return static_cast<uint16_t>(value); }

Word& data_at(Asip& asip, int address) {
  if (unsigned_word(address) >= asip.data.size()) {
    throw Trap{Fault::kDataAddress, unsigned_word(address)};
  }
  return asip.data[unsigned_word(address)];
}

uint32_t program_address(const Asip& asip, int address) {
  if (unsigned_word(address) >= asip.program_words()) {
    throw Trap{Fault::kProgramAddress, unsigned_word(address)};
  }
  return unsigned_word(address);
}

void push_frame(Asip& asip, Frame frame, const Config& config) {
  if (static_cast<int>(asip.frames.size()) == config.return_depth) {
    throw Trap{Fault::kReturnOverflow};
  }
  asip.frames.push_back(frame);
}

const Frame& innermost_loop(const Asip& asip) {
  if (asip.frames.empty() || asip.frames.back().end == Frame::kCall) throw Trap{Fault::kNoLoop};
  return asip.frames.back();
}

}  // namespace

Chip::Outcome Chip::execute_base(Asip& asip, const Instruction& instruction, Word* items) {
  const int operand = instruction.operands[0];
  const auto result = [items](int value) {
    items[0] = static_cast<Word>(value);
    return Outcome::next();
  };
  // The operands of a binary operation, in either of its forms.
  const auto a = [&]() -> int { return items[0]; };
  const auto b = [&]() -> int { return instruction.pops == 2 ? items[1] : operand; };
  const auto shift = [&] { return std::min<int>(unsigned_word(b()), 16); };

  // clang-format off
  switch (instruction.op) {
    case Op::kNop: case Op::kDrop: break;
    case Op::kPush: return result(operand);
    case Op::kDup: items[1] = items[0]; break;
    case Op::kSwap: std::swap(items[0], items[1]); break;
    case Op::kReserve: std::fill_n(items, operand, 0); break;
    case Op::kSlide: return result(items[operand]);
    case Op::kPick: items[operand + 1] = items[0]; break;
    case Op::kPut: return result(items[operand + 1]);
    case Op::kLoad: return result(data_at(asip, operand));
    case Op::kStore: data_at(asip, operand) = items[0]; break;
    case Op::kLoadIndexed: return result(data_at(asip, operand + items[0]));
    case Op::kStoreIndexed: data_at(asip, operand + items[1]) = items[0]; break;

    case Op::kNeg: return result(-a());
    case Op::kInvert: return result(~a());
    case Op::kAdd: case Op::kAddValue: return result(a() + b());
    case Op::kSub: case Op::kSubValue: return result(a() - b());
    case Op::kBitAnd: case Op::kBitAndValue: return result(a() & b());
    case Op::kBitOr: case Op::kBitOrValue: return result(a() | b());
    case Op::kBitXor: case Op::kBitXorValue: return result(a() ^ b());
    case Op::kShl: case Op::kShlValue: return result(uint32_t{unsigned_word(a())} << shift());
    case Op::kShr: case Op::kShrValue: return result(unsigned_word(a()) >> shift());
    case Op::kSar: case Op::kSarValue: return result(a() >> shift());
    case Op::kEq: case Op::kEqValue: return result(a() == b());
    case Op::kNe: case Op::kNeValue: return result(a() != b());
    case Op::kLt: case Op::kLtValue: return result(a() < b());
    case Op::kLe: case Op::kLeValue: return result(a() <= b());
    case Op::kGt: case Op::kGtValue: return result(a() > b());
    case Op::kGe: case Op::kGeValue: return result(a() >= b());
    case Op::kLtu: case Op::kLtuValue: return result(unsigned_word(a()) < unsigned_word(b()));
    case Op::kGeu: case Op::kGeuValue: return result(unsigned_word(a()) >= unsigned_word(b()));
    case Op::kMin: case Op::kMinValue: return result(std::min(a(), b()));
    case Op::kMax: case Op::kMaxValue: return result(std::max(a(), b()));

    default: return execute_control(asip, instruction, items);
  }
  // clang-format on
  return Outcome::next();
}

Chip::Outcome Chip::execute_control(Asip& asip, const Instruction& instruction, Word* items) {
  // Instructions with two forms take from the stack what the other form has in the word.
  const auto argument = [&] { return instruction.pops ? items[0] : instruction.operands[0]; };
  const auto jump_if = [&](bool taken) {
    return taken ? Outcome::jump(program_address(asip, instruction.operands[0])) : Outcome::next();
  };
  switch (instruction.op) {
    case Op::kJump: return jump_if(true);
    case Op::kJumpZero: return jump_if(items[0] == 0);
    case Op::kJumpNonzero: return jump_if(items[0] != 0);
    case Op::kCall:
    case Op::kCallIndirect: {
      const uint32_t target = program_address(asip, argument());
      push_frame(asip, {asip.pc + 1}, config_);
      return Outcome::jump(target);
    }
    case Op::kRet:
      while (!asip.frames.empty()) {
        const Frame frame = asip.frames.back();
        asip.frames.pop_back();
        if (frame.end == Frame::kCall) return Outcome::jump(frame.resume);
      }
      return Outcome::finish();
    case Op::kLoop: {
      const uint32_t body = asip.pc + 1, end = instruction.operands[0];
      if (end < body || end > asip.program_words()) throw Trap{Fault::kProgramAddress, end};
      if (items[0] <= 0) return Outcome::jump(end);
      if (end > body) push_frame(asip, {body, end, 0, items[0]}, config_);
      return Outcome::next();
    }
    case Op::kLeave: {
      const uint32_t end = innermost_loop(asip).end;
      asip.frames.pop_back();
      return Outcome::jump(end);
    }
    case Op::kIndex:
      items[0] = static_cast<Word>(innermost_loop(asip).iteration);
      return Outcome::next();
    case Op::kWait:
    case Op::kWaitValue: return Outcome::next(std::max<uint32_t>(unsigned_word(argument()), 1));
    case Op::kHalt: asip.frames.clear(); return Outcome::finish();
    case Op::kTrap: throw Trap{Fault::kTrap, unsigned_word(argument())};
    default: return execute_between(asip, instruction, items);
  }
}

Chip::Outcome Chip::execute_between(Asip& asip, const Instruction& instruction, Word* items) {
  const int peer = instruction.operands[0];
  switch (instruction.op) {
    case Op::kSync: return meet(asip, 1u << asip.index | 1u << peer);
    case Op::kSyncAll: return meet(asip, kAllAsips);
    case Op::kPost: {
      std::deque<Word>& box = mailboxes_[asip.index][peer];
      if (static_cast<int>(box.size()) == config_.mailbox_depth) {
        return wait_for(asip, State::kMailboxFull, peer);
      }
      box.push_back(items[0]);
      break;
    }
    case Op::kFetch: {
      std::deque<Word>& box = mailboxes_[peer][asip.index];
      if (box.empty()) return wait_for(asip, State::kMailboxEmpty, peer);
      items[0] = box.front();
      box.pop_front();
      break;
    }
    case Op::kStart: {
      Asip& other = asips_[peer];
      const uint32_t target = program_address(other, items[0]);
      if (other.state != State::kIdle) return wait_for(asip, State::kPeerBusy, peer);
      other.enter(State::kRunning, now_);
      other.pc = target;
      other.next_tick = other.clock.first_edge_from(now_ + 1);
      break;
    }
    default: throw Trap{Fault::kIllegalInstruction, instruction.word};
  }
  review_waits(asip.index);
  return Outcome::next();
}

}  // namespace vsoc::chip
