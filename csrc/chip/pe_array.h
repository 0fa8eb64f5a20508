// The column processors: registers, flags, activity, and the charge on each column wire.
//
// The activity stack is kept as one tag for each PE, which names what it waits for: 0 nothing (it
// is on), 1 a new window, 2d the `else` or end of the scope at depth d, and 2d + 1 that scope's
// end. So every activity instruction is one pass over one plane, however deep the stack is.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "chip/archive.h"
#include "chip/asip.h"
#include "chip/kernels.h"
#include "chip/latch.h"
#include "chip/shortcut.h"
#include "simd/aligned.h"

namespace vsoc::chip {

// Registers are numbers, and sources are codes of the instruction table's `source` operand.
class PeArray {
 public:
  static constexpr int kNoRegister = -1;

  PeArray(const Config& config, const Kernels& kernels);

  void set_window(Range columns);
  void alu(AluOp op, int out, int a, int b);
  void set(int out, Condition condition);
  void latch(int low, int high, Latch& latch);

  void open_scope(Condition condition);
  void switch_to_else();
  void exit_scopes(Condition condition, int levels);
  void close_scope();
  bool any_on() const;

  void clear_charge();
  void add_charge(uint32_t amount);
  void compare_charge();

  // These values lack the common charge, so they are good only for adding to.
  uint32_t* column_wires() { return charge_.data(); }
  void spread_common_charge();
  // A conversion begins with the first read pulse after `clear_charge`.
  void note_pulse() { holds_signal_ = true; }
  bool holds_signal() const { return holds_signal_; }

  bool has_compared() const { return has_compared_; }

  // For shortcuts, whose numbers for planes these take. `largest` and `apply` use the classes of
  // the last `classify`.
  std::optional<uint8_t> common_value(int index) const;
  bool classify(const Classes& classes);
  uint32_t largest(const std::vector<uint32_t>& table) const;
  void apply(const ColumnChanges& changes);
  void become_model(const Classes& classes, const std::vector<UniformPlane>& uniforms,
                    int scope_depth);
  const uint8_t* bytes(int index) const { return plane(storage_index(index)); }
  const Kernels& kernels() const { return *kernels_; }

  // For looking inside.
  void transfer(Archive& archive);
  std::vector<uint32_t> charges() const;
  const uint8_t* register_plane(int index) const { return plane(kFirstRegister + index); }
  const uint8_t* flags() const { return plane(kFlags); }
  const uint8_t* off() const { return plane(kOff); }
  Range window() const { return window_; }
  int scope_depth() const { return depth_; }

 private:
  enum Plane { kFlags, kOff, kColumnLow, kColumnHigh, kScratchA, kScratchB, kFirstRegister };

  static int storage_index(int index) {
    return index == kFlagsPlane ? kFlags : index == kOffPlane ? kOff : kFirstRegister + index;
  }
  uint8_t* plane(int index) { return planes_.data() + index * stride_; }
  const uint8_t* plane(int index) const { return planes_.data() + index * stride_; }
  // The part of a plane that kernels visit: the window, widened to whole vectors.
  uint8_t* span(int index) { return plane(index) + span_begin_; }
  Lanes lanes() { return {span(kFlags), all_on_ ? nullptr : span(kOff), span_count_}; }
  uint32_t* charge_span() { return charge_.data() + span_begin_; }
  Source source(int code, Plane scratch);
  void combine(const PlaneChange& change, uint8_t* out) const;
  void require_scopes(int count) const;

  const Kernels* kernels_;
  size_t columns_, stride_;
  int max_depth_;
  simd::AlignedVector<uint8_t> planes_;
  simd::AlignedVector<uint32_t> charge_;
  // Belongs to each column of the span. A pulse that reaches all of them changes only this.
  uint32_t common_charge_ = 0;
  Range window_{};
  size_t span_begin_ = 0, span_count_ = 0;
  int depth_ = 0;
  bool all_on_ = false;                               // within the span
  bool holds_signal_ = false, has_compared_ = false;  // since the charge was cleared
  simd::AlignedVector<uint32_t> classes_;             // of the span
  std::vector<uint8_t> combined_;                     // scratch of `apply`
};

}  // namespace vsoc::chip
