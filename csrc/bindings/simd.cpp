// These bindings tell Python which instruction sets there are, and which is in use.
#include "bindings/bindings.h"
#include "simd/cpu.h"

namespace py = pybind11;

namespace vsoc::bindings {

void bind_simd(py::module_& module) {
  module.def("available_isas", [] {
    py::list names;
    for (int index = 0; index < VSOC_ISA_COUNT; ++index) {
      const auto isa = static_cast<vsoc_isa>(index);
      if (vsoc_isa_available(isa)) names.append(vsoc_isa_name(isa));
    }
    return names;
  });
  module.def("selected_isa", []() -> py::object {
    const vsoc_isa isa = vsoc_isa_select();
    if (isa == VSOC_ISA_COUNT) return py::none();
    return py::str(vsoc_isa_name(isa));
  });
}

}  // namespace vsoc::bindings
