add_executable(kernels_test kernels_test.cpp)
target_link_libraries(kernels_test PRIVATE vsoc_chip)
# The widths of AVX2 and AVX-512 without their instructions, so that any CPU can run them.
add_custom_target(kernels_test_generated)
add_dependencies(kernels_test_generated vsoc_chip_generated)
foreach(bytes 32 64)
  foreach(name kernels noise_kernels)
    vsoc_add_kernel_variant(kernels_test ${PROJECT_SOURCE_DIR}/csrc/chip/${name}.cpp generic${bytes}
                            ${bytes} -Wno-psabi)
  endforeach()
endforeach()

add_executable(machine_code_test machine_code_test.cpp)
target_link_libraries(machine_code_test PRIVATE vsoc_chip)

add_executable(parallel_test parallel_test.cpp $<TARGET_OBJECTS:vsoc_rt_objects>)
target_link_libraries(parallel_test PRIVATE vsoc_options Threads::Threads)

add_executable(morpho_test morpho_test.cpp)
target_link_libraries(morpho_test PRIVATE vsoc_options freia vsoc_rt)

add_executable(freia_test freia_test.c)
set_source_files_properties(freia_test.c PROPERTIES LANGUAGE CXX)  # for the same sanitizers
target_link_libraries(freia_test PRIVATE vsoc_options freia)

add_test(NAME morpho COMMAND morpho_test)
add_test(NAME freia COMMAND freia_test)
add_test(NAME parallel COMMAND parallel_test)
add_test(NAME kernels COMMAND kernels_test)
add_test(NAME machine_code COMMAND machine_code_test)
