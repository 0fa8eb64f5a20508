// The boundary between the C interface and the engine: arguments come in, and no exception leaves.
#pragma once

#include <stdexcept>
#include <string>

#include "freia.h"
#include "morpho/morpho.h"

namespace vsoc::freia {

using namespace morpho;

struct Failure : std::runtime_error {
  Failure(freia_status code, const std::string& message)
      : std::runtime_error(message), status(code) {}
  freia_status status;
};

inline Failure file_failure(const std::string& reason) {
  return Failure(FREIA_TRANSMIT_ERROR, reason);
}

// Puts the file's name before the reason of a Failure.
template <class Action>
auto naming(const char* verb, const std::string& path, Action action) {
  try {
    return action();
  } catch (const Failure& failure) {
    throw Failure(failure.status,
                  std::string("cannot ") + verb + " '" + path + "': " + failure.what());
  }
}

// Prints the exception that is being handled, and returns its status.
freia_status report_failure(const char* function) noexcept;

template <class Body>
freia_status guarded(const char* function, Body body) noexcept {
  try {
    body();
    return FREIA_OK;
  } catch (...) {
    return report_failure(function);
  }
}

// The body of a C function.
#define FREIA_GUARDED(...) return ::vsoc::freia::guarded(__func__, [&] { __VA_ARGS__; })

template <class T>
T& required(T* pointer, const char* what) {
  if (!pointer) throw Failure(FREIA_NULL_PARAM, std::string(what) + " is a null pointer");
  return *pointer;
}

// What clId holds. A program that fills in the struct itself may leave anything there.
enum Trait : uint32_t { kReusedMemory = 1, kUnsigned = FREIA_TRAIT_UNSIGNED_, kBorrowed = 4 };
inline constexpr uint32_t kTraitMark = FREIA_TRAIT_MARK_;
inline bool has(const freia_data2d& image, Trait trait) {
  return (image.clId & ~7u) == kTraitMark && (image.clId & trait);
}

Type type_for(uint32_t bpp);
void require_size(uint32_t width, uint32_t height);
View area_of(const freia_data2d* image);

// Throws Failure unless the type, which `holder` has, holds all of the image's values.
void require_values_fit(const View& image, Type type, const char* holder, const char* advice);

// Returns the low bits of a number, as a pixel.
inline int wrapped(Type type, int64_t value) {
  return with_type(type, [&](auto zero) -> int { return static_cast<decltype(zero)>(value); });
}

Element kernel_element(const int32_t* kernel, uint32_t size, bool hexagonal = false);
Element element_of(const int32_t* kernel, int32_t connexity, uint32_t size);
Element element_of(int32_t connexity, uint32_t size);

}  // namespace vsoc::freia
