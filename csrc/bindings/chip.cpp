// A Chip is not thread-safe; vsoc.VSoC holds the lock.
#include "chip/chip.h"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <tuple>

#include "bindings/bindings.h"
#include "chip/tracer.h"

namespace py = pybind11;
using namespace vsoc::chip;

namespace vsoc::bindings {
namespace {

std::optional<Noise> to_noise(const py::object& noise) {
  if (noise.is_none()) return std::nullopt;
  const auto field = [&](const char* name) { return noise.attr(name).cast<double>(); };
  return Noise{noise.attr("seed").cast<uint64_t>(),
               noise.attr("shot").cast<bool>(),
               noise.attr("response").cast<std::string>() == "logarithmic",
               field("gain"),
               field("full_well"),
               field("knee"),
               field("read_noise"),
               field("dark_current"),
               field("prnu"),
               field("dsnu"),
               field("offset"),
               field("droop"),
               field("comparator_noise"),
               field("column_offset"),
               field("black_level"),
               field("column_limit")};
}

Config to_config(const py::object& config) {
  const auto field = [&](const char* name) {
    try {
      return config.attr(name).cast<int>();
    } catch (const py::cast_error&) {
      throw std::invalid_argument(std::string(name) + " is out of range");
    }
  };
  return {field("rows"),
          field("columns"),
          field("pe_registers"),
          field("activity_depth"),
          field("program_words"),
          field("data_words"),
          field("stack_depth"),
          field("return_depth"),
          field("mailbox_depth"),
          field("bus_words"),
          field("fifo_words"),
          field("nominal_exposure"),
          {field("matrix_divider"), field("simd_divider"), field("readout_divider")},
          field("pardout_divider"),
          config.attr("clock_hz").cast<double>(),
          to_noise(config.attr("noise"))};
}

Chip make_chip(const py::object& config) {
  const vsoc_isa isa = vsoc_isa_select();
  if (isa == VSOC_ISA_COUNT) throw std::invalid_argument("VSOC_ISA is not available");
  return Chip(to_config(config), kernels(isa));
}

const char* run(Chip& chip, Tick max_cycles, Tracer* tracer) {
  Stop stop;
  {
    py::gil_scoped_release release;
    const auto interrupted = [] {
      py::gil_scoped_acquire acquire;
      return PyErr_CheckSignals() != 0;
    };
    stop = tracer ? tracer->run(chip, max_cycles, interrupted) : chip.run(max_cycles, interrupted);
  }
  switch (stop) {
    case Stop::kIdle: return "idle";
    case Stop::kDeadlock: return "deadlock";
    case Stop::kFault: return "fault";
    case Stop::kCycleLimit: return "cycle_limit";
    case Stop::kLight: return "light";
    case Stop::kBreakpoint: return "breakpoint";
    default: throw py::error_already_set();
  }
}

void show(Chip& chip, const py::array& light, Tick begin, std::optional<Tick> end) {
  const Config& config = chip.config();
  if (light.ndim() != 2 || light.shape(0) != config.rows || light.shape(1) != config.columns) {
    throw std::invalid_argument("the light must have the shape of the matrix");
  }
  const auto show_as = [&](auto level) {
    const py::array_t<decltype(level), py::array::c_style> levels(light);
    chip.show(levels.data(), begin, end.value_or(kEndOfTime));
  };
  light.itemsize() <= 2 ? show_as(uint16_t{}) : show_as(uint32_t{});
}

py::bytes exchange(Chip& chip, const std::string& request) {
  std::vector<uint8_t> bytes(request.begin(), request.end());
  chip.exchange(bytes);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class T>
py::array_t<T> copy_of(const T* values, size_t count) {
  py::array_t<T> array(count);
  std::copy_n(values, count, array.mutable_data());
  return array;
}

py::array_t<uint16_t> collect(Chip& chip) {
  Pardout& port = chip.pardout();
  auto words = copy_of(port.delivered(), port.delivered_count());
  port.collect();
  return words;
}

// What EGI cannot see.
py::dict look_inside(Chip& chip) {
  const size_t columns = chip.config().columns;
  const PeArray& pes = chip.pes();
  py::list stacks, mailboxes, registers;
  for (int from = 0; from < kAsipCount; ++from) {
    stacks.append(copy_of(chip.asip(from).stack.data(), chip.asip(from).depth));
    for (int to = 0; to < kAsipCount; ++to) {
      const std::vector<Word> words(chip.mailbox(from, to).begin(), chip.mailbox(from, to).end());
      mailboxes.append(copy_of(words.data(), words.size()));
    }
  }
  for (int index = 0; index < chip.config().pe_registers; ++index) {
    registers.append(copy_of(pes.register_plane(index), columns));
  }
  py::dict state;
  state["stacks"] = stacks;
  state["mailboxes"] = mailboxes;
  state["registers"] = registers;
  state["flags"] = copy_of(pes.flags(), columns);
  state["off"] = copy_of(pes.off(), columns);
  state["scope_depth"] = pes.scope_depth();
  state["charge"] = copy_of(pes.charges().data(), columns).view("int32");
  state["latch_low"] = copy_of(chip.latch().low.data(), columns);
  state["latch_high"] = copy_of(chip.latch().high.data(), columns);
  state["latch_flagged"] = copy_of(chip.latch().flagged.data(), columns);
  state["fifo_level"] = chip.pardout().fifo.level;
  state["output"] = copy_of(chip.pardout().delivered(), chip.pardout().delivered_count());
  return state;
}

py::array_t<float> pixel_levels(const Chip& chip, bool stored) {
  py::array_t<float> levels({chip.config().rows, chip.config().columns});
  PixelMatrix(chip.matrix()).take_levels(stored, levels.mutable_data());
  return levels;
}

// For each address that has any: itself, its cycles, and the stalls among those.
std::vector<std::tuple<size_t, Tick, Tick>> take_costs(Chip& chip, int asip) {
  std::vector<std::tuple<size_t, Tick, Tick>> found;
  const std::vector<Profiler::Cost> costs = chip.take_costs(asip);
  for (size_t address = 0; address < costs.size(); ++address) {
    const auto [cycles, stalls] = costs[address];
    if (cycles > 0) found.emplace_back(address, cycles, stalls);
  }
  return found;
}

py::list take_hazards(Chip& chip) {
  constexpr const char* kNames[Hazard::kKinds] = {"pulse", "column", "pixel"};
  const Hazards hazards = chip.take_hazards();
  py::list found;
  for (int kind = 0; kind < Hazard::kKinds; ++kind) {
    if (const auto& each = hazards[kind]) {
      found.append(py::make_tuple(kNames[kind], each->tick, each->matrix_pc, each->simd_pc,
                                  each->pixel.x, each->pixel.y));
    }
  }
  return found;
}

py::bytes take_changes(Tracer& tracer) {
  const std::vector<Tracer::Change> changes = tracer.take();
  return {reinterpret_cast<const char*>(changes.data()), changes.size() * sizeof(Tracer::Change)};
}

}  // namespace

void bind_chip(py::module_& module) {
  module.def(
      "check_config", [](const py::object& config) { to_config(config).check(); },
      py::arg("config"));
  py::class_<Chip> chip_class(module, "Chip");
  py::class_<Tracer>(module, "Tracer")
      .def(py::init<bool, size_t>(), py::arg("detail"), py::arg("most_changes"))
      .def("sample", &Tracer::sample, py::arg("chip"))
      .def("take", &take_changes)
      .def("full_at", &Tracer::full_at);
  chip_class.def(py::init(&make_chip), py::arg("config"))
      .def("exchange", &exchange, py::arg("request"))
      .def("run", &run, py::arg("max_cycles"), py::arg("tracer") = nullptr)
      .def("collect", &collect)
      .def("idle", &Chip::idle, py::arg("cycles"))
      .def("now", &Chip::now)
      .def("show", &show, py::arg("light"), py::arg("begin"), py::arg("end"))
      .def("light_wanted", &Chip::light_wanted)
      .def("missing_light", &Chip::missing_light)
      .def("begin_scene", &Chip::begin_scene)
      .def("set_gpio_inputs", &Chip::set_gpio_inputs, py::arg("levels"))
      .def("gpio_outputs", [](const Chip& chip) { return chip.gpio().out; })
      .def("set_fast_forward", &Chip::set_fast_forward, py::arg("is_enabled"))
      .def("instructions_skipped", &Chip::instructions_skipped)
      .def("gpio_inputs", [](const Chip& chip) { return chip.gpio().in; })
      .def("set_breakpoints", &Chip::set_breakpoints, py::arg("asip"), py::arg("addresses"),
           py::arg("after"))
      .def("is_at_breakpoint", &Chip::is_at_breakpoint, py::arg("asip"), py::arg("tick"))
      .def("set_profiling", &Chip::set_profiling, py::arg("is_on"))
      .def("take_costs", &take_costs, py::arg("asip"))
      .def("watch_pixels", &Chip::watch_pixels, py::arg("is_on"))
      .def("take_hazards", &take_hazards)
      .def("save", [](const Chip& chip) { return py::bytes(chip.save()); })
      .def("restore", &Chip::restore, py::arg("state"))
      .def("pixel_levels", &pixel_levels, py::arg("stored"))
      .def("look_inside", &look_inside);
}

}  // namespace vsoc::bindings
