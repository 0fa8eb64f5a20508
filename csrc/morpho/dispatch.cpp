#include "simd/dispatch.h"

#include "morpho/kernels.h"

namespace vsoc::morpho {

VSOC_SIMD_DISPATCH(PixelKernels, pixel_kernels)
VSOC_SIMD_DISPATCH(WindowKernels, window_kernels)
VSOC_SIMD_DISPATCH(ScanKernels, scan_kernels)

}  // namespace vsoc::morpho
