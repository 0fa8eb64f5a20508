// Operators in which a pixel depends only on the pixels at the same place.
#include <algorithm>
#include <cstring>
#include <initializer_list>

#include "morpho/kernels.h"
#include "morpho/morpho.h"
#include "morpho/runs.h"
#include "simd/aligned.h"

namespace vsoc::morpho {
namespace {

constexpr double kDivisionCost = 8, kLookUpCost = 16;

const PixelKernels::ForType& kernels_for(const View& view) {
  return pixel_kernels(chosen_isa()).of[view.type];
}

// An operand as a kernel reads it.
class Source {
 public:
  Source(const Operand& operand, const View& out) : image_(operand.image) {
    if (image_) {
      require_alike(*image_, out);
    } else {
      require_pixel_value(out.type, operand.value);
      fill_bytes(constant_, sizeof constant_, out.type, operand.value);
    }
  }

  const View* image() const { return image_ ? &*image_ : nullptr; }
  Run from(int y) const { return image_ ? Run{image_->line(y), ~size_t{0}} : Run{constant_, 0}; }

 private:
  std::optional<View> image_;
  alignas(simd::kWidestVector) std::byte constant_[simd::kWidestVector];
};

// Whether each pixel of one view lies just where that of the other does.
bool coincide(const View& a, const View& b) {
  return a.data == b.data && a.stride == b.stride && a.pixel_bytes() == b.pixel_bytes() &&
         (a.depth == 1 || a.slice_stride == b.slice_stride);
}

// Calls write(destination, y, count) on runs of pixels that start at the left of line y.
template <class Write>
void write_runs(const View& out, std::initializer_list<const View*> sources, double cost,
                Write write) {
  bool is_shifted = false, are_packed = true;
  for (const View* in : sources) {
    if (!in) continue;
    is_shifted |= !coincide(*in, out) && overlap(*in, out);
    are_packed &= in->is_packed();
  }
  write_apart(out, is_shifted, [&](const View& to) {
    for_runs(to, are_packed, cost, [&](int y, size_t count) { write(to.line(y), y, count); });
  });
}

}  // namespace

void convert(const View& out, const View& in) {
  require_same_size(in, out);
  if (coincide(in, out)) return;
  const PixelKernels& kernels = pixel_kernels(chosen_isa());
  write_runs(out, {&in}, 1, [&](void* to, int y, size_t count) {
    if (in.pixel_bytes() == out.pixel_bytes()) {
      std::memmove(to, in.line(y), count * in.pixel_bytes());
    } else if (in.pixel_bytes() < out.pixel_bytes()) {
      kernels.widen(static_cast<uint16_t*>(to), in.line<uint8_t>(y), count);
    } else {
      kernels.narrow(static_cast<uint8_t*>(to), in.line<uint16_t>(y), count);
    }
  });
}

void fill(const View& out, int value) { combine(kBitOr, out, value, value); }

void combine(Op op, const View& out, const Operand& a, const Operand& b) {
  const Source first(a, out), second(b, out);
  const auto& kernels = kernels_for(out);
  if (op == kDivide && a.image && !b.image && b.value > 1 && !traits_of(out.type).is_signed()) {
    return write_runs(out, {first.image()}, 1, [&](void* to, int y, size_t count) {
      kernels.divide(to, a.image->line(y), b.value, count);
    });
  }
  write_runs(out, {first.image(), second.image()}, op == kDivide ? kDivisionCost : 1,
             [&](void* to, int y, size_t count) {
               kernels.combine[op](to, first.from(y), second.from(y), count);
             });
}

void choose(const View& out, const View& condition, const Operand& yes, const Operand& no) {
  require_same_size(condition, out);
  const Source first(yes, out), second(no, out);
  if (condition.type != out.type) {
    const Image mask(condition), converted(out);
    combine(kUnequal, mask, condition, 0);
    convert(converted, mask);
    return choose(out, converted, yes, no);
  }
  const auto kernel = kernels_for(out).choose;
  write_runs(out, {&condition, first.image(), second.image()}, 1,
             [&](void* to, int y, size_t count) {
               kernel(to, condition.line(y), first.from(y), second.from(y), count);
             });
}

void threshold(const View& out, const View& in, Range range, const Operand& yes, int no) {
  require_same_size(in, out);
  require_pixel_value(out.type, no);
  const Source kept(yes, out);
  if (in.type != out.type) {
    const Image inside(in);
    threshold(inside, in, range, 1, 0);
    return choose(out, inside, yes, no);
  }
  const Range all = range_of(in.type);
  range = {std::max(range.low, all.low), std::min(range.high, all.high)};
  if (range.low > range.high) return fill(out, no);
  const auto kernel = kernels_for(out).threshold;
  write_runs(out, {&in, kept.image()}, 1, [&](void* to, int y, size_t count) {
    kernel(to, in.line(y), range, kept.from(y), no, count);
  });
}

void log2(const View& out, const View& in) {
  require_alike(in, out);
  const auto kernel = kernels_for(out).log2;
  write_runs(out, {&in}, 2, [&](void* to, int y, size_t count) { kernel(to, in.line(y), count); });
}

void map_values(const View& out, const View& in, const std::function<int64_t(int)>& function) {
  require_same_size(in, out);
  const Range range = value_range(in);
  std::vector<uint16_t> table;
  for (int value = range.low; value <= range.high; ++value) table.push_back(function(value));
  write_runs(out, {&in}, kLookUpCost, [&](void* to, int y, size_t count) {
    with_type(in.type, [&](auto from_zero) {
      with_type(out.type, [&](auto to_zero) {
        const auto* const source = in.line<decltype(from_zero)>(y);
        auto* const target = static_cast<decltype(to_zero)*>(to);
        const uint16_t* const values = table.data();
        const int low = range.low;
        for (size_t x = 0; x < count; ++x) target[x] = values[source[x] - low];
      });
    });
  });
}

}  // namespace vsoc::morpho
