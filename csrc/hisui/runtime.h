// The runtime's side of one call of a generated kernel.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "hisui/abi.h"
#include "parallel/parallel.h"

namespace hisui {

struct Options {
  int threads = 0;  // at most this many; 0 for no limit of our own
  int pin = -1;     // 0 or 1 overrules the policy
  bool paper_policy = false;
};

// Whether the parts are runs of columns. If not, they are runs of rows.
inline bool splits_columns(const Stage& stage) {
  if (stage.run_rows > 0) {  // whichever gives more parts; a pipeline's strips must be wide
    const int64_t runs = (stage.y1 - stage.y0) / stage.run_rows, width = stage.x1 - stage.x0;
    return stage.split == Split::kColumns ? runs * 64 < width
                                          : stage.may_block && runs * 256 < width;
  }
  return stage.split == Split::kColumns || (stage.split == Split::kAny && stage.y1 - stage.y0 == 1);
}

// Parts that are runs of rows have a multiple of this many.
inline int32_t row_step(const Stage& stage) {
  return std::max({stage.panel_rows, stage.run_rows, 1});
}

// How a stage is run on this machine. A pure function, so that `explain` can ask too.
Plan make_plan(const Stage& stage, const Options& options, const vsoc_topology& machine);

// Memory that buffers share. The pixels follow it.
struct alignas(64) Block {
  std::atomic<int> users{1};
  size_t capacity = 0;
  Block* next = nullptr;  // in the list of the call that made it
  Block* previous = nullptr;

  unsigned char* pixels() { return reinterpret_cast<unsigned char*>(this + 1); }
};

// A buffer over the caller's memory.
Buffer borrow(void* data, int64_t stride, int32_t width, int32_t height, int32_t pixel_bytes);

// Whether the bytes from the first to the last pixel of one meet those of the other.
bool overlap(const Buffer& a, const Buffer& b);

class Session : public Call {
 public:
  explicit Session(const Options& options);
  Session(const Session&) = delete;
  // Frees all memory that has not been taken, however the kernel ended.
  ~Session();

  // Asked on the caller's thread every 20 ms or so; true cancels the call.
  std::function<bool()> interrupted;

  // Makes the buffer the only user of dense memory, which the caller then frees with vsoc_free.
  // Null if there is no memory.
  void* take(Buffer& buffer);
  // The sizes must be equal.
  void copy(const Buffer& to, const Buffer& from);

  // From any thread.
  void cancel() { cancelled_ = true; }

  struct Failure {
    int check;
    int64_t first, second;
  };
  Failure failure(int check) const;
  std::vector<std::pair<int, Buffer>> yielded;

 private:
  friend struct Functions;

  Block* new_block(size_t bytes);
  void unlink(Block* block);
  void release(Buffer& buffer);
  int move_to_new_block(Buffer& buffer, size_t capacity);
  Plan plan(const Stage& stage);
  int run(const Stage& stage, const Plan& plan, const std::function<int(Part)>& body);
  void for_rows(const Buffer& buffer, const std::function<void(int32_t)>& body);
  bool cancelled();

  Options options_;
  std::optional<vsoc_topology> machine_;
  std::mutex mutex_;
  Block* blocks_ = nullptr;
  std::vector<Failure> failures_;
  std::atomic<bool> cancelled_{false};
  std::thread::id caller_ = std::this_thread::get_id();
  std::optional<std::chrono::steady_clock::time_point> last_asked_;
};

}  // namespace hisui
