/* The same as its atomic namesake. */
#ifndef FREIA_COMPLEX_OP_LINEAR_H
#define FREIA_COMPLEX_OP_LINEAR_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API freia_status freia_cipo_fast_correlation(freia_data2d* out, const freia_data2d* a,
                                                   const freia_data2d* reference, uint32_t horizon);

#ifdef __cplusplus
}
#endif

#endif
