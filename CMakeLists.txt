cmake_minimum_required(VERSION 3.20)
project(vsoc LANGUAGES CXX)

option(VSOC_WERROR "Treat compiler warnings as errors" OFF)
option(VSOC_TESTS "Build the C++ tests instead of the Python extension" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(VSOC_TESTS)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()

set(generated ${PROJECT_BINARY_DIR}/generated)
add_library(vsoc_options INTERFACE)
target_include_directories(vsoc_options INTERFACE csrc ${generated})
target_compile_options(
  vsoc_options INTERFACE -Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno
                         $<$<BOOL:${VSOC_WERROR}>:-Werror>)
include(cmake/Kernels.cmake)

# ---- The runtime that all three tools share, free of Python ----
add_library(vsoc_rt SHARED csrc/simd/cpu.cpp)
target_link_libraries(vsoc_rt PRIVATE vsoc_options)

# ---- The chip simulator ----
file(MAKE_DIRECTORY ${generated}/chip)
add_custom_command(
  OUTPUT ${generated}/chip/tables.h
  COMMAND Python::Interpreter -B csrc/chip/generate_tables.py vsoc/isa/table.py
          ${generated}/chip/tables.h
  DEPENDS csrc/chip/generate_tables.py vsoc/isa/table.py vsoc/isa/machine.toml
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  VERBATIM)
add_custom_target(vsoc_chip_generated DEPENDS ${generated}/chip/tables.h)

add_library(
  vsoc_chip STATIC
  csrc/chip/chip.cpp
  csrc/chip/config.cpp
  csrc/chip/egi.cpp
  csrc/chip/execute_base.cpp
  csrc/chip/execute_matrix.cpp
  csrc/chip/execute_readout.cpp
  csrc/chip/execute_simd.cpp
  csrc/chip/instruction.cpp
  csrc/chip/pe_array.cpp
  csrc/chip/pixel_matrix.cpp)
add_dependencies(vsoc_chip vsoc_chip_generated)
target_link_libraries(vsoc_chip PUBLIC vsoc_options vsoc_rt)
vsoc_add_kernels(vsoc_chip ${PROJECT_SOURCE_DIR}/csrc/chip/kernels.cpp)

if(VSOC_TESTS)
  enable_testing()
  add_subdirectory(tests/native)
  return()
endif()

# ---- The extension of the vsoc package ----
find_package(pybind11 CONFIG REQUIRED)
pybind11_add_module(_core NO_EXTRAS csrc/bindings/module.cpp csrc/bindings/chip.cpp
                    csrc/bindings/simd.cpp)
target_link_libraries(_core PRIVATE vsoc_chip)
set_target_properties(_core PROPERTIES INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib)

install(TARGETS _core LIBRARY DESTINATION vsoc)
install(TARGETS vsoc_rt LIBRARY DESTINATION vsoc/lib)
