# libfreia: the morphology engine, with FREIA's C API on top.
file(GLOB morpho_sources CONFIGURE_DEPENDS csrc/morpho/*.cpp)
file(GLOB morpho_kernels CONFIGURE_DEPENDS csrc/morpho/*_kernels.cpp)
list(REMOVE_ITEM morpho_sources ${morpho_kernels})
set(freia_sources
    atomic call channels common composed exif fdescio formats input launch ledger netpbm output png
    posix receiver sender sequence smil)
list(TRANSFORM freia_sources REPLACE ".+" "csrc/freia/\\0.cpp")

set(entries_header ${generated}/freia/include/smil-entries.h)
add_custom_command(
  OUTPUT ${entries_header} ${generated}/morpho/entries.h ${generated}/freia/entries.inc
         ${generated}/bindings/entries.inc
  COMMAND Python::Interpreter -B csrc/morpho/generate_entries.py ${generated} ${morpho_sources}
  DEPENDS csrc/morpho/generate_entries.py ${morpho_sources}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  VERBATIM)
add_custom_target(morpho_entries DEPENDS ${entries_header})

add_library(freia_objects OBJECT ${morpho_sources} ${freia_sources})
add_dependencies(freia_objects morpho_entries)
target_include_directories(freia_objects PRIVATE csrc/freia/include ${generated}/freia/include)
target_link_libraries(freia_objects PRIVATE vsoc_options)

# Hisui's runtime is for the kernels of the `fused` target.
add_library(freia SHARED $<TARGET_OBJECTS:freia_objects> $<TARGET_OBJECTS:hisui_objects>)
target_include_directories(freia INTERFACE csrc/freia/include ${generated}/freia/include)
target_link_libraries(freia PRIVATE vsoc_rt)
foreach(source ${morpho_kernels})
  vsoc_add_kernels(freia ${source})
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
