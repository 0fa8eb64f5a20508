// ASIP 2: the PE array and its analog columns.
#include "chip/chip.h"

namespace vsoc::chip {

Chip::Outcome Chip::execute_simd(const Instruction& instruction, Word* items) {
  const int first = instruction.operands[0];
  const int second = instruction.operands[1];
  const int third = instruction.operands[2];
  const auto alu = [&](AluOp op) { pes_.alu(op, first, second, third); };
  const auto drain = [&](uint32_t amount) { pes_.add_charge(-amount * kChargePerPulseUnit); };
  const auto load = [&](int out, int byte) { pes_.alu(AluOp::kMove, out, byte & 0xff, 0); };
  work_ += config_.columns / 16;
  switch (instruction.op) {
    case Op::kPeWindow: pes_.set_window(columns_at(items)); break;
    case Op::kPeMov: alu(AluOp::kMove); break;
    case Op::kPeLoad: load(first, items[0]); break;
    case Op::kPeLoadWord:
      load(first, items[0]);
      load(second, items[0] >> 8);
      break;
    case Op::kPeSet: pes_.set(first, static_cast<Condition>(second)); break;
    case Op::kPeAdd: alu(AluOp::kAdd); break;
    case Op::kPeAdc: alu(AluOp::kAddCarry); break;
    case Op::kPeSub: alu(AluOp::kSub); break;
    case Op::kPeSbc: alu(AluOp::kSubBorrow); break;
    case Op::kPeCmp: pes_.alu(AluOp::kSub, PeArray::kNoRegister, first, second); break;
    case Op::kPeCmpc: pes_.alu(AluOp::kSubBorrow, PeArray::kNoRegister, first, second); break;
    case Op::kPeAnd: alu(AluOp::kAnd); break;
    case Op::kPeOr: alu(AluOp::kOr); break;
    case Op::kPeXor: alu(AluOp::kXor); break;
    case Op::kPeShl: alu(AluOp::kShl); break;
    case Op::kPeShr: alu(AluOp::kShr); break;
    case Op::kPeSar: alu(AluOp::kSar); break;
    case Op::kPeIf: pes_.open_scope(static_cast<Condition>(first)); break;
    case Op::kPeElse: pes_.switch_to_else(); break;
    case Op::kPeExit: pes_.exit_scopes(static_cast<Condition>(first), second); break;
    case Op::kPeEnd: pes_.close_scope(); break;
    case Op::kPeAny: items[0] = pes_.any_on(); break;
    case Op::kPeLatch: pes_.latch(first, second, latch_); break;
    case Op::kColClear: pes_.clear_charge(); break;
    case Op::kColDrainValue: drain(first); break;
    case Op::kColDrain: drain(items[0]); break;
    case Op::kColCompare: pes_.compare_charge(); break;
    default: throw Trap{Fault::kIllegalInstruction, instruction.word};
  }
  const bool is_analog = instruction.op >= Op::kColClear;
  (is_analog ? counters_.column_steps : counters_.pe_operations) += pes_.window().count;
  return Outcome::next();
}

}  // namespace vsoc::chip
