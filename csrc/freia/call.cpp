#include "freia/call.h"

#include <new>

#include "morpho/strips.h"
#include "smil-engine.h"

const int32_t freia_morpho_kernel_8c[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
const int32_t freia_morpho_kernel_6c[9] = {0, 1, 1, 1, 1, 1, 0, 1, 1};
const int32_t freia_morpho_kernel_4c[9] = {0, 1, 0, 1, 1, 1, 0, 1, 0};

static thread_local char last_error[SMIL_ERROR_LENGTH];

char* smil_last_error() { return last_error; }

namespace vsoc::freia {

freia_status report_failure(const char* function) noexcept {
  const auto say = [function](freia_status status, const char* message) {
    std::fprintf(stderr, "%s: error: %s\n", function, message);
    std::snprintf(last_error, sizeof last_error, "%s", message);
    return status;
  };
  try {
    throw;
  } catch (const Failure& failure) {
    return say(failure.status, failure.what());
  } catch (const Mismatch& failure) {
    return say(FREIA_SIZE_ERROR, failure.what());
  } catch (const Invalid& failure) {
    return say(FREIA_INVALID_PARAM, failure.what());
  } catch (const std::bad_alloc&) {
    return say(FREIA_POOL_EXHAUSTED, "there is not enough memory");
  } catch (const Interrupted&) {
    return FREIA_TIMEOUT;  // whoever asked for it knows
  } catch (const std::exception& failure) {
    return say(FREIA_UNDEF_ERROR, failure.what());
  } catch (...) {
    return say(FREIA_UNDEF_ERROR, "unknown failure");
  }
}

Type type_for(uint32_t bpp) {
  if (bpp == 8 || bpp == 16) return bpp == 8 ? kUint8 : kInt16;
  throw Invalid("the depth is " + std::to_string(bpp) + " bits; it must be 8 or 16");
}

void require_size(uint32_t width, uint32_t height) {
  if (width > kMaxExtent || height > kMaxExtent) {
    throw Mismatch("the size " + std::to_string(width) + "x" + std::to_string(height) +
                   " is beyond the limit of 2^28 pixels a side");
  }
}

View area_of(const freia_data2d* image) {
  const freia_data2d& data = required(image, "an image");
  if (!data.raw) throw Failure(FREIA_NULL_PARAM, "an image has no pixels");
  const Type type = data.bpp == 16 && has(data, kUnsigned) ? kUint16 : type_for(data.bpp);
  require_size(data.width, data.height);
  if (uint64_t{data.xStartWa} + data.widthWa > data.width ||
      uint64_t{data.yStartWa} + data.heightWa > data.height) {
    throw Mismatch("the working area leaves the image");
  }
  return View{data.raw, data.width * bytes_of(type), 0, 0, type}.window(
      data.xStartWa, data.yStartWa, data.widthWa, data.heightWa);
}

void require_values_fit(const View& image, Type type, const char* holder, const char* advice) {
  if (image.type == type || image.type == kUint8 || image.empty()) return;
  const Range values = value_range(image), room = range_of(type);
  if (room.low <= values.low && values.high <= room.high) return;
  throw file_failure("the value " +
                     std::to_string(values.low < room.low ? values.low : values.high) +
                     " does not fit " + holder + " of " + std::to_string(room.low) + " to " +
                     std::to_string(room.high) + "; " + advice);
}

Element kernel_element(const int32_t* kernel, uint32_t size, bool hexagonal) {
  required(kernel, "the kernel");
  Element element{{}, hexagonal, size};
  element.points.reserve(9);
  for (int entry = 0; entry < 9; ++entry) {
    const int dx = entry % 3 - 1, dy = entry / 3 - 1;
    const int shift = hexagonal && dy != 0 ? 1 : 0;
    if (kernel[entry] && dx - shift >= -1) element.points.push_back({dx - shift, dy});
  }
  return element;
}

Element element_of(const int32_t* kernel, int32_t connexity, uint32_t size) {
  if (connexity != 4 && connexity != 6 && connexity != 8) {
    throw Invalid("the connexity is " + std::to_string(connexity) + "; it must be 4, 6 or 8");
  }
  return kernel_element(kernel, size, connexity == 6);
}

Element element_of(int32_t connexity, uint32_t size) {
  const int32_t* const kernel = connexity == 4   ? freia_morpho_kernel_4c
                                : connexity == 6 ? freia_morpho_kernel_6c
                                                 : freia_morpho_kernel_8c;
  return element_of(kernel, connexity, size);
}

}  // namespace vsoc::freia
