# find_package(freia) gives the target freia::freia.
if(NOT TARGET freia::freia)
  get_filename_component(_freia_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(freia::freia SHARED IMPORTED)
  set_target_properties(
    freia::freia
    PROPERTIES IMPORTED_LOCATION "${_freia_prefix}/lib/libfreia${CMAKE_SHARED_LIBRARY_SUFFIX}"
               INTERFACE_INCLUDE_DIRECTORIES "${_freia_prefix}/include")
  unset(_freia_prefix)
endif()
