// The pixels: each a photo-FET that integrates light, and a memory cell that can copy it.
//
// All pixels of a row share their control lines, so a row's content is kept as "this scene, for so
// many cycles". No pixel is touched until a read pulse asks for it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "chip/asip.h"
#include "chip/kernels.h"
#include "simd/aligned.h"

namespace vsoc::chip {

class PixelMatrix {
 public:
  PixelMatrix(const Config& config, const Kernels& kernels);

  // `light` is rows x columns, in 256ths of a grey level for each nominal exposure.
  void set_light(const uint16_t* light, Tick now);

  void reset(Range rows, Tick now);
  void expose(Range rows, Tick now, Tick until);
  void memorise(Range rows, Tick now);
  // charge += width * (photo - stored), for each of the rows. `charge` is padded.
  void pulse(Range rows, Tick now, int width, uint32_t* charge);

 private:
  using Scene = std::shared_ptr<const simd::AlignedVector<uint16_t>>;

  // The integral of light over time along one row: earlier[x] + scene[x] * cycles.
  struct Integral {
    std::vector<uint64_t> earlier;  // empty unless the scene changed during the exposure
    Scene scene;
    Tick cycles = 0;
  };

  struct Row {
    Integral photo, stored;
    Tick counted_until = 0;
    Tick open_until = 0;
  };

  Row& row_at(int y, Tick now);
  uint64_t value(const Integral& integral, int y, size_t x) const;
  void add_to_charge(const Integral& integral, int y, int weight, uint32_t* charge) const;

  const Kernels* kernels_;
  size_t columns_, stride_;
  int exposure_shift_;
  Scene scene_;
  std::vector<Row> rows_;
};

}  // namespace vsoc::chip
