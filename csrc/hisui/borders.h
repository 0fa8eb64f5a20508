// Where a coordinate lands in 0 .. size - 1 under each border rule, or 0 if that is empty.
// This text is both C++ and OpenCL C: each OpenCL program has a copy.
#ifndef HISUI_BORDERS_H
#define HISUI_BORDERS_H

#define HISUI_BORDER static inline __attribute__((always_inline))

#ifdef __cplusplus
namespace hisui {
#endif

HISUI_BORDER bool within(int at, int size) { return (unsigned)at < (unsigned)size; }

HISUI_BORDER int clamped(int at, int size) {
  const int below = size - 1 < at ? size - 1 : at;
  return below < 0 ? 0 : below;
}

HISUI_BORDER int wrapped(int at, int size) {
  return within(at, size) ? at : size == 0 ? 0 : (at % size + size) % size;
}

HISUI_BORDER int mirrored(int at, int size) {
  if (within(at, size)) return at;
  if (size < 2) return 0;
  const int period = 2 * (size - 1), rest = at % period, folded = rest < 0 ? -rest : rest;
  return folded < size ? folded : period - folded;
}

#ifdef __cplusplus
}  // namespace hisui
#endif

#endif
