// Run-time choice among the copies of a kernel file that vsoc_add_kernels() compiles.
//
// The kernel file defines `const Table name` inside `namespace VSOC_SIMD_TARGET`. One ordinary
// source file then writes VSOC_SIMD_DISPATCH(Table, name) in the enclosing namespace, which defines
// `const Table& name(vsoc_isa)`.
#pragma once

#include "simd/cpu.h"

#if defined(__x86_64__)
#define VSOC_SIMD_EACH_VECTOR_TARGET(X, ...) \
  X(sse2, VSOC_ISA_SSE2, __VA_ARGS__)        \
  X(avx2, VSOC_ISA_AVX2, __VA_ARGS__) X(avx512, VSOC_ISA_AVX512, __VA_ARGS__)
#elif defined(__aarch64__)
#define VSOC_SIMD_EACH_VECTOR_TARGET(X, ...) X(neon, VSOC_ISA_NEON, __VA_ARGS__)
#else
#define VSOC_SIMD_EACH_VECTOR_TARGET(X, ...)
#endif

#define VSOC_SIMD_DECLARE(target, id, Table, name) \
  namespace target {                               \
  extern const Table name;                         \
  }

#define VSOC_SIMD_RETURN_IF_CHOSEN(target, id, name) \
  if (isa == id) return target::name;

#define VSOC_SIMD_DISPATCH(Table, name)                            \
  VSOC_SIMD_DECLARE(scalar, VSOC_ISA_SCALAR, Table, name)          \
  VSOC_SIMD_EACH_VECTOR_TARGET(VSOC_SIMD_DECLARE, Table, name)     \
  const Table& name([[maybe_unused]] vsoc_isa isa) {               \
    VSOC_SIMD_EACH_VECTOR_TARGET(VSOC_SIMD_RETURN_IF_CHOSEN, name) \
    return scalar::name;                                           \
  }
