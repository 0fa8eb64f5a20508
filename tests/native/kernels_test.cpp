// Every build of the kernels equals the scalar one, which the Python tests hold against NumPy.
#include "chip/kernels.h"

#include <cstdio>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace vsoc::chip {
namespace generic32 {
extern const Kernels kernels;
}
namespace generic64 {
extern const Kernels kernels;
}
}  // namespace vsoc::chip

using namespace vsoc::chip;

namespace {

constexpr size_t kMargin = 67;  // sentinels on both sides, and so no alignment

// Runs each kernel once on seeded planes, and returns all that they wrote, margins included.
std::vector<uint32_t> exercise(const Kernels& k, unsigned seed) {
  std::mt19937 random(seed);
  const size_t count = 64 * (seed % 4);
  const auto plane = [&](auto zero, uint32_t mask) {
    std::vector<decltype(zero)> values(count + 2 * kMargin);
    for (auto& value : values) value = random() & mask;
    return values;
  };
  auto a = plane(uint8_t{}, 0xff), b = plane(uint8_t{}, seed % 5 ? 0xff : 0x81);
  auto out = plane(uint8_t{}, 0xff), off = plane(uint8_t{}, seed % 7 ? 5 : 0);
  auto flags = plane(uint8_t{}, kCarry | kZero | kOverflow | kNegative);
  auto light = plane(uint32_t{}, 0xffff);
  auto charge = plane(uint32_t{}, seed % 3 ? ~0u : 0x1ffff);

  std::vector<uint32_t> log;
  const auto record = [&](bool answer = false) {
    log.push_back(answer);
    for (const auto* bytes : {&out, &off, &flags})
      log.insert(log.end(), bytes->begin(), bytes->end());
    log.insert(log.end(), charge.begin(), charge.end());
  };
  const auto source = [&](const std::vector<uint8_t>& from) {
    const bool is_plane = random() % 3;
    return Source{is_plane ? &from[kMargin] : nullptr, static_cast<uint8_t>(random())};
  };
  const auto condition = [&] { return static_cast<Condition>(random() % 14); };

  for (const bool masked : {false, true}) {
    const Lanes lanes{&flags[kMargin], masked ? &off[kMargin] : nullptr, count};
    for (const auto alu : k.alu) {
      const Source first = source(random() % 2 ? a : out);
      alu(lanes, &out[kMargin], first, source(b));
      record();
    }
    k.set(lanes, &out[kMargin], condition());
    k.add_charge(lanes, &charge[kMargin], random() % 0x10000);
    k.compare_charge(lanes, &charge[kMargin], -(random() % 0x20000));
    record();
  }
  k.set_charge({&flags[kMargin], &off[kMargin], count}, &charge[kMargin], random());
  const int shift = 4 + random() % 13;
  const uint32_t whole = random() % (seed % 2 ? 3 : 1 << 15), part = random() % (1u << shift);
  k.add_light(&charge[kMargin], &light[kMargin], count, {whole, part, shift}, random());
  record(k.any_on(&off[kMargin], count));
  auto sums = plane(uint64_t{}, ~0u);
  k.integrate(&sums[kMargin], &light[kMargin], count, random() >> seed % 32);
  k.add_integral(&charge[kMargin], &sums[kMargin], count, shift, random());
  record();

  const auto key = [&] { return Key{static_cast<uint32_t>(random()), seed}; };
  std::vector<float> photo(count + 2 * kMargin), stored = photo, draws = photo;
  k.draw_normal(&draws[kMargin], count, key());
  k.collect(&stored[kMargin], &light[kMargin], count,
            {4e-4f, 0.1f, {&draws[kMargin], 0.1f}, key(), true});
  k.collect(&photo[kMargin], &light[kMargin], count,
            {0.2f, 3, {&draws[kMargin], 0.02f}, key(), seed % 3 > 0});
  const Response response{0.03f, seed % 2 * 40.f, 300};
  k.read(&charge[kMargin], &photo[kMargin], seed % 5 ? &stored[kMargin] : nullptr, count,
         {response, 0.9f, {{&draws[kMargin], 0.3f}, {}, {&draws[kMargin], 2}}, -768, 1 << 20});
  k.disturb(&charge[kMargin], count, 100, {&draws[kMargin], 30}, {&draws[kMargin], 20});
  record();

  const auto width = static_cast<int32_t>(1 + random() % 300);
  const Classes classes{-3 * width, width, 130};
  const Lanes some{nullptr, &off[kMargin], count};
  const auto table = plane(uint32_t{}, ~0u);
  std::vector<uint16_t> entries(classes.count + 1);
  for (uint16_t& entry : entries) entry = random() & 0xffff;
  record(
      k.classify(some, &light[kMargin], seed % 9 ? -1000 : 0x7000'0000, classes, &charge[kMargin]));
  k.look_up(&out[kMargin], &charge[kMargin], count, entries.data());
  log.push_back(k.largest_looked_up(&charge[kMargin], count, table.data()));
  k.add_looked_up(&charge[kMargin], &charge[kMargin], count, table.data());
  record(k.all_have(some, &off[kMargin], seed % 2));
  record(k.switch_off(&off[kMargin], &flags[kMargin], count, condition(), 6));
  record(k.any_on(&off[kMargin], count));
  record(k.exchange(&off[kMargin], count, 6, 7));
  record(k.switch_on(&off[kMargin], count, 1 + random() % 6));
  return log;
}

}  // namespace

int main() {
  std::vector<std::pair<std::string, const Kernels*>> builds = {{"generic32", &generic32::kernels},
                                                                {"generic64", &generic64::kernels}};
  for (int index = VSOC_ISA_SCALAR + 1; index < VSOC_ISA_COUNT; ++index) {
    const auto isa = static_cast<vsoc_isa>(index);
    if (vsoc_isa_available(isa)) builds.emplace_back(vsoc_isa_name(isa), &kernels(isa));
  }
  for (const auto& [name, build] : builds) {
    for (unsigned seed = 0; seed < 500; ++seed) {
      if (exercise(*build, seed) == exercise(kernels(VSOC_ISA_SCALAR), seed)) continue;
      std::printf("%s differs from scalar with seed %u\n", name.c_str(), seed);
      return 1;
    }
    std::printf("%s equals scalar\n", name.c_str());
  }
}
