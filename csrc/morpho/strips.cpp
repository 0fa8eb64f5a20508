#include "morpho/strips.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <string>

#include "morpho/image.h"
#include "parallel/parallel.h"

namespace vsoc::morpho {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kBetweenQuestions{30};
constexpr double kLeastPerThread = 5e3, kMostPerStrip = 20e6;  // nanoseconds

std::atomic<bool> is_all_split{false};
thread_local bool (*is_stop_wanted)() = nullptr;
thread_local Clock::time_point next_question;
thread_local const std::atomic<bool>* job_has_failed = nullptr;

struct Job {
  const std::function<void(int)>& run;
  std::atomic<bool> failed{false};
  std::exception_ptr failure{};

  template <class Step>
  void attempt(Step step) {
    if (failed) return;
    const auto* const outer = job_has_failed;
    job_has_failed = &failed;
    try {
      step();
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    job_has_failed = outer;
  }
};

}  // namespace

Interruption::Interruption(bool (*is_wanted)()) : outer_(is_stop_wanted) {
  is_stop_wanted = is_wanted;
  next_question = Clock::now() + kBetweenQuestions;
}

Interruption::~Interruption() { is_stop_wanted = outer_; }

void stop_if_interrupted() {
  if (job_has_failed && *job_has_failed) throw Interrupted();
  if (!is_stop_wanted || Clock::now() < next_question) return;
  if (is_stop_wanted()) throw Interrupted();
  next_question = Clock::now() + kBetweenQuestions;
}

vsoc_isa chosen_isa() {
  const vsoc_isa isa = vsoc_isa_select();
  if (isa != VSOC_ISA_COUNT) return isa;
  throw Invalid(std::string("VSOC_ISA names '") + std::getenv("VSOC_ISA") +
                "', which is not an instruction set of this CPU");
}

void split_all_work(bool wanted) { is_all_split = wanted; }
bool splits_all_work() { return is_all_split; }

int threads_for(double nanoseconds) {
  if (is_all_split) return vsoc_get_topology().threads;
  const double useful = nanoseconds / kLeastPerThread;
  return useful < 2 ? 1 : std::min<double>(vsoc_get_topology().threads, useful);
}

void for_parts(int parts, int threads, const std::function<void(int)>& run) {
  if (parts == 1) return run(0);
  Job job{run};
  const auto run_part = [](void* context, int part) {
    Job& self = *static_cast<Job*>(context);
    self.attempt([&] {
      stop_if_interrupted();
      self.run(part);
    });
  };
  const auto wait = [](void* context) { static_cast<Job*>(context)->attempt(stop_if_interrupted); };
  const vsoc_job work{run_part, wait, &job, parts, threads, false};
  vsoc_parallel_for(&work);
  if (job.failure) std::rethrow_exception(job.failure);
}

void for_strips(int rows, double nanoseconds, int halo, const std::function<void(int, int)>& run) {
  if (rows == 0) return;
  const int threads = threads_for(nanoseconds);
  // More strips than threads, where halos allow, let a quick thread help a late one.
  const double wanted = std::max(threads > 1 ? 4.0 : 1.0, nanoseconds / threads / kMostPerStrip);
  const double affordable = rows / (16.0 * halo + 1) / threads;
  const int each = is_all_split ? 2 : std::max(1.0, std::min(wanted, affordable));
  const int64_t parts = std::min(rows, threads * each);
  for_parts(parts, threads, [&](int part) {
    run(int64_t{rows} * part / parts, int64_t{rows} * (part + 1) / parts);
  });
}

}  // namespace vsoc::morpho
