// What the C functions of a library from `hisui build` call.
#pragma once

#include "hisui/abi.h"
#include "simd/cpu.h"

// The generated header declares the same.
typedef struct hisui_buffer {
  void* data;
  int64_t stride;
  int32_t width, height;
} hisui_buffer;

typedef struct hisui_volume {
  void* data;
  int64_t stride;
  int32_t width, height, depth;
} hisui_volume;

typedef struct hisui_array {
  void* data;
  int64_t stride;
  int32_t shape[32];
} hisui_array;

namespace hisui {

struct StandalonePort {
  const char* name;
  int32_t pixel_bytes;  // 0 for a number
  int32_t alignment;
  hisui_buffer* buffer;
  Value* number;
  hisui_volume* volume = nullptr;  // in place of `buffer`
  hisui_array* array = nullptr;    // likewise, with `rank` axes
  int rank = 0;
};

struct StandaloneFunction {
  Kernel kernels[VSOC_ISA_COUNT];
  const char* const* checks;  // messages, with {0} and {1} for the numbers
  bool paper_policy;
  const StandaloneFunction* wider = nullptr;  // takes over if a check without a message fails
};

// The kernels are folded ones: the sizes of volumes and arrays, from the height on, follow the
// other values. Returns 0, or 1 after setting the text of standalone_error().
int call_standalone(const StandaloneFunction& function, const StandalonePort* inputs,
                    int input_count, const StandalonePort* outputs, int output_count);
const char* standalone_error();
void standalone_free(hisui_buffer* buffer);
void standalone_free(hisui_volume* volume);
void standalone_free(hisui_array* array);

}  // namespace hisui
