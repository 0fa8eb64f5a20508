// Sharing an image's rows among the threads, and stopping when the user asks.
#pragma once

#include <functional>

#include "simd/cpu.h"

#pragma GCC visibility push(default)
namespace vsoc::morpho {

struct Interrupted {};

// While one exists, the operators that this thread runs ask it now and then whether to go on, and
// throw Interrupted if not.
class Interruption {
 public:
  explicit Interruption(bool (*is_wanted)());
  Interruption(const Interruption&) = delete;
  ~Interruption();

 private:
  bool (*outer_)();
};

// About as costly as reading the clock.
void stop_if_interrupted();

// The instruction set to use. Throws Invalid if VSOC_ISA names one that cannot be.
vsoc_isa chosen_isa();

// For tests: makes even tiny images go in several strips, on all threads.
void split_all_work(bool wanted);
bool splits_all_work();

// How many threads work of this estimated length deserves.
int threads_for(double nanoseconds);

// Calls run(part) for each part, and passes the first exception on.
void for_parts(int parts, int threads, const std::function<void(int)>& run);

// Calls run(first, end) on strips that cover the rows. `halo` is the number of extra rows that a
// strip has to compute.
void for_strips(int rows, double nanoseconds, int halo, const std::function<void(int, int)>& run);

}  // namespace vsoc::morpho
#pragma GCC visibility pop
