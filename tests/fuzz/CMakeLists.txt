# libFuzzer's targets. run.py builds them with Clang, and all that they link with sanitizers.
function(vsoc_add_fuzzer name)
  add_executable(fuzz_${name} targets/${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE vsoc_options ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

vsoc_add_fuzzer(machine_code vsoc_chip)
