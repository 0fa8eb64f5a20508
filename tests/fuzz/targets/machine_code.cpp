// Any machine code, host traffic and damage to snapshots, on small chips.
#include "../../native/script_player.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr vsoc::chip::Tick kMostCycles = 6000;
  vsoc::chip::testing::ScriptPlayer({reinterpret_cast<const char*>(data), size}, kMostCycles)
      .play();
  return 0;
}
