/* Copying and selecting pixels. */
#ifndef FREIA_ATOMIC_OP_MISC_H
#define FREIA_ATOMIC_OP_MISC_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API freia_status freia_aipo_copy(freia_data2d* out, const freia_data2d* a);
/* Between any depths, without rescaling: narrowing keeps the low byte. */
FREIA_API freia_status freia_aipo_cast(freia_data2d* out, const freia_data2d* a);
FREIA_API freia_status freia_aipo_set_constant(freia_data2d* out, int32_t constant);
/* Where low <= a <= high: the maximum if `binarize`, else a. Elsewhere 0. */
FREIA_API freia_status freia_aipo_threshold(freia_data2d* out, const freia_data2d* a, int32_t low,
                                            int32_t high, bool binarize);
/* a where the selector equals the constant, else 0. */
FREIA_API freia_status freia_aipo_replace_const(freia_data2d* out, const freia_data2d* selector,
                                                const freia_data2d* a, int32_t constant);
/* a where the mask is not 0, else 0. */
FREIA_API freia_status freia_aipo_mask(freia_data2d* out, const freia_data2d* a,
                                       const freia_data2d* mask);

#ifdef __cplusplus
}
#endif

#endif
