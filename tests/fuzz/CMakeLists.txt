# libFuzzer's targets. run.py builds them with Clang, and all that they link with sanitizers.
function(vsoc_add_fuzzer name)
  add_executable(fuzz_${name} targets/${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE vsoc_options ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

vsoc_add_fuzzer(machine_code vsoc_chip)

# The parsers of libfreia, which hides them, without the engine and libpng.
set(freia_parsers freia/exif freia/fdescio freia/formats freia/input freia/netpbm freia/png
                  freia/posix freia/sequence morpho/image morpho/strips)
list(TRANSFORM freia_parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/csrc/\\0.cpp")
add_library(freia_parsers STATIC ${freia_parsers})
target_include_directories(freia_parsers PUBLIC ${PROJECT_SOURCE_DIR}/csrc/freia/include
                                                ${generated}/freia/include)
add_dependencies(freia_parsers morpho_entries)
target_link_libraries(freia_parsers PUBLIC vsoc_options vsoc_rt)
vsoc_add_fuzzer(fdescio freia_parsers)
vsoc_add_fuzzer(pgm freia_parsers)
