// The decoder reads the tables that the build generates from machine.toml.
#include "chip/instruction.h"

#include <array>

namespace vsoc::chip {
namespace {

constexpr auto kByOpcode = [] {
  std::array<const Encoding*, 256> table{};
  for (const Encoding& encoding : kEncodings) table[static_cast<int>(encoding.op)] = &encoding;
  return table;
}();

bool names_missing_register(OperandKind kind, int code, const Config& config) {
  if (kind == OperandKind::kRegister) return code >= config.pe_registers;
  const bool is_register = kind == OperandKind::kSource && code >= kSourceR0 && code < kSourceXLow;
  return is_register && (code - kSourceR0) % (kSourceR0Left - kSourceR0) >= config.pe_registers;
}

bool may_head_loop(Op op) {
  switch (op) {
    case Op::kLoop:
    case Op::kJump:
    case Op::kJumpZero:
    case Op::kJumpNonzero:
    case Op::kColDrain:
    case Op::kColDrainValue:
    case Op::kColCompare: return true;
    default: return false;
  }
}

}  // namespace

Instruction decode(uint32_t word, int asip, const Config& config) {
  Instruction illegal;
  illegal.word = word;
  const Encoding* encoding = kByOpcode[word >> kOpcodeShift];
  if (encoding == nullptr || !(encoding->asips >> asip & 1)) return illegal;

  Instruction decoded = illegal;
  uint32_t unused = word & ((1u << kOpcodeShift) - 1);
  for (int index = 0; index < encoding->field_count; ++index) {
    const Field& field = encoding->fields[index];
    const uint32_t mask = (1u << field.bits) - 1;
    const uint32_t code = word >> field.shift & mask;
    if (code >= field.codes || names_missing_register(field.kind, code, config)) return illegal;
    const bool negative = field.is_signed && code >> (field.bits - 1);
    decoded.operands[index] = static_cast<int32_t>(negative ? code | ~mask : code);
    unused &= ~(mask << field.shift);
  }
  if (unused != 0) return illegal;

  decoded.op = encoding->op;
  decoded.unit = encoding->unit;
  decoded.taken_cycles = encoding->taken;
  decoded.may_head_loop = asip == kSimdIndex && may_head_loop(decoded.op);
  decoded.pops = encoding->pops.fixed + encoding->pops.per_n * decoded.operands[0];
  decoded.pushes = encoding->pushes.fixed + encoding->pushes.per_n * decoded.operands[0];
  return decoded;
}

}  // namespace vsoc::chip
