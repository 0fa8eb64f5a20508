// Raster scans. Each pixel depends on the one before it, but the steps compose, so a vector takes
// log2(lanes) of them (a Kogge-Stone scan), and one more for what enters from the vector before.
#include "morpho/row_loop.h"
#include "simd/shift.h"

namespace vsoc::morpho::VSOC_SIMD_TARGET {
namespace {

// v[x] = max(v[x], min(limit[x], v[x - 1])) all along; `limit` becomes its running minimum.
template <bool kForward, size_t kStep = 1, class V>
VSOC_SIMD_INLINE void spread(V& v, V& limit) {
  if constexpr (kStep * sizeof(v[0]) < kBytes) {
    v = max(v, min(limit, shift_lanes<kForward, kStep>(v, V{})));
    limit = min(limit, shift_lanes<kForward, kStep>(limit, ~V{}));
    spread<kForward, 2 * kStep>(v, limit);
  }
}

template <class V>
VSOC_SIMD_INLINE V lowered(V v, V amount) {
  return max(v, amount) - amount;
}

// v[x] = max(v[x], v[x - 1] - 1) all along.
template <class T, bool kForward, size_t kStep = 1>
VSOC_SIMD_INLINE Vector<T> slope(Vector<T> v) {
  if constexpr (kStep < kLanes<T>) {
    const Vector<T> far = shift_lanes<kForward, kStep>(v, Vector<T>{});
    return slope<T, kForward, 2 * kStep>(max(v, lowered(far, splat<T>(kStep))));
  }
  return v;
}

// The three neighbours in the row before. One that does not count is the pixel itself.
template <class T>
struct RowBefore {
  const T* from[3];

  VSOC_SIMD_INLINE RowBefore(const Sweep& sweep, Direction direction, int y, const T* row,
                             bool exists) {
    const T* const before = direction == kDown ? row - sweep.pitch : row + sweep.pitch;
    for (int k = 0; k < 3; ++k) {
      from[k] = exists && sweep.across[direction][y & 1][k] ? before + k - 1 : row;
    }
  }

  VSOC_SIMD_INLINE Vector<T> greatest(size_t x) const {
    return max(max(load(from[0] + x), load(from[2] + x)), load(from[1] + x));
  }
};

// Which vectors of one word have changed, and which of them in their first and their last lane.
struct Changes {
  uint64_t anywhere = 0, first = 0, last = 0;

  VSOC_SIMD_INLINE void mark_with_neighbours(uint64_t* word) const {
    word[0] |= anywhere | first >> 1 | last << 1;
    if (first & 1) word[-1] |= uint64_t{1} << 63;
    if (last >> 63) word[1] |= 1;
  }
};

template <class T, Direction kDirection>
VSOC_SIMD_INLINE Changes raise_vectors(T* row, const T* limits, const RowBefore<T>& before,
                                       bool along, size_t word, uint64_t pending, size_t& seen) {
  constexpr bool kForward = kDirection == kDown;
  Changes changes;
  while (pending) {
    const int index = kForward ? __builtin_ctzll(pending) : 63 - __builtin_clzll(pending);
    const uint64_t bit = uint64_t{1} << index;
    pending ^= bit;
    ++seen;
    const size_t x = (word * 64 + index) * kLanes<T>;
    const Vector<T> old = load(row + x);
    Vector<T> limit = load(limits + x), v = max(old, min(limit, before.greatest(x)));
    if (along) {
      spread<kForward>(v, limit);
      v = max(v, min(limit, splat(kForward ? (row + x)[-1] : row[x + kLanes<T>])));
    }
    store(row + x, v);
    const uint64_t changed = mask_bits(U8(v != old));
    const uint64_t first = changed & 1, last = changed >> (kBytes - 1);
    changes.anywhere |= uint64_t{changed != 0} << index;
    changes.first |= first << index;
    changes.last |= last << index;
    // A branch, so that the next vector need not wait for this one.
    const uint64_t idle_next = (kForward ? bit << 1 : bit >> 1) & ~pending;
    if (__builtin_expect(idle_next & -(kForward ? last : first), 0)) {
      __asm__ volatile("");
      pending |= idle_next;
    }
  }
  return changes;
}

template <class T, Direction kDirection>
size_t reconstruct(const Sweep& shared) {
  constexpr bool kForward = kDirection == kDown;
  const Sweep sweep = shared;  // a copy, which stores cannot change
  const int rows = sweep.end_row - sweep.first_row;
  const ptrdiff_t row_words = sweep.words + 2, onwards = kForward ? row_words : -row_words;
  size_t seen = 0;
  for (int done = 0; done < rows; ++done) {
    const int y = kForward ? sweep.first_row + done : sweep.end_row - 1 - done;
    for (size_t step = 0; step < sweep.words; ++step) {
      const size_t word = kForward ? step : sweep.words - 1 - step;
      uint64_t* const ours = sweep.pending[kDirection] + y * row_words + word;
      uint64_t* const opposite = sweep.pending[1 - kDirection] + y * row_words + word;
      const uint64_t pending = *ours;
      if (pending == 0) continue;
      T* const row = static_cast<T*>(sweep.values) + y * sweep.pitch;
      const T* const limits = static_cast<const T*>(sweep.limits) + y * sweep.pitch;
      const Changes changes = raise_vectors<T, kDirection>(
          row, limits, RowBefore<T>(sweep, kDirection, y, row, done > 0), sweep.along[kDirection],
          word, pending, seen);
      *ours = 0;
      if (kForward && changes.last >> 63) ours[1] |= 1;
      if (!kForward && changes.first & 1) ours[-1] |= uint64_t{1} << 63;
      changes.mark_with_neighbours(opposite);
      if (done + 1 < rows) changes.mark_with_neighbours(ours + onwards);
      if (done > 0) changes.mark_with_neighbours(opposite - onwards);
    }
  }
  return seen;
}

template <class T, Direction kDirection>
void distance(const Sweep& shared) {
  constexpr bool kForward = kDirection == kDown;
  const Sweep sweep = shared;
  const size_t vectors = (sweep.width + kLanes<T> - 1) / kLanes<T>;
  Vector<T> steps;
  for (size_t lane = 0; lane < kLanes<T>; ++lane)
    steps[lane] = kForward ? lane + 1 : kLanes<T> - lane;
  for (int done = 0; done < sweep.end_row - sweep.first_row; ++done) {
    const int y = kForward ? sweep.first_row + done : sweep.end_row - 1 - done;
    T* const row = static_cast<T*>(sweep.values) + y * sweep.pitch;
    const RowBefore<T> before(sweep, kDirection, y, row, done > 0);
    for (size_t step = 0; step < vectors; ++step) {
      const size_t x = (kForward ? step : vectors - 1 - step) * kLanes<T>;
      const Vector<T> v = max(load(row + x), lowered(before.greatest(x), splat<T>(1)));
      const T entering = kForward ? (row + x)[-1] : row[x + kLanes<T>];
      store(row + x, max(slope<T, kForward>(v), lowered(splat(entering), steps)));
    }
  }
}

template <class T, Direction kDirection>
bool extend_distance(const Sweep& shared, int y) {
  const Sweep sweep = shared;
  T* const row = static_cast<T*>(sweep.values) + y * sweep.pitch;
  const RowBefore<T> before(sweep, kDirection, y, row, true);
  Vector<T> changes{};
  for (size_t x = 0; x < static_cast<size_t>(sweep.width); x += kLanes<T>) {
    const Vector<T> old = load(row + x), v = max(old, lowered(before.greatest(x), splat<T>(1)));
    store(row + x, v);
    changes |= v ^ old;
  }
  return any(U8(changes != 0));
}

template <class T>
constexpr ScanKernels::ForType for_type() {
  return {{reconstruct<T, kDown>, reconstruct<T, kUp>},
          {distance<T, kDown>, distance<T, kUp>},
          {extend_distance<T, kDown>, extend_distance<T, kUp>}};
}

}  // namespace

extern const ScanKernels scan_kernels;
constexpr ScanKernels scan_kernels{kBytes, {for_type<uint8_t>(), for_type<uint16_t>()}};

}  // namespace vsoc::morpho::VSOC_SIMD_TARGET
