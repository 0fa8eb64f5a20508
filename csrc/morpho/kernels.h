// The inner loops, compiled for each instruction set. Counts are in pixels, and may be any number:
// a kernel touches nothing beyond them.
#pragma once

#include "morpho/types.h"
#include "simd/cpu.h"

namespace vsoc::morpho {

// Pixels, or with index_mask 0 one vector that stands for them all.
struct Run {
  const void* data;
  size_t index_mask;
};

// `out` may be one of the sources.
struct PixelKernels {
  struct ForType {
    void (*combine[kOpCount])(void* out, Run a, Run b, size_t count);
    void (*divide)(void* out, const void* in, int divisor, size_t count);  // unsigned; 2 and up
    void (*choose)(void* out, const void* condition, Run yes, Run no, size_t count);
    void (*threshold)(void* out, const void* in, Range range, Run yes, int no, size_t count);
    void (*log2)(void* out, const void* in, size_t count);
    Range (*range)(const void* in, bool skip_zeros, size_t count);
    int64_t (*sum)(const void* in, size_t count);
    int64_t (*count_non_zero)(const void* in, size_t count);
  } of[kTypeCount];
  void (*widen)(uint16_t* out, const uint8_t* in, size_t count);
  void (*narrow)(uint8_t* out, const uint16_t* in, size_t count);
};

// The lesser of two values goes to the first place.
struct Comparator {
  uint8_t low, high;
};
struct Network {
  const Comparator* comparators;
  size_t length;
  size_t result;
};
inline constexpr size_t kMostRanked = 128;

// Each pixel of `out` comes from the pixels at the same index in several rows.
struct WindowKernels {
  using Rows = const void* const*;
  struct ForType {
    void (*extreme[2])(void* out, Rows rows, size_t row_count, size_t count);  // out may be row 0
    void (*rank)(void* out, Rows rows, size_t row_count, Network network, size_t count);
    // The divisor is at most 256, and no less than the sum of the absolute weights.
    void (*mean)(void* out, Rows rows, size_t row_count, const int32_t* weights, int divisor,
                 size_t count);
    void (*accumulate)(double* sums, const void* row, double weight, size_t count);
  } of[kTypeCount];
};

enum Direction { kDown, kUp };  // down goes with rightwards, and up with leftwards

// Rows that start at multiples of the widest vector, with one of zeros before and after each.
struct Sweep {
  void* values;
  const void* limits;  // null for distances
  size_t pitch;        // in pixels
  int width, first_row, end_row;
  // By direction: whether values travel along a row; and, by the parity of the row that they reach,
  // from which of the columns x - 1, x and x + 1 of the row before.
  bool along[2], across[2][2][3];
  // By direction: a bit for each vector that may change. A spare word precedes and follows
  // each row.
  uint64_t* pending[2];
  size_t words;  // in a row, without the spare ones
};

struct ScanKernels {
  size_t vector_bytes;
  struct ForType {
    // Raises the pending vectors to their neighbours, within their limits. Returns how many it saw.
    size_t (*reconstruct[2])(const Sweep& sweep);
    // Raises each pixel to its neighbours less 1.
    void (*distance[2])(const Sweep& sweep);
    // The same for one row, and only from the row before it. Returns whether it has changed.
    bool (*extend_distance[2])(const Sweep& sweep, int y);
  } of[2];  // unsigned types
};

const PixelKernels& pixel_kernels(vsoc_isa isa);
const WindowKernels& window_kernels(vsoc_isa isa);
const ScanKernels& scan_kernels(vsoc_isa isa);

}  // namespace vsoc::morpho
