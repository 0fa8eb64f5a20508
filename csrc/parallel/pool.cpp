// Workers start when a job first needs them, spin briefly after it, and then sleep.
//
// A job is open from when it is posted until the caller has run out of parts. A worker joins only
// an open job, so the caller never waits for one that is slow to wake.
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "parallel/parallel.h"
#include "parallel/topology.h"

namespace vsoc::parallel {
namespace {

using namespace std::chrono_literals;
constexpr auto kSpinTime = 100us;  // about the gap between two calls from Python
constexpr auto kWaitSlice = 10ms;

template <class Done>
bool spin_until(Done done) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

class Work {
 public:
  Work(const vsoc_job& job, int threads)
      : job_(job), threads_(threads), shares_(new Share[threads]), allowed_(allowed_cores()) {
    if (job.pin) pins_ = pinning_order(allowed_);
    for (int index = 0; index < threads; ++index) shares_[index].next = start_of(index);
  }

  int threads() const { return threads_; }
  const std::vector<int>& allowed() const { return allowed_; }
  std::vector<int> cores_for(size_t thread) const {
    return thread < pins_.size() ? std::vector<int>{pins_[thread]} : allowed_;
  }

  void run_as(int thread) {
    for (int step = 0; step < threads_; ++step) {
      const int owner = (thread + step) % threads_;
      for (int part; (part = shares_[owner].next++) < start_of(owner + 1);) {
        job_.run(job_.context, part);
      }
    }
  }

 private:
  struct alignas(64) Share {
    std::atomic<int> next;
  };

  int start_of(int thread) const { return int64_t{job_.parts} * thread / threads_; }

  const vsoc_job& job_;
  int threads_;
  std::unique_ptr<Share[]> shares_;
  std::vector<int> allowed_, pins_;
};

class Pool {
 public:
  bool try_run(const vsoc_job& job, int threads) {
    if (in_use_.exchange(true)) return false;
    Work work(job, threads);
    start_workers(threads - 1);
    {
      const std::lock_guard lock(mutex_);
      open_ = &work;
      ++posted_;
    }
    wake_.notify_all();
    if (job.pin) allow_cores(work.cores_for(0));
    work.run_as(0);
    if (job.pin) allow_cores(work.allowed());
    close(job);
    in_use_ = false;
    return true;
  }

 private:
  void close(const vsoc_job& job) {
    std::unique_lock lock(mutex_);
    open_ = nullptr;
    lock.unlock();
    const auto alone = [this] { return helping_ == 0; };
    if (spin_until(alone)) return;
    for (lock.lock(); !left_.wait_for(lock, kWaitSlice, alone); lock.lock()) {
      lock.unlock();
      if (job.while_waiting) job.while_waiting(job.context);
    }
  }

  void start_workers(int wanted) {
    if (workers_ >= wanted) return;
    sigset_t all, before;  // signals are for the program's own threads
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      for (; workers_ < wanted; ++workers_) std::thread(&Pool::serve, this, workers_ + 1).detach();
    } catch (const std::system_error&) {  // the threads that exist do the work
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void serve(int thread) {
#ifdef __linux__
    pthread_setname_np(pthread_self(), "vsoc-worker");
#endif
    std::vector<int> cores;
    for (uint64_t seen = 0;;) {
      const auto news = [&] { return posted_ != seen; };
      spin_until(news);
      std::unique_lock lock(mutex_);
      wake_.wait(lock, news);
      seen = posted_;
      Work* const work = open_;
      if (work == nullptr || thread >= work->threads()) continue;
      ++helping_;
      lock.unlock();
      if (const auto wanted = work->cores_for(thread); wanted != cores) allow_cores(cores = wanted);
      work->run_as(thread);
      lock.lock();
      if (--helping_ == 0) left_.notify_one();
    }
  }

  std::atomic<bool> in_use_{false};
  std::mutex mutex_;
  std::condition_variable wake_, left_;
  Work* open_ = nullptr;
  std::atomic<uint64_t> posted_{0};
  std::atomic<int> helping_{0};
  int workers_ = 0;
};

// Never destroyed: its workers sleep until the process ends. A child of fork has none of them, and
// so gets a pool of its own.
Pool* pool = [] {
  pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
  return new Pool;
}();

}  // namespace
}  // namespace vsoc::parallel

void vsoc_parallel_for(const vsoc_job* job) {
  const int threads = std::min(job->threads, job->parts);
  if (threads > 1 && vsoc::parallel::pool->try_run(*job, threads)) return;
  for (int part = 0; part < job->parts; ++part) job->run(job->context, part);
}
