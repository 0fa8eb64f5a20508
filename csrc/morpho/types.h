// The words that the operators and their kernels share. Kernels include this, so it has no code.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace vsoc::morpho {

enum Type { kUint8, kUint16, kInt16, kTypeCount };

enum Extreme { kMinimum, kMaximum };

// A comparison gives the type's maximum or 0; a logical operator gives 1 or 0.
enum Op {
  kAdd,
  kSubtract,
  kMultiply,
  kAddClamped,
  kSubtractClamped,
  kMultiplyClamped,
  kDivide,  // truncates; anything over 0 is the maximum
  kLeast,
  kGreatest,
  kDifference,
  kBitAnd,
  kBitOr,
  kBitXor,
  kLogicalAnd,
  kLogicalOr,
  kLogicalXor,
  kEqual,
  kUnequal,
  kLess,
  kLessOrEqual,
  kMask,  // the first where the second is not 0, else 0
  kOpCount
};

struct Range {
  int low, high;
};

}  // namespace vsoc::morpho
