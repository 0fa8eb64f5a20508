// This is the entry point of the extension `vsoc._core`.
#include "bindings/bindings.h"

PYBIND11_MODULE(_core, module) {
  module.doc() = "The native core of vsoc. Private: _core.pyi describes it.";
  vsoc::bindings::bind_simd(module);
  vsoc::bindings::bind_chip(module);
}
