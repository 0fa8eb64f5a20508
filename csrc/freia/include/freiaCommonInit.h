/* Starting and stopping, which only run the hooks. */
#ifndef FREIA_COMMON_INIT_H
#define FREIA_COMMON_INIT_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*freia_init_func_t)(int argc, char** argv);
typedef void (*freia_shutdown_func_t)(void);

FREIA_API void freia_initialize(int argc, char** argv);
FREIA_API void freia_shutdown(void);

/* Hooks start in the order in which they were added, and stop in reverse. Either may be null. */
FREIA_API int freia_register_init_shutdown(const char* name, freia_init_func_t init,
                                           freia_shutdown_func_t shutdown);

#ifdef __cplusplus
}
#endif

#endif
