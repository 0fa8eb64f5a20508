#include "hisui/runtime.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "hisui/sweep.h"

namespace hisui {
namespace {

constexpr auto kTimeBetweenQuestions = std::chrono::milliseconds(20);
constexpr int32_t kSmallBatch = 8;
constexpr int kTreeLanes = 16;
constexpr double kSmallStageCycles = 20'000;  // not worth asking the system about its cores

alignas(64) const unsigned char kZeroPixel[64] = {};

int64_t row_bytes(const Buffer& buffer) { return int64_t{buffer.width} * buffer.pixel_bytes; }

bool is_unique(const Buffer& buffer) { return buffer.block && buffer.block->users == 1; }

// Term x goes to lane x mod 16, and the lanes are then added in halves.
template <class T>
T tree_sum(const T* terms, int64_t count) {
  T lanes[kTreeLanes] = {};
  int64_t x = 0;
  for (; x + kTreeLanes <= count; x += kTreeLanes) {
    for (int lane = 0; lane < kTreeLanes; ++lane) lanes[lane] += terms[x + lane];
  }
  for (int lane = 0; x < count; ++lane) lanes[lane] += terms[x++];
  for (int half = kTreeLanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
  }
  return lanes[0];
}

// A side of 0 is the part's own.
template <class Body>
int in_blocks(Part part, int64_t width, int64_t height, const Body& body) {
  const auto end = [](int32_t start, int64_t side, int32_t last) {
    return static_cast<int32_t>(side ? std::min<int64_t>(last, start + side) : last);
  };
  for (Part block = part; block.y0 < part.y1; block.y0 = block.y1) {
    block.y1 = end(block.y0, height, part.y1);
    for (block.x0 = part.x0; block.x0 < part.x1; block.x0 = block.x1) {
      block.x1 = end(block.x0, width, part.x1);
      if (const int status = body(block)) return status;
    }
  }
  return kDone;
}

}  // namespace

Buffer borrow(void* data, int64_t stride, int32_t width, int32_t height, int32_t pixel_bytes) {
  if (width == 0 || height == 0) {
    return {const_cast<unsigned char*>(kZeroPixel), 0, width, height, pixel_bytes, nullptr};
  }
  return {static_cast<unsigned char*>(data), stride, width, height, pixel_bytes, nullptr};
}

bool overlap(const Buffer& a, const Buffer& b) {
  const auto span = [](const Buffer& buffer) {
    const auto first = reinterpret_cast<intptr_t>(buffer.data);
    const intptr_t last = first + buffer.stride * (buffer.height - 1);
    return std::pair(std::min(first, last),
                     std::max(first, last) + int64_t{buffer.width} * buffer.pixel_bytes);
  };
  return a.data && b.data && span(a).first < span(b).second && span(b).first < span(a).second;
}

// The table's entries.
struct Functions {
  static Session& of(Call* call) { return *static_cast<Session*>(call); }

  static int allocate(Call* call, Buffer* buffer, int64_t width, int64_t height,
                      int32_t pixel_bytes, bool zero, const Buffer* place) {
    if (width > kMaxExtent || height > kMaxExtent || width * height > INT64_MAX / 64) {
      return kOutOfMemory;
    }
    Buffer fresh = borrow(nullptr, width * pixel_bytes, width, height, pixel_bytes);
    const size_t bytes = fresh.stride * height;
    if (place && place->data && place->width == width && place->height == height) {
      fresh = *place;
    } else if (bytes > 0) {
      const bool reuse = is_unique(*buffer) && buffer->block->capacity == bytes;
      if (!reuse) of(call).release(*buffer);
      fresh.block = reuse ? std::exchange(buffer->block, nullptr) : of(call).new_block(bytes);
      if (fresh.block == nullptr) return kOutOfMemory;
      fresh.data = fresh.block->pixels();
    }
    of(call).release(*buffer);
    *buffer = fresh;
    if (zero) {
      of(call).for_rows(fresh,
                        [&](int32_t y) { std::memset(fresh.row<char>(y), 0, row_bytes(fresh)); });
    }
    return kDone;
  }

  static int make_unique(Call* call, Buffer* buffer) {
    const size_t bytes = row_bytes(*buffer) * buffer->height;
    return is_unique(*buffer) || bytes == 0 ? kDone : of(call).move_to_new_block(*buffer, bytes);
  }

  static int grow(Call* call, Buffer* buffer, int64_t rows) {
    if (rows == 0) return kDone;
    if (buffer->height + rows > kMaxExtent) return kOutOfMemory;
    const size_t bytes = row_bytes(*buffer) * (buffer->height + rows);
    if (!is_unique(*buffer) || buffer->block->capacity < bytes) {
      if (const int status = of(call).move_to_new_block(*buffer, 2 * bytes + 256)) return status;
    }
    buffer->height += static_cast<int32_t>(rows);
    return kDone;
  }

  static void share(Call* call, Buffer* buffer, const Buffer* source) {
    const Buffer shared = *source;
    if (shared.block) ++shared.block->users;
    of(call).release(*buffer);
    *buffer = shared;
  }

  template <class T>
  static int sum_as(Call* call, const Buffer& terms, double* sum) {
    Buffer rows{};
    if (const int status = allocate(call, &rows, terms.height, 1, sizeof(T), true, nullptr)) {
      return status;
    }
    of(call).for_rows(
        terms, [&](int32_t y) { rows.row<T>(0)[y] = tree_sum(terms.row<T>(y), terms.width); });
    *sum = tree_sum(rows.row<T>(0), terms.height);
    of(call).release(rows);
    return kDone;
  }

  static int fail(Call* call, int check, int64_t first, int64_t second) {
    const std::lock_guard lock(of(call).mutex_);
    of(call).failures_.push_back({check, first, second});
    return check;
  }

  static int yield(Call* call, int stream, const Buffer* item) {
    share(call, &of(call).yielded.emplace_back(stream, Buffer{}).second, item);
    return kDone;
  }

  static constexpr Runtime kTable = {
      kAbiVersion,
      allocate,
      make_unique,
      grow,
      share,
      [](Call* call, Buffer* buffer) { of(call).release(*buffer); },
      [](Call* call, const Buffer* terms, double* sum) {
        return (terms->pixel_bytes == sizeof(float) ? sum_as<float> : sum_as<double>)(call, *terms,
                                                                                      sum);
      },
      [](Call* call, const Stage* stage) { return of(call).plan(*stage); },
      [](Call* call, const Stage* stage, const Plan* plan, int (*body)(const void*, Part),
         const void* closure) {
        return of(call).run(*stage, *plan, [=](Part part) { return body(closure, part); });
      },
      [](Call* call, const Pipeline* pipeline, const Plan* plan, Part part,
         const RowKernel* stages) -> int {
        try {
          return sweep(call, *pipeline, *plan, part, stages);
        } catch (const std::bad_alloc&) {
          return kOutOfMemory;
        }
      },
      [](Call* call) { return of(call).cancelled(); },
      fail,
      yield,
  };
};

Session::Session(const Options& options) : Call{&Functions::kTable}, options_(options) {}

Session::~Session() {
  while (blocks_) vsoc_free(std::exchange(blocks_, blocks_->next));
}

Block* Session::new_block(size_t bytes) {
  void* memory = vsoc_allocate(sizeof(Block) + bytes);
  if (memory == nullptr) return nullptr;
  Block* block = new (memory) Block;
  block->capacity = bytes;
  const std::lock_guard lock(mutex_);
  block->next = std::exchange(blocks_, block);
  if (block->next) block->next->previous = block;
  return block;
}

void Session::unlink(Block* block) {
  const std::lock_guard lock(mutex_);
  (block->previous ? block->previous->next : blocks_) = block->next;
  if (block->next) block->next->previous = block->previous;
}

void Session::release(Buffer& buffer) {
  Block* block = std::exchange(buffer.block, nullptr);
  if (block == nullptr || --block->users > 0) return;
  unlink(block);
  vsoc_free(block);
}

int Session::move_to_new_block(Buffer& buffer, size_t capacity) {
  Buffer moved = buffer;
  moved.block = new_block(capacity);
  if (moved.block == nullptr) return kOutOfMemory;
  moved.data = moved.block->pixels();
  moved.stride = row_bytes(buffer);
  copy(moved, buffer);
  release(buffer);
  buffer = moved;
  return kDone;
}

void* Session::take(Buffer& buffer) {
  if (!is_unique(buffer) && move_to_new_block(buffer, row_bytes(buffer) * buffer.height)) {
    return nullptr;
  }
  unlink(buffer.block);
  return std::exchange(buffer.block, nullptr);
}

void Session::copy(const Buffer& to, const Buffer& from) {
  for_rows(to, [&](int32_t y) { std::memcpy(to.row<char>(y), from.row<char>(y), row_bytes(to)); });
}

void Session::for_rows(const Buffer& buffer, const std::function<void(int32_t)>& body) {
  if (buffer.width == 0) return;
  const auto rows = [&](Part part) {
    for (int32_t y = part.y0; y < part.y1; ++y) body(y);
    return 0;
  };
  // A unit is a whole row here. A worker does its own, as the pool is taken.
  const float cycles = static_cast<float>(row_bytes(buffer)) / 8;
  const Stage stage{0, 1, 0, buffer.height, Pattern::kMap, Split::kAny, false, false, 1, 0, cycles};
  if (cycles * buffer.height < kSmallStageCycles || std::this_thread::get_id() != caller_) {
    rows({0, 0, 1, 0, buffer.height});
  } else {
    run(stage, plan(stage), rows);
  }
}

Plan Session::plan(const Stage& stage) {
  const double units = (1.0 * stage.x1 - stage.x0) * (1.0 * stage.y1 - stage.y0);
  if (!options_.paper_policy && units * (stage.cycles + stage.bytes) < kSmallStageCycles) {
    return {stage.x1 > stage.x0 && stage.y1 > stage.y0, 1, 0, false, false, 0, kSmallBatch};
  }
  if (!machine_) machine_ = vsoc_get_topology();
  return make_plan(stage, options_, *machine_);
}

int Session::run(const Stage& stage, const Plan& plan, const std::function<int(Part)>& body) {
  const int32_t rows = row_step(stage);
  const int32_t block_rows = stage.panel_bytes > 0 ? stage.panel_rows + stage.run_rows : 0;
  const auto cut = [&](int64_t first, int64_t end, int index, int64_t step) {
    const int64_t steps = (end - first + step - 1) / step;
    return static_cast<int32_t>(std::min(end, first + steps * index / plan.parts * step));
  };
  int statuses[kMaxParts];
  auto one_part = [&](int index) {
    Part part{index, stage.x0, stage.x1, stage.y0, stage.y1};
    if (splits_columns(stage)) {
      part.x0 = cut(stage.x0, stage.x1, index, 64);
      part.x1 = cut(stage.x0, stage.x1, index + 1, 64);
    } else {
      part.y0 = cut(stage.y0, stage.y1, index, rows);
      part.y1 = cut(stage.y0, stage.y1, index + 1, rows);
    }
    statuses[index] = in_blocks(part, plan.block_width, block_rows, [&](Part block) {
      return stage.panel_bytes > 0 && cancelled() ? kCancelled : body(block);
    });
  };
  struct Context {
    decltype(one_part)& run;
    Session& session;
  } context{one_part, *this};
  const vsoc_job job{[](void* self, int part) { static_cast<Context*>(self)->run(part); },
                     [](void* self) { static_cast<Context*>(self)->session.cancelled(); },
                     &context,
                     plan.parts,
                     plan.threads,
                     plan.pin};
  vsoc_parallel_for(&job);
  if (cancelled_) return kCancelled;
  const int* failed =
      std::find_if(statuses, statuses + plan.parts, [](int s) { return s != kDone; });
  return failed == statuses + plan.parts ? kDone : *failed;
}

bool Session::cancelled() {
  if (!cancelled_ && interrupted && std::this_thread::get_id() == caller_) {
    const auto now = std::chrono::steady_clock::now();
    if (!last_asked_) last_asked_ = now;
    if (now - *last_asked_ > kTimeBetweenQuestions) {
      last_asked_ = now;
      cancelled_ = interrupted();
    }
  }
  return cancelled_;
}

Session::Failure Session::failure(int check) const {
  return *std::find_if(failures_.begin(), failures_.end(),
                       [check](const Failure& each) { return each.check == check; });
}

}  // namespace hisui
