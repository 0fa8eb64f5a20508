// Each area of `vsoc._core` has a function that adds it to the module.
#pragma once

#include <pybind11/pybind11.h>

namespace vsoc::bindings {

void bind_simd(pybind11::module_& module);
void bind_chip(pybind11::module_& module);
void bind_compiled(pybind11::module_& module);

}  // namespace vsoc::bindings
