/* Which vector instructions this process uses. Part of libvsoc_rt's C interface. */
#ifndef VSOC_SIMD_CPU_H
#define VSOC_SIMD_CPU_H

#define VSOC_RT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Within one architecture, a later set is a wider one. */
typedef enum vsoc_isa {
  VSOC_ISA_SCALAR,
  VSOC_ISA_SSE2,
  VSOC_ISA_AVX2,
  VSOC_ISA_AVX512,
  VSOC_ISA_NEON,
  VSOC_ISA_COUNT
} vsoc_isa;

/* The name that VSOC_ISA takes. */
VSOC_RT_API const char* vsoc_isa_name(vsoc_isa isa);

/* Whether both the CPU and the operating system support it. */
VSOC_RT_API int vsoc_isa_available(vsoc_isa isa);

/* The set that the environment variable VSOC_ISA names, or else the widest one available.
   VSOC_ISA_COUNT if the variable names one that is unknown or unavailable. */
VSOC_RT_API vsoc_isa vsoc_isa_select(void);

#ifdef __cplusplus
}
#endif

#endif
