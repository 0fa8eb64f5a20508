/* SMIL operations that take a loop or a choice of FREIA calls. Only for generated code. */
#ifndef SMIL_RECIPES_H
#define SMIL_RECIPES_H

#include "smil-engine.h"

#define SMIL_RECIPE static inline freia_status

static inline freia_data2d* smil_scratch_(const freia_data2d* like, uint32_t bpp) {
  return freia_common_create_data(SMIL_UNSIGNED(bpp) | SMIL_UNFILLED, like->width, like->height);
}

static inline long long smil_least_(long long a, long long b) { return a < b ? a : b; }

/* Sums the pixels in strips, each too small to overflow FREIA's 32 bits. */
SMIL_RECIPE smil_volume(const freia_data2d* a, long long* result) {
  const uint32_t most = a->bpp == 8 ? 1u << 24 : 1u << 16;
  const uint32_t rows = a->width > 0 && a->width < most ? most / a->width : 1;
  freia_data2d strip;
  freia_status status = freia_common_init_data_link(&strip, a);
  *result = 0;
  for (uint32_t y = 0; y < a->height; y += rows) {
    for (uint32_t x = 0; x < a->width; x += most) {
      int32_t sum = 0;
      status |= freia_common_set_wa(&strip, x, y, (uint32_t)smil_least_(most, a->width - x),
                                    (uint32_t)smil_least_(rows, a->height - y));
      status |= freia_aipo_global_vol(&strip, &sum);
      *result += (uint32_t)sum;
    }
  }
  return status;
}

/* Copies a window, cut to both images, and keeps the low bits. */
SMIL_RECIPE smil_paste(freia_data2d* out, const freia_data2d* a, long long x, long long y,
                       long long width, long long height, long long out_x, long long out_y) {
  freia_data2d from, to;
  width = smil_least_(width, smil_least_(a->width - x, out->width - out_x));
  height = smil_least_(height, smil_least_(a->height - y, out->height - out_y));
  if (width <= 0 || height <= 0) return FREIA_OK;
  freia_status status =
      freia_common_init_data_link(&from, a) | freia_common_init_data_link(&to, out);
  status |= freia_common_set_wa(&from, (uint32_t)x, (uint32_t)y, (uint32_t)width, (uint32_t)height);
  status |=
      freia_common_set_wa(&to, (uint32_t)out_x, (uint32_t)out_y, (uint32_t)width, (uint32_t)height);
  return status | freia_aipo_cast(&to, &from);
}

/* Counts the erosions by a square (8), a cross (4) or a hexagon (6) that each pixel survives. */
SMIL_RECIPE smil_distance(freia_data2d* out, const freia_data2d* a, int32_t connexity) {
  int32_t least = 0, most = 1;
  freia_status status = freia_aipo_global_min(a, &least);
  if (least > 0) return status | freia_aipo_set_constant(out, connexity == 6 ? 0 : SMIL_MAX(out));
  const bool cannot_wrap = (long long)a->width + a->height <= 32767;
  freia_data2d* left = smil_scratch_(a, cannot_wrap ? 16 : out->bpp);
  if (left == NULL) return FREIA_POOL_EXHAUSTED;
  if (cannot_wrap) {
    status |= freia_aipo_cast(left, a);
    freia_ecipo_distance(left, left, connexity);
    status |= freia_aipo_inf_const(left, left, SMIL_MAX(out));
    status |= freia_aipo_cast(out, left);
  } else {
    freia_data2d* ones = smil_scratch_(a, a->bpp);
    status |= freia_aipo_inf_const(ones, a, 1);
    status |= freia_aipo_cast(left, ones);
    status |= freia_common_destruct_data(ones);
    status |= freia_aipo_set_constant(out, 0);
    for (int32_t step = 0; step < SMIL_MAX(out) && most > 0 && status == FREIA_OK; ++step) {
      status |= freia_aipo_add(out, out, left);
      status |= freia_cipo_erode(left, left, connexity, 1);
      status |= freia_aipo_global_max(left, &most);
    }
  }
  return status | freia_common_destruct_data(left);
}

/* Reconstructs in the marker, which is within its mask, by a kernel on either grid. */
SMIL_RECIPE smil_reconstruct(freia_data2d* marker, const freia_data2d* mask, const int32_t* kernel,
                             int32_t connexity, bool by_erosion) {
  int32_t k[9];
  uint32_t change = 1;
  for (int entry = 0; entry < 9; ++entry) k[entry] = kernel[entry] || entry == 4;
  if (connexity != 6) {
    return by_erosion ? freia_cipo_geodesic_reconstruct_erode_generic_8c(marker, mask, k)
                      : freia_cipo_geodesic_reconstruct_dilate_generic_8c(marker, mask, k);
  }
  if (k[1] && k[2] && k[3] && k[5] && k[7] && k[8]) {
    return by_erosion ? freia_cipo_geodesic_reconstruct_erode(marker, mask, 6)
                      : freia_cipo_geodesic_reconstruct_dilate(marker, mask, 6);
  }
  freia_data2d* next = smil_scratch_(marker, marker->bpp);
  freia_status status = next ? FREIA_OK : FREIA_POOL_EXHAUSTED;
  while (change && status == FREIA_OK) {
    int32_t most = 0;
    status |= (by_erosion ? freia_aipo_erode_6c : freia_aipo_dilate_6c)(next, marker, k);
    status |= (by_erosion ? freia_aipo_sup : freia_aipo_inf)(next, next, mask);
    status |= freia_aipo_absdiff(marker, marker, next);
    status |= freia_aipo_global_max(marker, &most);
    status |= freia_aipo_copy(marker, next);
    change = (uint32_t)most;
  }
  return status | freia_common_destruct_data(next);
}

/* Beyond the image a pixel is 0. The coordinates are not negative. */
SMIL_RECIPE smil_get_pixel(const freia_data2d* a, long long x, long long y, long long* result) {
  const bool is_inside = x < a->width && y < a->height;
  *result = is_inside ? freia_common_get(a, (uint32_t)x, (uint32_t)y) & SMIL_MAX(a) : 0;
  return FREIA_OK;
}

SMIL_RECIPE smil_set_pixel(freia_data2d* out, long long x, long long y, int32_t value) {
  if (x < out->width && y < out->height) freia_common_set(out, (uint32_t)x, (uint32_t)y, value);
  return FREIA_OK;
}

#endif
