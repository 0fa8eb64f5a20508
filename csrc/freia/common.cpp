// Hooks, image descriptors, buffers and drawing.
#include <cstdarg>
#include <cstdlib>
#include <mutex>
#include <new>
#include <vector>

#include "freia/call.h"
#include "freia/ledger.h"

using namespace vsoc::freia;

namespace {

uint32_t plain(uint32_t bpp) { return bpp & ~(FREIA_UNSIGNED | FREIA_UNFILLED_); }

struct Hook {
  freia_init_func_t init;
  freia_shutdown_func_t shutdown;
};

// Returns a copy, so that a hook may add another. Programs also add them in static constructors.
std::vector<Hook> hooks_after_adding(const Hook* added) {
  static std::mutex mutex;
  static auto& hooks = *new std::vector<Hook>;
  const std::lock_guard lock(mutex);
  if (added) hooks.push_back(*added);
  return hooks;
}

void describe(freia_data2d& image, void* pixels, void** rows, uint32_t bpp, uint32_t width,
              uint32_t height) {
  const uint32_t traits = kTraitMark | (bpp & FREIA_UNSIGNED ? kUnsigned : 0u);
  bpp = plain(bpp);
  image = {pixels, rows, bpp, width, height, 0, 0, width, height, width, traits};
  for (size_t y = 0; y < height; ++y) rows[y] = static_cast<char*>(pixels) + y * width * (bpp / 8);
}

template <class T>
auto heap_array(size_t count) {
  std::unique_ptr<T, void (*)(void*)> memory(static_cast<T*>(std::calloc(count, sizeof(T))),
                                             std::free);
  if (!memory) throw std::bad_alloc();
  return memory;
}

void free_buffers(freia_data2d& image) {
  if (has(image, kReusedMemory)) {
    vsoc_free(image.raw);
  } else if (!has(image, kBorrowed)) {
    std::free(image.raw);
  }
  std::free(image.row);
  image.raw = nullptr;
  image.row = nullptr;
}

template <class Key>
bool all_share(const freia_data2d* first, va_list others, Key key) {
  if (!first) return false;
  while (const auto* other = va_arg(others, const freia_data2d*)) {
    if (key(*other) != key(*first)) return false;
  }
  return true;
}

View buffer_like(const void* buffer, const View& area, std::optional<Type> named) {
  if (named && *named != area.type) throw Mismatch("the image has the other depth");
  required(static_cast<const char*>(buffer), "the buffer");
  return {const_cast<void*>(buffer), area.row_bytes(), area.width, area.height, area.type};
}

int ink(const freia_data2d* image, int32_t color) { return wrapped(area_of(image).type, color); }

}  // namespace

void freia_initialize(int argc, char** argv) {
  guarded(__func__, [&] {
    note_arguments(argc, argv);
    for (const Hook& hook : hooks_after_adding(nullptr)) {
      if (hook.init) hook.init(argc, argv);
    }
  });
}

void freia_shutdown(void) {
  guarded(__func__, [] {
    note_arguments(0, nullptr);
    const auto hooks = hooks_after_adding(nullptr);
    for (auto hook = hooks.rbegin(); hook != hooks.rend(); ++hook) {
      if (hook->shutdown) hook->shutdown();
    }
  });
}

int freia_register_init_shutdown(const char*, freia_init_func_t init,
                                 freia_shutdown_func_t shutdown) {
  const Hook hook{init, shutdown};
  FREIA_GUARDED(hooks_after_adding(&hook));
}

freia_ptr freia_common_alloc(size_t bytes) { return std::malloc(bytes); }
void freia_common_free(freia_ptr memory) { std::free(memory); }

freia_data2d* freia_common_create_data(uint32_t bpp, uint32_t width, uint32_t height) {
  freia_data2d* result = nullptr;
  guarded(__func__, [&] {
    const Type type = type_for(plain(bpp));
    require_size(width, height);
    std::unique_ptr<void, void (*)(void*)> pixels(vsoc_allocate(bytes_of(type) * width * height),
                                                  vsoc_free);
    if (!pixels) throw std::bad_alloc();
    auto image = heap_array<freia_data2d>(1);
    auto rows = heap_array<void*>(height + 1);
    describe(*image, pixels.get(), rows.get(), bpp, width, height);
    image->clId |= kReusedMemory;
    if (!(bpp & FREIA_UNFILLED_)) fill(area_of(image.get()), 0);
    image->raw = pixels.release();
    image->row = rows.release();
    result = image.release();
  });
  return result;
}

freia_status freia_common_init_data(freia_data2d* image, freia_ptr buffer, freia_ptr* rows,
                                    uint32_t bpp, uint32_t width, uint32_t height) {
  return guarded(__func__, [&] {
    required(static_cast<char*>(buffer), "the buffer");
    required(rows, "the array of rows");
    type_for(plain(bpp));
    require_size(width, height);
    describe(required(image, "the image"), buffer, rows, bpp, width, height);
  });
}

freia_data2d* freia_common_create_data_link(const freia_data2d* source) {
  freia_data2d* result = nullptr;
  guarded(__func__, [&] {
    auto link = heap_array<freia_data2d>(1);
    *link = required(source, "the source");
    result = link.release();
  });
  return result;
}

freia_status freia_common_init_data_link(freia_data2d* image, const freia_data2d* source) {
  FREIA_GUARDED(required(image, "the image") = required(source, "the source"));
}

freia_status freia_common_destruct_data(freia_data2d* image) {
  FREIA_GUARDED(free_buffers(required(image, "the image")); std::free(image));
}

freia_status freia_common_destruct_buffer(freia_data2d* image) {
  FREIA_GUARDED(free_buffers(required(image, "the image")));
}

freia_status freia_common_destruct_data_link(freia_data2d* image) {
  FREIA_GUARDED(std::free(&required(image, "the image")));
}

freia_status freia_common_set_wa(freia_data2d* image, uint32_t x, uint32_t y, uint32_t width,
                                 uint32_t height) {
  return guarded(__func__, [&] {
    freia_data2d changed = required(image, "the image");
    changed.xStartWa = x, changed.yStartWa = y, changed.widthWa = width, changed.heightWa = height;
    area_of(&changed);
    *image = changed;
  });
}

freia_status freia_common_get_wa(const freia_data2d* image, uint32_t* x, uint32_t* y,
                                 uint32_t* width, uint32_t* height) {
  return guarded(__func__, [&] {
    required(image, "the image");
    for (uint32_t* result : {x, y, width, height}) required(result, "a result");
    *x = image->xStartWa, *y = image->yStartWa, *width = image->widthWa, *height = image->heightWa;
  });
}

freia_status freia_common_reset_wa(freia_data2d* image) {
  return guarded(__func__, [&] {
    required(image, "the image");
    image->xStartWa = image->yStartWa = 0;
    image->widthWa = image->width, image->heightWa = image->height;
  });
}

#define CHECK_ALL_SHARE(name, ...)                                                      \
  bool freia_common_check_image_##name##_compat(const freia_data2d* image, ...) {       \
    va_list others;                                                                     \
    va_start(others, image);                                                            \
    const bool result =                                                                 \
        all_share(image, others, [](const freia_data2d& each) { return __VA_ARGS__; }); \
    va_end(others);                                                                     \
    return result;                                                                      \
  }
CHECK_ALL_SHARE(window, std::pair(each.widthWa, each.heightWa))
CHECK_ALL_SHARE(size, std::pair(each.width, each.height))
CHECK_ALL_SHARE(bpp, each.bpp)

bool freia_common_check_value_compat(int a, int b) { return a == b; }
bool freia_common_check_image_not_null(const freia_data2d* image) { return image != nullptr; }

int32_t freia_common_protect_coord(int32_t index, uint32_t count) {
  if (count == 0) return 0;
  const int64_t period = 2 * int64_t{count}, place = (index % period + period) % period;
  return place < count ? place : period - 1 - place;
}

#define EXPORT_AND_IMPORT(export_name, import_name, type)                              \
  freia_status export_name(void* buffer, const freia_data2d* image) {                  \
    FREIA_GUARDED(convert(buffer_like(buffer, area_of(image), type), area_of(image))); \
  }                                                                                    \
  freia_status import_name(freia_data2d* image, const void* buffer) {                  \
    FREIA_GUARDED(convert(area_of(image), buffer_like(buffer, area_of(image), type))); \
  }
EXPORT_AND_IMPORT(freia_common_export, freia_common_import, std::nullopt)
EXPORT_AND_IMPORT(freia_common_export_uint8_t, freia_common_import_uint8_t, kUint8)
EXPORT_AND_IMPORT(freia_common_export_int16_t, freia_common_import_int16_t, kInt16)

freia_status freia_common_print_data(const freia_data2d* image) {
  return guarded(__func__, [&] {
    const View area = area_of(image);
    for (int y = 0; y < area.height; ++y) {
      for (int x = 0; x < area.width; ++x) std::printf(x ? " %d" : "%d", area.get(x, y));
      std::printf("\n");
    }
  });
}

void freia_common_print_backtrace(void) {}
void freia_debug_print_backtrace(void) {}

freia_status freia_common_draw_line(freia_data2d* image, int32_t x1, int32_t y1, int32_t x2,
                                    int32_t y2, int32_t color) {
  FREIA_GUARDED(draw_line(area_of(image), {x1, y1}, {x2, y2}, ink(image, color)));
}

freia_status freia_common_draw_rect(freia_data2d* image, int32_t x1, int32_t y1, int32_t x2,
                                    int32_t y2, int32_t color) {
  FREIA_GUARDED(draw_rectangle(area_of(image), {x1, y1}, {x2, y2}, ink(image, color), false));
}

freia_status freia_common_draw_filled_rect(freia_data2d* image, int32_t x1, int32_t y1, int32_t x2,
                                           int32_t y2, int32_t color) {
  FREIA_GUARDED(draw_rectangle(area_of(image), {x1, y1}, {x2, y2}, ink(image, color), true));
}

freia_status freia_common_draw_circle(freia_data2d* image, int32_t x, int32_t y, int32_t radius,
                                      int32_t color) {
  FREIA_GUARDED(draw_circle(area_of(image), {x, y}, radius, ink(image, color), false));
}

freia_status freia_common_draw_disc(freia_data2d* image, int32_t x, int32_t y, int32_t radius,
                                    int32_t color) {
  FREIA_GUARDED(draw_circle(area_of(image), {x, y}, radius, ink(image, color), true));
}
