/* Drawing, cut off at the working area. Both points are included. */
#ifndef FREIA_COMMON_DRAW_H
#define FREIA_COMMON_DRAW_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API freia_status freia_common_draw_line(freia_data2d* image, int32_t x1, int32_t y1,
                                              int32_t x2, int32_t y2, int32_t color);
FREIA_API freia_status freia_common_draw_rect(freia_data2d* image, int32_t x1, int32_t y1,
                                              int32_t x2, int32_t y2, int32_t color);
FREIA_API freia_status freia_common_draw_filled_rect(freia_data2d* image, int32_t x1, int32_t y1,
                                                     int32_t x2, int32_t y2, int32_t color);
FREIA_API freia_status freia_common_draw_circle(freia_data2d* image, int32_t x, int32_t y,
                                                int32_t radius, int32_t color);
FREIA_API freia_status freia_common_draw_disc(freia_data2d* image, int32_t x, int32_t y,
                                              int32_t radius, int32_t color);

#ifdef __cplusplus
}
#endif

#endif
