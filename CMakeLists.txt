cmake_minimum_required(VERSION 3.20)
project(vsoc LANGUAGES CXX)

option(VSOC_WERROR "Treat compiler warnings as errors" OFF)
option(VSOC_TESTS "Build the C++ tests instead of the Python extension" OFF)
option(VSOC_FUZZERS "With the tests, also build libFuzzer's targets" OFF)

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
find_package(Threads REQUIRED)
add_library(vsoc_rt_objects OBJECT csrc/simd/cpu.cpp csrc/parallel/memory.cpp
                                   csrc/parallel/pool.cpp csrc/parallel/topology.cpp)
target_link_libraries(vsoc_rt_objects PRIVATE vsoc_options)
add_library(vsoc_rt SHARED $<TARGET_OBJECTS:vsoc_rt_objects>)
target_link_libraries(vsoc_rt PRIVATE Threads::Threads)

# ---- What Hisui's kernels call ----
add_library(hisui_objects OBJECT csrc/hisui/plan.cpp csrc/hisui/runtime.cpp
                                 csrc/hisui/sweep.cpp)
target_link_libraries(hisui_objects PRIVATE vsoc_options)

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
  csrc/chip/fast_forward.cpp
  csrc/chip/inspect.cpp
  csrc/chip/instruction.cpp
  csrc/chip/noise.cpp
  csrc/chip/pe_array.cpp
  csrc/chip/pixel_matrix.cpp
  csrc/chip/provenance.cpp
  csrc/chip/recorder.cpp
  csrc/chip/snapshot.cpp
  csrc/chip/tracer.cpp)
add_dependencies(vsoc_chip vsoc_chip_generated)
target_link_libraries(vsoc_chip PUBLIC vsoc_options vsoc_rt)
vsoc_add_kernels(vsoc_chip ${PROJECT_SOURCE_DIR}/csrc/chip/kernels.cpp)
vsoc_add_kernels(vsoc_chip ${PROJECT_SOURCE_DIR}/csrc/chip/noise_kernels.cpp)

include(cmake/Freia.cmake)

if(VSOC_TESTS)
  enable_testing()
  add_subdirectory(tests/native)
  if(VSOC_FUZZERS)
    add_subdirectory(tests/fuzz)
  endif()
  return()
endif()

# ---- One extension for each package ----
find_package(pybind11 CONFIG REQUIRED)
add_library(vsoc_bind_simd OBJECT csrc/bindings/simd.cpp)
target_link_libraries(vsoc_bind_simd PRIVATE vsoc_options pybind11::module)

set(origin $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)

function(vsoc_install_module target package name)
  target_link_libraries(${target} PRIVATE vsoc_options vsoc_rt)
  set_target_properties(
    ${target}
    PROPERTIES OUTPUT_NAME ${name}
               LIBRARY_OUTPUT_DIRECTORY ${package}
               INSTALL_RPATH ${origin}/../vsoc/lib)
  install(TARGETS ${target} LIBRARY DESTINATION ${package})
endfunction()

function(vsoc_add_extension package)
  pybind11_add_module(${package}_core NO_EXTRAS ${ARGN})
  target_link_libraries(${package}_core PRIVATE vsoc_bind_simd)
  vsoc_install_module(${package}_core ${package} _core)
endfunction()

vsoc_add_extension(vsoc csrc/bindings/module.cpp csrc/bindings/chip.cpp)
target_link_libraries(vsoc_core PRIVATE vsoc_chip)
vsoc_add_extension(hisui csrc/bindings/hisui.cpp)
target_link_libraries(hisui_core PRIVATE hisui_objects ${CMAKE_DL_LIBS})
vsoc_add_extension(smil2freia csrc/bindings/morpho.cpp csrc/bindings/compiled.cpp)
target_link_libraries(smil2freia_core PRIVATE freia ${CMAKE_DL_LIBS})

# ---- FREIA for Python, and for C programs ----
file(GLOB freia_headers CONFIGURE_DEPENDS csrc/freia/include/*.h)
list(APPEND freia_headers ${entries_header})
add_custom_command(
  OUTPUT ${generated}/freia_wrapper.cpp
  COMMAND Python::Interpreter -B csrc/bindings/generate_freia_methods.py csrc/bindings/freia.pyx
          ${generated}/freia.pyx ${freia_headers}
  COMMAND Python::Interpreter -m cython --cplus --module-name smil2freia.freia
          ${generated}/freia.pyx -o ${generated}/freia_wrapper.cpp
  DEPENDS csrc/bindings/freia.pyx csrc/bindings/generate_freia_methods.py ${freia_headers}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  VERBATIM)
python_add_library(freia_wrapper MODULE WITH_SOABI ${generated}/freia_wrapper.cpp)
target_link_libraries(freia_wrapper PRIVATE freia)
target_compile_options(freia_wrapper PRIVATE -O1 -w)  # Cython's code only passes arguments on
vsoc_install_module(freia_wrapper smil2freia freia)

set_target_properties(freia PROPERTIES INSTALL_RPATH ${origin})
configure_file(csrc/freia/freia.pc.in freia.pc @ONLY)
install(TARGETS freia LIBRARY DESTINATION vsoc/lib)

# The whole runtime, for the programs that `smil2freia build` makes. They take libpng and zlib along
# if there are archives beside the libraries; one from elsewhere might not match the headers.
get_target_property(freia_parts freia SOURCES)
add_library(freia_standalone STATIC ${freia_parts} $<TARGET_OBJECTS:vsoc_rt_objects>)
install(TARGETS freia_standalone ARCHIVE DESTINATION vsoc/lib/standalone)

function(vsoc_install_archive_beside library name)
  cmake_path(REPLACE_FILENAME library ${name})
  if(EXISTS ${library})
    file(REAL_PATH ${library} archive)
    install(FILES ${archive} DESTINATION vsoc/lib/standalone RENAME ${name})
  endif()
endfunction()

if(PNG_FOUND)
  vsoc_install_archive_beside("${PNG_LIBRARY_RELEASE}" libpng.a)
  vsoc_install_archive_beside("${ZLIB_LIBRARY_RELEASE}" libz.a)
  target_compile_definitions(smil2freia_core PRIVATE VSOC_HAVE_PNG)
endif()

install(FILES ${freia_headers} DESTINATION vsoc/include)
install(FILES ${PROJECT_BINARY_DIR}/freia.pc DESTINATION vsoc/lib/pkgconfig)
install(FILES csrc/freia/freia-config.cmake DESTINATION vsoc/lib/cmake/freia)

# What generated code includes, and the whole runtime for the libraries that `hisui build` makes.
add_library(hisui_standalone STATIC csrc/hisui/standalone.cpp $<TARGET_OBJECTS:hisui_objects>
                                    $<TARGET_OBJECTS:vsoc_rt_objects>)
target_link_libraries(hisui_standalone PRIVATE vsoc_options)
install(TARGETS hisui_standalone ARCHIVE DESTINATION hisui/native)
install(FILES csrc/hisui/abi.h csrc/hisui/borders.h csrc/hisui/kernel.h csrc/hisui/panel.h
              csrc/hisui/standalone.h
        DESTINATION hisui/native/hisui)
install(FILES csrc/simd/cpu.h csrc/simd/lanes.h csrc/simd/shift.h csrc/simd/vector.h
        DESTINATION hisui/native/simd)
install(TARGETS vsoc_rt LIBRARY DESTINATION vsoc/lib)
