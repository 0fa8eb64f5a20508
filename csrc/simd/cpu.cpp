// The CPU and the variable VSOC_ISA decide which instruction set the kernels use.
#include "simd/cpu.h"

#include <cstdlib>
#include <cstring>

const char* vsoc_isa_name(vsoc_isa isa) {
  static const char* const kNames[VSOC_ISA_COUNT] = {"scalar", "sse2", "avx2", "avx512", "neon"};
  return isa < VSOC_ISA_COUNT ? kNames[isa] : "unknown";
}

int vsoc_isa_available(vsoc_isa isa) {
  switch (isa) {
    case VSOC_ISA_SCALAR: return 1;
#if defined(__x86_64__)
    case VSOC_ISA_SSE2: return 1;
    case VSOC_ISA_AVX2: return __builtin_cpu_supports("avx2") != 0;
    case VSOC_ISA_AVX512:
      return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
#elif defined(__aarch64__)
    case VSOC_ISA_NEON: return 1;
#endif
    default: return 0;
  }
}

vsoc_isa vsoc_isa_select(void) {
  const char* wanted = std::getenv("VSOC_ISA");
  const bool any = wanted == nullptr || *wanted == '\0';
  for (int index = VSOC_ISA_COUNT - 1; index >= 0; --index) {
    const auto isa = static_cast<vsoc_isa>(index);
    if (vsoc_isa_available(isa) && (any || std::strcmp(wanted, vsoc_isa_name(isa)) == 0)) {
      return isa;
    }
  }
  return VSOC_ISA_COUNT;
}
