// Random machine code, for the sanitizers: whatever it does, a copy of the chip that is run in
// slices, traced and restored from snapshots must end up where the original does in one go.
#include <cstdio>
#include <iterator>
#include <random>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "chip/chip.h"
#include "chip/tracer.h"

using namespace vsoc::chip;

namespace {

constexpr int kWords = 300;

void write(Chip& chip, uint32_t address, std::vector<uint32_t> words) {
  words.insert(words.begin(), 0x02u << 24 | address);
  std::vector<uint8_t> bytes;
  for (const uint32_t word : words) {
    for (int shift = 24; shift >= 0; shift -= 8) bytes.push_back(word >> shift & 0xff);
  }
  chip.exchange(bytes);
}

void write(Chip& chip, int asip, AsipRegister name, const std::vector<uint32_t>& words) {
  write(chip, (asip + 1) * 0x100000 + static_cast<uint32_t>(name), words);
}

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

auto state_of(Chip& chip) {
  std::vector<uint64_t> cores;
  for (int index = 0; index < kAsipCount; ++index) {
    const Asip& asip = chip.asip(index);
    cores.insert(cores.end(), {asip.pc, asip.instructions, asip.stalls_until(chip.now())});
    cores.insert(cores.end(), asip.stack.begin(), asip.stack.begin() + asip.depth);
  }
  const uint16_t* sent = chip.pardout().delivered();
  return std::tuple(chip.now(), cores, chip.pes().charges(), chip.latch().low,
                    std::vector(sent, sent + chip.pardout().delivered_count()));
}

// A snapshot with wrong bytes is refused, or else is some other state of the chip.
void run_damaged(Chip chip, std::mt19937& random) {
  std::string bytes = chip.save();
  const size_t reach = random() % 2 ? bytes.size() : std::min<size_t>(bytes.size(), 1200);
  for (int count = 0; count < 4; ++count) bytes[random() % reach] = static_cast<char>(random());
  try {
    chip.restore(bytes);
  } catch (const std::invalid_argument&) {
    return;
  }
  chip.run(300, [] { return false; });
}

}  // namespace

int main() {
  const auto never = [] { return false; };
  uint64_t instructions = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const auto from_one_to = [&](int most) { return static_cast<int>(1 + random() % most); };
    const Config config{from_one_to(80),
                        from_one_to(200),
                        32,
                        4,
                        kWords,
                        100,
                        40,
                        8,
                        2,
                        3,
                        5,
                        16,
                        {from_one_to(2), from_one_to(2), from_one_to(2)},
                        from_one_to(3)};
    Chip chip(config, kernels(vsoc_isa_select()));
    for (int asip = 0; asip < kAsipCount; ++asip) {
      write(chip, asip, AsipRegister::kProgram, random_program(random, asip));
    }
    std::vector<uint16_t> light(config.rows * config.columns);
    for (int run = 0; run < 200; ++run) {
      for (uint16_t& level : light) level = random() & 0xffff;
      chip.show(light.data(), chip.now(), kEndOfTime);
      write(chip, static_cast<uint32_t>(ChipRegister::kReset), {0});
      for (int asip = 0; asip < kAsipCount; ++asip) {
        write(chip, asip, AsipRegister::kPc, {static_cast<uint32_t>(random() % kWords)});
        for (int item = 0; item < 8; ++item) write(chip, asip, AsipRegister::kStack, {1});
      }
      write(chip, static_cast<uint32_t>(ChipRegister::kStart), {static_cast<uint32_t>(random())});
      Chip copy = chip;
      chip.run(300, never);
      Tracer tracer(run % 2, 100);
      copy.set_profiling(true);
      for (int slice = 0; slice < 100; ++slice) {
        slice % 2 ? copy.run(3, never) : tracer.run(copy, 3, never);
        if (slice != 2 || run % 8) continue;
        run_damaged(copy, random);
        copy.restore(copy.save());
        copy.show(light.data(), 0, kEndOfTime);
      }
      if (state_of(chip) != state_of(copy)) {
        std::printf("slices change the result with seed %u, run %d\n", seed, run);
        return 1;
      }
      chip.pardout().collect();
    }
    for (int asip = 0; asip < kAsipCount; ++asip) instructions += chip.asip(asip).instructions;
  }
  std::printf("%llu instructions\n", static_cast<unsigned long long>(instructions));
  return instructions > 100000 ? 0 : 1;
}
