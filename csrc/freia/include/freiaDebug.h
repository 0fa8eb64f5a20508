/* Messages, with the arguments of printf. */
#ifndef FREIA_DEBUG_H
#define FREIA_DEBUG_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FREIA_REPORT_(kind, ...)                                            \
  do {                                                                      \
    fprintf(stderr, "%s:%d: %s: %s: ", __FILE__, __LINE__, __func__, kind); \
    fprintf(stderr, __VA_ARGS__);                                           \
  } while (0)

#define FREIA_ERROR(...) FREIA_REPORT_("error", __VA_ARGS__)
#define FREIA_WARNING(...) FREIA_REPORT_("warning", __VA_ARGS__)
#define FREIA_INFO(...) ((void)printf(__VA_ARGS__))

/* Prints nothing: use a debugger. */
FREIA_API void freia_debug_print_backtrace(void);

#ifdef __cplusplus
}
#endif

#endif
