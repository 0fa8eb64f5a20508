// Plays a host's script, which may be any bytes, on three chips that must stay alike: one steps
// every instruction, one fast-forwards, and one is run in slices, traced, profiled, stopped at
// breakpoints and restored from snapshots. tests/fuzz/targets/machine_code.py writes scripts too.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "chip/chip.h"
#include "chip/tracer.h"

namespace vsoc::chip::testing {

// A script is 16 bytes of sizes and 4 of noise, then commands: this byte, and three of argument.
enum Command : uint8_t {
  kExchange,    // the length of an SPI frame, which follows
  kRun,         // cycles in the low 16 bits, and the length of a slice above them
  kScene,       // from the lowest byte: seed, bits of brightness, a picture's cycles / 16, or 0
  kGpio,        // the levels
  kIdle,        // cycles in the low 16 bits, and a shift above them
  kRestore,     // nothing
  kDamage,      // an offset in the snapshot in the low 16 bits, and a byte to put there
  kBreakpoint,  // an address in the low 16 bits, and the ASIP above them
  kCommands
};

class ScriptPlayer {
 public:
  ScriptPlayer(std::string_view script, Tick most_cycles)
      : script_(script),
        cycles_left_(most_cycles),
        stepped_(read_config(), kernels(vsoc_isa_select())),
        fast_(stepped_),
        watched_(stepped_) {
    stepped_.set_fast_forward(false);
    watched_.set_profiling(true);
    for (Chip* chip : chips()) chip->begin_scene();
  }

  // Aborts on a difference.
  void play() {
    while (!script_.empty()) {
      const uint32_t command = take(1) % kCommands, argument = take(3);
      obey(static_cast<Command>(command), argument);
    }
  }

  uint64_t instructions() const {
    uint64_t total = 0;
    for (int index = 0; index < kAsipCount; ++index) total += fast_.asip(index).instructions;
    return total;
  }

 private:
  static void require(bool holds, const char* problem) {
    if (holds) return;
    std::fprintf(stderr, "%s\n", problem);
    std::abort();
  }
  static bool never() { return false; }
  std::array<Chip*, 3> chips() { return {&stepped_, &fast_, &watched_}; }

  // ---- Reading the script ----

  // The lowest byte first, and zeros past the end.
  uint32_t take(int bytes) {
    uint32_t value = 0;
    for (int index = 0; index < bytes && !script_.empty(); ++index, script_.remove_prefix(1)) {
      value |= uint32_t{static_cast<uint8_t>(script_[0])} << 8 * index;
    }
    return value;
  }
  int up_to(int most) { return static_cast<int>(1 + take(1) % most); }

  Config read_config() {
    Config config{};
    config.rows = up_to(80);
    config.columns = up_to(256);
    config.pe_registers = 1 + up_to(31);
    config.activity_depth = up_to(127);
    config.program_words = 8 * up_to(256);
    config.data_words = up_to(256);
    config.stack_depth = up_to(256);
    config.return_depth = up_to(64);
    config.mailbox_depth = up_to(4);
    config.bus_words = up_to(8);
    config.fifo_words = std::max({up_to(64), config.bus_words, 2});
    config.nominal_exposure = 8 << up_to(13);
    for (int& divider : config.dividers) divider = up_to(4);
    config.pardout_divider = up_to(4);
    if (const uint32_t bits = take(4); bits & 1) config.noise = noise_of(bits >> 1);
    return config;
  }

  // Each figure is vsoc.Noise's default, or at an end of the range that it allows.
  static Noise noise_of(uint32_t bits) {
    const auto figure = [&](double usual, double low = 0, double high = 1e12) {
      const uint32_t choice = std::exchange(bits, bits >> 2) & 3;
      return choice < 2 ? usual : choice == 2 ? low : high;
    };
    return {bits,
            figure(1) != 0,
            figure(0) != 0,
            figure(0.025, 1e-6, 1e3),
            figure(12000, 1, INFINITY),
            figure(40, 1e-3, 1e6),
            figure(10),
            figure(1000),
            figure(0.01, 0, 1),
            figure(8),
            figure(200),
            figure(1),
            figure(0.1),
            figure(0.1),
            figure(0, -1e6, 1e6),
            figure(INFINITY, 1, 300)};
  }

  // ---- The commands ----

  void obey(Command command, uint32_t argument) {
    const uint32_t low = argument & 0xffff, high = argument >> 16;
    switch (command) {
      case kExchange: return exchange(low);
      case kRun: return run(low, 1 + high);
      case kScene:
        for (Chip* chip : chips()) {
          show_missing_light(*chip);
          chip->begin_scene();
        }
        scene_ = {low & 0xff, (low >> 8) % 32, high};
        return;
      case kGpio:
        for (Chip* chip : chips()) chip->set_gpio_inputs(static_cast<uint16_t>(low));
        return;
      case kIdle:
        // A scene that moves would be asked for each picture of that time.
        return on_all([&](Chip& chip) {
          if (!scene_.period) chip.idle(Tick{low} << high % 49);
          return chip.now();
        });
      case kRestore: return restore();
      case kDamage: return run_damaged(low, static_cast<char>(high));
      default:
        breakpoints_[high % kAsipCount] = {low % watched_.asip(0).program_words()};
        watched_.set_breakpoints(high % kAsipCount, breakpoints_[high % kAsipCount], 0);
    }
  }

  // All give the same answer, or all refuse.
  template <class Action>
  void on_all(Action action) {
    const auto answer = [&](Chip& chip) -> std::optional<decltype(action(chip))> {
      try {
        return action(chip);
      } catch (const std::invalid_argument&) {
        return std::nullopt;
      }
    };
    const auto expected = answer(stepped_);
    require(answer(fast_) == expected, "fast-forwarding changes an answer");
    require(answer(watched_) == expected, "watching changes an answer");
  }

  void exchange(size_t length) {
    const std::string_view request = script_.substr(0, length);
    script_.remove_prefix(request.size());
    on_all([&](Chip& chip) {
      std::vector<uint8_t> bytes(request.begin(), request.end());
      chip.exchange(bytes);
      return bytes;
    });
  }

  void run(Tick cycles, Tick slice) {
    cycles = std::min(cycles, cycles_left_);
    const Tick start = stepped_.now();
    const Stop stop = run_lit(stepped_, cycles, nullptr);
    cycles_left_ -= stepped_.now() - start;
    require(run_lit(fast_, cycles, nullptr) == stop, "fast-forwarding changes the stop");
    require(saved(fast_) == saved(stepped_), "fast-forwarding changes the state");

    Tracer tracer(slice % 2, 100);
    Stop watched_stop = Stop::kCycleLimit;
    for (int turn = 0; watched_stop == Stop::kCycleLimit; ++turn) {
      // Slices grow, so that some are long enough to fast-forward.
      const Tick part = std::min(slice * (1 + turn / 8), start + cycles - watched_.now());
      watched_stop = run_lit(watched_, part, turn % 2 ? nullptr : &tracer);
      if (part == 0 || watched_.now() == kLastTick) break;
    }
    require(watched_stop == stop, "watching changes the stop");
    require(saved(watched_) == saved(stepped_), "watching changes the state");
    for (Chip* chip : chips()) chip->pardout().collect();
  }

  // From a state that differs in all that a snapshot holds.
  void restore() {
    const std::string snapshot = saved(watched_);
    Chip blank(watched_.config(), watched_.pes().kernels());
    watched_.restore(blank.save());
    watched_.restore(snapshot);
    require(watched_.save() == snapshot, "a snapshot does not restore");
  }

  // A snapshot with a wrong byte is refused and changes nothing, or else is some other state.
  void run_damaged(size_t offset, char byte) {
    const std::string intact = fast_.save();
    if (damaged_.size() != intact.size()) damaged_ = intact;  // otherwise the damage adds up
    damaged_[offset % damaged_.size()] = byte;
    Chip chip = fast_;
    try {
      chip.restore(damaged_);
    } catch (const std::invalid_argument&) {
      require(chip.save() == intact, "a snapshot that is refused changes the chip");
      return damaged_.clear();
    }
    chip.set_profiling(true);
    show(chip, 0, kEndOfTime);
    Tracer(true, 100).run(chip, 20, never);
    chip.run(300, never);
    chip.pardout().collect();
  }

  // ---- Running ----

  // Goes on after each breakpoint, and each request for light.
  Stop run_lit(Chip& chip, Tick cycles, Tracer* tracer) {
    const Tick start = chip.now();
    for (;;) {
      const Tick left = cycles - (chip.now() - start);
      const Stop stop = tracer ? tracer->run(chip, left, never) : chip.run(left, never);
      if (stop == Stop::kLight) {
        show_at(chip, chip.light_wanted());
      } else if (stop == Stop::kBreakpoint) {
        for (int index = 0; index < kAsipCount; ++index) {
          if (!chip.is_at_breakpoint(index, chip.now())) continue;
          chip.set_breakpoints(index, breakpoints_[index], chip.asip(index).instructions + 1);
        }
      } else {
        return stop;
      }
    }
  }

  void show(Chip& chip, Tick begin, Tick end) const {
    std::minstd_rand random(1 + scene_.seed + 256 * static_cast<uint16_t>(begin));
    // With an odd seed, levels lie exactly on the comparator's thresholds.
    const uint32_t mask = ((1u << scene_.bits) - 1) & (scene_.seed & 1 ? ~255u : ~0u);
    std::vector<uint32_t> light(chip.config().rows * chip.config().columns);
    for (uint32_t& level : light) level = random() & mask;
    chip.show(light.data(), begin, end);
  }

  void show_at(Chip& chip, Tick tick) const {
    if (!scene_.period) return show(chip, 0, kEndOfTime);
    const Tick length = 16 * scene_.period, begin = tick - tick % length;
    show(chip, begin, begin + length);
  }

  void show_missing_light(Chip& chip) const {
    while (const auto tick = chip.missing_light()) show_at(chip, *tick);
  }

  std::string saved(Chip& chip) const {
    show_missing_light(chip);
    return chip.save();
  }

  struct Scene {
    uint32_t seed = 0, bits = 16, period = 0;
  };

  std::string_view script_;
  Tick cycles_left_;
  Chip stepped_, fast_, watched_;
  Scene scene_;
  std::array<std::vector<uint32_t>, kAsipCount> breakpoints_;
  std::string damaged_;
};

}  // namespace vsoc::chip::testing
