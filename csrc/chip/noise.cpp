// The noise model chooses keys and scales, and noise_kernels.cpp does the arithmetic.
#include "chip/noise.h"

#include <algorithm>
#include <cmath>

namespace vsoc::chip {
namespace {

constexpr double kChargePerLevel = 256;

float single(double value) { return static_cast<float>(value); }

// The output function of SplitMix64.
uint64_t scramble(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

}  // namespace

NoiseModel::NoiseModel(const Noise& noise, double clock_hz, size_t count, const Kernels& kernels)
    : noise_(noise),
      clock_hz_(clock_hz),
      count_(count),
      kernels_(&kernels),
      response_{single(noise.gain), single(noise.logarithmic ? noise.knee : 0),
                single(noise.gain * noise.full_well)},
      column_limit_(static_cast<int32_t>(
          std::min<double>(noise.column_limit * kChargePerLevel, kWidestColumn))),
      no_electrons_(count),
      fresh_draws_(count) {}

Key NoiseModel::key(Origin origin, Site site) const {
  uint64_t bits = scramble(scramble(noise_.seed) ^ origin);
  for (const uint64_t part : {static_cast<uint64_t>(site.row), site.frame, site.read}) {
    bits = scramble(bits ^ part);
  }
  return {static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32)};
}

// The draws are valid until the next call.
Gaussian NoiseModel::fresh(Origin origin, Site site, double deviation) {
  if (deviation == 0) return {};
  kernels_->draw_normal(fresh_draws_.data(), count_, key(origin, site));
  return {fresh_draws_.data(), single(deviation)};
}

Gaussian NoiseModel::fixed(Origin origin, int row, double deviation) {
  if (deviation == 0) return {};
  auto& pattern = patterns_[origin];
  if (static_cast<size_t>(row) >= pattern.size()) pattern.resize(row + 1);
  if (pattern[row].empty()) {
    pattern[row].resize(count_);
    kernels_->draw_normal(pattern[row].data(), count_, key(origin, {row, 0, 0}));
  }
  return {pattern[row].data(), single(deviation)};
}

void NoiseModel::collect(Site site, const uint32_t* signal, Tick exposure, float* electrons) {
  const double dark = noise_.dark_current * (static_cast<double>(exposure) / clock_hz_);
  kernels_->collect(electrons, signal, count_,
                    {single(1 / (kChargePerLevel * noise_.gain)), single(std::min(dark, 1e18)),
                     fixed(kPrnu, site.row, noise_.prnu), key(kShot, site), noise_.shot});
}

void NoiseModel::read(Site site, const std::vector<float>& photo, const std::vector<float>& stored,
                      std::optional<Tick> stored_age, int width, uint32_t* charge) {
  // The memory cell has copied the pixel's offset too, so only what has drooped stays uncancelled.
  const double kept =
      stored_age ? std::exp(-noise_.droop * (static_cast<double>(*stored_age) / clock_hz_)) : 0;
  const Reading reading{response_,
                        single(kept),
                        {fresh(kRead, site, noise_.gain * noise_.read_noise),
                         fixed(kDsnu, site.row, noise_.gain * noise_.dsnu),
                         fixed(kOffset, site.row, noise_.gain * noise_.offset * (1 - kept))},
                        single(width * kChargePerLevel),
                        column_limit_};
  kernels_->read(charge, (photo.empty() ? no_electrons_ : photo).data(),
                 stored.empty() ? nullptr : stored.data(), count_, reading);
}

void NoiseModel::add_comparator(Site site, uint32_t* charge) {
  kernels_->disturb(charge, count_, single(noise_.black_level * kChargePerLevel),
                    fresh(kComparator, site, noise_.comparator_noise * kChargePerLevel),
                    fixed(kColumn, 0, noise_.column_offset * kChargePerLevel));
}

std::optional<int> NoiseModel::first_full(const std::vector<float>& electrons,
                                          Range columns) const {
  if (electrons.empty()) return std::nullopt;
  const double knee = noise_.knee / noise_.gain;
  const double most =
      noise_.logarithmic ? knee * std::expm1(noise_.full_well / knee) : noise_.full_well;
  return columns.find(
      [&, limit = single(std::min(most, 1e38))](int x) { return electrons[x] > limit; });
}

std::optional<int> NoiseModel::first_clipped(const uint32_t* charge, Range columns) const {
  const auto limit = static_cast<uint32_t>(column_limit_);
  return columns.find([=](int x) { return (charge[x] == limit) | (charge[x] == -limit); });
}

}  // namespace vsoc::chip
