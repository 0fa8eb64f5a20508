/* The elementary operators. */
#ifndef FREIA_ATOMIC_OP_H
#define FREIA_ATOMIC_OP_H

#include "freiaAtomicOpArith.h"
#include "freiaAtomicOpIO.h"
#include "freiaAtomicOpLinear.h"
#include "freiaAtomicOpMeasure.h"
#include "freiaAtomicOpMisc.h"
#include "freiaAtomicOpMorpho.h"

#endif
