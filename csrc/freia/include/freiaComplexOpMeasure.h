/* The same as its atomic namesake. */
#ifndef FREIA_COMPLEX_OP_MEASURE_H
#define FREIA_COMPLEX_OP_MEASURE_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API freia_status freia_cipo_global_sad(const freia_data2d* a, const freia_data2d* b,
                                             uint32_t* value);

#ifdef __cplusplus
}
#endif

#endif
