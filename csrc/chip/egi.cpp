// EGI: the SPI port to the control registers and memories. machine.toml has the address map.
//
// A frame is a command byte, a 24-bit address, and 32-bit words, all most significant byte first.
// The address counts up after each word.
#include <stdexcept>
#include <string>

#include "chip/chip.h"

namespace vsoc::chip {
namespace {

constexpr uint8_t kWrite = 0x02, kRead = 0x03;
constexpr size_t kWordBytes = 4;
constexpr uint32_t kAsipStride = 0x100000, kMemorySize = 0x10000;

uint32_t word_at(const uint8_t* bytes) {
  return uint32_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

[[noreturn]] void refuse(const char* access, uint32_t address) {
  throw std::invalid_argument(std::string("EGI cannot ") + access + " address " +
                              std::to_string(address) + " now");
}

// An address, taken apart into a register and an index within it.
struct Place {
  int asip;  // -1 for the chip's own registers
  uint32_t name;
  uint32_t index;

  explicit Place(uint32_t address) : asip(static_cast<int>(address / kAsipStride) - 1) {
    const uint32_t offset = address % kAsipStride;
    const uint32_t first_counter = static_cast<uint32_t>(ChipRegister::kCycles);
    index = offset >= kMemorySize ? offset % kMemorySize : offset >= first_counter ? offset % 2 : 0;
    name = offset - index;
  }

  uint32_t half_of(uint64_t counter) const { return static_cast<uint32_t>(counter >> 32 * index); }
};

}  // namespace

void Chip::exchange(std::vector<uint8_t>& bytes) {
  if (bytes.empty() || bytes.size() % kWordBytes || (bytes[0] != kRead && bytes[0] != kWrite)) {
    throw std::invalid_argument("malformed EGI frame");
  }
  cancel_skip();
  const bool reading = bytes[0] == kRead;
  uint32_t address = word_at(bytes.data()) & 0xffffff;
  for (size_t at = 0; at < bytes.size(); at += kWordBytes) {
    uint32_t reply = 0;
    if (at > 0 && reading) reply = read_register(address++);
    if (at > 0 && !reading) write_register(address++, word_at(&bytes[at]));
    for (size_t byte = 0; byte < kWordBytes; ++byte) bytes[at + byte] = reply >> (24 - 8 * byte);
  }
}

uint32_t Chip::read_register(uint32_t address) {
  const Place place(address);
  if (place.asip < 0) {
    switch (static_cast<ChipRegister>(place.name)) {
      case ChipRegister::kIdentity: return kInstructionSetHash;
      case ChipRegister::kCycles: return place.half_of(now_);
      case ChipRegister::kWordsOut: return place.half_of(pardout_.words_out());
      case ChipRegister::kPeOperations: return place.half_of(counters_.pe_operations);
      case ChipRegister::kColumnSteps: return place.half_of(counters_.column_steps);
      case ChipRegister::kPixelReads: return place.half_of(counters_.pixel_reads);
      case ChipRegister::kPixelWrites: return place.half_of(counters_.pixel_writes);
      case ChipRegister::kFrames: return place.half_of(counters_.frames);
      case ChipRegister::kLatency: return place.half_of(counters_.latency);
      default: break;
    }
  } else if (place.asip < kAsipCount) {
    Asip& asip = asips_[place.asip];
    switch (static_cast<AsipRegister>(place.name)) {
      case AsipRegister::kPc: return asip.pc;
      case AsipRegister::kState: return static_cast<uint32_t>(asip.state);
      case AsipRegister::kFault: return static_cast<uint32_t>(asip.fault);
      case AsipRegister::kDetail: return asip.detail;
      case AsipRegister::kDepth: return asip.depth;
      case AsipRegister::kReturnDepth: return static_cast<uint32_t>(asip.frames.size());
      case AsipRegister::kStalls: return place.half_of(asip.stalls_until(now_));
      case AsipRegister::kInstructions: return place.half_of(asip.instructions);
      case AsipRegister::kStack:
        if (asip.state != State::kIdle || asip.depth == 0) break;
        return static_cast<uint16_t>(asip.stack[--asip.depth]);
      case AsipRegister::kReturns:
        if (place.index >= asip.frames.size()) break;
        return asip.frames[place.index].resume;
      case AsipRegister::kProgram:
        if (place.index >= asip.program_words()) break;
        return asip.program[place.index].word;
      case AsipRegister::kData:
        if (place.index >= asip.data.size()) break;
        return static_cast<uint16_t>(asip.data[place.index]);
    }
  }
  refuse("read", address);
}

void Chip::write_register(uint32_t address, uint32_t value) {
  const Place place(address);
  if (place.asip < 0) {
    switch (static_cast<ChipRegister>(place.name)) {
      case ChipRegister::kReset: return reset();
      case ChipRegister::kStart:
        for (Asip& asip : asips_) {
          if (!(value >> asip.index & 1) || asip.state != State::kIdle) continue;
          asip.enter(State::kRunning, now_);
          asip.next_tick = asip.clock.first_edge_from(now_);
        }
        return review_waits(-1);
      default: break;
    }
  } else if (place.asip < kAsipCount) {
    Asip& asip = asips_[place.asip];
    const bool idle = asip.state == State::kIdle;
    switch (static_cast<AsipRegister>(place.name)) {
      case AsipRegister::kPc:
        if (!idle || value >= asip.program_words()) break;
        asip.pc = value;
        return;
      case AsipRegister::kStack:
        if (!idle || asip.depth == config_.stack_depth) break;
        asip.stack[asip.depth++] = static_cast<Word>(value);
        return;
      case AsipRegister::kProgram:
        if (!idle || place.index >= asip.program_words()) break;
        asip.program[place.index] = decode(value, asip.index, config_);
        if (asip.index == kSimdIndex) fast_.forget();
        return;
      case AsipRegister::kData:
        if (place.index >= asip.data.size()) break;
        asip.data[place.index] = static_cast<Word>(value);
        return;
      default: break;
    }
  }
  refuse("write", address);
}

void Chip::reset() {
  for (Asip& asip : asips_) {
    asip.enter(State::kIdle, now_);
    profiler_.end_instruction(asip, now_);
    asip.fault = Fault::kNone;
    asip.next_tick = kEndOfTime;
    asip.depth = 0;
    asip.frames.clear();
  }
  mailboxes_ = {};
  exposure_ends_ = 0;
  frame_lit_until_ = kEndOfTime;
  pes_.set_window({0, config_.columns});
  pardout_.discard_fifo();
}

}  // namespace vsoc::chip
