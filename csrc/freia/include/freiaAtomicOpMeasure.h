/* Measures. A place is the first in row order. FREIA's sums are modulo 2^32; the calls that end in
   64 are an addition, and exact. */
#ifndef FREIA_ATOMIC_OP_MEASURE_H
#define FREIA_ATOMIC_OP_MEASURE_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API freia_status freia_aipo_global_min(const freia_data2d* a, int32_t* value);
FREIA_API freia_status freia_aipo_global_max(const freia_data2d* a, int32_t* value);
FREIA_API freia_status freia_aipo_global_vol(const freia_data2d* a, int32_t* value);
FREIA_API freia_status freia_aipo_global_min_coord(const freia_data2d* a, int32_t* value,
                                                   uint32_t* x, uint32_t* y);
FREIA_API freia_status freia_aipo_global_max_coord(const freia_data2d* a, int32_t* value,
                                                   uint32_t* x, uint32_t* y);
FREIA_API freia_status freia_aipo_global_sad(const freia_data2d* a, const freia_data2d* b,
                                             uint32_t* value);
FREIA_API freia_status freia_aipo_global_vol64(const freia_data2d* a, long long* value);
FREIA_API freia_status freia_aipo_global_sad64(const freia_data2d* a, const freia_data2d* b,
                                               long long* value);

#ifdef __cplusplus
}
#endif

#endif
