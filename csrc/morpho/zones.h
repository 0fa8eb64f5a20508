// Connected zones, by union-find over the runs of equal pixels in each row.
#pragma once

#include <algorithm>
#include <numeric>

#include "morpho/morpho.h"
#include "morpho/runs.h"

namespace vsoc::morpho {

class Zones {
 public:
  Zones(const View& in, const Element& element) {
    // Two pixels are neighbours if an offset leads from either to the other.
    Element links = element.reached(in.width, in.height);
    for (Offset& p : links.points) {
      if (p.dy > 0 || (p.dy == 0 && p.dx > 0)) p = links.times(p, -1);
    }
    const bool joins_runs = links.has({-1, 0});
    with_type(in.type, [&](auto zero) { find_runs<decltype(zero)>(in, joins_runs); });
    zone_.resize(runs_.size());
    std::iota(zone_.begin(), zone_.end(), 0);
    for (const Chord& chord : chords_of(links.points)) {
      if (chord.first.dy == 0 && chord.first.dx >= -1) continue;
      for (int y = -chord.first.dy; y < in.height; ++y) {
        if (y % 64 == 0) stop_if_interrupted();
        join_rows(y, {links.from_row(y, chord.first), chord.length});
      }
    }
    number_zones();
  }

  int64_t count() const { return areas_.size(); }

  int64_t greatest_area() const {
    return areas_.empty() ? 0 : *std::max_element(areas_.begin(), areas_.end());
  }

  // Calls visit(x, y, its zone's number from 0) for each non-zero pixel, row by row.
  template <class Visit>
  void for_each_pixel(Visit visit) const {
    for (size_t y = 0; y + 1 < row_starts_.size(); ++y) {
      for (size_t run = row_starts_[y]; run < row_starts_[y + 1]; ++run) {
        for (int x = runs_[run].first; x < runs_[run].end; ++x) visit(x, y, zone_[run]);
      }
    }
  }

  // Gives each zone value_of(its number from 0, its area).
  template <class ValueOf>
  void paint(const View& out, ValueOf value_of) const {
    for_strips(out.height, out.bytes() * kPassCost + 4 * runs_.size(), 0, [&](int first, int end) {
      with_type(out.type, [&](auto zero) {
        for (int y = first; y < end; ++y) {
          auto* const row = out.row<decltype(zero)>(y);
          std::fill_n(row, out.width, zero);
          for (size_t run = row_starts_[y]; run < row_starts_[y + 1]; ++run) {
            const decltype(zero) value = value_of(zone_[run], areas_[zone_[run]]);
            std::fill(row + runs_[run].first, row + runs_[run].end, value);
          }
        }
      });
    });
  }

 private:
  struct Run {
    int first, end, value;
  };

  template <class T>
  void find_runs(const View& in, bool joins_runs) {
    for (int y = 0; y < in.height; ++y) {
      if (y % 64 == 0) stop_if_interrupted();
      row_starts_.push_back(runs_.size());
      const T* const row = in.row<T>(y);
      for (int x = 0, end; x < in.width; x = end) {
        end = joins_runs ? end_of_run(row, x, in.width) : x + 1;
        if (row[x] != 0) runs_.push_back({x, end, row[x]});
      }
    }
    row_starts_.push_back(runs_.size());
  }

  template <class T>
  static int end_of_run(const T* row, int x, int width) {
    constexpr int kInWord = sizeof(uint64_t) / sizeof(T);
    for (++x; x + kInWord <= width; x += kInWord) {
      uint64_t here, before;
      __builtin_memcpy(&here, row + x, sizeof here);
      __builtin_memcpy(&before, row + x - 1, sizeof before);
      if (here != before) return x + __builtin_ctzll(here ^ before) / (8 * sizeof(T));
    }
    while (x < width && row[x] == row[x - 1]) ++x;
    return x;
  }

  void join_rows(int y, Chord chord) {
    size_t start = row_starts_[y + chord.first.dy];
    const size_t stop = row_starts_[y + chord.first.dy + 1];
    for (size_t run = row_starts_[y]; run < row_starts_[y + 1]; ++run) {
      const int first = runs_[run].first + chord.first.dx;
      const int end = runs_[run].end + chord.first.dx + chord.length - 1;
      while (start < stop && runs_[start].end <= first) ++start;
      for (size_t other = start; other < stop && runs_[other].first < end; ++other) {
        if (runs_[other].value != runs_[run].value) continue;
        const size_t a = root(run), b = root(other);
        zone_[std::max(a, b)] = std::min(a, b);  // so a root is its zone's first run
      }
    }
  }

  size_t root(size_t run) {
    while (zone_[run] != run) run = zone_[run] = zone_[zone_[run]];
    return run;
  }

  void number_zones() {
    for (size_t run = 0; run < runs_.size(); ++run) {
      if (zone_[run] == run) {
        zone_[run] = areas_.size();
        areas_.push_back(0);
      } else {
        zone_[run] = zone_[zone_[run]];
      }
      areas_[zone_[run]] += runs_[run].end - runs_[run].first;
    }
  }

  std::vector<Run> runs_;
  std::vector<size_t> row_starts_;
  std::vector<size_t>
      zone_;  // by run: an earlier run of its zone, and in the end the zone's number
  std::vector<int64_t> areas_;
};

}  // namespace vsoc::morpho
