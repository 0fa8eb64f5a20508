// Makes a Shortcut by running `simd`'s next instructions on a model: a chip of its own, with one
// column for each class of charge. So only stepping defines what an instruction does.
//
// The stretch ends where the loop that it starts with does, or before the first instruction that
// traps, reaches beyond `simd` or beyond a PE's own column, or needs a value that is not known.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "chip/chip.h"
#include "chip/provenance.h"
#include "chip/shortcut.h"

namespace vsoc::chip {

class Recorder {
 public:
  static constexpr uint64_t kMinLength = 32, kMaxLength = 16384;  // instructions

  // A register that is the same in all PEs is best taken as uniform, unless it changes from row to
  // row.
  Recorder(const Chip& chip, bool prefers_counters);

  // Returns null if too little can be skipped.
  std::shared_ptr<const Shortcut> record();
  // Returns what `record` has cost, as a multiple of stepping the stretch.
  uint64_t cost() const;

 private:
  struct Survey {
    uint64_t length = 0;
    Classes classes{};
  };
  class Footprint;

  Survey survey(uint64_t most);
  std::shared_ptr<const Shortcut> tabulate(const Survey& stretch, uint64_t& shorter);
  Chip make_model(const Classes& classes);
  bool can_follow(const Chip& model) const;
  bool step(Chip& model);
  Checkpoint checkpoint(const Chip& model, const Classes& classes,
                        const Provenance& provenance) const;

  const Chip& chip_;
  const Asip& start_;
  const Nesting nesting_;
  std::optional<uint32_t> exit_;  // the address after the loop; none for unrolled code
  uint64_t counters_ = ~uint64_t{0};
  // A loop that runs while any PE has charge is followed until it has drained this much: well past
  // white, and past the present row.
  int64_t reach_ = 1 << 17;
  std::vector<UniformPlane> uniforms_;
  uint64_t work_ = 0, length_ = 0;
};

}  // namespace vsoc::chip
