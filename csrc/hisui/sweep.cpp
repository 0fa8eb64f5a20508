// A stage that needs rows asks their producer for the ones that it has not made yet. Rows that
// no reader can want again are used anew, so the working set is as small as the stencils allow.
// All ranges are worked out here, from the real sizes, and so hold for images of any shape.
//
// A stage over a volume asks for whole planes, and lands on their rows by its own border code.
#include "hisui/sweep.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>
#include <vector>

#include "hisui/borders.h"
#include "parallel/parallel.h"

namespace hisui {
namespace {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kUnitsBetweenPolls = 1 << 18;
constexpr int64_t kFirstMemory = 60 << 10;

int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

struct Range {
  int64_t begin = 0, end = 0;

  bool empty() const { return begin >= end; }
  void include(Range other) {
    if (other.empty()) return;
    *this = empty() ? other : Range{std::min(begin, other.begin), std::max(end, other.end)};
  }
};

Range accessed(Range units, Footprint footprint) {
  if (units.empty()) return {};
  return {(units.begin * footprint.quarters >> 2) + footprint.low,
          ((units.end - 1) * footprint.quarters >> 2) + footprint.high + 1};
}

// What a reader's footprints are measured in: its rows, or the planes that those lie in.
Range as_units(Range rows, const Rectangle& reader) {
  const int64_t height = reader.plane_rows;
  if (height == 0 || rows.empty()) return rows;
  return {reader.first_plane + rows.begin / height,
          reader.first_plane + (rows.end - 1) / height + 1};
}

// Holds every coordinate that one of `wanted` lands on.
Range landed(Range wanted, int64_t size, Border border) {
  if (wanted.empty() || size == 0) return {};
  if (border == Border::kConstant) {
    return {std::max<int64_t>(wanted.begin, 0), std::min(wanted.end, size)};
  }
  int64_t first = wanted.begin, last = wanted.end - 1;
  if (border == Border::kMirror) {
    first = std::min(wanted.begin, 2 * size - 1 - wanted.end);
    last = std::max(wanted.end - 1, -wanted.begin);
  }
  return {std::clamp<int64_t>(first, 0, size - 1), std::clamp<int64_t>(last, 0, size - 1) + 1};
}

// For a coordinate outside; -1 if it reads as a constant.
int64_t land(int64_t at, int64_t size, Border border) {
  if (size == 0 || border == Border::kConstant) return -1;
  const int near = static_cast<int>(at), side = static_cast<int>(size);
  return border == Border::kClamp ? clamped(near, side) : mirrored(near, side);
}

// In a few stores, which may overlap.
template <class T>
void repeat(unsigned char* to, T value, size_t bytes) {
  const uint64_t word = value * (~uint64_t{0} / static_cast<T>(-1));
  const auto cover_by = [&](auto size) {
    for (size_t at = 0; at + size < bytes; at += size) std::memcpy(to + at, &word, size);
    std::memcpy(to + bytes - size, &word, size);
  };
  if (bytes >= 8) return cover_by(std::integral_constant<size_t, 8>());
  if (bytes >= 4) return cover_by(std::integral_constant<size_t, 4>());
  cover_by(std::integral_constant<size_t, sizeof value>());
}

// Memory that is given back all at once. It is image memory, which is kept between calls and so
// costs no page faults.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  ~Memory() {
    while (newest_) vsoc_free(std::exchange(newest_, *static_cast<void**>(newest_)));
  }

  void* allocate(int64_t bytes) {
    bytes = round_up(bytes, kCacheLine);
    if (used_ + bytes > size_) {
      const int64_t size = std::max({kFirstMemory, size_ + size_ / 2, kCacheLine + bytes});
      void* const block = vsoc_allocate(size);
      if (block == nullptr) throw std::bad_alloc();
      *static_cast<void**>(block) = std::exchange(newest_, block);
      size_ = size;
      used_ = kCacheLine;
    }
    return static_cast<char*>(newest_) + std::exchange(used_, used_ + bytes);
  }

 private:
  void* newest_ = nullptr;  // each block starts with the address of the one before
  int64_t size_ = 0, used_ = 0;
};

template <class T>
struct From {
  using value_type = T;
  Memory* memory;

  From(Memory* source) : memory(source) {}
  template <class Other>
  From(const From<Other>& other) : memory(other.memory) {}
  T* allocate(size_t count) { return static_cast<T*>(memory->allocate(count * sizeof(T))); }
  void deallocate(T*, size_t) {}
  bool operator==(const From& other) const { return memory == other.memory; }
  bool operator!=(const From& other) const { return memory != other.memory; }
};

template <class T>
using List = std::vector<T, From<T>>;
using Row = unsigned char*;  // points to where the column 0 would be

// One line buffer in one strip.
class LineBuffer {
 public:
  LineBuffer(const Line& line, const Rectangle& size, Memory* memory)
      : line_(line),
        width_(size.x1),
        height_(size.y1),
        plane_rows_(size.plane_rows),
        border_(width_ && height_ ? line.border : Border::kConstant),
        memory_(memory),
        rows_(memory),
        spare_(memory),
        window_(memory),
        padding_(memory) {}

  Range wanted_columns, wanted_rows;

  Range columns_to_make() const {
    return height_ ? landed(wanted_columns, width_, border_) : Range{};
  }
  Range rows_for(Range wanted) const {
    if (width_ == 0) return {};
    if (plane_rows_ == 0) return landed(wanted, height_, border_);
    const Range planes = landed(wanted, height_ / plane_rows_, border_);
    return {planes.begin * plane_rows_, planes.end * plane_rows_};
  }

  void lay_out(Range made, int64_t first_row) {
    Range held = wanted_columns;
    held.include(made);
    // The first pixel that is made starts a cache line in each plane.
    const int64_t anchor = made.empty() ? held.begin & -int64_t{kCacheLine} : made.begin;
    const int64_t before = round_up(bytes(anchor - held.begin + line_.slack), kCacheLine);
    plane_ = round_up(before + bytes(held.end - anchor + line_.slack), kCacheLine) | kCacheLine;
    origin_ = before - bytes(anchor);
    base_ = oldest_ = first_row;
    each_sample({wanted_columns.begin, std::min<int64_t>(wanted_columns.end, 0)}, &LineBuffer::pad);
    each_sample({std::max(wanted_columns.begin, width_), wanted_columns.end}, &LineBuffer::pad);
  }

  // Room for the next rows. Those above `oldest` are not needed any more.
  Rows extend(int64_t count, int64_t oldest) {
    const int64_t next = base_ + static_cast<int64_t>(rows_.size());
    for (; oldest_ < std::min(oldest, next); ++oldest_) spare_.push_back(rows_[oldest_ - base_]);
    if (oldest_ - base_ > 32 + next - oldest_) {
      rows_.erase(rows_.begin(), rows_.begin() + (oldest_ - base_));
      base_ = oldest_;
    }
    for (; count > 0; --count) {
      rows_.push_back(spare_.empty() ? new_row() : spare_.back());
      if (!spare_.empty()) spare_.pop_back();
    }
    return {rows_.data(), base_, plane_, static_cast<int64_t>(rows_.size())};
  }

  void fill_padding(Range rows) {
    switch (padding_.empty() ? 0 : line_.sample_bytes) {
      case 1: return fill_padding_as<uint8_t>(rows);
      case 2: return fill_padding_as<uint16_t>(rows);
      case 4: return fill_padding_as<uint32_t>(rows);
      case 8: return fill_padding_as<uint64_t>(rows);
    }
  }

  Rows view_of_planes() {
    return {rows_.data(), base_, plane_, static_cast<int64_t>(rows_.size()), constant_row()};
  }

  Rows view(Range wanted) {
    if (wanted.begin >= 0 && wanted.end <= height_ && width_) return {rows_.data(), base_, plane_};
    window_.clear();
    for (int64_t y = wanted.begin; y < wanted.end; ++y) {
      const int64_t row = y >= 0 && y < height_ && width_ ? y : land(y, height_, border_);
      window_.push_back(row < 0 ? constant_row() : rows_[row - base_]);
    }
    return {window_.data(), wanted.begin, plane_};
  }

 private:
  // Neighbouring samples that have one value. The places are in bytes.
  struct Pad {
    int64_t to, from, count;
  };

  int64_t samples_in_a_plane() const { return line_.is_interleaved ? line_.channels : 1; }

  // In one plane.
  int64_t bytes(int64_t pixels) const {
    return pixels * samples_in_a_plane() * line_.sample_bytes / line_.planes;
  }

  int64_t offset(int64_t x, int channel) const {
    const int64_t sample = line_.is_interleaved ? x * line_.channels + channel : x;
    const int64_t phase = sample & (line_.planes - 1);
    return (phase + (line_.is_interleaved ? 0 : channel * line_.planes)) * plane_ +
           (sample >> __builtin_ctz(line_.planes)) * line_.sample_bytes;
  }

  void each_sample(Range columns, void (LineBuffer::*action)(int64_t, int)) {
    for (int64_t x = columns.begin; x < columns.end; ++x) {
      for (int channel = 0; channel < line_.channels; ++channel) (this->*action)(x, channel);
    }
  }

  void pad(int64_t x, int channel) {
    const Pad next{offset(x, channel), offset(land(x, width_, border_), channel), 1};
    Pad* const last = padding_.empty() ? nullptr : &padding_.back();
    if (last && last->from == next.from && last->to + last->count * line_.sample_bytes == next.to) {
      ++last->count;
    } else {
      padding_.push_back(next);
    }
  }

  template <class T>
  void fill_padding_as(Range rows) {
    const bool is_constant = border_ == Border::kConstant;
    const T outside = static_cast<T>(line_.outside);
    const Row* const first = rows_.data() + (rows.begin - base_);
    for (const Pad pad : padding_) {
      for (const Row* row = first; row < first + (rows.end - rows.begin); ++row) {
        T value = outside;
        if (!is_constant) std::memcpy(&value, *row + pad.from, sizeof value);
        repeat(*row + pad.to, value, pad.count * sizeof value);
      }
    }
  }

  // Zeroed, because vectors run into the slack, where a stray denormal would slow them.
  Row new_row() {
    const size_t size = row_bytes();
    return static_cast<Row>(std::memset(memory_->allocate(size), 0, size)) + origin_;
  }

  int64_t row_bytes() const {
    return plane_ * line_.planes * line_.channels / samples_in_a_plane();
  }

  Row constant_row() {
    if (!has_constant_row_) {
      constant_row_ = new_row();
      has_constant_row_ = true;
      const Row start = constant_row_ - origin_;
      std::memcpy(start, &line_.outside, line_.sample_bytes);
      for (int64_t done = line_.sample_bytes, size = row_bytes(); done < size; done *= 2) {
        std::memcpy(start + done, start, std::min(done, size - done));
      }
    }
    return constant_row_;
  }

  const Line& line_;
  const int64_t width_, height_, plane_rows_;
  const Border border_;
  Memory* const memory_;
  int64_t plane_ = 0, origin_ = 0;
  int64_t base_ = 0, oldest_ = 0;  // the row at rows_[0], and the first one that is still held
  List<Row> rows_, spare_, window_;
  List<Pad> padding_;
  Row constant_row_ = nullptr;
  bool has_constant_row_ = false;
};

class Strip {
 public:
  Strip(Call* call, const Pipeline& pipeline, const Plan& plan, const RowKernel* kernels,
        Memory* memory)
      : call_(call),
        pipeline_(pipeline),
        batch_(plan.batch_rows),
        kernels_(kernels),
        stages_(memory),
        buffers_(memory),
        readers_(pipeline.line_count, List<const Link*>(memory), memory),
        views_(pipeline.line_count, Rows{}, memory) {
    stages_.resize(pipeline.stage_count);
    buffers_.reserve(pipeline.line_count);
    for (int index = 0; index < pipeline.line_count; ++index) {
      const Line& line = pipeline.lines[index];
      buffers_.emplace_back(line, pipeline.stages[line.producer], memory);
      stages_[line.producer].lines.include({index, index + 1});
    }
    for (int index = 0; index < pipeline.link_count; ++index) {
      const Link& link = pipeline.links[index];
      stages_[link.reader].links.include({index, index + 1});
      readers_[link.line].push_back(&link);
    }
  }

  int run(Part part) {
    index_ = part.index;
    for (int index = pipeline_.stage_count; index-- > 0;) {
      if (!infer_bounds(stages_[index], pipeline_.stages[index], part)) return kOutOfMemory;
    }
    int64_t units = 0;
    for (int64_t y = part.y0; y < part.y1;) {
      y = std::min<int64_t>(y + batch_, part.y1);
      for (int index = 0; index < pipeline_.stage_count; ++index) {
        if (!stages_[index].lines.empty()) continue;
        if (const int status = advance(index, y)) return status;
      }
      if ((units += batch_ * (int64_t{part.x1} - part.x0 + 256)) > kUnitsBetweenPolls) {
        if (call_->runtime->cancelled(call_)) return kCancelled;
        units = 0;
      }
    }
    return kDone;
  }

 private:
  struct Progress {
    Range columns, rows;  // the rows that are still to be made
    Range lines, links;   // those that it makes, and reads by
  };

  // Its readers have come first. False if a coordinate would not fit in 32 bits.
  bool infer_bounds(Progress& stage, const Rectangle& whole, Part part) {
    if (stage.lines.empty()) {
      stage.columns = {part.x0, part.x1};
      stage.rows = {part.y0, part.y1};
    } else {
      for (int64_t line = stage.lines.begin; line < stage.lines.end; ++line) {
        stage.columns.include(buffers_[line].columns_to_make());
        stage.rows.include(buffers_[line].rows_for(buffers_[line].wanted_rows));
      }
      const int64_t unit = pipeline_.alignment;
      stage.columns = {stage.columns.begin / unit * unit,
                       std::min<int64_t>(round_up(stage.columns.end, unit), whole.x1)};
      for (int64_t line = stage.lines.begin; line < stage.lines.end; ++line) {
        buffers_[line].lay_out(stage.columns, stage.rows.begin);
      }
    }
    for (int64_t index = stage.links.begin; index < stage.links.end; ++index) {
      const Link& link = pipeline_.links[index];
      LineBuffer& buffer = buffers_[link.line];
      buffer.wanted_columns.include(accessed(stage.columns, link.across));
      buffer.wanted_rows.include(wanted(stage.rows, link));
      if (std::max(buffer.wanted_columns.end, buffer.wanted_rows.end) > INT32_MAX) return false;
    }
    return true;
  }

  Range wanted(Range rows, const Link& link) const {
    return accessed(as_units(rows, pipeline_.stages[link.reader]), link.down);
  }

  int64_t oldest_needed(int64_t line) const {
    int64_t oldest = INT64_MAX;
    for (const Link* link : readers_[line]) {
      const Range rows = buffers_[line].rows_for(wanted(stages_[link->reader].rows, *link));
      if (!rows.empty()) oldest = std::min(oldest, rows.begin);
    }
    return oldest;
  }

  // Makes the stage's rows above `end`.
  int advance(int index, int64_t end) {
    Progress& stage = stages_[index];
    const Link* const first = pipeline_.links + stage.links.begin;
    const Link* const last = pipeline_.links + stage.links.end;
    const int64_t plane_rows = pipeline_.stages[index].plane_rows;
    while (stage.rows.begin < end) {
      Range rows{stage.rows.begin, std::min(end, stage.rows.begin + batch_)};
      // A batch in two planes would keep one more of each input alive.
      if (plane_rows) rows.end = std::min(rows.end, round_up(rows.begin + 1, plane_rows));
      for (const Link* link = first; link < last; ++link) {
        const Range needed = buffers_[link->line].rows_for(wanted(rows, *link));
        const int producer = pipeline_.lines[link->line].producer;
        if (needed.empty() || needed.end <= stages_[producer].rows.begin) continue;
        if (const int status = advance(producer, needed.end)) return status;
      }
      for (const Link* link = first; link < last; ++link) {
        LineBuffer& buffer = buffers_[link->line];
        views_[link->line] =
            plane_rows ? buffer.view_of_planes() : buffer.view(wanted(rows, *link));
      }
      for (int64_t line = stage.lines.begin; line < stage.lines.end; ++line) {
        views_[line] = buffers_[line].extend(rows.end - rows.begin, oldest_needed(line));
      }
      const Part part{index_, static_cast<int32_t>(stage.columns.begin),
                      static_cast<int32_t>(stage.columns.end), static_cast<int32_t>(rows.begin),
                      static_cast<int32_t>(rows.end)};
      if (!stage.columns.empty()) {
        const RowKernel& kernel = kernels_[index];
        if (const int status = kernel.run(kernel.closure, views_.data(), part)) return status;
      }
      for (int64_t line = stage.lines.begin; line < stage.lines.end; ++line) {
        buffers_[line].fill_padding(rows);
      }
      stage.rows.begin = rows.end;
    }
    return kDone;
  }

  Call* const call_;
  const Pipeline& pipeline_;
  const int64_t batch_;
  const RowKernel* const kernels_;
  int32_t index_ = 0;
  List<Progress> stages_;
  List<LineBuffer> buffers_;
  List<List<const Link*>> readers_;
  List<Rows> views_;
};

}  // namespace

int sweep(Call* call, const Pipeline& pipeline, const Plan& plan, Part part,
          const RowKernel* kernels) {
  for (const int32_t end = part.x1; part.x0 < end; part.x0 = part.x1) {
    part.x1 = plan.strip_width ? std::min<int64_t>(end, int64_t{part.x0} + plan.strip_width) : end;
    Memory memory;
    if (const int status = Strip(call, pipeline, plan, kernels, &memory).run(part)) return status;
  }
  return kDone;
}

}  // namespace hisui
