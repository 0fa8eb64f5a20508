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

#include "smil-entries.h"

/* The buffer that says why this thread's latest failed call has failed. */
#define SMIL_ERROR_LENGTH 500
FREIA_API char* smil_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
