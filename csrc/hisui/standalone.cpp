#include "hisui/standalone.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <stdexcept>
#include <string>

#include "hisui/runtime.h"

namespace hisui {
namespace {

thread_local std::string last_error;

using Sizes = std::vector<int64_t>;  // the width, the height, and so on

// What the caller's struct says, whichever of the three it is.
struct Given {
  void* data;
  int64_t stride;
  Sizes sizes;
};

[[noreturn]] void refuse(const StandalonePort& port, const std::string& why) {
  throw std::invalid_argument(port.name + why);
}

Given given_in(const StandalonePort& port) {
  if (const hisui_buffer* it = port.buffer) return {it->data, it->stride, {it->width, it->height}};
  if (const hisui_volume* it = port.volume)
    return {it->data, it->stride, {it->width, it->height, it->depth}};
  if (port.array == nullptr) refuse(port, " is a null pointer");
  const auto last = std::make_reverse_iterator(port.array->shape + port.rank);
  return {port.array->data, port.array->stride, Sizes(last, last + port.rank)};
}

void hand_over(const StandalonePort& port, const Buffer& result, const Sizes& sizes) {
  if (port.buffer) {
    *port.buffer = {result.data, result.stride, result.width, result.height};
  } else if (port.volume) {
    *port.volume = {result.data, result.stride, result.width, static_cast<int32_t>(sizes[1]),
                    static_cast<int32_t>(sizes[2])};
  } else {
    *port.array = {result.data, result.stride, {}};
    std::reverse_copy(sizes.begin(), sizes.end(), port.array->shape);
  }
}

// The sizes that a folded kernel takes or gives as numbers.
Sizes folded_sizes(const StandalonePort& port) {
  if (!port.volume && !port.array) return {};
  const Sizes sizes = given_in(port).sizes;
  return {sizes.begin() + 1, sizes.end()};
}

std::string size_text(const StandalonePort& port, Sizes sizes) {
  if (port.array) std::reverse(sizes.begin(), sizes.end());
  std::string text;
  for (const int64_t size : sizes) text += (text.empty() ? "" : "x") + std::to_string(size);
  return text;
}

Buffer checked(const StandalonePort& port) {
  const auto [data, given_stride, sizes] = given_in(port);
  int64_t rows = 1;
  for (size_t axis = sizes.size(); axis-- > 0;) {
    if (axis > 0) rows *= sizes[axis];
    if (sizes[axis] < 0 || std::max(sizes[axis], rows) > kMaxExtent)
      refuse(port, " has an impossible size");
  }
  const int64_t row = sizes[0] * port.pixel_bytes;
  const int64_t stride = given_stride ? given_stride : row;
  if (row > 0 && rows > 0 && data == nullptr) refuse(port, " has no data");
  if (std::abs(stride) < row) refuse(port, " has a stride that is less than a row");
  if ((reinterpret_cast<uintptr_t>(data) | stride) % port.alignment) refuse(port, " is misaligned");
  return borrow(data, stride, sizes[0], rows, port.pixel_bytes);
}

void free_pixels(void* data) {
  if (data) vsoc_free(static_cast<Block*>(data) - 1);
}

std::string message(const StandaloneFunction& function, const Session& session, int status) {
  if (status < 0) return "out of memory";
  std::string text = function.checks[status - 1];
  const Session::Failure failure = session.failure(status);
  for (const auto& [mark, number] : {std::pair("{0}", failure.first), {"{1}", failure.second}}) {
    if (const size_t at = text.rfind(mark); at != text.npos)
      text.replace(at, 3, std::to_string(number));
  }
  return text;
}

void call(const StandaloneFunction& function, const StandalonePort* inputs, int input_count,
          const StandalonePort* outputs, int output_count) {
  const vsoc_isa isa = vsoc_isa_select();
  if (isa == VSOC_ISA_COUNT) throw std::invalid_argument("this CPU lacks what VSOC_ISA names");
  std::vector<Value> in(input_count), out(output_count);
  std::vector<Buffer> wishes(output_count);
  for (int index = 0; index < input_count; ++index) {
    const StandalonePort& port = inputs[index];
    in[index] = port.pixel_bytes ? Value{checked(port), 0, 0} : *port.number;
    for (const int64_t size : folded_sizes(port)) in.push_back({{}, size, 0});
  }
  for (int index = 0; index < output_count; ++index) {
    const StandalonePort& port = outputs[index];
    out.resize(out.size() + folded_sizes(port).size());
    if (port.pixel_bytes == 0 || given_in(port).data == nullptr) continue;
    const Buffer wish = wishes[index] = checked(port);
    const auto collides = [&](const Value& value) { return overlap(value.buffer, wish); };
    if (std::none_of(in.begin(), in.end(), collides) &&
        std::none_of(out.begin(), out.end(), collides)) {
      out[index].buffer = wish;
    }
  }

  Session session({0, -1, function.paper_policy});
  if (const int status = function.kernels[isa](&session, in.data(), out.data())) {
    if (status > 0 && function.wider && !*function.checks[status - 1])
      return call(*function.wider, inputs, input_count, outputs, output_count);
    throw std::runtime_error(message(function, session, status));
  }
  std::vector<Sizes> sizes(output_count);
  auto next_size = out.begin() + output_count;
  for (int index = 0; index < output_count; ++index) {
    const StandalonePort& port = outputs[index];
    Buffer& result = out[index].buffer;
    const Buffer& wish = wishes[index];
    if (port.pixel_bytes == 0) continue;
    sizes[index] = {result.width};
    if (port.buffer) sizes[index].push_back(result.height);
    for (size_t left = folded_sizes(port).size(); left > 0; --left)
      sizes[index].push_back(next_size++->integer);
    if (wish.data && given_in(port).sizes != sizes[index])
      refuse(port, " must have the size " + size_text(port, sizes[index]));
    // It may still be an input's memory, which another output is about to overwrite.
    if (result.data != wish.data && session.runtime->make_unique(&session, &result)) {
      throw std::bad_alloc();
    }
  }
  for (int index = 0; index < output_count; ++index) {
    const StandalonePort& port = outputs[index];
    Buffer& result = out[index].buffer;
    if (port.pixel_bytes == 0) {
      *port.number = out[index];
    } else if (wishes[index].data == nullptr) {
      if (!session.take(result)) throw std::bad_alloc();
      hand_over(port, result, sizes[index]);
    } else if (result.data != wishes[index].data) {
      session.copy(wishes[index], result);
    }
  }
}

}  // namespace

int call_standalone(const StandaloneFunction& function, const StandalonePort* inputs,
                    int input_count, const StandalonePort* outputs, int output_count) {
  try {
    call(function, inputs, input_count, outputs, output_count);
    return 0;
  } catch (const std::exception& error) {
    last_error = error.what();
    return 1;
  }
}

const char* standalone_error() { return last_error.c_str(); }

void standalone_free(hisui_buffer* buffer) {
  if (buffer == nullptr) return;
  free_pixels(buffer->data);
  *buffer = {};
}

void standalone_free(hisui_volume* volume) {
  if (volume == nullptr) return;
  free_pixels(volume->data);
  *volume = {};
}

void standalone_free(hisui_array* array) {
  if (array == nullptr) return;
  free_pixels(array->data);
  *array = {};
}

}  // namespace hisui
