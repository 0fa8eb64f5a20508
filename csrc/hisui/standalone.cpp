#include "hisui/standalone.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "hisui/runtime.h"

namespace hisui {
namespace {

thread_local std::string last_error;

Buffer checked(const StandalonePort& port) {
  const auto refuse = [&](const char* why) {
    throw std::invalid_argument(std::string(port.name) + why);
  };
  const hisui_buffer* given = port.buffer;
  hisui_buffer rows{};
  if (const hisui_volume* volume = port.volume) {
    const int64_t count = int64_t{volume->height} * volume->depth;
    if (std::min(volume->height, volume->depth) < 0 ||
        std::max<int64_t>({volume->height, volume->depth, count}) > kMaxExtent) {
      refuse(" has an impossible size");
    }
    rows = {volume->data, volume->stride, volume->width, static_cast<int32_t>(count)};
    given = &rows;
  }
  if (given == nullptr) refuse(" is a null pointer");
  if (std::min(given->width, given->height) < 0 ||
      std::max(given->width, given->height) > kMaxExtent) {
    refuse(" has an impossible size");
  }
  const int64_t row = int64_t{given->width} * port.pixel_bytes;
  const int64_t stride = given->stride ? given->stride : row;
  if (row > 0 && given->height > 0 && given->data == nullptr) refuse(" has no data");
  if (std::abs(stride) < row) refuse(" has a stride that is less than a row");
  if ((reinterpret_cast<uintptr_t>(given->data) | stride) % port.alignment)
    refuse(" is misaligned");
  return borrow(given->data, stride, given->width, given->height, port.pixel_bytes);
}

bool asks_for_memory(const StandalonePort& port) {
  return port.volume ? port.volume->data == nullptr : port.buffer && port.buffer->data == nullptr;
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
  std::vector<size_t> sizes_at(output_count);  // where in `out` a volume has its height and depth
  for (int index = 0; index < input_count; ++index) {
    const StandalonePort& port = inputs[index];
    in[index] = port.pixel_bytes ? Value{checked(port), 0, 0} : *port.number;
    if (port.volume)
      in.insert(in.end(), {{{}, port.volume->height, 0}, {{}, port.volume->depth, 0}});
  }
  for (int index = 0; index < output_count; ++index) {
    const StandalonePort& port = outputs[index];
    sizes_at[index] = out.size();
    if (port.volume) out.resize(out.size() + 2);
    if (port.pixel_bytes == 0 || asks_for_memory(port)) continue;
    const Buffer wish = wishes[index] = checked(port);
    const auto collides = [&](const Value& value) { return overlap(value.buffer, wish); };
    if (std::none_of(in.begin(), in.end(), collides) &&
        std::none_of(out.begin(), out.end(), collides)) {
      out[index].buffer = wish;
    }
  }

  Session session({0, -1, function.paper_policy});
  if (const int status = function.kernels[isa](&session, in.data(), out.data())) {
    throw std::runtime_error(message(function, session, status));
  }
  for (int index = 0; index < output_count; ++index) {
    Buffer& result = out[index].buffer;
    const Buffer& wish = wishes[index];
    if (outputs[index].pixel_bytes == 0) continue;
    const hisui_volume* const volume = outputs[index].volume;
    const int64_t height = volume ? out[sizes_at[index]].integer : result.height;
    const int64_t depth = volume ? out[sizes_at[index] + 1].integer : 1;
    const bool fits = wish.width == result.width && wish.height == result.height &&
                      (!volume || (volume->height == height && volume->depth == depth));
    if (wish.data && !fits) {
      throw std::invalid_argument(std::string(outputs[index].name) + " must have the size " +
                                  std::to_string(result.width) + "x" + std::to_string(height) +
                                  (volume ? "x" + std::to_string(depth) : ""));
    }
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
      if (port.volume) {
        const auto size = [&](int k) {
          return static_cast<int32_t>(out[sizes_at[index] + k].integer);
        };
        *port.volume = {result.data, result.stride, result.width, size(0), size(1)};
      } else {
        *port.buffer = {result.data, result.stride, result.width, result.height};
      }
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

}  // namespace hisui
