#include "chip/pixel_matrix.h"

#include <algorithm>

namespace vsoc::chip {

PixelMatrix::PixelMatrix(const Config& config, const Kernels& kernels)
    : kernels_(&kernels),
      columns_(config.columns),
      stride_(simd::padded(config.columns)),
      exposure_shift_(__builtin_ctz(config.nominal_exposure)),
      rows_(config.rows) {}

void PixelMatrix::set_light(const uint16_t* light, Tick now) {
  auto scene = std::make_shared<simd::AlignedVector<uint16_t>>(rows_.size() * stride_);
  for (size_t y = 0; y < rows_.size(); ++y) {
    row_at(static_cast<int>(y), now);  // the time until now belongs to the old scene
    std::copy_n(light + y * columns_, columns_, scene->data() + y * stride_);
  }
  scene_ = std::move(scene);
}

void PixelMatrix::reset(Range rows, Tick now) {
  for (int y = rows.first; y < rows.end(); ++y) {
    rows_[y].photo = {};
    rows_[y].counted_until = now;
  }
}

void PixelMatrix::expose(Range rows, Tick now, Tick until) {
  for (int y = rows.first; y < rows.end(); ++y) row_at(y, now).open_until = until;
}

void PixelMatrix::memorise(Range rows, Tick now) {
  for (int y = rows.first; y < rows.end(); ++y) {
    Row& row = row_at(y, now);
    row.stored = row.photo;
  }
}

void PixelMatrix::pulse(Range rows, Tick now, int width, uint32_t* charge) {
  for (int y = rows.first; y < rows.end(); ++y) {
    const Row& row = row_at(y, now);
    add_to_charge(row.photo, y, width, charge);
    add_to_charge(row.stored, y, -width, charge);
  }
}

// The row, with all the light that has reached it before `now`.
PixelMatrix::Row& PixelMatrix::row_at(int y, Tick now) {
  Row& row = rows_[y];
  const Tick lit_until = std::min(now, row.open_until);
  if (scene_ && lit_until > row.counted_until) {
    Integral& photo = row.photo;
    if (photo.scene && photo.scene != scene_) {
      std::vector<uint64_t> earlier(columns_);
      for (size_t x = 0; x < columns_; ++x) earlier[x] = value(photo, y, x);
      photo = {std::move(earlier), nullptr, 0};
    }
    photo.scene = scene_;
    photo.cycles += lit_until - row.counted_until;
  }
  row.counted_until = now;
  return row;
}

uint64_t PixelMatrix::value(const Integral& integral, int y, size_t x) const {
  const uint64_t earlier = integral.earlier.empty() ? 0 : integral.earlier[x];
  return earlier + (*integral.scene)[y * stride_ + x] * integral.cycles;
}

void PixelMatrix::add_to_charge(const Integral& integral, int y, int weight,
                                uint32_t* charge) const {
  if (!integral.scene) return;
  const Tick whole = integral.cycles >> exposure_shift_;
  if (integral.earlier.empty() && whole < 1 << 15) {
    const Exposure exposure{static_cast<uint32_t>(whole),
                            static_cast<uint32_t>(integral.cycles - (whole << exposure_shift_)),
                            exposure_shift_};
    kernels_->add_light(charge, integral.scene->data() + y * stride_, stride_, exposure, weight);
    return;
  }
  for (size_t x = 0; x < columns_; ++x) {
    const uint64_t cell = std::min<uint64_t>(value(integral, y, x) >> exposure_shift_, kFullCell);
    charge[x] += static_cast<uint32_t>(cell) * static_cast<uint32_t>(weight);
  }
}

}  // namespace vsoc::chip
