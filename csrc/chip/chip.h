// The whole chip as one copyable value, and the uniforms through which a host reaches it.
//
// Within a tick the order is matrix, simd, readout, PARDOUT, and each sees what the earlier ones
// wrote. A waiting ASIP behaves as if it retried its instruction on every edge of its clock; the
// simulator skips the edges on which that must fail.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "chip/asip.h"
#include "chip/config.h"
#include "chip/fast_forward.h"
#include "chip/latch.h"
#include "chip/pardout.h"
#include "chip/pe_array.h"
#include "chip/pixel_matrix.h"
#include "chip/profiler.h"

namespace vsoc::chip {

enum class Stop {
  kIdle,         // every ASIP has finished, and the FIFO is empty
  kDeadlock,     // some wait, and nothing on the chip can end their wait
  kFault,        // an ASIP trapped; the tick in which it did is complete
  kCycleLimit,   // the budget is spent
  kInterrupted,  // the host asked
  kLight,        // `matrix` cannot go on until it is shown the scene at `light_wanted()`
  kBreakpoint,   // an ASIP is due at one in the present tick, which has not begun
};

struct Gpio {
  uint16_t in = 0, out = 0;
  uint16_t rises = 0, falls = 0;  // edges of the inputs that no wait has taken yet
};

// They count since power-on, and machine.toml describes them.
struct Counters {
  uint64_t pe_operations = 0, column_steps = 0, pixel_reads = 0, pixel_writes = 0;
  uint64_t frames = 0, latency = 0;
};

// A read pulse that probably does not give what its programmer expects.
struct Hazard {
  enum Kind { kPulseInConversion, kClippedColumn, kFullPixel, kKinds };

  Tick tick;
  uint32_t matrix_pc, simd_pc;
  Pixel pixel;
};
using Hazards = std::array<std::optional<Hazard>, Hazard::kKinds>;

class Chip {
 public:
  // Throws std::invalid_argument for an impossible configuration.
  Chip(const Config& config, const Kernels& kernels);

  // Runs the clock for at most `max_cycles`. `interrupted` is asked every few milliseconds of work.
  Stop run(Tick max_cycles, const std::function<bool()>& interrupted);

  // One SPI transaction on EGI, which takes no simulated time. `bytes` holds the request, and then
  // the reply. Throws std::invalid_argument for a malformed frame or an address that does not
  // exist.
  void exchange(std::vector<uint8_t>& bytes);

  // Lets time pass. Throws std::invalid_argument unless all ASIPs are idle.
  void idle(Tick cycles);

  // The scene; see PixelMatrix.
  template <class Level>
  void show(const Level* light, Tick begin, Tick end) {
    matrix_.show(light, begin, end, now_);
  }
  Tick light_wanted() const { return light_wanted_; }
  std::optional<Tick> missing_light() { return matrix_.missing_light({0, config_.rows}, now_); }
  void begin_scene() { matrix_.begin_scene(now_); }

  void set_gpio_inputs(uint16_t levels);
  const Gpio& gpio() const { return gpio_; }
  Pardout& pardout() { return pardout_; }
  const Config& config() const { return config_; }

  // Without fast-forwarding every instruction is stepped. The results are the same.
  void set_fast_forward(bool is_enabled) { fast_.is_enabled = is_enabled; }
  uint64_t instructions_skipped() const { return fast_.skipped; }

  // The ASIP stops before these addresses, once it has completed `from` instructions.
  void set_breakpoints(int index, const std::vector<uint32_t>& addresses, uint64_t from);
  bool is_at_breakpoint(int index, Tick tick) const;

  void set_profiling(bool is_on);
  std::vector<Profiler::Cost> take_costs(int index);

  // Returns the first of each kind since the last call. Full pixels are looked for only on request.
  Hazards take_hazards();
  void watch_pixels(bool is_on) { watches_pixels_ = is_on; }

  // `restore` needs a chip with the same configuration and programs. If the bytes are no state of
  // such a chip, it throws std::invalid_argument and changes nothing.
  std::string save() const;
  void restore(std::string_view bytes);

  // For looking inside.
  Nesting nesting() const;  // of `simd`
  Tick now() const { return now_; }
  const Asip& asip(int index) const { return asips_.at(index); }
  const PeArray& pes() const { return pes_; }
  const PixelMatrix& matrix() const { return matrix_; }
  const Latch& latch() const { return latch_; }
  const std::deque<Word>& mailbox(int from, int to) const { return mailboxes_.at(from).at(to); }

 private:
  friend class Recorder;

  static constexpr uint64_t kWorkBetweenPolls = 10'000'000;

  // How an instruction ended. Handlers find their stack arguments at `items`, the deepest first,
  // and leave their results there; the stack pointer moves only once the instruction is complete.
  struct Outcome {
    enum Kind : uint8_t { kNext, kJump, kFinish, kAgain } kind;
    uint32_t value;  // cycles for kNext, the address for kJump

    static Outcome next(uint32_t cycles = 1) { return {kNext, cycles}; }
    static Outcome jump(uint32_t address) { return {kJump, address}; }
    static Outcome finish() { return {kFinish, 0}; }
    // Not complete. The handler has set the ASIP's state and when it tries again.
    static Outcome again() { return {kAgain, 0}; }
  };

  struct Breakpoints {
    std::vector<bool> is_at;  // by address; empty for none
    uint64_t from = 0;
  };

  // chip.cpp
  void step(Asip& asip);
  void step_alone(Asip& asip);
  void retire(Asip& asip, const Instruction& instruction, Outcome outcome);
  Outcome wait_for(Asip& asip, State state, uint32_t detail);
  bool wait_is_over(const Asip& asip) const;
  void review_waits(int after);
  Stop settle();
  Stop pause(Tick tick, Stop reason);

  // execute_*.cpp
  Outcome execute_base(Asip& asip, const Instruction& instruction, Word* items);
  Outcome execute_control(Asip& asip, const Instruction& instruction, Word* items);
  Outcome execute_between(Asip& asip, const Instruction& instruction, Word* items);
  Outcome execute_matrix(Asip& asip, const Instruction& instruction, Word* items);
  Outcome execute_simd(const Instruction& instruction, Word* items);
  Outcome execute_readout(Asip& asip, const Instruction& instruction, Word* items);
  void pulse(Range rows, int width);
  Outcome meet(Asip& asip, uint32_t members);
  bool fifo_takes(Asip& asip, int words);
  template <int kColumnsPerWord, class Pack>
  Outcome burst(Asip& asip, Word* items, Pack pack);
  Outcome continue_at(Asip& asip, Word* items, int column);
  Range columns_at(const Word* items) const {
    return Range::checked(items[0], items[1], config_.columns, Fault::kColumns);
  }

  // fast_forward.cpp
  bool is_at_loop_head() const;
  std::shared_ptr<const Shortcut> find_shortcut();
  bool begin_skip();
  void commit_skip();
  void cancel_skip();

  // inspect.cpp and snapshot.cpp
  void note(Hazard::Kind kind, Pixel pixel);
  void transfer(Archive& archive);

  // egi.cpp
  uint32_t read_register(uint32_t address);
  void write_register(uint32_t address, uint32_t value);
  void reset();

  Config config_;
  Tick now_ = 0;
  Tick limit_ = 0;  // the present run ends before this tick
  std::array<Asip, kAsipCount> asips_;
  std::array<std::array<std::deque<Word>, kAsipCount>, kAsipCount> mailboxes_;
  PixelMatrix matrix_;
  Tick exposure_ends_ = 0;
  Tick light_wanted_ = 0;
  Tick frame_lit_until_ = kEndOfTime;  // for the first row that this run has read
  PeArray pes_;
  Latch latch_;
  Pardout pardout_;
  Gpio gpio_;
  Counters counters_;
  FastForward fast_;
  Profiler profiler_;
  std::array<Breakpoints, kAsipCount> breakpoints_;
  bool has_breakpoints_ = false, watches_pixels_ = false;
  Hazards hazards_;
  uint64_t work_ = 0;  // roughly nanoseconds of host time since `interrupted` was last asked
};

}  // namespace vsoc::chip
