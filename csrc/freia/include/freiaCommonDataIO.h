/* Single pixels and buffers. Coordinates count from the corner of the working area. */
#ifndef FREIA_COMMON_DATA_IO_H
#define FREIA_COMMON_DATA_IO_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Mirrors an index into 0..count - 1. The edge repeats: -1 gives 0. */
FREIA_API int32_t freia_common_protect_coord(int32_t index, uint32_t count);

/* The working area, to or from a buffer without gaps. A suffix must be the image's type. */
FREIA_API freia_status freia_common_export(void* buffer, const freia_data2d* image);
FREIA_API freia_status freia_common_import(freia_data2d* image, const void* buffer);
FREIA_API freia_status freia_common_export_uint8_t(void* buffer, const freia_data2d* image);
FREIA_API freia_status freia_common_import_uint8_t(freia_data2d* image, const void* buffer);
FREIA_API freia_status freia_common_export_int16_t(void* buffer, const freia_data2d* image);
FREIA_API freia_status freia_common_import_int16_t(freia_data2d* image, const void* buffer);

#define FREIA_PIXEL_(type, image, x, y) \
  ((type*)(image)->row[(image)->yStartWa + (y)])[(image)->xStartWa + (x)]

/* get and set do not check the coordinates. */
static inline int32_t freia_common_get_uint8_t(const freia_data2d* image, uint32_t x, uint32_t y) {
  return FREIA_PIXEL_(uint8_t, image, x, y);
}
static inline int32_t freia_common_get_int16_t(const freia_data2d* image, uint32_t x, uint32_t y) {
  return FREIA_PIXEL_(int16_t, image, x, y);
}
static inline int32_t freia_common_get(const freia_data2d* image, uint32_t x, uint32_t y) {
  if (image->bpp == 8) return freia_common_get_uint8_t(image, x, y);
  if ((image->clId & (~7u | FREIA_TRAIT_UNSIGNED_)) == (FREIA_TRAIT_MARK_ | FREIA_TRAIT_UNSIGNED_))
    return (uint16_t)freia_common_get_int16_t(image, x, y);
  return freia_common_get_int16_t(image, x, y);
}
static inline void freia_common_set_uint8_t(freia_data2d* image, uint32_t x, uint32_t y,
                                            int32_t value) {
  FREIA_PIXEL_(uint8_t, image, x, y) = (uint8_t)value;
}
static inline void freia_common_set_int16_t(freia_data2d* image, uint32_t x, uint32_t y,
                                            int32_t value) {
  FREIA_PIXEL_(int16_t, image, x, y) = (int16_t)value;
}
static inline void freia_common_set(freia_data2d* image, uint32_t x, uint32_t y, int32_t value) {
  (image->bpp == 8 ? freia_common_set_uint8_t : freia_common_set_int16_t)(image, x, y, value);
}

/* Outside the area, getb gives `border` and setb does nothing; getu and setu mirror into it. */
#define FREIA_SIGNED_ACCESS_(get, set, getb, setb, getu, setu)                                    \
  static inline int32_t getb(const freia_data2d* image, int32_t x, int32_t y, int32_t border) {   \
    const uint32_t column = (uint32_t)x, line = (uint32_t)y;                                      \
    return column < image->widthWa && line < image->heightWa ? get(image, column, line) : border; \
  }                                                                                               \
  static inline void setb(freia_data2d* image, int32_t x, int32_t y, int32_t value) {             \
    const uint32_t column = (uint32_t)x, line = (uint32_t)y;                                      \
    if (column < image->widthWa && line < image->heightWa) set(image, column, line, value);       \
  }                                                                                               \
  static inline int32_t getu(const freia_data2d* image, int32_t x, int32_t y) {                   \
    return getb(image, freia_common_protect_coord(x, image->widthWa),                             \
                freia_common_protect_coord(y, image->heightWa), 0);                               \
  }                                                                                               \
  static inline void setu(freia_data2d* image, int32_t x, int32_t y, int32_t value) {             \
    setb(image, freia_common_protect_coord(x, image->widthWa),                                    \
         freia_common_protect_coord(y, image->heightWa), value);                                  \
  }

FREIA_SIGNED_ACCESS_(freia_common_get, freia_common_set, freia_common_getb, freia_common_setb,
                     freia_common_getu, freia_common_setu)
FREIA_SIGNED_ACCESS_(freia_common_get_uint8_t, freia_common_set_uint8_t, freia_common_getb_uint8_t,
                     freia_common_setb_uint8_t, freia_common_getu_uint8_t,
                     freia_common_setu_uint8_t)
FREIA_SIGNED_ACCESS_(freia_common_get_int16_t, freia_common_set_int16_t, freia_common_getb_int16_t,
                     freia_common_setb_int16_t, freia_common_getu_int16_t,
                     freia_common_setu_int16_t)

#ifdef __cplusplus
}
#endif

#endif
