/* Making images, their working areas, and checks. */
#ifndef FREIA_COMMON_DATA_H
#define FREIA_COMMON_DATA_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All zero, or null on failure. */
FREIA_API freia_data2d* freia_common_create_data(uint32_t bpp, uint32_t width, uint32_t height);
/* Over the caller's pixels. Fills in `rows`, which has room for `height` pointers. */
FREIA_API freia_status freia_common_init_data(freia_data2d* image, freia_ptr buffer,
                                              freia_ptr* rows, uint32_t bpp, uint32_t width,
                                              uint32_t height);

/* The same pixels, with a working area of their own. */
FREIA_API freia_data2d* freia_common_create_data_link(const freia_data2d* source);
FREIA_API freia_status freia_common_init_data_link(freia_data2d* image, const freia_data2d* source);

/* Free the buffers and the struct; only the buffers; only the struct. */
FREIA_API freia_status freia_common_destruct_data(freia_data2d* image);
FREIA_API freia_status freia_common_destruct_buffer(freia_data2d* image);
FREIA_API freia_status freia_common_destruct_data_link(freia_data2d* image);

FREIA_API freia_status freia_common_set_wa(freia_data2d* image, uint32_t x, uint32_t y,
                                           uint32_t width, uint32_t height);
FREIA_API freia_status freia_common_get_wa(const freia_data2d* image, uint32_t* x, uint32_t* y,
                                           uint32_t* width, uint32_t* height);
FREIA_API freia_status freia_common_reset_wa(freia_data2d* image);

/* Whether all images up to a NULL have one size of working area; full size; depth. */
FREIA_API bool freia_common_check_image_window_compat(const freia_data2d* image, ...);
FREIA_API bool freia_common_check_image_size_compat(const freia_data2d* image, ...);
FREIA_API bool freia_common_check_image_bpp_compat(const freia_data2d* image, ...);
FREIA_API bool freia_common_check_value_compat(int a, int b);
FREIA_API bool freia_common_check_image_not_null(const freia_data2d* image);

#ifdef FREIA_ASSUME_CORRECT_CODE
#define freia_common_check_image_window_compat(...) true
#define freia_common_check_image_size_compat(...) true
#define freia_common_check_image_bpp_compat(...) true
#define freia_common_check_value_compat(...) true
#define freia_common_check_image_not_null(...) true
#endif

/* One line of decimals for each row. */
FREIA_API freia_status freia_common_print_data(const freia_data2d* image);
/* Prints nothing: use a debugger. */
FREIA_API void freia_common_print_backtrace(void);

#ifdef __cplusplus
}
#endif

#endif
