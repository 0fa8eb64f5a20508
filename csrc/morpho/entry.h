// An entry is a kernel as an operator's record calls it: the output, the inputs, and then the
// parameters. Define it in the namespace `entries`, in any file of this folder, with SMIL_ENTRY at
// the start of its line. generate_entries.py then gives it to Python, to C and to Cython.
// The first image that it writes is named `out`, and the name of any other begins with `out_`.
#pragma once

#include "morpho/morpho.h"

#define SMIL_ENTRY __attribute__((visibility("default")))

namespace vsoc::morpho::entries {

// A parameter of this type takes a view of any depth. One of type View takes a single slice.
using Volume = View;
// An element whose size is not used, and so not passed from C.
using Offsets = Element;

}  // namespace vsoc::morpho::entries
