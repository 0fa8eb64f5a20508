// Structuring elements, on the square grid and on the hexagonal one.
#pragma once

#include <cstdint>
#include <vector>

#pragma GCC visibility push(default)
namespace vsoc::morpho {

struct Offset {
  int dx, dy;

  bool operator==(const Offset& other) const { return dx == other.dx && dy == other.dy; }
};

// On the hexagonal grid the odd rows lie half a pixel to the right. An offset is then written as it
// applies to an even row; from an odd row to an even one it leads one column further.
struct Element {
  std::vector<Offset> points;
  bool hexagonal = false;
  uint32_t size = 1;  // how many times it is applied

  Offset from_row(int y, Offset p) const { return {p.dx + (hexagonal & y & p.dy & 1), p.dy}; }
  Offset sum(Offset p, Offset q) const {
    return {p.dx + q.dx + (hexagonal & p.dy & q.dy & 1), p.dy + q.dy};
  }
  Offset times(Offset p, int factor) const;
  bool has(Offset p) const;
  bool has_centre() const { return has({0, 0}); }

  Element resized(uint32_t new_size) const { return {points, hexagonal, new_size}; }
  Element transposed() const;
  // The offsets that 1 to `size` steps reach (size 0 acts as 1), as an element of size 1. Those
  // that cannot lead from one pixel to another of a `width` by `height` image are left out.
  Element reached(int width, int height) const;
};

// Points along one row of an element: first.dx to first.dx + length - 1.
struct Chord {
  Offset first;
  int length;
};
std::vector<Chord> chords_of(std::vector<Offset> points);

}  // namespace vsoc::morpho
#pragma GCC visibility pop
