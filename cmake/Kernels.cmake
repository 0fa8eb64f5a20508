# Kernel files are compiled once for each instruction set; csrc/simd/dispatch.h picks at run time.

# vsoc_add_kernel_variant(<target> <source> <namespace> <vector bytes> [flags...])
function(vsoc_add_kernel_variant target source namespace bytes)
  get_filename_component(stem ${source} NAME_WE)
  set(variant ${target}_${stem}_${namespace})
  add_library(${variant} OBJECT ${source})
  target_link_libraries(${variant} PRIVATE vsoc_options)
  target_compile_definitions(${variant} PRIVATE VSOC_SIMD_TARGET=${namespace}
                                                VSOC_SIMD_BYTES=${bytes})
  target_compile_options(${variant} PRIVATE ${ARGN})
  if(TARGET ${target}_generated)
    add_dependencies(${variant} ${target}_generated)
  endif()
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${variant}>)
endfunction()

# Ask the compiler, not the host: macOS and cross builds name the architecture in flags.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "stddef.h" VSOC_X86_64)
check_cxx_symbol_exists(__aarch64__ "stddef.h" VSOC_AARCH64)

function(vsoc_add_kernels target source)
  # A 64-bit word is the "vector" of the scalar target, which uses no built-in.
  vsoc_add_kernel_variant(${target} ${source} scalar 8)
  if(VSOC_X86_64)
    vsoc_add_kernel_variant(${target} ${source} sse2 16)
    vsoc_add_kernel_variant(${target} ${source} avx2 32 -mavx2)
    vsoc_add_kernel_variant(${target} ${source} avx512 64 -mavx512f -mavx512bw)
  elseif(VSOC_AARCH64)
    vsoc_add_kernel_variant(${target} ${source} neon 16)
  endif()
endfunction()
