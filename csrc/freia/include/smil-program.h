/* Memory and failure in a program that was compiled from SMIL. Only for generated code.

   Several variables may name one image, as in Python, so images are counted, and the FREIA calls
   below are macros: create_data makes an unsigned image with one reference, destruct_data drops one
   (and takes null), and any call that fails stops the program. */
#ifndef SMIL_PROGRAM_H
#define SMIL_PROGRAM_H

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "smil-recipes.h"
#ifdef SMIL_ON_DEVICE
#include "smil-device.h"
#endif

/* A script may call a function of its own `log` or `gamma`. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wincompatible-library-redeclaration"
#else
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"
#endif

#define SMIL_STATE static __thread __attribute__((unused))
#define SMIL_STOPS static __attribute__((noreturn, unused))

/* ---- What the program owns ---- */

typedef struct smil_owned {
  void* memory;
  long long references;
  bool is_image;
} smil_owned;

SMIL_STATE smil_owned* smil_owned_;
SMIL_STATE size_t smil_owned_count_;
SMIL_STATE int smil_argc;
SMIL_STATE char** smil_argv;

static inline void smil_free_(smil_owned owned) {
#ifdef SMIL_ON_DEVICE
  if (owned.is_image) (void)smil_forget((freia_data2d*)owned.memory);
#endif
  owned.is_image ? (void)freia_common_destruct_data((freia_data2d*)owned.memory)
                 : free(owned.memory);
}

/* At a normal end the program has released its images itself. */
static inline void smil_free_all_(bool with_images) {
  while (smil_owned_count_ > 0) {
    const smil_owned owned = smil_owned_[--smil_owned_count_];
    if (with_images || !owned.is_image) smil_free_(owned);
  }
  free(smil_owned_);
  smil_owned_ = NULL;
}

/* ---- Ending ---- */

#ifdef SMIL_HOSTED
#include <setjmp.h>

#include "smil-host.h"

SMIL_STATE smil_host* smil_host_;
SMIL_STATE jmp_buf smil_way_out_;
SMIL_STATE unsigned smil_turns_;

SMIL_STOPS void smil_stop_(const char* kind, int line, const char* message) {
  smil_host_->take_failure(smil_host_, kind, line, message);
  smil_free_all_(true);
  longjmp(smil_way_out_, 1);
}

SMIL_STOPS void smil_exit(long long status) {
  char text[24];
  snprintf(text, sizeof text, "%lld", status);
  smil_stop_("SystemExit", 0, text);
}

/* Each iteration of a loop calls this, so that Ctrl-C can stop it. */
static inline void smil_poll(void) {
  if (++smil_turns_ % 256 == 0 && !smil_host_->may_go_on(smil_host_)) smil_stop_("", 0, "");
}

#else

static inline int smil_end_(long long status, bool with_images) {
  smil_free_all_(with_images);
  freia_shutdown();
  if (fflush(stdout) == 0 && !ferror(stdout)) return (int)(status & 255);
  fprintf(stderr, "%s: error: cannot write to the standard output\n", SMIL_PROGRAM);
  return 120;
}

static inline int smil_end(long long status) { return smil_end_(status, false); }
SMIL_STOPS void smil_exit(long long status) { exit(smil_end_(status, true)); }

SMIL_STOPS void smil_stop_(const char* kind, int line, const char* message) {
  fflush(stdout);
  if (line) fprintf(stderr, "%s:%d: %s: %s\n", SMIL_PROGRAM, line, kind, message);
  if (!line) fprintf(stderr, "%s: %s\n", SMIL_PROGRAM, message);
  smil_exit(1);
}

static inline void smil_start(int argc, char** argv) {
#if defined(__GLIBC__) || defined(__APPLE__) /* where stdout is a variable */
  /* An image may go to the standard output, and what the script prints must not get into it. */
  for (int index = 1; index < argc; ++index) {
    if (!strcmp(argv[index], "/dev/stdout") || !strcmp(argv[index], "/dev/fd/1") ||
        !strcmp(argv[index], "/proc/self/fd/1"))
      stdout = stderr;
  }
#endif
  freia_initialize(argc, argv);
  smil_argc = argc;
  smil_argv = argv;
}

#endif

/* `kind` names Python's exception. */
__attribute__((format(printf, 3, 4))) SMIL_STOPS void smil_fail(int line, const char* kind,
                                                                const char* format, ...) {
  char message[500];
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
  smil_stop_(kind, line, message);
}

static inline void smil_check(freia_status status) {
  if (status == FREIA_POOL_EXHAUSTED) smil_stop_("MemoryError", 0, "there is not enough memory");
#ifdef SMIL_HOSTED /* an exception must name the cause: a notebook does not show C's stderr */
  if (status != FREIA_OK) smil_stop_("ValueError", 0, smil_last_error());
#else
  if (status != FREIA_OK) smil_stop_("Error", 0, "stopped by the error above");
#endif
}

/* ---- Counting references. What is not in the list is a literal, or the caller's. ---- */

static inline void* smil_own_(void* memory, bool is_image) {
  const smil_owned owned = {memory, 1, is_image};
  if (memory == NULL) smil_check(FREIA_POOL_EXHAUSTED);
  if ((smil_owned_count_ & (smil_owned_count_ + 1)) == 0) {
    void* longer = realloc(smil_owned_, (2 * smil_owned_count_ + 1) * sizeof owned);
    if (longer == NULL) {
      smil_free_(owned);
      smil_check(FREIA_POOL_EXHAUSTED);
    }
    smil_owned_ = (smil_owned*)longer;
  }
  smil_owned_[smil_owned_count_++] = owned;
  return memory;
}

static inline smil_owned* smil_find_(const void* memory) {
  for (size_t index = memory ? smil_owned_count_ : 0; index-- > 0;) {
    if (smil_owned_[index].memory == memory) return &smil_owned_[index];
  }
  return NULL;
}

static inline void smil_keep(const void* memory) {
  smil_owned* owned = smil_find_(memory);
  if (owned) ++owned->references;
}

static inline void smil_drop(const void* memory) {
  smil_owned* owned = smil_find_(memory);
  if (owned == NULL || --owned->references > 0) return;
  smil_free_(*owned);
  *owned = smil_owned_[--smil_owned_count_];
}

static inline freia_data2d* smil_new_(long long bpp, long long width, long long height,
                                      uint32_t options) {
  return (freia_data2d*)smil_own_(
      freia_common_create_data(SMIL_UNSIGNED(bpp) | options, (uint32_t)width, (uint32_t)height),
      true);
}

static inline freia_data2d* smil_share(freia_data2d* image) {
  smil_keep(image);
  return image;
}

/* The variable takes over a reference, and drops the one that it had. */
static inline void smil_assign(freia_data2d** variable, freia_data2d* image) {
  smil_drop(*variable);
  *variable = image;
}

static inline void smil_swap(freia_data2d** a, freia_data2d** b) {
  freia_data2d* const first = *a;
  *a = *b;
  *b = first;
}

/* Gives the variable an image that nothing else names, with any pixels: its own, if that will do.
 */
static inline void smil_reserve_as(freia_data2d** variable, long long bpp, long long width,
                                   long long height) {
  const freia_data2d* const old = *variable;
  const smil_owned* const owned = smil_find_(old);
  if (owned && owned->references == 1 && old->bpp == bpp && old->width == width &&
      old->height == height)
    return;
  smil_assign(variable, NULL);
  *variable = smil_new_(bpp, width, height, SMIL_UNFILLED);
}

static inline void smil_reserve(freia_data2d** variable, const freia_data2d* like) {
  smil_reserve_as(variable, like->bpp, like->width, like->height);
}

/* Changes an image's size for all that name it. After a change its pixels are undefined. */
static inline void smil_resize(freia_data2d* image, long long width, long long height) {
  if (image->width == width && image->height == height) return;
  freia_data2d *const other = smil_new_(image->bpp, width, height, SMIL_UNFILLED), old = *image;
  *image = *other;
  *other = old;
  smil_drop(other);
}

/* ---- Files, for a script that tests the status. They return SMIL's codes. ---- */

/* Reads a new image into the variable, or with `in_place` new pixels. Depth 0 is the file's.
 */
static inline long long smil_read(freia_data2d** variable, const char* path, long long bpp,
                                  bool in_place) {
  freia_dataio file;
  if (freia_common_open_input_file(&file, path) != FREIA_OK) return -97;
  const bool fits = bpp == 0 || bpp >= file.framebpp;
  if (!fits) {
    fprintf(stderr, "error: cannot read '%s' as UINT8: it has 16 bits a pixel\n", path);
#ifdef SMIL_HOSTED
    snprintf(smil_last_error(), SMIL_ERROR_LENGTH, "'%s' has 16 bits a pixel, not 8", path);
#endif
  } else if (in_place) {
    smil_resize(*variable, file.framewidth, file.frameheight);
  } else {
    smil_reserve_as(variable, bpp ? bpp : file.framebpp, file.framewidth, file.frameheight);
  }
  const freia_status status = fits ? freia_common_rx_image(*variable, &file) : FREIA_OK;
  smil_check(status | freia_common_close_input(&file));
  return fits ? 1 : -97;
}

static inline long long smil_write(const freia_data2d* image, const char* path) {
  freia_dataio file;
  if (freia_common_open_output_file(&file, path, image->width, image->height, image->bpp) !=
      FREIA_OK)
    return -100;
  const freia_status status = freia_common_tx_image(image, &file);
  return (status | freia_common_close_output(&file)) == FREIA_OK ? 1 : -97;
}

/* ---- Shapes that are made at run time. They last until the program ends. ---- */

static inline const smil_shape* smil_with_point(const smil_shape* shape, long long dx,
                                                long long dy) {
  typedef struct {
    smil_shape shape;
    int32_t offset[2];
  } longer;
  longer* const result = (longer*)smil_own_(malloc(sizeof(longer)), false);
  const long long column = shape->connexity == 6 && dy != 0 ? dx + 1 : dx;
  result->shape = *shape;
  result->shape.earlier = shape;
  result->shape.offsets = result->offset;
  result->shape.count = 1;
  result->offset[0] = (int32_t)dx;
  result->offset[1] = (int32_t)dy;
  if (-1 <= column && column <= 1 && -1 <= dy && dy <= 1)
    result->shape.kernel[3 * dy + column + 4] = 1;
  return &result->shape;
}

static inline const int32_t* smil_reflect_(int32_t* k, const smil_shape* shape) {
  static const int across_hexagon[9] = {0, 8, 7, 5, 4, 3, 6, 2, 1};
  for (int entry = 0; entry < 9; ++entry) {
    k[entry] = shape->kernel[shape->connexity == 6 ? across_hexagon[entry] : 8 - entry];
  }
  return k;
}
#define smil_reflected_kernel(shape) smil_reflect_((int32_t[9]){0}, shape)

static inline const smil_shape* smil_transposed(const smil_shape* shape) {
  int32_t count = 0;
  for (const smil_shape* part = shape; part; part = part->earlier) count += part->count;
  smil_shape* const result =
      (smil_shape*)smil_own_(malloc(sizeof *result + 2 * sizeof count * (size_t)count), false);
  int32_t* offset = (int32_t*)(result + 1) + 2 * count;
  for (const smil_shape* part = shape; part; part = part->earlier) {
    for (const int32_t* from = part->offsets + 2 * part->count; from != part->offsets;) {
      from -= 2, offset -= 2;
      offset[0] = -from[0] - (shape->connexity == 6 && (from[1] & 1));
      offset[1] = -from[1];
    }
  }
  *result = (smil_shape){NULL, offset, count, shape->connexity, {0}};
  smil_reflect_(result->kernel, shape);
  return result;
}

/* ---- FREIA, as a program sees it ---- */

#define freia_common_create_data(bpp, width, height) smil_new_(bpp, width, height, 0)
#define freia_common_destruct_data(image) smil_drop(image)

#define freia_common_open_input_file(...) smil_check(freia_common_open_input_file(__VA_ARGS__))
#define freia_common_open_output_file(...) smil_check(freia_common_open_output_file(__VA_ARGS__))
#define freia_common_rx_image(...) smil_check(freia_common_rx_image(__VA_ARGS__))
#define freia_common_tx_image(...) smil_check(freia_common_tx_image(__VA_ARGS__))
#define freia_common_close_input(...) smil_check(freia_common_close_input(__VA_ARGS__))
#define freia_common_close_output(...) smil_check(freia_common_close_output(__VA_ARGS__))
#define freia_common_draw_line(...) smil_check(freia_common_draw_line(__VA_ARGS__))
#define freia_common_draw_rect(...) smil_check(freia_common_draw_rect(__VA_ARGS__))
#define freia_common_draw_filled_rect(...) smil_check(freia_common_draw_filled_rect(__VA_ARGS__))
#define freia_aipo_add(...) smil_check(freia_aipo_add(__VA_ARGS__))
#define freia_aipo_add_const(...) smil_check(freia_aipo_add_const(__VA_ARGS__))
#define freia_aipo_sub(...) smil_check(freia_aipo_sub(__VA_ARGS__))
#define freia_aipo_sub_const(...) smil_check(freia_aipo_sub_const(__VA_ARGS__))
#define freia_aipo_mul(...) smil_check(freia_aipo_mul(__VA_ARGS__))
#define freia_aipo_mul_const(...) smil_check(freia_aipo_mul_const(__VA_ARGS__))
#define freia_aipo_addsat(...) smil_check(freia_aipo_addsat(__VA_ARGS__))
#define freia_aipo_addsat_const(...) smil_check(freia_aipo_addsat_const(__VA_ARGS__))
#define freia_aipo_subsat(...) smil_check(freia_aipo_subsat(__VA_ARGS__))
#define freia_aipo_subsat_const(...) smil_check(freia_aipo_subsat_const(__VA_ARGS__))
#define freia_aipo_div(...) smil_check(freia_aipo_div(__VA_ARGS__))
#define freia_aipo_div_const(...) smil_check(freia_aipo_div_const(__VA_ARGS__))
#define freia_aipo_inf(...) smil_check(freia_aipo_inf(__VA_ARGS__))
#define freia_aipo_inf_const(...) smil_check(freia_aipo_inf_const(__VA_ARGS__))
#define freia_aipo_sup(...) smil_check(freia_aipo_sup(__VA_ARGS__))
#define freia_aipo_sup_const(...) smil_check(freia_aipo_sup_const(__VA_ARGS__))
#define freia_aipo_absdiff(...) smil_check(freia_aipo_absdiff(__VA_ARGS__))
#define freia_aipo_absdiff_const(...) smil_check(freia_aipo_absdiff_const(__VA_ARGS__))
#define freia_aipo_and(...) smil_check(freia_aipo_and(__VA_ARGS__))
#define freia_aipo_and_const(...) smil_check(freia_aipo_and_const(__VA_ARGS__))
#define freia_aipo_or(...) smil_check(freia_aipo_or(__VA_ARGS__))
#define freia_aipo_or_const(...) smil_check(freia_aipo_or_const(__VA_ARGS__))
#define freia_aipo_xor(...) smil_check(freia_aipo_xor(__VA_ARGS__))
#define freia_aipo_xor_const(...) smil_check(freia_aipo_xor_const(__VA_ARGS__))
#define freia_aipo_const_sub(...) smil_check(freia_aipo_const_sub(__VA_ARGS__))
#define freia_aipo_const_subsat(...) smil_check(freia_aipo_const_subsat(__VA_ARGS__))
#define freia_aipo_const_div(...) smil_check(freia_aipo_const_div(__VA_ARGS__))
#define freia_aipo_not(...) smil_check(freia_aipo_not(__VA_ARGS__))
#define freia_aipo_log2(...) smil_check(freia_aipo_log2(__VA_ARGS__))
#define freia_aipo_copy(...) smil_check(freia_aipo_copy(__VA_ARGS__))
#define freia_aipo_cast(...) smil_check(freia_aipo_cast(__VA_ARGS__))
#define freia_aipo_set_constant(...) smil_check(freia_aipo_set_constant(__VA_ARGS__))
#define freia_aipo_threshold(...) smil_check(freia_aipo_threshold(__VA_ARGS__))
#define freia_aipo_mask(...) smil_check(freia_aipo_mask(__VA_ARGS__))
#define freia_aipo_replace_const(...) smil_check(freia_aipo_replace_const(__VA_ARGS__))
#define freia_aipo_median_8c(...) smil_check(freia_aipo_median_8c(__VA_ARGS__))
#define freia_aipo_convolution(...) smil_check(freia_aipo_convolution(__VA_ARGS__))
#define freia_aipo_global_min(...) smil_check(freia_aipo_global_min(__VA_ARGS__))
#define freia_aipo_global_max(...) smil_check(freia_aipo_global_max(__VA_ARGS__))
#define freia_cipo_erode_generic_8c(...) smil_check(freia_cipo_erode_generic_8c(__VA_ARGS__))
#define freia_cipo_dilate_generic_8c(...) smil_check(freia_cipo_dilate_generic_8c(__VA_ARGS__))
#define freia_cipo_open_generic_8c(...) smil_check(freia_cipo_open_generic_8c(__VA_ARGS__))
#define freia_cipo_close_generic_8c(...) smil_check(freia_cipo_close_generic_8c(__VA_ARGS__))
#define freia_cipo_gradient_generic_8c(...) smil_check(freia_cipo_gradient_generic_8c(__VA_ARGS__))
#define freia_cipo_open_tophat_generic_8c(...) \
  smil_check(freia_cipo_open_tophat_generic_8c(__VA_ARGS__))
#define freia_cipo_close_tophat_generic_8c(...) \
  smil_check(freia_cipo_close_tophat_generic_8c(__VA_ARGS__))
#define freia_cipo_geodesic_reconstruct_erode_generic_8c(...) \
  smil_check(freia_cipo_geodesic_reconstruct_erode_generic_8c(__VA_ARGS__))
#define freia_cipo_geodesic_reconstruct_dilate_generic_8c(...) \
  smil_check(freia_cipo_geodesic_reconstruct_dilate_generic_8c(__VA_ARGS__))
#define freia_cipo_regional_hminima_generic_8c(...) \
  smil_check(freia_cipo_regional_hminima_generic_8c(__VA_ARGS__))
#define freia_cipo_regional_hmaxima_generic_8c(...) \
  smil_check(freia_cipo_regional_hmaxima_generic_8c(__VA_ARGS__))
#define freia_cipo_geodesic_reconstruct_erode(...) \
  smil_check(freia_cipo_geodesic_reconstruct_erode(__VA_ARGS__))
#define freia_cipo_geodesic_reconstruct_dilate(...) \
  smil_check(freia_cipo_geodesic_reconstruct_dilate(__VA_ARGS__))
#define freia_ecipo_erode(...) smil_check(freia_ecipo_erode(__VA_ARGS__))
#define freia_ecipo_dilate(...) smil_check(freia_ecipo_dilate(__VA_ARGS__))
#define freia_ecipo_open(...) smil_check(freia_ecipo_open(__VA_ARGS__))
#define freia_ecipo_close(...) smil_check(freia_ecipo_close(__VA_ARGS__))

#endif
