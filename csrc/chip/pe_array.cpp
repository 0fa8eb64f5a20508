// The PE array turns each instruction into kernel calls on the planes of its window.
#include "chip/pe_array.h"

#include <algorithm>
#include <cstring>

#include "simd/dispatch.h"

namespace vsoc::chip {

VSOC_SIMD_DISPATCH(Kernels, kernels)

namespace {

constexpr uint8_t kOn = 0, kOutsideWindow = 1;

uint8_t until_else(int depth) { return static_cast<uint8_t>(2 * depth); }
uint8_t until_end(int depth) { return static_cast<uint8_t>(2 * depth + 1); }

Condition opposite(Condition condition) {
  return static_cast<Condition>(static_cast<int>(condition) ^ 1);
}

}  // namespace

PeArray::PeArray(const Config& config, const Kernels& kernels)
    : kernels_(&kernels),
      columns_(config.columns),
      stride_(simd::padded(config.columns)),
      max_depth_(config.activity_depth),
      planes_((kFirstRegister + config.pe_registers) * stride_),
      charge_(stride_),
      classes_(stride_) {
  for (size_t x = 0; x < columns_; ++x) {
    plane(kColumnLow)[x] = static_cast<uint8_t>(x);
    plane(kColumnHigh)[x] = static_cast<uint8_t>(x >> 8);
  }
  set_window({0, config.columns});
}

void PeArray::spread_common_charge() {
  if (common_charge_ == 0) return;
  kernels_->add_charge({nullptr, nullptr, span_count_}, charge_span(), common_charge_);
  common_charge_ = 0;
}

void PeArray::set_window(Range columns) {
  spread_common_charge();
  window_ = columns;
  span_begin_ = columns.first / simd::kWidestVector * simd::kWidestVector;
  span_count_ = simd::padded(columns.end()) - span_begin_;
  std::fill_n(plane(kOff), stride_, kOutsideWindow);
  std::fill_n(plane(kOff) + columns.first, columns.count, kOn);
  depth_ = 0;
  all_on_ = span_count_ == static_cast<size_t>(columns.count);
}

// A neighbour's register is copied first, so that an instruction which also writes it sees the old
// value. The window's edge is its own neighbour.
Source PeArray::source(int code, Plane scratch) {
  if (code < kSourceR0) return {nullptr, static_cast<uint8_t>(code)};
  if (code < kSourceR0Left) return {span(kFirstRegister + code - kSourceR0), 0};
  if (code >= kSourceXLow) return {span(code == kSourceXLow ? kColumnLow : kColumnHigh), 0};
  if (window_.count > 0) {
    const bool left = code < kSourceR0Right;
    const int index = code - (left ? kSourceR0Left : kSourceR0Right);
    const uint8_t* from = register_plane(index) + window_.first;
    uint8_t* to = plane(scratch) + window_.first;
    const int last = window_.count - 1;
    std::copy_n(from + !left, last, to + left);
    to[left ? 0 : last] = from[left ? 0 : last];
  }
  return {span(scratch), 0};
}

void PeArray::alu(AluOp op, int out, int a, int b) {
  uint8_t* result = span(out == kNoRegister ? kScratchA : kFirstRegister + out);
  kernels_->alu[static_cast<int>(op)](lanes(), result, source(a, kScratchA), source(b, kScratchB));
}

void PeArray::set(int out, Condition condition) {
  kernels_->set(lanes(), span(kFirstRegister + out), condition);
}

void PeArray::latch(int low, int high, Latch& latch) {
  const auto copy = [&](int code, std::vector<uint8_t>& to) {
    const Source from = source(code, kScratchA);
    if (from.plane) {
      std::copy_n(from.plane + (window_.first - span_begin_), window_.count,
                  to.begin() + window_.first);
    } else {
      std::fill_n(to.begin() + window_.first, window_.count, from.constant);
    }
  };
  copy(low, latch.low);
  copy(high, latch.high);
  std::transform(off(), off() + columns_, latch.flagged.begin(),
                 [](uint8_t tag) { return tag == kOn; });
}

void PeArray::require_scopes(int count) const {
  if (depth_ < count) throw Trap{Fault::kActivityUnderflow};
}

void PeArray::open_scope(Condition condition) {
  if (depth_ == max_depth_) throw Trap{Fault::kActivityOverflow};
  all_on_ = kernels_->switch_off(span(kOff), span(kFlags), span_count_, opposite(condition),
                                 until_else(++depth_));
}

void PeArray::switch_to_else() {
  require_scopes(1);
  all_on_ = kernels_->exchange(span(kOff), span_count_, until_else(depth_), until_end(depth_));
}

void PeArray::exit_scopes(Condition condition, int levels) {
  require_scopes(levels + 1);
  all_on_ = kernels_->switch_off(span(kOff), span(kFlags), span_count_, condition,
                                 until_end(depth_ - levels));
}

void PeArray::close_scope() {
  require_scopes(1);
  all_on_ = kernels_->switch_on(span(kOff), span_count_, until_else(depth_--));
}

bool PeArray::any_on() const { return kernels_->any_on(off() + span_begin_, span_count_); }

void PeArray::clear_charge() {
  kernels_->set_charge(lanes(), charge_span(), -common_charge_);
  holds_signal_ = has_compared_ = false;
}

void PeArray::add_charge(uint32_t amount) {
  if (all_on_) {
    common_charge_ += amount;
  } else {
    kernels_->add_charge(lanes(), charge_span(), amount);
  }
}

void PeArray::compare_charge() {
  kernels_->compare_charge(lanes(), charge_span(), common_charge_);
  has_compared_ = true;
}

// ---- Shortcuts ----

std::optional<uint8_t> PeArray::common_value(int index) const {
  const uint8_t *tags = off() + span_begin_, *values = bytes(index) + span_begin_;
  const auto* first_on = static_cast<const uint8_t*>(std::memchr(tags, kOn, span_count_));
  if (!first_on) return std::nullopt;
  const uint8_t value = values[first_on - tags];
  const bool is_common =
      kernels_->all_have({nullptr, all_on_ ? nullptr : tags, span_count_}, values, value);
  return is_common ? std::optional(value) : std::nullopt;
}

bool PeArray::classify(const Classes& classes) {
  return kernels_->classify(lanes(), charge_span(), common_charge_, classes, classes_.data());
}

uint32_t PeArray::largest(const std::vector<uint32_t>& table) const {
  return kernels_->largest_looked_up(classes_.data(), span_count_, table.data());
}

void PeArray::combine(const PlaneChange& change, uint8_t* out) const {
  for (size_t x = 0; x < span_count_; ++x) {
    const Origin origin = change.origins[classes_[x]];
    const auto initial = [&](int index) {
      return index == kNoPlane ? 0 : register_plane(index)[span_begin_ + x];
    };
    const int carry = (initial(origin.low) + origin.low_delta) >> 8;
    out[x] = static_cast<uint8_t>(change.table[classes_[x]] + initial(origin.base) + carry);
  }
}

void PeArray::apply(const ColumnChanges& changes) {
  if (changes.charges.empty()) {
    add_charge(changes.common_charge);
  } else {
    kernels_->add_looked_up(charge_span(), classes_.data(), span_count_, changes.charges.data());
  }
  // What reads other planes is worked out before any is written.
  combined_.resize(changes.planes.size() * span_count_);
  uint8_t* combined = combined_.data();
  for (const PlaneChange& change : changes.planes) {
    if (!change.origins.empty()) combine(change, combined);
    combined += span_count_;
  }
  combined = combined_.data();
  for (const PlaneChange& change : changes.planes) {
    uint8_t* out = span(storage_index(change.plane));
    if (change.origins.empty()) {
      kernels_->look_up(out, classes_.data(), span_count_, change.table.data());
    } else {
      std::copy_n(combined, span_count_, out);
    }
    combined += span_count_;
    if (change.plane == kOffPlane)
      all_on_ = kernels_->all_have({nullptr, nullptr, span_count_}, out, kOn);
  }
  depth_ = changes.scope_depth;
  has_compared_ |= changes.compares;
}

// Of a new array with a column for each class.
void PeArray::become_model(const Classes& classes, const std::vector<UniformPlane>& uniforms,
                           int scope_depth) {
  for (int x = 0; x < classes.count; ++x) charge_[x] = classes.lowest + x * classes.width;
  for (const UniformPlane& uniform : uniforms)
    std::fill_n(plane(storage_index(uniform.plane)), columns_, uniform.value);
  depth_ = scope_depth;
}

// ---- Looking inside ----

std::vector<uint32_t> PeArray::charges() const {
  std::vector<uint32_t> charges(charge_.begin(), charge_.end());
  for (size_t x = span_begin_; x < span_begin_ + span_count_; ++x) charges[x] += common_charge_;
  return charges;
}

}  // namespace vsoc::chip
