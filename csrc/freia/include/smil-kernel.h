/* How the `fused` target runs one of Hisui's kernels. Only for generated code. */
#ifndef SMIL_KERNEL_H
#define SMIL_KERNEL_H

#include "freia.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A hisui::Kernel. */
typedef int smil_code(void* call, const void* arguments, void* results);

typedef struct smil_version {
  int depth;
  const char* isa; /* as VSOC_ISA names it */
  smil_code* code;
} smil_version;

typedef struct smil_kernel {
  int outputs, inputs, parameters, measures;
  const smil_version* versions; /* the narrowest vectors first; the last has no code */
} smil_kernel;

/* `images` are the outputs and then the inputs. They have one size, and the depths that the
   version for `depth` was made for. */
FREIA_API freia_status freia_kernel_launch(const smil_kernel* kernel, long long depth,
                                           freia_data2d* const* images, const long long* parameters,
                                           long long* const* measures);

#ifdef __cplusplus
}
#endif

#endif
