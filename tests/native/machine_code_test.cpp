// Random machine code, for the sanitizers and for other processors. script_player.h has the checks.
#include <cstdio>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "script_player.h"

using namespace vsoc::chip;
using namespace vsoc::chip::testing;

namespace {

constexpr int kWords = 304;

struct Script {
  std::string bytes;

  void add(Command command, uint32_t argument) {
    bytes += static_cast<char>(command);
    for (int shift = 0; shift < 24; shift += 8) bytes += static_cast<char>(argument >> shift);
  }

  void write(uint32_t address, std::vector<uint32_t> words) {
    words.insert(words.begin(), 0x02u << 24 | address);
    add(kExchange, 4 * words.size());
    for (const uint32_t word : words) {
      for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(word >> shift);
    }
  }

  void write(int asip, AsipRegister name, const std::vector<uint32_t>& words) {
    write((asip + 1) * 0x100000 + static_cast<uint32_t>(name), words);
  }
};

std::vector<uint32_t> random_program(std::mt19937& random, int asip) {
  const auto small = [&]() -> uint32_t {
    const uint32_t limits[] = {2, 4, 4, 70, 300, 1 << 16};
    const uint32_t limit = limits[random() % std::size(limits)];
    return random() % limit;
  };
  std::vector<uint32_t> words;
  while (words.size() < kWords) {
    const Encoding& encoding = kEncodings[random() % std::size(kEncodings)];
    if (!(encoding.asips >> asip & 1) || (encoding.unit == Unit::kBase && random() % 3)) continue;
    for (int item = 0; item < encoding.pops.fixed; ++item) {
      words.push_back(static_cast<uint32_t>(Op::kPush) << kOpcodeShift | small());
    }
    uint32_t word = static_cast<uint32_t>(encoding.op) << kOpcodeShift;
    for (int index = 0; index < encoding.field_count; ++index) {
      const Field& field = encoding.fields[index];
      word |= (field.bits == 16 ? small() : random() % field.codes) << field.shift;
    }
    words.push_back(random() % 200 ? word : random());
  }
  words.resize(kWords);
  return words;
}

std::string random_script(std::mt19937& random) {
  Script script;
  for (int index = 0; index < 20; ++index) script.bytes += static_cast<char>(random());
  script.bytes[2] = 30;              // all 32 registers
  script.bytes[4] = kWords / 8 - 1;  // the size of program memory
  for (int asip = 0; asip < kAsipCount; ++asip) {
    script.write(asip, AsipRegister::kProgram, random_program(random, asip));
  }
  for (int run = 0; run < 100; ++run) {
    script.write(static_cast<uint32_t>(ChipRegister::kReset), {0});
    for (int asip = 0; asip < kAsipCount; ++asip) {
      script.write(asip, AsipRegister::kPc, {static_cast<uint32_t>(random() % kWords)});
      for (int item = 0; item < 8; ++item) script.write(asip, AsipRegister::kStack, {1});
    }
    script.write(static_cast<uint32_t>(ChipRegister::kStart), {static_cast<uint32_t>(random())});
    script.add(kRun, 9);
    const auto other = static_cast<Command>(kScene + random() % (kCommands - kScene));
    script.add(other, other == kDamage && run % 2 ? random() & 0xff03ff : random());
    script.add(kRun, 2 << 16 | 300);
  }
  return script.bytes;
}

}  // namespace

int main() {
  uint64_t instructions = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const std::string script = random_script(random);
    ScriptPlayer player(script, kEndOfTime);
    player.play();
    instructions += player.instructions();
  }
  std::printf("%llu instructions\n", static_cast<unsigned long long>(instructions));
  return instructions > 100000 ? 0 : 1;
}
