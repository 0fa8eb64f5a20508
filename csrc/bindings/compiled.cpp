// Calls a function that smil2freia has compiled, on NumPy's memory.
#include <dlfcn.h>
#include <pybind11/numpy.h>

#include <cstdlib>
#include <deque>
#include <map>
#include <utility>

#include "bindings/bindings.h"
#include "bindings/signals.h"
#include "freia/call.h"
#include "smil-host.h"

namespace py = pybind11;
using namespace vsoc::freia;

namespace {

// An array that takes over the image's pixels.
py::array adopt(freia_data2d& image) {
  const py::capsule owner(std::exchange(image.raw, nullptr), [](void* block) { vsoc_free(block); });
  const py::dtype type = image.bpp == 8 ? py::dtype::of<uint8_t>() : py::dtype::of<uint16_t>();
  return py::array(type, {image.height, image.width}, owner.get_pointer(), owner);
}

struct Borrowed : freia_data2d {
  explicit Borrowed(py::array& pixels) : freia_data2d{} {
    auto* const rows = static_cast<void**>(std::calloc(pixels.shape(0) + 1, sizeof(void*)));
    if (!rows) throw std::bad_alloc();
    freia_common_init_data(this, pixels.mutable_data(), rows,
                           8 * pixels.itemsize() | FREIA_UNSIGNED, pixels.shape(1),
                           pixels.shape(0));
    clId |= kBorrowed;
  }
  Borrowed(const Borrowed&) = delete;
  ~Borrowed() { freia_common_destruct_buffer(this); }
};

struct Call : smil_host {
  explicit Call(const std::string& result_codes) : smil_host{}, codes(result_codes) {
    write = [](smil_host* self, int stream, const char* text) {
      return static_cast<Call*>(self)->in_python([&](Call&) {
        const py::object file = py::module_::import("sys").attr(stream == 1 ? "stdout" : "stderr");
        file.attr("write")(py::bytes(text).attr("decode")("utf-8", "surrogateescape"));
      });
    };
    may_go_on = [](smil_host*) {
      try {
        stop_if_interrupted();
        return true;
      } catch (const Interrupted&) {
        return false;
      }
    };
    take_results = [](smil_host* self, const smil_value* values) {
      static_cast<Call*>(self)->in_python([&](Call& call) { call.convert(values); });
    };
    take_failure = [](smil_host* self, const char* kind, int line, const char* message) {
      static_cast<Call*>(self)->in_python(
          [&](Call& call) { call.failure = py::make_tuple(kind, line, py::bytes(message)); });
    };
  }

  // An exception stays set for the caller.
  template <class Action>
  bool in_python(Action action) noexcept {
    const py::gil_scoped_acquire acquire;
    if (PyErr_Occurred()) return false;
    try {
      action(*this);
    } catch (py::error_already_set& error) {
      error.restore();
    } catch (...) {
      PyErr_NoMemory();
    }
    return !PyErr_Occurred();
  }

  void convert(const smil_value* value) {
    for (const char code : codes) {
      if (code == 'i') results.append(value->integer);
      if (code == 'f') results.append(value->real);
      if (code == 's') results.append(py::bytes(value->text ? value->text : ""));
      if (code == 'I') results.append(value->image ? image_result(*value->image) : py::none());
      ++value;
    }
  }

  // The same image gives the same object: an argument's index in a tuple, or else a new array.
  py::object image_result(freia_data2d& image) {
    py::object& result = images[&image];
    return result ? result : result = adopt(image);
  }

  const std::string& codes;
  std::map<const freia_data2d*, py::object> images;
  py::list results;
  py::object failure = py::none();
};

class Compiled {
 public:
  Compiled(const std::string& library, std::string result_codes)
      : library_(dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL), dlclose),
        codes_(std::move(result_codes)) {
    if (library_) entry_ = reinterpret_cast<smil_entry_point*>(dlsym(library_.get(), "smil_entry"));
    if (!entry_) throw std::runtime_error(dlerror());
  }

  // The arrays are distinct and packed. One that the function resizes is replaced in the list.
  py::tuple call(py::list arguments) const {
    Call call(codes_);
    std::deque<Borrowed> borrowed;
    std::vector<smil_value> values(arguments.size());
    for (size_t index = 0; index < values.size(); ++index) {
      const py::object argument = arguments[index];
      if (py::isinstance<py::array>(argument)) {
        auto pixels = argument.cast<py::array>();
        values[index].image = &borrowed.emplace_back(pixels);
        call.images[values[index].image] = py::make_tuple(index);
      } else if (py::isinstance<py::bytes>(argument)) {
        values[index].text = PyBytes_AS_STRING(argument.ptr());
      } else if (py::isinstance<py::float_>(argument)) {
        values[index].real = argument.cast<double>();
      } else {
        values[index].integer = argument.cast<long long>();
      }
    }
    {
      const vsoc::bindings::EngineCall without_gil;
      entry_(&call, values.data());
    }
    if (PyErr_Occurred()) throw py::error_already_set();
    for (Borrowed& image : borrowed) {
      if (!has(image, kBorrowed))
        arguments[py::tuple(call.images[&image])[0].cast<size_t>()] = adopt(image);
    }
    return py::make_tuple(call.results, call.failure);
  }

 private:
  std::unique_ptr<void, int (*)(void*)> library_;
  smil_entry_point* entry_ = nullptr;
  std::string codes_;
};

}  // namespace

void vsoc::bindings::bind_compiled(py::module_& module) {
  py::class_<Compiled>(module, "Compiled")
      .def(py::init<std::string, std::string>(), py::arg("library"), py::arg("results"))
      .def("call", &Compiled::call);
#ifdef VSOC_HAVE_PNG
  module.attr("HAS_PNG") = true;
#else
  module.attr("HAS_PNG") = false;
#endif
}
