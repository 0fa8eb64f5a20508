/* One step over a 3x3 kernel, top row first, whose non-zero entries select the neighbours. No
   operator reflects it. Neighbours outside the working area are left out. */
#ifndef FREIA_ATOMIC_OP_MORPHO_H
#define FREIA_ATOMIC_OP_MORPHO_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API freia_status freia_aipo_erode_8c(freia_data2d* out, const freia_data2d* a,
                                           const int32_t* kernel);
FREIA_API freia_status freia_aipo_dilate_8c(freia_data2d* out, const freia_data2d* a,
                                            const int32_t* kernel);
FREIA_API freia_status freia_aipo_median_8c(freia_data2d* out, const freia_data2d* a,
                                            const int32_t* kernel);

/* Entries 0 and 6 are ignored. On even rows the top and bottom lines move one column left. */
FREIA_API freia_status freia_aipo_erode_6c(freia_data2d* out, const freia_data2d* a,
                                           const int32_t* kernel);
FREIA_API freia_status freia_aipo_dilate_6c(freia_data2d* out, const freia_data2d* a,
                                            const int32_t* kernel);

#ifdef __cplusplus
}
#endif

#endif
