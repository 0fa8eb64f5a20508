// Storage for rows that kernels read and write in whole vectors.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace vsoc::simd {

inline constexpr size_t kWidestVector = 64;

// Rounds a count of elements up to whole vectors of bytes, for every target.
constexpr size_t padded(size_t count) {
  return (count + kWidestVector - 1) / kWidestVector * kWidestVector;
}

template <class T>
struct AlignedAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{kWidestVector};

  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(const AlignedAllocator<U>&) {}

  T* allocate(size_t count) { return static_cast<T*>(operator new(count * sizeof(T), kAlignment)); }
  void deallocate(T* memory, size_t) { operator delete(memory, kAlignment); }

  bool operator==(const AlignedAllocator&) const { return true; }
  bool operator!=(const AlignedAllocator&) const { return false; }
};

template <class T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

}  // namespace vsoc::simd
