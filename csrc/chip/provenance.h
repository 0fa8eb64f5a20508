// While a shortcut is recorded: which PE values follow from the charge's class alone.
//
// Uniform planes start with their real value. The others start as zero, and each PE's Origin says
// what must be added to get the truth. That survives copying, and counting in 8 or 16 bits. Any
// other use of such a value is an obstacle.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "chip/pe_array.h"
#include "chip/shortcut.h"

namespace vsoc::chip {

class Provenance {
 public:
  // `counters` has a bit for each register that may be counted on without being known.
  Provenance(int lanes, const std::vector<UniformPlane>& uniforms, uint64_t counters);

  // Call it before `pes` carry the instruction out. Returns the plane whose initial value is in the
  // way, if one is.
  std::optional<int> follow(const Instruction& instruction, const PeArray& pes);

  // Whether each PE's result depends on no other column, nor on its index.
  static bool is_column_local(const Instruction& instruction);

  // Counting leaves flags that no table can give.
  bool has_open_flags() const { return open_flags_ > 0; }
  // It may be called only while no flags are open.
  std::vector<PlaneChange> changes(const PeArray& pes) const;

 private:
  struct Flags {
    enum Kind : uint8_t { kKnown, kInitial, kAdded, kSubtracted, kOpaque } kind;
    uint8_t base = kFlagsPlane;
    uint8_t before = 0, after = 0;  // the counter's recorded value, around the step that carries
  };
  struct Use;

  std::optional<int> follow_lane(const Use& use, const PeArray& pes, int lane);
  bool is_known(int source) const;

  int lanes_;
  uint64_t counters_;
  std::array<std::vector<Origin>, kFlagsPlane> origins_;
  std::vector<Flags> flags_;
  uint64_t known_ = 0;    // planes that are known in every lane
  uint64_t written_ = 0;  // planes that some instruction names as its result
  int open_flags_ = 0;
};

}  // namespace vsoc::chip
