// The extension of the smil2freia package: the engine's operators on NumPy arrays.
#include <pybind11/functional.h>
#include <pybind11/native_enum.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <tuple>

#include "bindings/bindings.h"
#include "bindings/signals.h"
#include "morpho/entries.h"

namespace py = pybind11;
using namespace vsoc::morpho;
using entries::Offsets;
using entries::Volume;

namespace {

std::optional<Type> type_of(const py::dtype& dtype) {
  if (dtype.byteorder() == '>') return {};
  for (int index = 0; index < kTypeCount; ++index) {
    const Type type = static_cast<Type>(index);
    const int number =
        with_type(type, [](auto zero) { return py::dtype::num_of<decltype(zero)>(); });
    if (dtype.num() == number) return type;
  }
  return {};
}

// Two numbers, as a tuple in Python.
template <class Pair, class Number>
struct PairCaster {
  PYBIND11_TYPE_CASTER(Pair, py::detail::const_name("tuple"));

  bool load(py::handle source, bool) {
    PyObject* const tuple = source.ptr();
    py::detail::make_caster<Number> first, second;
    if (!PyTuple_Check(tuple) || PyTuple_GET_SIZE(tuple) != 2) return false;
    if (!first.load(PyTuple_GET_ITEM(tuple, 0), false)) return false;
    if (!second.load(PyTuple_GET_ITEM(tuple, 1), false)) return false;
    value = {static_cast<Number&>(first), static_cast<Number&>(second)};
    return true;
  }
  static py::handle cast(const Pair& pair, py::return_value_policy, py::handle) {
    const auto& [first, second] = pair;
    return py::make_tuple(first, second).release();
  }
};

// From an IntEnum, as a plain int: pybind11's own way takes longer than a small operator.
template <class Enum, int kCount>
struct EnumCaster {
  PYBIND11_TYPE_CASTER(Enum, py::detail::const_name("int"));

  bool load(py::handle source, bool) {
    py::detail::make_caster<unsigned> number;
    if (!number.load(source, false) || static_cast<unsigned&>(number) >= kCount) return false;
    value = static_cast<Enum>(static_cast<unsigned&>(number));
    return true;
  }
};

}  // namespace

namespace pybind11::detail {

template <>
struct type_caster<Op> : EnumCaster<Op, kOpCount> {};

template <>
struct type_caster<Offset> : PairCaster<Offset, int> {};
template <>
struct type_caster<Range> : PairCaster<Range, int> {};
template <>
struct type_caster<Point> : PairCaster<Point, int64_t> {};
template <>
struct type_caster<Spread> : PairCaster<Spread, double> {};

// A writable image [y, x] or volume [z, y, x], whose rows are dense and in order.
template <>
struct type_caster<View> {
  PYBIND11_TYPE_CASTER(View, const_name("numpy.ndarray"));

  bool load(handle source, bool) {
    if (!isinstance<array>(source)) return false;
    auto pixels = reinterpret_borrow<array>(source);
    const auto type = type_of(pixels.dtype());
    const bool is_volume = pixels.ndim() == 3;
    if (!type || !(is_volume || pixels.ndim() == 2) || !pixels.writeable()) return false;
    const int y = is_volume ? 1 : 0, x = y + 1;
    const ssize_t width = pixels.shape(x), height = pixels.shape(y), bytes = bytes_of(*type);
    const ssize_t depth = is_volume ? pixels.shape(0) : 1;
    if (std::max({width, height, depth}) > kMaxExtent || height * depth > kMaxExtent) return false;

    // NumPy gives any stride to an axis along which there is no step.
    const bool is_empty = pixels.size() == 0;
    const ssize_t stride = height > 1 && !is_empty ? pixels.strides(y) : width * bytes;
    const ssize_t slice_stride = depth > 1 && !is_empty ? pixels.strides(0) : height * stride;
    if (width > 1 && !is_empty && pixels.strides(x) != bytes) return false;
    if (stride < width * bytes || slice_stride < (height - 1) * stride + width * bytes)
      return false;
    value = {pixels.mutable_data(), size_t(stride), int(width), int(height), *type};
    value.depth = depth;
    value.slice_stride = slice_stride;
    return true;
  }

  // Borrowed, for the length of a callback.
  static handle cast(const View& view, return_value_policy, handle) {
    const dtype type = with_type(view.type, [](auto zero) { return dtype::of<decltype(zero)>(); });
    return array(type, {view.height, view.width}, {view.stride, view.pixel_bytes()}, view.data,
                 none())
        .release();
  }
};

template <>
struct type_caster<Operand> {
  static constexpr auto name = const_name("numpy.ndarray | int");
  template <class>
  using cast_op_type = const Operand&;
  operator const Operand&() const { return value; }

  bool load(handle source, bool) {
    if (type_caster<View> view; view.load(source, false))
      return value = static_cast<View&>(view), true;
    if (type_caster<int> number; number.load(source, false))
      return value = static_cast<int&>(number), true;
    return false;
  }

  Operand value = 0;
};

// The tuple (points, hexagonal, size).
template <>
struct type_caster<Element> {
  PYBIND11_TYPE_CASTER(Element, const_name("tuple"));

  bool load(handle source, bool convert) {
    using Fields = std::tuple<std::vector<Offset>, bool, uint32_t>;
    make_caster<Fields> fields;
    if (!fields.load(source, convert)) return false;
    std::tie(value.points, value.hexagonal, value.size) = cast_op<Fields>(std::move(fields));
    return std::all_of(value.points.begin(), value.points.end(), [](Offset p) {
      return -kMaxExtent <= std::min(p.dx, p.dy) && std::max(p.dx, p.dy) <= kMaxExtent;
    });
  }
};

}  // namespace pybind11::detail

namespace {

py::array new_pixels(py::ssize_t height, py::ssize_t width, const py::dtype& dtype) {
  if (std::min(width, height) < 0 || std::max(width, height) > kMaxExtent) {
    throw Invalid("an image's sides must be between 0 and 2^28 pixels");
  }
  void* const memory = vsoc_allocate(height * width * dtype.itemsize());
  if (!memory) throw std::bad_alloc();
  const py::capsule owner(memory, [](void* block) { vsoc_free(block); });
  return py::array(dtype, {height, width}, memory, owner);
}

void bind_words(py::module_& module) {
  py::native_enum<Op>(module, "Op", "enum.IntEnum")
      .value("ADD", kAdd)
      .value("SUBTRACT", kSubtract)
      .value("MULTIPLY", kMultiply)
      .value("ADD_CLAMPED", kAddClamped)
      .value("SUBTRACT_CLAMPED", kSubtractClamped)
      .value("MULTIPLY_CLAMPED", kMultiplyClamped)
      .value("DIVIDE", kDivide)
      .value("LEAST", kLeast)
      .value("GREATEST", kGreatest)
      .value("DIFFERENCE", kDifference)
      .value("BIT_AND", kBitAnd)
      .value("BIT_OR", kBitOr)
      .value("BIT_XOR", kBitXor)
      .value("LOGICAL_AND", kLogicalAnd)
      .value("LOGICAL_OR", kLogicalOr)
      .value("LOGICAL_XOR", kLogicalXor)
      .value("EQUAL", kEqual)
      .value("UNEQUAL", kUnequal)
      .value("LESS", kLess)
      .value("LESS_OR_EQUAL", kLessOrEqual)
      .value("MASK", kMask)
      .finalize();
  py::class_<Region>(module, "Region")
      .def_readonly("area", &Region::area)
      .def_readonly("volume", &Region::volume)
      .def_readonly("x_moment", &Region::x_moment)
      .def_readonly("y_moment", &Region::y_moment)
      .def_readonly("columns", &Region::columns)
      .def_readonly("rows", &Region::rows);
  py::register_exception<Invalid>(module, "Invalid", PyExc_ValueError);
  py::register_exception<Overflow>(module, "Overflow", PyExc_OverflowError);
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Interrupted&) {  // the signal's handler has raised its own
    }
  });
}

void bind_entries(py::module_ module) {
  const auto bind = [&](const char* name, auto function) {
    module.def(name, function, py::call_guard<vsoc::bindings::EngineCall>());
  };
#include "bindings/entries.inc"
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  vsoc::bindings::bind_simd(module);
  vsoc::bindings::bind_compiled(module);
  bind_words(module);
  bind_entries(module.def_submodule("entries"));
  module.attr("MAX_EXTENT") = kMaxExtent;
  module.def("new_pixels", new_pixels);
  module.def("split_all_work", split_all_work);

  const auto bind = [&](const char* name, auto function) {
    module.def(name, function, py::call_guard<vsoc::bindings::EngineCall>());
  };
  bind("convert", convert);
  bind("fill", vsoc::morpho::fill);
  bind("combine", combine);
  bind("choose", choose);
  bind("threshold", threshold);
  bind("look_up",
       [](const View& out, const View& in, const std::map<int, int>& table, int otherwise) {
         map_values(out, in,
                    [&](int value) { return table.count(value) ? table.at(value) : otherwise; });
       });

  bind("value_range", value_range);
  bind("sum", sum);
  bind("count_non_zero", count_non_zero);
  bind("equal", equal);
  bind("histogram", histogram);
  bind("spread", spread);
  bind("otsu_thresholds", otsu_thresholds);
  bind("regions", regions);

  bind("reached",
       [](const Element& element) { return element.reached(kMaxExtent, kMaxExtent).points; });
  bind("until_stable", until_stable);
}
