/* The FREIA image API. The destination comes first, and may be a source. Operators see only
   working areas, which must be equal in size. A call that fails says why on stderr, and writes no
   pixel. */
#ifndef FREIA_H
#define FREIA_H

#include "freiaAtomicOp.h"
#include "freiaCommon.h"
#include "freiaComplexOp.h"
#include "freiaDebug.h"

#endif
