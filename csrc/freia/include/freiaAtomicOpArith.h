/* Arithmetic on each pixel. The exact result is formed from the whole constant; then the `sat`
   operators clamp it, and the others keep its low bits. */
#ifndef FREIA_ATOMIC_OP_ARITH_H
#define FREIA_ATOMIC_OP_ARITH_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API freia_status freia_aipo_add(freia_data2d* out, const freia_data2d* a,
                                      const freia_data2d* b);
FREIA_API freia_status freia_aipo_add_const(freia_data2d* out, const freia_data2d* a,
                                            int32_t constant);
FREIA_API freia_status freia_aipo_sub(freia_data2d* out, const freia_data2d* a,
                                      const freia_data2d* b);
FREIA_API freia_status freia_aipo_sub_const(freia_data2d* out, const freia_data2d* a,
                                            int32_t constant);
FREIA_API freia_status freia_aipo_mul(freia_data2d* out, const freia_data2d* a,
                                      const freia_data2d* b);
FREIA_API freia_status freia_aipo_mul_const(freia_data2d* out, const freia_data2d* a,
                                            int32_t constant);
FREIA_API freia_status freia_aipo_addsat(freia_data2d* out, const freia_data2d* a,
                                         const freia_data2d* b);
FREIA_API freia_status freia_aipo_addsat_const(freia_data2d* out, const freia_data2d* a,
                                               int32_t constant);
FREIA_API freia_status freia_aipo_subsat(freia_data2d* out, const freia_data2d* a,
                                         const freia_data2d* b);
FREIA_API freia_status freia_aipo_subsat_const(freia_data2d* out, const freia_data2d* a,
                                               int32_t constant);
FREIA_API freia_status freia_aipo_inf(freia_data2d* out, const freia_data2d* a,
                                      const freia_data2d* b);
FREIA_API freia_status freia_aipo_inf_const(freia_data2d* out, const freia_data2d* a,
                                            int32_t constant);
FREIA_API freia_status freia_aipo_sup(freia_data2d* out, const freia_data2d* a,
                                      const freia_data2d* b);
FREIA_API freia_status freia_aipo_sup_const(freia_data2d* out, const freia_data2d* a,
                                            int32_t constant);
FREIA_API freia_status freia_aipo_absdiff(freia_data2d* out, const freia_data2d* a,
                                          const freia_data2d* b);
FREIA_API freia_status freia_aipo_absdiff_const(freia_data2d* out, const freia_data2d* a,
                                                int32_t constant);
FREIA_API freia_status freia_aipo_and(freia_data2d* out, const freia_data2d* a,
                                      const freia_data2d* b);
FREIA_API freia_status freia_aipo_and_const(freia_data2d* out, const freia_data2d* a,
                                            int32_t constant);
FREIA_API freia_status freia_aipo_or(freia_data2d* out, const freia_data2d* a,
                                     const freia_data2d* b);
FREIA_API freia_status freia_aipo_or_const(freia_data2d* out, const freia_data2d* a,
                                           int32_t constant);
FREIA_API freia_status freia_aipo_xor(freia_data2d* out, const freia_data2d* a,
                                      const freia_data2d* b);
FREIA_API freia_status freia_aipo_xor_const(freia_data2d* out, const freia_data2d* a,
                                            int32_t constant);

/* Truncates. Division by 0 gives the maximum. */
FREIA_API freia_status freia_aipo_div(freia_data2d* out, const freia_data2d* a,
                                      const freia_data2d* b);
FREIA_API freia_status freia_aipo_div_const(freia_data2d* out, const freia_data2d* a,
                                            int32_t constant);

/* The constant is the left operand. */
FREIA_API freia_status freia_aipo_const_sub(freia_data2d* out, const freia_data2d* a,
                                            int32_t constant);
FREIA_API freia_status freia_aipo_const_subsat(freia_data2d* out, const freia_data2d* a,
                                               int32_t constant);
FREIA_API freia_status freia_aipo_const_div(freia_data2d* out, const freia_data2d* a,
                                            int32_t constant);

FREIA_API freia_status freia_aipo_not(freia_data2d* out, const freia_data2d* a);
/* Rounded down, and 0 for a <= 0. */
FREIA_API freia_status freia_aipo_log2(freia_data2d* out, const freia_data2d* a);

#ifdef __cplusplus
}
#endif

#endif
