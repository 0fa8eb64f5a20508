// Medians and other ranks: a sorting network on whole vectors for small elements, and a sliding
// histogram (Huang's method) for large ones and at the left and right edges.
#include <limits>
#include <map>

#include "morpho/kernels.h"
#include "morpho/morpho.h"
#include "morpho/runs.h"
#include "morpho/window.h"

namespace vsoc::morpho {
namespace {

size_t place_among(size_t count, double fraction) {
  return std::min<size_t>(count * fraction, count - 1);
}

// Batcher's merge exchange, without the comparators that the wanted place does not depend on.
std::vector<Comparator> network_for(size_t count, size_t wanted) {
  std::vector<Comparator> all, needed;
  size_t top = 1;
  while (2 * top < count) top *= 2;
  for (size_t p = top; p > 0; p /= 2) {
    for (size_t q = top, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p) {
      for (size_t i = 0; i + d < count; ++i) {
        if ((i & p) == r) all.push_back({uint8_t(i), uint8_t(i + d)});
      }
    }
  }
  std::vector<bool> matters(count);
  matters[wanted] = true;
  for (auto step = all.rbegin(); step != all.rend(); ++step) {
    if (!matters[step->low] && !matters[step->high]) continue;
    matters[step->low] = matters[step->high] = true;
    needed.push_back(*step);
  }
  std::reverse(needed.begin(), needed.end());
  return needed;
}

// Counts by value, by value / 16 and so on, so that a rank is found in a few short searches.
template <class T>
class Histogram {
 public:
  Histogram() {
    for (int layer = 0; layer < kLayers; ++layer) counts_[layer].resize(16 << 4 * layer);
  }

  size_t total() const { return total_; }

  void add(T value, int amount) {
    const unsigned key = value - std::numeric_limits<T>::min();
    for (int layer = 0; layer < kLayers; ++layer) {
      counts_[layer][key >> 4 * (kLayers - 1 - layer)] += amount;
    }
    total_ += amount;
  }

  T at(size_t place) const {
    size_t key = 0;
    for (const auto& counts : counts_) {
      for (key *= 16; place >= counts[key]; ++key) place -= counts[key];
    }
    return key + std::numeric_limits<T>::min();
  }

 private:
  static constexpr int kLayers = 2 * sizeof(T);
  std::vector<uint32_t> counts_[kLayers];
  size_t total_ = 0;
};

template <class T>
class Strip {
 public:
  Strip(const View& out, const View& in, const Element& element, double fraction)
      : kernel_(window_kernels(chosen_isa()).of[in.type].rank),
        out_(out),
        in_(in),
        element_(element),
        chords_(chords_of(element.points)),
        fraction_(fraction) {}

  void run(int y) {
    if (element_.points.size() > kMostRanked) return slide(y, 0, in_.width);
    window_.lay(element_, in_, y);
    if (const size_t count = window_.rows.size()) {
      const size_t place = place_among(count, fraction_);
      const auto [entry, is_new] = networks_.try_emplace(count);
      if (is_new) entry->second = network_for(count, place);
      kernel_(out_.row<T>(y) + window_.first, window_.rows.data(), count,
              {entry->second.data(), entry->second.size(), place}, window_.end - window_.first);
    }
    slide(y, 0, window_.first);
    slide(y, window_.end, in_.width);
  }

 private:
  struct Span {
    const T* row;
    int first, end;
  };

  void slide(int y, int first, int end) {
    if (first == end) return;
    spans_.clear();
    for (const Chord& chord : chords_) {
      const Offset p = element_.from_row(y, chord.first);
      if (in_.contains(0, y + p.dy))
        spans_.push_back({in_.row<T>(y + p.dy), p.dx, p.dx + chord.length});
    }
    const unsigned width = in_.width;
    add_window(first, 1);
    for (int x = first;; ++x) {
      const size_t count = histogram_.total();
      out_.row<T>(y)[x] = count ? histogram_.at(place_among(count, fraction_)) : in_.row<T>(y)[x];
      if (x + 1 == end) return add_window(x, -1);
      for (const Span& span : spans_) {
        if (const unsigned at = x + span.first; at < width) histogram_.add(span.row[at], -1);
        if (const unsigned at = x + span.end; at < width) histogram_.add(span.row[at], 1);
      }
    }
  }

  void add_window(int x, int amount) {
    for (const Span& span : spans_) {
      const int end = std::min(x + span.end, in_.width);
      for (int at = std::max(x + span.first, 0); at < end; ++at)
        histogram_.add(span.row[at], amount);
    }
  }

  decltype(WindowKernels::ForType::rank) kernel_;
  const View &out_, &in_;
  const Element& element_;
  std::vector<Chord> chords_;
  double fraction_;
  Window window_;
  std::map<size_t, std::vector<Comparator>> networks_;
  std::vector<Span> spans_;
  Histogram<T> histogram_;
};

}  // namespace

void rank(const View& out, const View& in, const Element& element, double fraction) {
  require_alike(in, out);
  if (!(0 <= fraction && fraction <= 1)) throw Invalid("the rank is not between 0 and 1");
  if (in.empty()) return;
  const Element whole = element.reached(in.width, in.height);
  const double cost = in.bytes() * whole.points.size() * 2 * kPassCost;
  write_apart(out, overlap(out, in), [&](const View& to) {
    for_strips(in.height, cost, 4, [&](int first, int end) {
      with_type(in.type, [&](auto zero) {
        Strip<decltype(zero)> strip(to, in, whole, fraction);
        for (int y = first; y < end; ++y) {
          if (y % 8 == 0) stop_if_interrupted();
          strip.run(y);
        }
      });
    });
  });
}

}  // namespace vsoc::morpho
