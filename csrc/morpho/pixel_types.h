// What the operators know about each type of pixel. A new type is a value of `Type`, its `Pixel`
// here, and a row in each table of kernels.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "morpho/types.h"

namespace vsoc::morpho {

template <Type kType>
struct Pixel;
template <>
struct Pixel<kUint8> {
  using Value = uint8_t;
  static constexpr const char* kName = "uint8";
  static constexpr Type kUnsigned = kUint8;
};
template <>
struct Pixel<kUint16> {
  using Value = uint16_t;
  static constexpr const char* kName = "uint16";
  static constexpr Type kUnsigned = kUint16;
};
template <>
struct Pixel<kInt16> {
  using Value = int16_t;
  static constexpr const char* kName = "int16";
  static constexpr Type kUnsigned = kUint16;
};

// The same facts, for a type that is known only at run time.
struct Traits {
  const char* name;
  size_t bytes;
  Range range;
  Type as_unsigned;  // of the same width

  constexpr bool is_signed() const { return range.low < 0; }
};

template <Type kType, class Value = typename Pixel<kType>::Value>
inline constexpr Traits kTraitsOf{
    Pixel<kType>::kName,
    sizeof(Value),
    {std::numeric_limits<Value>::min(), std::numeric_limits<Value>::max()},
    Pixel<kType>::kUnsigned};

template <size_t... kTypes>
constexpr std::array<Traits, kTypeCount> list_traits(std::index_sequence<kTypes...>) {
  return {kTraitsOf<Type(kTypes)>...};
}
inline constexpr auto kTraits = list_traits(std::make_index_sequence<kTypeCount>());

constexpr const Traits& traits_of(Type type) { return kTraits[type]; }
constexpr size_t bytes_of(Type type) { return traits_of(type).bytes; }
constexpr Range range_of(Type type) { return traits_of(type).range; }

// Calls `function` with a zero of the C++ type.
template <int kFirst = 0, class Function>
decltype(auto) with_type(Type type, Function function) {
  if constexpr (kFirst + 1 < kTypeCount) {
    if (type != kFirst) return with_type<kFirst + 1>(type, function);
  }
  return function(typename Pixel<Type(kFirst)>::Value{});
}

// Calls `function` with a zero of the unsigned C++ type of the same width.
template <class Function>
decltype(auto) with_unsigned_type(Type type, Function function) {
  return with_type(type,
                   [&](auto zero) { return function(std::make_unsigned_t<decltype(zero)>{}); });
}

// Sets `bytes` bytes to pixels of this value.
inline void fill_bytes(void* out, size_t bytes, Type type, int value) {
  with_unsigned_type(type, [&](auto zero) {
    using Value = decltype(zero);
    std::fill_n(static_cast<Value*>(out), bytes / sizeof(Value), static_cast<Value>(value));
  });
}

}  // namespace vsoc::morpho
