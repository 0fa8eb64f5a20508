// Runs a pipeline over one part of its results, strip by strip and a few rows at a time.
#pragma once

#include "hisui/abi.h"

namespace hisui {

// Returns a Status. Throws std::bad_alloc.
int sweep(Call* call, const Pipeline& pipeline, const Plan& plan, Part part,
          const RowKernel* kernels);

}  // namespace hisui
