/* The composed operators. */
#ifndef FREIA_COMPLEX_OP_H
#define FREIA_COMPLEX_OP_H

#include "freiaComplexOpLinear.h"
#include "freiaComplexOpMeasure.h"
#include "freiaComplexOpMorpho.h"

#endif
