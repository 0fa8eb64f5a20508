/* Morphology with a kernel on either grid, by lines, and the distance. */
#ifndef FREIA_EXTENDED_OPEN_MORPHO_H
#define FREIA_EXTENDED_OPEN_MORPHO_H

#include "freia.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API freia_status freia_ecipo_erode(freia_data2d* out, const freia_data2d* a,
                                         const int32_t* kernel, int32_t connexity, uint32_t size);
FREIA_API freia_status freia_ecipo_dilate(freia_data2d* out, const freia_data2d* a,
                                          const int32_t* kernel, int32_t connexity, uint32_t size);
FREIA_API freia_status freia_ecipo_open(freia_data2d* out, const freia_data2d* a,
                                        const int32_t* kernel, int32_t connexity, uint32_t size);
FREIA_API freia_status freia_ecipo_close(freia_data2d* out, const freia_data2d* a,
                                         const int32_t* kernel, int32_t connexity, uint32_t size);

/* The least closing or the greatest opening by lines of 2 * size + 1 pixels. Connexity 4 has the
   horizontal and the vertical, 8 also the rising diagonal, and 6 the three axes. */
FREIA_API freia_status freia_ecipo_inf_close(freia_data2d* out, const freia_data2d* a,
                                             int32_t connexity, int32_t size);
FREIA_API freia_status freia_ecipo_sup_open(freia_data2d* out, const freia_data2d* a,
                                            int32_t connexity, int32_t size);

/* How many erosions remove each positive pixel, wrapping. Without a background it is 3. */
FREIA_API void freia_ecipo_distance(freia_data2d* out, const freia_data2d* a, int32_t connexity);

#ifdef __cplusplus
}
#endif

#endif
