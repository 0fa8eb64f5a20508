/* SMIL's structuring elements as kernels. The hexagon is for the 6-connected operators. */
#ifndef SMIL_FREIA_H
#define SMIL_FREIA_H

#include "freia.h"
#include "freiaExtendedOpenMorpho.h"

#define SMILTOFREIA_KERNEL_ static const int32_t __attribute__((unused))
SMILTOFREIA_KERNEL_ SMILTOFREIA_SQUSE[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
SMILTOFREIA_KERNEL_ SMILTOFREIA_SQUSE0[9] = {1, 1, 1, 1, 0, 1, 1, 1, 1};
SMILTOFREIA_KERNEL_ SMILTOFREIA_CROSSSE[9] = {0, 1, 0, 1, 1, 1, 0, 1, 0};
SMILTOFREIA_KERNEL_ SMILTOFREIA_HORIZSE[9] = {0, 0, 0, 1, 1, 1, 0, 0, 0};
SMILTOFREIA_KERNEL_ SMILTOFREIA_VERTSE[9] = {0, 1, 0, 0, 1, 0, 0, 1, 0};
SMILTOFREIA_KERNEL_ SMILTOFREIA_HEXSE[9] = {0, 1, 1, 1, 1, 1, 0, 1, 1};

/* The rest, like every other smil-*.h, is only for the code that smil2freia writes. That defines
   SMIL_PROGRAM as its script's name, and SMIL_FORMAT as the version of what it expects here. */
#ifdef SMIL_PROGRAM
#if SMIL_FORMAT > 2
#error "this file was written by a newer smil2freia; upgrade vsoc, or emit it again"
#endif
#include "smil-program.h"
#include "smil-python.h"

__attribute__((constructor)) static void smil_declare_caller_(void) {
#ifdef SMIL_HOSTED
  freia_declare_caller_(FREIA_PYTHON_);
#else
  freia_declare_caller_(FREIA_SCRIPT_);
#endif
}
#endif

#endif
