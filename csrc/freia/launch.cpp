// Runs a kernel of Hisui's on FREIA's images.
#include <algorithm>
#include <cstring>

#include "freia/call.h"
#include "hisui/runtime.h"
#include "morpho/strips.h"
#include "smil-kernel.h"

using namespace vsoc::freia;

namespace {

// Returns the code for the chosen instruction set, or else the narrowest that this CPU can run.
hisui::Kernel code_for(const smil_kernel& kernel, long long depth) {
  const auto version_for = [&](int isa) -> smil_code* {
    const char* const name = vsoc_isa_name(static_cast<vsoc_isa>(isa));
    for (const smil_version* each = kernel.versions; each->code; ++each) {
      if (each->depth == depth && std::strcmp(each->isa, name) == 0) return each->code;
    }
    return nullptr;
  };
  smil_code* code = version_for(chosen_isa());
  for (int isa = 0; isa < VSOC_ISA_COUNT && !code; ++isa) {
    if (vsoc_isa_available(static_cast<vsoc_isa>(isa))) code = version_for(isa);
  }
  if (!code) throw Invalid("the program was compiled for instructions that this CPU lacks");
  return reinterpret_cast<hisui::Kernel>(code);
}

hisui::Buffer buffer_of(const View& image) {
  return hisui::borrow(image.data, image.stride, image.width, image.height, image.pixel_bytes());
}

bool is_interrupted() {
  try {
    stop_if_interrupted();
    return false;
  } catch (const Interrupted&) {
    return true;
  }
}

void launch(const smil_kernel& kernel, long long depth, freia_data2d* const* images,
            const long long* parameters, long long* const* measures) {
  std::vector<hisui::Value> arguments(kernel.inputs + kernel.parameters);
  std::vector<hisui::Value> results(kernel.outputs + kernel.measures);
  for (int index = 0; index < kernel.outputs + kernel.inputs; ++index) {
    require_same_size(area_of(images[0]), area_of(images[index]));
  }
  for (int index = 0; index < kernel.inputs; ++index) {
    arguments[index].buffer = buffer_of(area_of(images[kernel.outputs + index]));
  }
  for (int index = 0; index < kernel.parameters; ++index) {
    arguments[kernel.inputs + index].integer = parameters[index];
  }
  for (int index = 0; index < kernel.outputs; ++index) {
    const hisui::Buffer place = buffer_of(area_of(images[index]));
    const auto collides = [&](const hisui::Value& each) { return overlap(each.buffer, place); };
    if (std::none_of(arguments.begin(), arguments.end(), collides)) results[index].buffer = place;
  }

  hisui::Session session({});
  session.interrupted = is_interrupted;
  switch (code_for(kernel, depth)(&session, arguments.data(), results.data())) {
    case hisui::kDone: break;
    case hisui::kCancelled: throw Interrupted();
    case hisui::kOutOfMemory: throw std::bad_alloc();
    default: throw Invalid("the program was compiled for another version of this library");
  }
  for (int index = 0; index < kernel.outputs; ++index) {
    const hisui::Buffer place = buffer_of(area_of(images[index]));
    if (results[index].buffer.data != place.data) session.copy(place, results[index].buffer);
  }
  for (int index = 0; index < kernel.measures; ++index) {
    *measures[index] = results[kernel.outputs + index].integer;
  }
}

}  // namespace

freia_status freia_kernel_launch(const smil_kernel* kernel, long long depth,
                                 freia_data2d* const* images, const long long* parameters,
                                 long long* const* measures) {
  FREIA_GUARDED(launch(required(kernel, "the kernel"), depth, images, parameters, measures));
}
