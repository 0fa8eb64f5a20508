// Reconstruction, as raising unsigned values; minima and signed pixels have bits flipped for it.
//
// Raster scans go down and up in turn, over only those vectors that a change has come near. Strips
// settle on their own first, each in its thread's cache. Scans are many times quicker than a queue,
// but a maze can need any number of them, so they have a budget. What is left after that goes to a
// queue that takes the highest value first, in which each pixel is raised once.
#include <array>

#include "morpho/bucket_queue.h"
#include "morpho/grid.h"
#include "morpho/morpho.h"
#include "morpho/runs.h"
#include "morpho/sweeps.h"

namespace vsoc::morpho {
namespace {

// In passes over the rows; these many cost about what the queue does.
constexpr size_t kStripBudget = 24, kFinalBudget = 48;
constexpr size_t kRowsPerVector = 8;  // how many idle words are skipped in the time of one vector
constexpr double kTypicalPasses = 60;
constexpr int kLeastStripRows = 32;

class Reconstruction {
 public:
  Reconstruction(const View& like, const Element& element)
      : grid_(like, element),
        type_(traits_of(like.type).as_unsigned),
        value_memory_(grid_.size() * like.pixel_bytes()),
        limit_memory_(grid_.size() * like.pixel_bytes()),
        values_(grid_.inside(value_memory_, like, type_)),
        limits_(grid_.inside(limit_memory_, like, type_)),
        sweep_(sweep_over(values_, element)),
        kernels_(scan_kernels(chosen_isa())),
        lanes_(kernels_.vector_bytes / like.pixel_bytes()),
        vectors_((like.width + lanes_ - 1) / lanes_),
        words_((vectors_ + 63) / 64) {
    grid_.clear_frame(value_memory_, like, like.pixel_bytes());
    grid_.clear_frame(limit_memory_, like, like.pixel_bytes());
    for (auto& bits : pending_) bits.resize((words_ + 2) * like.height);
    if (!sweep_) return;
    sweep_->limits = limits_.data;
    sweep_->words = words_;
    for (const int direction : {kDown, kUp}) sweep_->pending[direction] = &pending_[direction][1];
  }

  void run(const View& out, const View& marker, const View& limit, int flip) {
    const int64_t rows = out.height;
    const int threads = threads_for(out.bytes() * kTypicalPasses * kPassCost);
    const int64_t cached = 2 * values_.stride * rows / vsoc_get_topology().l2_bytes + 1;
    const int64_t wanted =
        splits_all_work() ? 2 * threads : (cached + threads - 1) / threads * threads;
    const int strips =
        std::clamp<int64_t>(rows / (splits_all_work() ? 2 : kLeastStripRows), 1, wanted);
    const auto seam = [&](int halves) -> int { return rows * halves / (2 * strips); };

    for_parts(strips, threads, [&](int strip) {
      const int first = seam(2 * strip), end = seam(2 * strip + 2);
      load(marker, limit, flip, first, end);
      settle(first, end, kStripBudget);
    });
    for (int strip = 1; strip < strips; ++strip) mark_seam(seam(2 * strip));
    if (strips > 2) {  // again, with the seams in the middle
      for_parts(strips - 1, threads,
                [&](int strip) { settle(seam(2 * strip + 1), seam(2 * strip + 3), kStripBudget); });
      for (int strip = 0; strip < strips; ++strip) mark_seam(seam(2 * strip + 1));
    }
    if (!settle(0, rows, kFinalBudget)) {
      with_unsigned_type(type_, [&](auto zero) { finish_by_queue<decltype(zero)>(); });
    }
    combine(kBitXor, out, values_, flip);
  }

 private:
  uint64_t* pending(int direction, int y) { return &pending_[direction][1 + y * (words_ + 2)]; }

  void mark_row(int direction, int y) {
    std::fill_n(pending(direction, y), words_, ~uint64_t{0});
    pending(direction, y)[words_ - 1] >>= words_ * 64 - vectors_;
  }

  void mark_seam(int y) {
    mark_row(kDown, y);
    mark_row(kUp, y - 1);
  }

  void load(const View& marker, const View& limit, int flip, int first, int end) {
    const auto& combine = pixel_kernels(chosen_isa()).of[type_].combine;
    alignas(simd::kWidestVector) std::array<std::byte, simd::kWidestVector> bits;
    fill_bytes(bits.data(), bits.size(), type_, flip);
    const auto row = [](const View& view, int y) { return Run{view.row(y), ~size_t{0}}; };
    for (int y = first; y < end; ++y) {
      combine[kBitXor](limits_.row(y), row(limit, y), {bits.data(), 0}, limit.width);
      if (flip) combine[kBitXor](values_.row(y), row(marker, y), {bits.data(), 0}, limit.width);
      combine[kLeast](values_.row(y), row(flip ? values_ : marker, y), row(limits_, y),
                      limit.width);
      for (const int direction : {kDown, kUp}) mark_row(direction, y);
    }
  }

  // Whether the rows have become stable within the budget.
  bool settle(int first, int end, size_t passes) {
    if (!sweep_) return false;
    Sweep sweep = *sweep_;
    sweep.first_row = first;
    sweep.end_row = end;
    const size_t rows = end - first, budget = passes * rows * vectors_;
    for (size_t spent = 0; spent < budget; spent += 1 + 2 * rows * words_ / kRowsPerVector) {
      stop_if_interrupted();
      const size_t down = kernels_.of[type_].reconstruct[kDown](sweep);
      const size_t up = kernels_.of[type_].reconstruct[kUp](sweep);
      if (up == 0) return true;
      spent += down + up;
    }
    return false;
  }

  template <class T>
  void finish_by_queue() {
    T* const values = value_memory_.get<T>();
    const T* const limits = limit_memory_.get<T>();
    const size_t top = range_of(type_).high;
    BucketQueue<size_t> queue(top + 1);
    const auto can_raise_another = [&](size_t from) {
      const auto& steps = grid_.steps(from);
      return std::any_of(steps.begin(), steps.end(), [&](ptrdiff_t step) {
        return values[from + step] < std::min(values[from], limits[from + step]);
      });
    };
    for (int y = 0; y < values_.height; ++y) {
      stop_if_interrupted();
      for (size_t vector = 0; vector < vectors_; ++vector) {
        if (sweep_ && !is_near_pending(vector, y)) continue;
        const int end = std::min<size_t>((vector + 1) * lanes_, values_.width);
        for (size_t at = grid_.index(vector * lanes_, y); at < grid_.index(end, y); ++at) {
          if (can_raise_another(at)) queue.push(top - values[at], at);
        }
      }
    }
    for (Pacer pacer; !queue.empty(); pacer.step()) {
      const T level = top - queue.lowest();
      const size_t from = queue.pop();
      if (values[from] != level) continue;  // it was raised since, and has been seen
      for (const ptrdiff_t step : grid_.steps(from)) {
        const size_t to = from + step;
        const T raised = std::min(level, limits[to]);
        if (values[to] >= raised) continue;
        values[to] = raised;
        queue.push(top - raised, to);
      }
    }
  }

  bool is_near_pending(size_t vector, int y) {
    uint64_t found = 0;
    for (int row = std::max(y - 1, 0); row <= std::min(y + 1, values_.height - 1); ++row) {
      for (size_t at = vector - (vector > 0); at <= vector + 1; ++at) {
        found |= (pending(kDown, row)[at / 64] | pending(kUp, row)[at / 64]) >> at % 64;
      }
    }
    return found & 1;
  }

  Grid grid_;
  Type type_;
  Memory value_memory_, limit_memory_;
  View values_, limits_;
  std::optional<Sweep> sweep_;
  const ScanKernels& kernels_;
  size_t lanes_, vectors_, words_;
  std::vector<uint64_t> pending_[2];
};

}  // namespace

void reconstruct(Extreme which, const View& out, const View& marker, const View& limit,
                 const Element& element) {
  require_alike(marker, limit);
  require_alike(marker, out);
  if (out.empty()) return;
  Reconstruction(out, element).run(as_unsigned(out), marker, limit, flip_for(which, out.type));
}

}  // namespace vsoc::morpho
