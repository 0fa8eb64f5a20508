/* Unsigned images, shapes, and the calls that FREIA lacks. Only for generated code. */
#ifndef SMIL_ENGINE_H
#define SMIL_ENGINE_H

#include "freia.h"
#include "freiaExtendedOpenMorpho.h"

#ifdef FREIA_UNSIGNED
#define SMIL_UNSIGNED(bpp) ((uint32_t)(bpp) | FREIA_UNSIGNED)
#define SMIL_UNFILLED FREIA_UNFILLED_
#else /* another FREIA, on which only 8-bit images work */
#define SMIL_UNSIGNED(bpp) ((bpp) == 8 ? 8u : 0u)
#define SMIL_UNFILLED 0u
#endif

#define SMIL_MAX(image) ((image)->bpp == 8 ? 255 : 65535)

/* An element's offsets, without its size. It never changes: adding a point makes a new one. */
typedef struct smil_shape {
  const struct smil_shape* earlier; /* more offsets, which come first; or null */
  const int32_t* offsets;           /* dx, dy, dx, dy... */
  int32_t count;
  int32_t connexity; /* 6 on the hexagonal grid, else 8 */
  int32_t kernel[9]; /* all the offsets, if they fit in one */
} smil_shape;

#ifdef __cplusplus
extern "C" {
#endif

/* ---- What FREIA has no means for. These need vsoc's runtime. Each does what the SMIL function of
   that name does, except that no shape is reflected. ---- */

FREIA_API freia_status smil_engine_erode(freia_data2d* out, const freia_data2d* a,
                                         const smil_shape* shape, long long size, long long border);
FREIA_API freia_status smil_engine_dilate(freia_data2d* out, const freia_data2d* a,
                                          const smil_shape* shape, long long size,
                                          long long border);
FREIA_API freia_status smil_engine_geo_erode(freia_data2d* out, const freia_data2d* a,
                                             const freia_data2d* mask, const smil_shape* shape,
                                             long long size);
FREIA_API freia_status smil_engine_geo_dilate(freia_data2d* out, const freia_data2d* a,
                                              const freia_data2d* mask, const smil_shape* shape,
                                              long long size);
FREIA_API freia_status smil_engine_build(freia_data2d* out, const freia_data2d* a,
                                         const freia_data2d* mask, const smil_shape* shape);
FREIA_API freia_status smil_engine_dual_build(freia_data2d* out, const freia_data2d* a,
                                              const freia_data2d* mask, const smil_shape* shape);
FREIA_API freia_status smil_engine_mean(freia_data2d* out, const freia_data2d* a,
                                        const smil_shape* shape, long long size);
FREIA_API freia_status smil_engine_rank(freia_data2d* out, const freia_data2d* a,
                                        const smil_shape* shape, long long size, double fraction);
FREIA_API freia_status smil_engine_distance(freia_data2d* out, const freia_data2d* a,
                                            const smil_shape* shape);
FREIA_API freia_status smil_engine_sized_distance(freia_data2d* out, const freia_data2d* a,
                                                  const smil_shape* shape, long long size);
FREIA_API freia_status smil_engine_label(freia_data2d* out, const freia_data2d* a,
                                         const smil_shape* shape, long long size);
FREIA_API freia_status smil_engine_label_with_area(freia_data2d* out, const freia_data2d* a,
                                                   const smil_shape* shape, long long size);
FREIA_API freia_status smil_engine_count_zones(const freia_data2d* a, const smil_shape* shape,
                                               long long size, long long* result);
FREIA_API freia_status smil_engine_area_threshold(freia_data2d* out, const freia_data2d* a,
                                                  const smil_shape* shape, long long size,
                                                  long long least, long long most);
FREIA_API freia_status smil_engine_area_open(freia_data2d* out, const freia_data2d* a,
                                             const smil_shape* shape, long long area);
FREIA_API freia_status smil_engine_area_close(freia_data2d* out, const freia_data2d* a,
                                              const smil_shape* shape, long long area);
FREIA_API freia_status smil_engine_basins(freia_data2d* out, const freia_data2d* a,
                                          const freia_data2d* markers, const smil_shape* shape);
FREIA_API freia_status smil_engine_watershed(freia_data2d* out, const freia_data2d* a,
                                             const freia_data2d* markers, const smil_shape* shape);
FREIA_API freia_status smil_engine_watershed_basins(freia_data2d* out, const freia_data2d* a,
                                                    const freia_data2d* markers,
                                                    const smil_shape* shape);
FREIA_API freia_status smil_engine_watershed_of_zones(freia_data2d* out, const freia_data2d* a,
                                                      const freia_data2d* seeds,
                                                      const smil_shape* shape, long long size);
FREIA_API freia_status smil_engine_scale(freia_data2d* out, const freia_data2d* a, double factor);
FREIA_API freia_status smil_engine_log(freia_data2d* out, const freia_data2d* a, long long base);
FREIA_API freia_status smil_engine_sqrt(freia_data2d* out, const freia_data2d* a);
FREIA_API freia_status smil_engine_pow(freia_data2d* out, const freia_data2d* a, double exponent);
FREIA_API freia_status smil_engine_exp(freia_data2d* out, const freia_data2d* a);
FREIA_API freia_status smil_engine_stretch(freia_data2d* out, const freia_data2d* a, long long low,
                                           long long high, long long out_low, long long out_high);
FREIA_API freia_status smil_engine_gaussian(freia_data2d* out, const freia_data2d* a,
                                            long long radius);
FREIA_API freia_status smil_engine_convolve(freia_data2d* out, const freia_data2d* a,
                                            bool is_vertical, const double* reals, long long count);
FREIA_API freia_status smil_engine_flip(freia_data2d* out, const freia_data2d* a, bool is_vertical);
FREIA_API freia_status smil_engine_otsu(const freia_data2d* a, long long* result);
FREIA_API freia_status smil_engine_mean_value(const freia_data2d* a, bool only_non_zero,
                                              double* result);
FREIA_API freia_status smil_engine_deviation(const freia_data2d* a, bool only_non_zero,
                                             double* result);

/* The buffer that says why this thread's latest failed call has failed. */
#define SMIL_ERROR_LENGTH 500
FREIA_API char* smil_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
