// The pixels: each a photo-FET that integrates light, and a memory cell that can copy it.
//
// All pixels of a row share their control lines, so a row's content is kept as "this picture, for
// so many cycles". No pixel is touched until a read pulse asks for it.
//
// The matrix holds one picture of the scene, and knows the ticks for which it stands. An operation
// that needs light from another time throws LightWanted before it has any effect, and is tried
// again after `show`. Light that a RESET discards is never asked for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "chip/archive.h"
#include "chip/asip.h"
#include "chip/kernels.h"
#include "chip/noise.h"
#include "simd/aligned.h"

namespace vsoc::chip {

struct LightWanted {
  Tick tick;
};

struct Pixel {
  int x, y;
};

// Where a read pulse has met a limit, in the columns that count.
struct Clipping {
  Range columns;
  bool watches_pixels;
  std::optional<Pixel> pixel, column;
};

class PixelMatrix {
 public:
  PixelMatrix(const Config& config, const Kernels& kernels);

  // The scene from tick `begin` until before `end`: rows x columns, in 256ths of a grey level for
  // each nominal exposure, and at most kBrightest.
  template <class Level>
  void show(const Level* light, Tick begin, Tick end, Tick now);
  // A tick whose light these rows have gathered, but which they have not been shown.
  std::optional<Tick> missing_light(Range rows, Tick now);
  // Takes all such light as darkness, and lets go of the picture: from now on the scene is another.
  // Until this or `show` is first called, the scene is dark.
  void begin_scene(Tick now);

  void reset(Range rows, Tick now);
  void expose(Range rows, Tick now, Tick until);
  void shut(Range rows, Tick now);
  void memorise(Range rows, Tick now);
  // charge += width * (photo - stored), for each of the rows. `charge` is padded.
  void pulse(Range rows, Tick now, int width, uint32_t* charge, bool starts_conversion,
             Clipping& clipping);

  // When the row last gathered any of the light that it holds; kEndOfTime if it holds none.
  Tick lit_until(int y) const;

  // The grey levels of the photo-FETs or the memory cells. With noise, it draws their electrons.
  void take_levels(bool of_stored, float* levels);
  // Writes or reads the state. Afterwards the matrix has no picture.
  void transfer(Archive& archive, Tick now);

 private:
  struct Picture {
    Tick begin, end;
    uint32_t peak;  // not below any of the levels
    simd::AlignedVector<uint32_t> levels;
  };

  // A photo-FET or a memory cell for each column. The integral of its light over time is
  // earlier[x] + picture[x] * cycles. With noise, reading turns that into `electrons`.
  struct Cells {
    std::vector<uint64_t> earlier;  // empty unless the scene changed during the exposure
    std::shared_ptr<const Picture> picture;
    Tick cycles = 0;
    Tick exposure = 0;  // all the cycles in the integral
    Tick lit_until = kEndOfTime;
    std::vector<float> electrons;  // empty for none

    void drop_integral();
  };

  struct Row {
    Cells photo, stored;
    Tick counted_until = 0;
    Tick open_until = 0;
    Tick stored_at = kEndOfTime;
    uint64_t frame = 0;  // RESETs so far
    uint64_t reads = 0;  // pulses and MEMs since the last
  };

  void replace_picture(std::shared_ptr<const Picture> picture, Tick now);
  bool count_light(int y, Tick now);
  void require_light(Range rows, Tick now);
  void integrate(const Cells& cells, int y, uint64_t* sums) const;
  void fold(Cells& cells, int y);
  void add_to_charge(const Cells& cells, int y, int weight, uint32_t* charge);
  Site site(int y) const { return {y, rows_[y].frame, rows_[y].reads}; }
  void collect_electrons(Cells& cells, int y);
  std::optional<int> first_full(const Cells& cells, int y, Range columns);
  void note_clipping(int y, const uint32_t* charge, Clipping& clipping);

  const Kernels* kernels_;
  size_t columns_, stride_;
  int exposure_shift_;
  std::optional<NoiseModel> noise_;
  std::shared_ptr<const Picture> picture_;
  std::vector<Row> rows_;
  std::vector<uint64_t> scratch_sums_;
  std::vector<uint32_t> scratch_signal_;
};

}  // namespace vsoc::chip
