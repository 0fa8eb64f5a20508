// The matrix counts the light of each row, and turns it into charge when the row is read.
#include "chip/pixel_matrix.h"

#include <algorithm>
#include <stdexcept>

namespace vsoc::chip {
namespace {

// The faintest light fills a cell in less than this, whatever the nominal exposure.
constexpr Tick kEndlessExposure = Tick{1} << 40;

}  // namespace

PixelMatrix::PixelMatrix(const Config& config, const Kernels& kernels)
    : kernels_(&kernels),
      columns_(config.columns),
      stride_(simd::padded(config.columns)),
      exposure_shift_(__builtin_ctz(config.nominal_exposure)),
      rows_(config.rows),
      scratch_sums_(stride_),
      scratch_signal_(stride_) {
  if (config.noise) noise_.emplace(*config.noise, config.clock_hz, stride_, kernels);
}

// ---- Light ----

template <class Level>
void PixelMatrix::show(const Level* light, Tick begin, Tick end, Tick now) {
  if (begin >= end) throw std::invalid_argument("a picture must last for a cycle or more");
  auto picture = std::make_shared<Picture>(Picture{begin, end, 0, {}});
  picture->levels.reserve(rows_.size() * stride_);
  uint32_t bits = 0;
  for (size_t y = 0; y < rows_.size(); ++y, light += columns_) {
    for (size_t x = 0; x < columns_; ++x) bits |= light[x];
    picture->levels.insert(picture->levels.end(), light, light + columns_);
    picture->levels.resize((y + 1) * stride_);
  }
  if (bits > kBrightest) throw std::invalid_argument("the light is too bright");
  picture->peak = bits;
  replace_picture(std::move(picture), now);
}

template void PixelMatrix::show(const uint16_t*, Tick, Tick, Tick);
template void PixelMatrix::show(const uint32_t*, Tick, Tick, Tick);

void PixelMatrix::replace_picture(std::shared_ptr<const Picture> picture, Tick now) {
  // Each row could hold on to another picture of a moving scene, so those are let go at once.
  const bool was_moving = picture_ && picture_->end != kEndOfTime && picture_->end != 0;
  for (int y = 0; y < static_cast<int>(rows_.size()); ++y) {
    count_light(y, now);
    if (!was_moving) continue;
    fold(rows_[y].photo, y);
    fold(rows_[y].stored, y);
  }
  picture_ = std::move(picture);
}

// Gives the row what the present picture owes it. Returns whether that brings it up to `now`.
bool PixelMatrix::count_light(int y, Tick now) {
  Row& row = rows_[y];
  const Tick open_until = std::min(now, row.open_until);
  if (picture_ && row.counted_until < open_until) {
    if (row.counted_until < picture_->begin || row.counted_until >= picture_->end) return false;
    Cells& photo = row.photo;
    if (photo.picture != picture_) {
      fold(photo, y);
      photo.picture = picture_;
    }
    photo.lit_until = std::min(open_until, picture_->end);
    photo.cycles += photo.lit_until - row.counted_until;
    photo.exposure += photo.lit_until - row.counted_until;
    row.counted_until = photo.lit_until;
    if (row.counted_until < open_until) return false;
  }
  row.counted_until = now;
  return true;
}

std::optional<Tick> PixelMatrix::missing_light(Range rows, Tick now) {
  Tick earliest = kEndOfTime;
  for (int y = rows.first; y < rows.end(); ++y) {
    if (!count_light(y, now)) earliest = std::min(earliest, rows_[y].counted_until);
  }
  return earliest == kEndOfTime ? std::nullopt : std::optional(earliest);
}

void PixelMatrix::require_light(Range rows, Tick now) {
  if (const auto tick = missing_light(rows, now)) throw LightWanted{*tick};
}

void PixelMatrix::begin_scene(Tick now) {
  replace_picture(std::make_shared<Picture>(), now);
  for (Row& row : rows_) row.counted_until = now;
}

// sums += picture * cycles
void PixelMatrix::integrate(const Cells& cells, int y, uint64_t* sums) const {
  for (Tick left = std::min(cells.cycles, kEndlessExposure); left > 0;) {
    const auto cycles = static_cast<uint32_t>(std::min<Tick>(left, UINT32_MAX));
    kernels_->integrate(sums, cells.picture->levels.data() + y * stride_, stride_, cycles);
    left -= cycles;
  }
}

void PixelMatrix::fold(Cells& cells, int y) {
  if (!cells.picture) return;
  cells.earlier.resize(stride_);
  integrate(cells, y, cells.earlier.data());
  cells.picture = nullptr;
  cells.cycles = 0;
}

void PixelMatrix::Cells::drop_integral() {
  earlier.clear();
  picture = nullptr;
  cycles = exposure = 0;
}

Tick PixelMatrix::lit_until(int y) const {
  const Row& row = rows_[y];
  return row.photo.lit_until == kEndOfTime ? row.stored.lit_until : row.photo.lit_until;
}

// ---- The control lines ----

void PixelMatrix::reset(Range rows, Tick now) {
  for (int y = rows.first; y < rows.end(); ++y) {
    Row& row = rows_[y];
    row.photo.drop_integral();
    row.photo.electrons.clear();
    row.photo.lit_until = kEndOfTime;
    row.counted_until = now;
    ++row.frame;
    row.reads = 0;
  }
}

void PixelMatrix::expose(Range rows, Tick now, Tick until) {
  require_light(rows, now);
  for (int y = rows.first; y < rows.end(); ++y) rows_[y].open_until = until;
}

void PixelMatrix::shut(Range rows, Tick now) {
  for (int y = rows.first; y < rows.end(); ++y) {
    rows_[y].open_until = std::min(rows_[y].open_until, now);
  }
}

void PixelMatrix::memorise(Range rows, Tick now) {
  require_light(rows, now);
  for (int y = rows.first; y < rows.end(); ++y) {
    Row& row = rows_[y];
    if (noise_) collect_electrons(row.photo, y);
    row.stored = row.photo;
    row.stored_at = now;
    ++row.reads;
  }
}

void PixelMatrix::pulse(Range rows, Tick now, int width, uint32_t* charge, bool starts_conversion,
                        Clipping& clipping) {
  require_light(rows, now);
  if (noise_ && starts_conversion && rows.count > 0) {
    noise_->add_comparator(site(rows.first), charge);
  }
  for (int y = rows.first; y < rows.end(); ++y) {
    Row& row = rows_[y];
    if (noise_) {
      collect_electrons(row.photo, y);
      const auto age =
          row.stored_at == kEndOfTime ? std::nullopt : std::optional(now - row.stored_at);
      noise_->read(site(y), row.photo.electrons, row.stored.electrons, age, width, charge);
    } else {
      add_to_charge(row.photo, y, width, charge);
      add_to_charge(row.stored, y, -width, charge);
    }
    ++row.reads;
    note_clipping(y, charge, clipping);
  }
}

void PixelMatrix::note_clipping(int y, const uint32_t* charge, Clipping& clipping) {
  if (noise_ && !clipping.column) {
    if (const auto x = noise_->first_clipped(charge, clipping.columns))
      clipping.column = Pixel{*x, y};
  }
  for (const Cells* cells : {&rows_[y].photo, &rows_[y].stored}) {
    if (!clipping.watches_pixels || clipping.pixel) return;
    if (const auto x = first_full(*cells, y, clipping.columns)) clipping.pixel = Pixel{*x, y};
  }
}

std::optional<int> PixelMatrix::first_full(const Cells& cells, int y, Range columns) {
  if (noise_) return noise_->first_full(cells.electrons, columns);
  if (cells.exposure == 0) return std::nullopt;
  const Tick exposures = (cells.cycles >> exposure_shift_) + 1;
  if (cells.earlier.empty() && cells.picture->peak < kFullCell / exposures) return std::nullopt;
  std::fill(scratch_signal_.begin(), scratch_signal_.end(), 0);
  add_to_charge(cells, y, 1, scratch_signal_.data());
  return columns.find([&](int x) { return scratch_signal_[x] >= kFullCell; });
}

void PixelMatrix::add_to_charge(const Cells& cells, int y, int weight, uint32_t* charge) {
  if (cells.exposure == 0) return;
  const Tick whole = cells.cycles >> exposure_shift_;
  const bool is_plain = cells.earlier.empty() && whole < 1 << 15 && cells.picture->peak < 1 << 16;
  if (is_plain) {
    const Exposure exposure{static_cast<uint32_t>(whole),
                            static_cast<uint32_t>(cells.cycles - (whole << exposure_shift_)),
                            exposure_shift_};
    const uint32_t* light = cells.picture->levels.data() + y * stride_;
    kernels_->add_light(charge, light, stride_, exposure, weight);
    return;
  }
  scratch_sums_ = cells.earlier;
  scratch_sums_.resize(stride_);
  integrate(cells, y, scratch_sums_.data());
  kernels_->add_integral(charge, scratch_sums_.data(), stride_, exposure_shift_, weight);
}

void PixelMatrix::take_levels(bool of_stored, float* levels) {
  for (int y = 0; y < static_cast<int>(rows_.size()); ++y) {
    Cells& cells = of_stored ? rows_[y].stored : rows_[y].photo;
    if (noise_) collect_electrons(cells, y);
    std::fill(scratch_signal_.begin(), scratch_signal_.end(), 0);
    add_to_charge(cells, y, 1, scratch_signal_.data());
    for (size_t x = 0; x < columns_; ++x) {
      *levels++ = cells.electrons.empty() ? scratch_signal_[x] / 256.f
                                          : cells.electrons[x] * noise_->gain();
    }
  }
}

// Each stretch of light is counted once, so later reads see the same photons, and more.
void PixelMatrix::collect_electrons(Cells& cells, int y) {
  if (cells.exposure == 0) return;
  std::fill(scratch_signal_.begin(), scratch_signal_.end(), 0);
  add_to_charge(cells, y, 1, scratch_signal_.data());
  cells.electrons.resize(stride_);
  noise_->collect(site(y), scratch_signal_.data(), cells.exposure, cells.electrons.data());
  cells.drop_integral();
}

}  // namespace vsoc::chip
