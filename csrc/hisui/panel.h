// A few whole lines of an image, kept in the cache while scans run along them. Generated code
// addresses a panel as it would the image, through a view whose other lines do not exist.
#pragma once

#include "hisui/kernel.h"

namespace hisui {
namespace {

class Scratch {
 public:
  explicit Scratch(Call* call) : call_(call) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() { call_->runtime->release(call_, &memory_); }

  int allocate(int64_t width, int64_t height, int32_t pixel_bytes) {
    return call_->runtime->allocate(call_, &memory_, width, height, pixel_bytes, false, nullptr);
  }

  // As an image in which it holds that part.
  HISUI_INLINE Buffer holding(Part part, int32_t pixel_bytes) const {
    const int64_t before = part.y0 * memory_.stride + int64_t{part.x0} * pixel_bytes;
    return {memory_.data - before, memory_.stride, part.x1, part.y1, pixel_bytes, nullptr};
  }

 private:
  Call* const call_;
  Buffer memory_{};
};

template <int kPixelBytes>
class ColumnPanel {
 public:
  ColumnPanel(Call* call, Part part) : part_(part), memory_(call) {}

  int allocate() { return memory_.allocate(part_.x1 - part_.x0, part_.y1 - part_.y0, kPixelBytes); }
  HISUI_INLINE Part part() const { return part_; }
  HISUI_INLINE Buffer view() const { return memory_.holding(part_, kPixelBytes); }

 private:
  const Part part_;
  Scratch memory_;
};

// ---- Transposing ----

template <int kPixelBytes>
struct Block16;
template <>
struct Block16<1> {
  typedef uint8_t Row __attribute__((vector_size(16)));
  static HISUI_INLINE void zip(Row a, Row b, Row* to) {
    to[0] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    to[1] =
        __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  }
};
template <>
struct Block16<2> {
  typedef uint16_t Row __attribute__((vector_size(16)));
  static HISUI_INLINE void zip(Row a, Row b, Row* to) {
    to[0] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
    to[1] = __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
  }
};
template <>
struct Block16<4> {
  typedef uint32_t Row __attribute__((vector_size(16)));
  static HISUI_INLINE void zip(Row a, Row b, Row* to) {
    to[0] = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    to[1] = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  }
};

// The pixels on each side of the square that is transposed in one go.
template <int kPixelBytes>
inline constexpr int kSquare = kPixelBytes <= 4 && kPixelBytes != 3 ? 16 / kPixelBytes : 4;

template <int kPixelBytes>
HISUI_INLINE void transpose_square(const unsigned char* from, int64_t from_stride,
                                   unsigned char* to, int64_t to_stride) {
  constexpr int n = kSquare<kPixelBytes>;
  if constexpr (n * kPixelBytes == 16) {  // log2(n) perfect shuffles
    typename Block16<kPixelBytes>::Row rows[n], zipped[n];
#pragma GCC unroll 16
    for (int y = 0; y < n; ++y) __builtin_memcpy(&rows[y], from + y * from_stride, 16);
#pragma GCC unroll 4
    for (int done = 1; done < n; done *= 2) {
#pragma GCC unroll 8
      for (int y = 0; y < n / 2; ++y) {
        Block16<kPixelBytes>::zip(rows[y], rows[y + n / 2], zipped + 2 * y);
      }
#pragma GCC unroll 16
      for (int y = 0; y < n; ++y) rows[y] = zipped[y];
    }
#pragma GCC unroll 16
    for (int y = 0; y < n; ++y) __builtin_memcpy(to + y * to_stride, &rows[y], 16);
  } else {
    // One wider move is quicker than two exact ones, where the next pixel covers what it spills.
    constexpr int kWider = kPixelBytes == 3 || kPixelBytes == 6 || kPixelBytes == 12
                               ? kPixelBytes / 3 * 4
                               : kPixelBytes;
#pragma GCC unroll 4
    for (int x = 0; x < n; ++x) {
#pragma GCC unroll 4
      for (int y = 0; y < n; ++y) {
        __builtin_memcpy(to + x * to_stride + y * kPixelBytes,
                         from + y * from_stride + x * kPixelBytes,
                         x < n - 1 && y < n - 1 ? kWider : kPixelBytes);
      }
    }
  }
}

// to[y, x] = from[x, y] over a part of `from`. It runs along the rows of whichever is upright.
template <int kPixelBytes, bool kFromUpright>
__attribute__((noinline)) void transpose(const Buffer from, const Buffer to, const Part part) {
  constexpr int n = kSquare<kPixelBytes>;
  const auto place = [](const Buffer& image, int64_t x, int64_t y) {
    return image.data + y * image.stride + x * kPixelBytes;
  };
  const auto square = [&](int64_t x, int64_t y) {
    transpose_square<kPixelBytes>(place(from, x, y), from.stride, place(to, y, x), to.stride);
  };
  const int64_t x1 = part.x1 - (part.x1 - part.x0) % n, y1 = part.y1 - (part.y1 - part.y0) % n;
  if constexpr (kFromUpright) {
    for (int64_t y = part.y0; y < y1; y += n) {
      for (int64_t x = part.x0; x < x1; x += n) {
#pragma GCC unroll 16
        for (int row = 0; row < n; ++row) {  // the next part along
          __builtin_prefetch(place(from, x + part.x1 - part.x0, y + row), 0, 2);
        }
        square(x, y);
      }
    }
  } else {
    for (int64_t x = part.x0; x < x1; x += n) {
      for (int64_t y = part.y0; y < y1; y += n) square(x, y);
    }
  }
  for (int64_t y = x1 < part.x1 ? part.y0 : y1; y < part.y1; ++y) {
    for (int64_t x = y < y1 ? x1 : part.x0; x < part.x1; ++x) {
      __builtin_memcpy(place(to, y, x), place(from, x, y), kPixelBytes);
    }
  }
}

// Rows, held as columns.
template <int kPixelBytes>
class RowPanel {
 public:
  RowPanel(Call* call, Part upright) : call_(call), upright_(upright), columns_(call, part()) {}

  int allocate() { return columns_.allocate(); }
  HISUI_INLINE Part part() const { return turned(upright_); }
  HISUI_INLINE Buffer view() const { return columns_.view(); }

  void fill(const Buffer& image, Part part) const {
    for (Part run = first(part, kRun); run.x0 < part.x1; run = next(run, part, kRun)) {
      transpose<kPixelBytes, true>(image, view(), run);
    }
  }
  void drain(const Buffer& image, Part part) const {
    for (Part run = first(part, kRun); run.x0 < part.x1; run = next(run, part, kRun)) {
      transpose<kPixelBytes, false>(view(), image, turned(run));
    }
  }

  // The stage gets an upright tile and its place.
  template <class Stage>
  HISUI_INLINE int fill_by_tiles(const Stage& stage) const {
    return each_tile([&](const Buffer& tile, Part part) -> int {
      HISUI_TRY(stage(tile, part));
      fill(tile, part);
      return kDone;
    });
  }
  template <class Stage>
  HISUI_INLINE int drain_by_tiles(const Stage& stage) const {
    return each_tile([&](const Buffer& tile, Part part) -> int {
      drain(tile, part);
      return stage(tile, part);
    });
  }

 private:
  static constexpr int32_t kRun = 64;  // columns, whose part of the panel stays in the first cache
  static constexpr int32_t kTile = 512;  // columns, over which a row's set-up costs little

  static HISUI_INLINE Part turned(Part part) {
    return {part.index, part.y0, part.y1, part.x0, part.x1};
  }
  static HISUI_INLINE Part first(Part whole, int32_t width) {
    return next({whole.index, whole.x0, whole.x0, whole.y0, whole.y1}, whole, width);
  }
  static HISUI_INLINE Part next(Part last, Part whole, int32_t width) {
    return {last.index, last.x1, minimum(last.x1 + width, whole.x1), last.y0, last.y1};
  }

  template <class Action>
  HISUI_INLINE int each_tile(const Action& action) const {
    Scratch tile(call_);
    // The odd length keeps its rows out of each other's cache sets.
    HISUI_TRY(tile.allocate(kTile + 16, upright_.y1 - upright_.y0, kPixelBytes));
    for (Part part = first(upright_, kTile); part.x0 < upright_.x1;
         part = next(part, upright_, kTile)) {
      HISUI_TRY(action(tile.holding(part, kPixelBytes), part));
    }
    return kDone;
  }

  Call* const call_;
  const Part upright_;
  ColumnPanel<kPixelBytes> columns_;
};

}  // namespace
}  // namespace hisui
