// The extension of the hisui package: loads generated kernels and calls them on NumPy arrays.
#include <dlfcn.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "bindings/bindings.h"
#include "hisui/runtime.h"

namespace py = pybind11;
using namespace hisui;

namespace {

// An argument or a result. Rank 0 is a number; only rank 3 has an axis for its channels.
struct Port {
  py::dtype dtype;
  int rank, channels;

  int32_t pixel_bytes() const { return static_cast<int32_t>(dtype.itemsize()) * channels; }
};

struct Failure {
  int status;
  int64_t first, second;
};

// Whether each row is dense and aligned, which is what kernels assume.
bool has_plain_rows(const py::array& array) {
  py::ssize_t expected = array.itemsize();
  for (int axis = array.ndim() - 1; axis >= (array.ndim() > 1); --axis) {
    if (array.shape(axis) > 1 && array.strides(axis) != expected) return false;
    expected *= array.shape(axis);
  }
  const auto address = reinterpret_cast<uintptr_t>(array.data());
  return address % array.itemsize() == 0 && array.strides(0) % array.itemsize() == 0;
}

Buffer buffer_of(const py::array& array, const Port& port) {
  const int rank = static_cast<int>(array.ndim());
  if (rank < 1 || rank > 3 || !array.dtype().equal(port.dtype) ||
      (rank == 3 ? array.shape(2) : 1) != port.channels) {
    throw std::invalid_argument("the array is not of the type that the kernel was made for");
  }
  const py::ssize_t width = array.shape(rank > 1), height = rank > 1 ? array.shape(0) : 1;
  if (std::max(width, height) > kMaxExtent) throw std::overflow_error("too large");
  return borrow(const_cast<void*>(array.data()), array.strides(0), width, height,
                port.pixel_bytes());
}

py::array to_array(Session& session, Buffer& buffer, const Port& port) {
  std::vector<py::ssize_t> shape = {buffer.height, buffer.width, port.channels};
  shape.resize(std::max(port.rank, 2));
  if (port.rank < 2) shape = {py::ssize_t{buffer.height} * buffer.width};
  if (buffer.width == 0 || buffer.height == 0) return py::array(port.dtype, shape);
  void* memory = session.take(buffer);
  if (memory == nullptr) throw std::bad_alloc();
  return py::array(port.dtype, shape, buffer.data, py::capsule(memory, vsoc_free));
}

using PortSpec = std::tuple<std::string, int, int>;

std::vector<Port> to_ports(const std::vector<PortSpec>& specs) {
  std::vector<Port> ports;
  for (const auto& [dtype, rank, channels] : specs)
    ports.push_back({py::dtype(dtype), rank, channels});
  return ports;
}

Options to_options(const std::tuple<int, int, bool>& options) {
  return {std::get<0>(options), std::get<1>(options), std::get<2>(options)};
}

class LoadedKernel {
 public:
  // The library stays loaded: another kernel may be the same file.
  LoadedKernel(const py::bytes& path, const std::vector<PortSpec>& inputs,
               const std::vector<PortSpec>& outputs, const std::vector<PortSpec>& streams,
               const std::tuple<int, int, bool>& options)
      : inputs_(to_ports(inputs)),
        outputs_(to_ports(outputs)),
        streams_(to_ports(streams)),
        options_(to_options(options)) {
    void* library = dlopen(std::string(path).c_str(), RTLD_NOW | RTLD_LOCAL);
    kernel_ = library ? reinterpret_cast<Kernel>(dlsym(library, "hisui_kernel")) : nullptr;
    if (kernel_ == nullptr) throw std::runtime_error(dlerror());
  }

  // Returns the results, then (stream, item) for each that was yielded. A result is the array in
  // `places` only if that could be written directly.
  py::list call(const py::tuple& arguments, const py::tuple& places) const {
    Run run{Session(options_), {}, {}, {}, {}, kDone};
    prepare(run, arguments, places);
    run.session.interrupted = has_signal;
    {
      py::gil_scoped_release release;
      execute(run);
    }
    return finish(run, places);
  }

  // Independent calls, side by side on the pool.
  py::list call_many(const std::vector<py::tuple>& calls) const {
    struct Batch {
      const LoadedKernel& kernel;
      std::vector<std::unique_ptr<Run>> runs;
      bool is_interrupted = false;

      bool poll() {
        if (!is_interrupted && (is_interrupted = has_signal())) {
          for (const auto& run : runs) run->session.cancel();
        }
        return is_interrupted;
      }
    } batch{*this, {}};
    for (const py::tuple& arguments : calls) {
      batch.runs.emplace_back(new Run{Session(options_), {}, {}, {}, {}, kDone});
      prepare(*batch.runs.back(), arguments, py::tuple());
      batch.runs.back()->session.interrupted = [&batch] { return batch.poll(); };
    }
    const int threads = vsoc_get_topology().threads;
    const vsoc_job job{
        [](void* self, int index) {
          static_cast<Batch*>(self)->kernel.execute(*static_cast<Batch*>(self)->runs[index]);
        },
        [](void* self) { static_cast<Batch*>(self)->poll(); },
        &batch,
        static_cast<int>(calls.size()),
        options_.threads ? std::min(threads, options_.threads) : threads,
        false};
    {
      py::gil_scoped_release release;
      vsoc_parallel_for(&job);
    }
    py::list results;
    for (const auto& run : batch.runs) results.append(finish(*run, py::tuple()));
    return results;
  }

 private:
  struct Run {
    Session session;
    std::vector<Value> in, out;
    std::vector<Buffer> wishes;
    std::vector<py::array> copies;
    int status;
  };

  static bool has_signal() {
    py::gil_scoped_acquire acquire;
    return PyErr_CheckSignals() != 0;
  }

  void prepare(Run& run, const py::tuple& arguments, const py::tuple& places) const {
    if (arguments.size() != inputs_.size())
      throw std::invalid_argument("wrong number of arguments");
    auto& [session, in, out, wishes, copies, status] = run;
    in.resize(inputs_.size());
    out.resize(outputs_.size());
    for (size_t index = 0; index < in.size(); ++index) {
      const Port& port = inputs_[index];
      if (port.rank > 0) {
        auto array = arguments[index].cast<py::array>();
        if (!has_plain_rows(array)) array = copies.emplace_back(array.attr("copy")("C"));
        in[index].buffer = buffer_of(array, port);
      } else if (port.dtype.kind() == 'f') {
        in[index].real = arguments[index].cast<double>();
      } else if (port.dtype.kind() == 'u') {
        in[index].integer = static_cast<int64_t>(arguments[index].cast<uint64_t>());
      } else {
        in[index].integer = arguments[index].cast<int64_t>();
      }
    }
    wishes.resize(out.size());
    for (size_t index = 0; index < std::min(places.size(), out.size()); ++index) {
      if (places[index].is_none()) continue;
      const auto array = places[index].cast<py::array>();
      const Buffer wish = buffer_of(array, outputs_[index]);
      const auto collides = [&](const Value& value) { return overlap(value.buffer, wish); };
      const bool rows_apart = std::abs(wish.stride) >= int64_t{wish.width} * wish.pixel_bytes;
      if (array.writeable() && has_plain_rows(array) && (rows_apart || wish.height == 1) &&
          std::none_of(in.begin(), in.end(), collides) &&
          std::none_of(out.begin(), out.end(), collides)) {
        out[index].buffer = wishes[index] = wish;
      }
    }
  }

  void execute(Run& run) const {
    run.status = kernel_(&run.session, run.in.data(), run.out.data());
  }

  py::list finish(Run& run, const py::tuple& places) const {
    auto& [session, in, out, wishes, copies, status] = run;
    if (PyErr_Occurred()) throw py::error_already_set();
    if (status > 0)
      throw Failure{status, session.failure(status).first, session.failure(status).second};
    if (status != kDone) throw Failure{status, 0, 0};

    py::list results;
    for (size_t index = 0; index < out.size(); ++index) {
      const Port& port = outputs_[index];
      Value& value = out[index];
      if (port.rank > 0) {
        const bool in_place = value.buffer.data == wishes[index].data && value.buffer.stride != 0;
        results.append(in_place ? py::object(places[index])
                                : to_array(session, value.buffer, port));
      } else if (port.dtype.kind() == 'f') {
        results.append(value.real);
      } else if (port.dtype.kind() == 'u') {
        results.append(static_cast<uint64_t>(value.integer));
      } else {
        results.append(port.dtype.kind() == 'b' ? py::object(py::bool_(value.integer))
                                                : py::int_(value.integer));
      }
    }
    for (auto& [stream, item] : session.yielded) {
      const Port& port = streams_.at(stream < 0 ? streams_.size() + stream : stream);  // as Python
      results.append(py::make_tuple(stream, to_array(session, item, port)));
    }
    return results;
  }

  Kernel kernel_;
  std::vector<Port> inputs_, outputs_, streams_;
  Options options_;
};

py::dict topology() {
  const vsoc_topology machine = vsoc_get_topology();
  using namespace py::literals;
  return py::dict("threads"_a = machine.threads, "physical_cores"_a = machine.physical_cores,
                  "may_pin"_a = machine.may_pin != 0, "l1_bytes"_a = machine.l1_bytes,
                  "l2_bytes"_a = machine.l2_bytes, "last_level_bytes"_a = machine.last_level_bytes);
}

py::dict plan(int32_t width, int32_t height, const py::dict& traits,
              const std::tuple<int, int, bool>& options, const py::dict& on) {
  const auto trait = [&](const char* name) { return traits[name].cast<int32_t>(); };
  const auto real = [&](const char* name) {
    return traits.contains(name) ? traits[name].cast<float>() : 0;
  };
  const auto split = traits["split"].cast<std::string>();
  const Stage stage{0,
                    width,
                    0,
                    height,
                    static_cast<Pattern>(trait("pattern")),
                    split == "columns" ? Split::kColumns
                    : split == "rows"  ? Split::kRows
                                       : Split::kAny,
                    trait("few_parts") != 0,
                    trait("may_block") != 0,
                    trait("window_rows"),
                    trait("bytes"),
                    real("cycles"),
                    static_cast<int32_t>(real("panel_bytes")),
                    static_cast<int32_t>(real("panel_rows")),
                    real("line_bytes"),
                    real("batch_bytes"),
                    real("halo_columns"),
                    real("halo_rows"),
                    traits.contains("run_rows") ? trait("run_rows") : 0};
  const vsoc_topology machine{on["threads"].cast<int>(),     on["physical_cores"].cast<int>(),
                              on["may_pin"].cast<int>(),     on["l1_bytes"].cast<size_t>(),
                              on["l2_bytes"].cast<size_t>(), on["last_level_bytes"].cast<size_t>()};
  const Plan made = make_plan(stage, to_options(options), machine);
  using namespace py::literals;
  return py::dict("parts"_a = made.parts, "threads"_a = made.threads, "pin"_a = made.pin,
                  "block_width"_a = made.block_width, "stream"_a = made.stream,
                  "strip_width"_a = made.strip_width, "batch_rows"_a = made.batch_rows);
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.doc() = "The native core of hisui. Private: _core.pyi describes it.";
  static py::handle stopped = py::exception<Failure>(module, "Stopped").release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Failure& failure) {
      PyErr_SetObject(stopped.ptr(),
                      py::make_tuple(failure.status, failure.first, failure.second).ptr());
    }
  });
  py::class_<LoadedKernel>(module, "Kernel")
      .def(py::init<const py::bytes&, const std::vector<PortSpec>&, const std::vector<PortSpec>&,
                    const std::vector<PortSpec>&, const std::tuple<int, int, bool>&>(),
           py::arg("path"), py::arg("inputs"), py::arg("outputs"), py::arg("streams"),
           py::arg("options"))
      .def("call", &LoadedKernel::call, py::arg("arguments"), py::arg("places"))
      .def("call_many", &LoadedKernel::call_many, py::arg("calls"));
  module.def("topology", &topology);
  module.def("has_vbmi", []() -> bool {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512vbmi");
#else
    return false;
#endif
  });
  module.def("plan", &plan, py::arg("width"), py::arg("height"), py::arg("traits"),
             py::arg("options"), py::arg("machine"));
  vsoc::bindings::bind_simd(module);
}
