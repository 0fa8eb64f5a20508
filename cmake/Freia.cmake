# libfreia: the morphology engine, with FREIA's C API on top.
set(morpho_sources
    area_filter box cascade convolve curves dispatch distance draw element extreme flood image label
    mean measures pixels rank reconstruct statistics strips)
list(TRANSFORM morpho_sources REPLACE ".+" "csrc/morpho/\\0.cpp")
set(freia_sources
    atomic call channels common composed exif fdescio formats input launch ledger netpbm output png
    posix receiver sender sequence smil)
list(TRANSFORM freia_sources REPLACE ".+" "csrc/freia/\\0.cpp")

add_library(freia_objects OBJECT ${morpho_sources} ${freia_sources})
target_include_directories(freia_objects PRIVATE csrc/freia/include)
target_link_libraries(freia_objects PRIVATE vsoc_options)

# Hisui's runtime is for the kernels of the `fused` target.
add_library(freia SHARED $<TARGET_OBJECTS:freia_objects> $<TARGET_OBJECTS:hisui_objects>)
target_include_directories(freia INTERFACE csrc/freia/include)
target_link_libraries(freia PRIVATE vsoc_rt)
foreach(kind pixel scan window)
  vsoc_add_kernels(freia ${PROJECT_SOURCE_DIR}/csrc/morpho/${kind}_kernels.cpp)
endforeach()

set(CMAKE_FIND_FRAMEWORK LAST)  # on macOS, unrelated frameworks carry old copies of png.h
find_package(PNG)
if(PNG_FOUND)
  target_link_libraries(freia PRIVATE PNG::PNG)
  target_link_libraries(freia_objects PRIVATE PNG::PNG)
  set_property(SOURCE csrc/freia/png.cpp PROPERTY COMPILE_DEFINITIONS VSOC_HAVE_PNG)
else()
  message(WARNING "Without libpng's headers, FREIA programs will read and write only PGM files.")
endif()
