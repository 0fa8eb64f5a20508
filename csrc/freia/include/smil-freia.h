/* What programs that were compiled from SMIL need besides FREIA. */
#ifndef SMIL_FREIA_H
#define SMIL_FREIA_H

#include "freia.h"

/* SMIL's structuring elements as kernels. The hexagon is for the 6-connected operators. */
#define SMILTOFREIA_KERNEL_ static const int32_t __attribute__((unused))
SMILTOFREIA_KERNEL_ SMILTOFREIA_SQUSE[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
SMILTOFREIA_KERNEL_ SMILTOFREIA_SQUSE0[9] = {1, 1, 1, 1, 0, 1, 1, 1, 1};
SMILTOFREIA_KERNEL_ SMILTOFREIA_CROSSSE[9] = {0, 1, 0, 1, 1, 1, 0, 1, 0};
SMILTOFREIA_KERNEL_ SMILTOFREIA_HORIZSE[9] = {0, 0, 0, 1, 1, 1, 0, 0, 0};
SMILTOFREIA_KERNEL_ SMILTOFREIA_VERTSE[9] = {0, 1, 0, 0, 1, 0, 0, 1, 0};
SMILTOFREIA_KERNEL_ SMILTOFREIA_HEXSE[9] = {0, 1, 1, 1, 1, 1, 0, 1, 1};

#endif
