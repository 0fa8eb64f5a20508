// What a generated kernel and the runtime know of each other. A kernel links nothing: it gets the
// runtime's functions in a table. Change kAbiVersion with anything here.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace hisui {

inline constexpr int kAbiVersion = 4;
inline constexpr int kMaxParts = 256;
inline constexpr int32_t kMaxExtent = 1 << 30;

// A positive status is the number of a check in the kernel's own list.
enum Status : int { kDone = 0, kCancelled = -1, kOutOfMemory = -2, kWrongAbi = -3 };

struct Block;

// An image or an array. Buffers share memory until one of them is written. An empty one still
// points to one pixel of zeros, so that a clamped read is always safe.
struct Buffer {
  unsigned char* data;
  int64_t stride;  // bytes from row to row
  int32_t width, height;
  int32_t pixel_bytes;
  Block* block;  // null for memory that is not ours

  // Those that have pixels, on which a border rule may land.
  __attribute__((always_inline)) int32_t columns() const { return height ? width : 0; }

  template <class T>
  __attribute__((always_inline)) T* row(int64_t y) const {
    return reinterpret_cast<T*>(data + y * stride);
  }
};

// An argument or a result. A result's buffer may come in as the place that the caller wishes for.
struct Value {
  Buffer buffer;
  int64_t integer;
  double real;
};

enum class Pattern : int32_t { kMap, kStencil, kReduction };

// What a part must hold whole, because it is visited in order.
enum class Split : int32_t { kAny, kColumns, kRows };

struct Stage {
  int32_t x0, x1, y0, y1;
  Pattern pattern;
  Split split;
  bool few_parts;  // each part has large state of its own
  bool may_block;  // the order of the units does not matter
  int32_t window_rows;
  int32_t bytes;  // read and written for one unit
  float cycles;   // a guess, for one unit

  // For scans on panels: their bytes for each unit, and their rows if they are panels of rows.
  int32_t panel_bytes = 0, panel_rows = 0;

  // For a pipeline, whose units are those of its results. The bytes of its line buffers for each
  // column, and what each further row of a batch adds to them.
  float line_bytes = 0, batch_bytes = 0;
  float halo_columns = 0, halo_rows = 0;  // the work that a cut repeats

  // For a volume, whose rows come in runs of this many that parts take whole. The runs of a scan
  // are independent. Those of a pipeline are planes, and its figures above count planes as rows.
  int32_t run_rows = 0;
};

struct Plan {
  int32_t parts, threads;
  int32_t block_width;  // 0 for whole rows
  bool pin;
  bool stream;                              // the output will have left the cache before it is read
  int32_t strip_width = 0, batch_rows = 1;  // for a pipeline
};

// Parts are numbered in row-major order, or by column if the stage is split that way.
struct Part {
  int32_t index;
  int32_t x0, x1, y0, y1;
};

// ---- Pipelines: stages that pass each other rows in line buffers ----

struct Rectangle {
  int32_t x0, x1, y0, y1;
  int32_t plane_rows = 0, first_plane = 0;  // for a volume, whose planes lie one below another
};

enum class Border : int32_t { kClamp, kMirror, kConstant };

// A row is kept as `planes` runs, of which run k has the samples k, k + planes and so on: that is
// how vector code holds wide values. Unless they are interleaved, each channel has its own runs.
struct Line {
  int32_t producer;
  int32_t sample_bytes, channels, planes;
  bool is_interleaved;
  int32_t slack;  // pixels on each side that vectors may run into
  Border border;
  uint64_t outside;  // the bits of a constant border, or else 0
};

// At the coordinate c, a reader needs (c * quarters >> 2) + low .. high.
struct Footprint {
  int32_t quarters, low, high;
};

struct Link {
  int32_t reader, line;
  Footprint across, down;  // in a volume, `down` counts planes
};

// Producers come before their readers, lines are in the order of their producers, and links in that
// of their readers. A stage that makes no line covers the pipeline's own rectangle.
struct Pipeline {
  const Rectangle* stages;
  const Line* lines;
  const Link* links;
  int32_t stage_count, line_count, link_count;
  int32_t alignment;  // vector code starts at multiples of this column
};

// A line buffer as one call of a stage sees it: all that the call reads is there, borders too.
struct Rows {
  unsigned char* const* rows;
  int64_t first;  // the number of rows[0]
  int64_t plane;  // bytes from run to run

  // For a volume, which has no rows for its borders. Any row but the first `count` is `outside`.
  int64_t count = 0;
  unsigned char* outside = nullptr;
};

struct RowKernel {
  int (*run)(const void* closure, const Rows* lines, Part);
  const void* closure;
};

struct Call;

struct Runtime {
  int version;
  // These replace what `buffer` held, and return a Status. `place` is used if it has that size.
  int (*allocate)(Call*, Buffer* buffer, int64_t width, int64_t height, int32_t pixel_bytes,
                  bool zero, const Buffer* place);
  int (*make_unique)(Call*, Buffer* buffer);
  // Adds that many rows at the end; the memory grows in large steps.
  int (*grow)(Call*, Buffer* buffer, int64_t rows);
  void (*share)(Call*, Buffer* buffer, const Buffer* source);
  void (*release)(Call*, Buffer* buffer);
  // The sum of a one-channel buffer of floats or doubles, in the tree that the manual gives.
  int (*tree_sum)(Call*, const Buffer* terms, double* sum);

  Plan (*plan)(Call*, const Stage*);
  int (*run)(Call*, const Stage*, const Plan*, int (*part)(const void* closure, Part),
             const void* closure);
  int (*sweep)(Call*, const Pipeline*, const Plan*, Part, const RowKernel* stages);
  bool (*cancelled)(Call*);
  // Notes the numbers for the message of a failed check, and returns the check's number.
  int (*fail)(Call*, int check, int64_t first, int64_t second);
  // Hands a value to the host: an item of an output stream.
  int (*yield)(Call*, int stream, const Buffer* item);
};

struct Call {
  const Runtime* runtime;
};

using Kernel = int (*)(Call* call, const Value* arguments, Value* results);

}  // namespace hisui
