/* Repeated steps of the square (connexity 8), the cross (4) or the hexagon (6), or of any 3x3
   kernel. Openings and closings reflect the kernel for their second half. Differences wrap. */
#ifndef FREIA_COMPLEX_OP_MORPHO_H
#define FREIA_COMPLEX_OP_MORPHO_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API extern const int32_t freia_morpho_kernel_8c[9];
FREIA_API extern const int32_t freia_morpho_kernel_6c[9];
FREIA_API extern const int32_t freia_morpho_kernel_4c[9];

FREIA_API freia_status freia_cipo_erode(freia_data2d* out, const freia_data2d* a, int32_t connexity,
                                        uint32_t size);
FREIA_API freia_status freia_cipo_erode_generic_8c(freia_data2d* out, const freia_data2d* a,
                                                   const int32_t* kernel, uint32_t size);
FREIA_API freia_status freia_cipo_dilate(freia_data2d* out, const freia_data2d* a,
                                         int32_t connexity, uint32_t size);
FREIA_API freia_status freia_cipo_dilate_generic_8c(freia_data2d* out, const freia_data2d* a,
                                                    const int32_t* kernel, uint32_t size);
FREIA_API freia_status freia_cipo_open(freia_data2d* out, const freia_data2d* a, int32_t connexity,
                                       uint32_t size);
FREIA_API freia_status freia_cipo_open_generic_8c(freia_data2d* out, const freia_data2d* a,
                                                  const int32_t* kernel, uint32_t size);
FREIA_API freia_status freia_cipo_close(freia_data2d* out, const freia_data2d* a, int32_t connexity,
                                        uint32_t size);
FREIA_API freia_status freia_cipo_close_generic_8c(freia_data2d* out, const freia_data2d* a,
                                                   const int32_t* kernel, uint32_t size);
FREIA_API freia_status freia_cipo_gradient(freia_data2d* out, const freia_data2d* a,
                                           int32_t connexity, uint32_t size);
FREIA_API freia_status freia_cipo_gradient_generic_8c(freia_data2d* out, const freia_data2d* a,
                                                      const int32_t* kernel, uint32_t size);
FREIA_API freia_status freia_cipo_inner_gradient(freia_data2d* out, const freia_data2d* a,
                                                 int32_t connexity, uint32_t size);
FREIA_API freia_status freia_cipo_inner_gradient_generic_8c(freia_data2d* out,
                                                            const freia_data2d* a,
                                                            const int32_t* kernel, uint32_t size);
FREIA_API freia_status freia_cipo_outer_gradient(freia_data2d* out, const freia_data2d* a,
                                                 int32_t connexity, uint32_t size);
FREIA_API freia_status freia_cipo_outer_gradient_generic_8c(freia_data2d* out,
                                                            const freia_data2d* a,
                                                            const int32_t* kernel, uint32_t size);
FREIA_API freia_status freia_cipo_open_tophat(freia_data2d* out, const freia_data2d* a,
                                              int32_t connexity, uint32_t size);
FREIA_API freia_status freia_cipo_open_tophat_generic_8c(freia_data2d* out, const freia_data2d* a,
                                                         const int32_t* kernel, uint32_t size);
FREIA_API freia_status freia_cipo_close_tophat(freia_data2d* out, const freia_data2d* a,
                                               int32_t connexity, uint32_t size);
FREIA_API freia_status freia_cipo_close_tophat_generic_8c(freia_data2d* out, const freia_data2d* a,
                                                          const int32_t* kernel, uint32_t size);

/* The mask is applied once, after all the steps. */
FREIA_API freia_status freia_cipo_geodesic_dilate(freia_data2d* out, const freia_data2d* marker,
                                                  const freia_data2d* mask, int32_t connexity,
                                                  uint32_t size);
FREIA_API freia_status freia_cipo_geodesic_dilate_generic_8c(freia_data2d* out,
                                                             const freia_data2d* marker,
                                                             const freia_data2d* mask,
                                                             const int32_t* kernel, uint32_t size);
FREIA_API freia_status freia_cipo_geodesic_erode(freia_data2d* out, const freia_data2d* marker,
                                                 const freia_data2d* mask, int32_t connexity,
                                                 uint32_t size);
FREIA_API freia_status freia_cipo_geodesic_erode_generic_8c(freia_data2d* out,
                                                            const freia_data2d* marker,
                                                            const freia_data2d* mask,
                                                            const int32_t* kernel, uint32_t size);

/* Repeat the step of size 1 in the marker until it is stable. The dual one is a levelling. */
FREIA_API freia_status freia_cipo_geodesic_reconstruct_dilate(freia_data2d* marker,
                                                              const freia_data2d* mask,
                                                              int32_t connexity);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_dilate_generic_8c(freia_data2d* marker,
                                                                         const freia_data2d* mask,
                                                                         const int32_t* kernel);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_erode(freia_data2d* marker,
                                                             const freia_data2d* mask,
                                                             int32_t connexity);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_erode_generic_8c(freia_data2d* marker,
                                                                        const freia_data2d* mask,
                                                                        const int32_t* kernel);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_dual(freia_data2d* marker,
                                                            const freia_data2d* mask,
                                                            int32_t connexity);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_dual_generic_8c(freia_data2d* marker,
                                                                       const freia_data2d* mask,
                                                                       const int32_t* kernel);

FREIA_API freia_status freia_cipo_geodesic_reconstruct_open(freia_data2d* out,
                                                            const freia_data2d* a,
                                                            int32_t connexity, uint32_t size);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_open_generic_8c(freia_data2d* out,
                                                                       const freia_data2d* a,
                                                                       const int32_t* kernel,
                                                                       uint32_t size);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_close(freia_data2d* out,
                                                             const freia_data2d* a,
                                                             int32_t connexity, uint32_t size);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_close_generic_8c(freia_data2d* out,
                                                                        const freia_data2d* a,
                                                                        const int32_t* kernel,
                                                                        uint32_t size);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_open_tophat(freia_data2d* out,
                                                                   const freia_data2d* a,
                                                                   int32_t connexity,
                                                                   uint32_t size);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_open_tophat_generic_8c(freia_data2d* out,
                                                                              const freia_data2d* a,
                                                                              const int32_t* kernel,
                                                                              uint32_t size);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_close_tophat(freia_data2d* out,
                                                                    const freia_data2d* a,
                                                                    int32_t connexity,
                                                                    uint32_t size);
FREIA_API freia_status freia_cipo_geodesic_reconstruct_close_tophat_generic_8c(
    freia_data2d* out, const freia_data2d* a, const int32_t* kernel, uint32_t size);

/* Despite the names, hminima lowers the peaks by h, and hmaxima fills the basins. */
FREIA_API freia_status freia_cipo_regional_hminima(freia_data2d* out, const freia_data2d* a,
                                                   int32_t h, int32_t connexity);
FREIA_API freia_status freia_cipo_regional_hminima_generic_8c(freia_data2d* out,
                                                              const freia_data2d* a, int32_t h,
                                                              const int32_t* kernel);
FREIA_API freia_status freia_cipo_regional_hmaxima(freia_data2d* out, const freia_data2d* a,
                                                   int32_t h, int32_t connexity);
FREIA_API freia_status freia_cipo_regional_hmaxima_generic_8c(freia_data2d* out,
                                                              const freia_data2d* a, int32_t h,
                                                              const int32_t* kernel);

#ifdef __cplusplus
}
#endif

#endif
