/* Linear filters. */
#ifndef FREIA_ATOMIC_OP_LINEAR_H
#define FREIA_ATOMIC_OP_LINEAR_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* sum(weight * a) / sum(|weight|) over the neighbours inside the area, truncated. */
FREIA_API freia_status freia_aipo_convolution(freia_data2d* out, const freia_data2d* a,
                                              const int32_t* weights, uint32_t width,
                                              uint32_t height);
/* The mean absolute difference between a and each window of a reference that is 2 * horizon wider
   and taller. */
FREIA_API freia_status freia_aipo_fast_correlation(freia_data2d* out, const freia_data2d* a,
                                                   const freia_data2d* reference, uint32_t horizon);

#ifdef __cplusplus
}
#endif

#endif
