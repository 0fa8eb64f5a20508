// The noise of pixels and columns, after the camera model of EMVA 1288.
//
// There is no generator with a state. Each draw is a hash of the seed, its source and its place, so
// it does not depend on what else has been evaluated, or in which order.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "chip/asip.h"
#include "chip/clock.h"
#include "chip/config.h"
#include "chip/kernels.h"

namespace vsoc::chip {

// One read of one row.
struct Site {
  int row;
  uint64_t frame, read;
};

class NoiseModel {
 public:
  // All planes have `count` elements.
  NoiseModel(const Noise& noise, double clock_hz, size_t count, const Kernels& kernels);

  // Adds the electrons that `signal`, in 256ths of a grey level, and the dark current have freed.
  void collect(Site site, const uint32_t* signal, Tick exposure, float* electrons);
  // A read pulse. An empty plane has no electrons; without an age, MEM has never been given.
  void read(Site site, const std::vector<float>& photo, const std::vector<float>& stored,
            std::optional<Tick> stored_age, int width, uint32_t* charge);
  // The comparator's error for one conversion, as a charge at its input.
  void add_comparator(Site site, uint32_t* charge);

  float gain() const { return response_.gain; }
  // The first of these columns whose pixel, or whose charge, is at its limit.
  std::optional<int> first_full(const std::vector<float>& electrons, Range columns) const;
  std::optional<int> first_clipped(const uint32_t* charge, Range columns) const;

 private:
  enum Origin { kShot, kPrnu, kRead, kOffset, kDsnu, kComparator, kColumn, kOrigins };

  Key key(Origin origin, Site site) const;
  Gaussian fresh(Origin origin, Site site, double deviation);
  Gaussian fixed(Origin origin, int row, double deviation);

  Noise noise_;
  double clock_hz_;
  size_t count_;
  const Kernels* kernels_;
  Response response_;
  int32_t column_limit_;
  std::vector<float> no_electrons_, fresh_draws_;
  std::vector<std::vector<float>> patterns_[kOrigins];  // by row, drawn at first use
};

}  // namespace vsoc::chip
