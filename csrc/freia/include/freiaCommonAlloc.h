/* Plain heap memory. */
#ifndef FREIA_COMMON_ALLOC_H
#define FREIA_COMMON_ALLOC_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API freia_ptr freia_common_alloc(size_t bytes);
FREIA_API void freia_common_free(freia_ptr memory);

#ifdef __cplusplus
}
#endif

#endif
