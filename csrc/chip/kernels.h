// The column-parallel work of the chip, as functions over planes: one element for each column.
// `count` is a multiple of the widest vector. Planes may be equal, but never partly overlap.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "chip/tables.h"
#include "simd/cpu.h"

namespace vsoc::chip {

// Bits of a PE's flags, placed where the kernels get them with the least shifting.
inline constexpr uint8_t kCarry = 0x01, kZero = 0x02, kOverflow = 0x40, kNegative = 0x80;

// Charge is counted in 256ths of a grey level, and compensation pulses in sixteenths.
inline constexpr int kChargePerPulseUnit = 16;

// A photo-FET or a memory cell holds at most this: 128 times white.
inline constexpr uint32_t kFullCell = (1u << 23) - 1;

// The most light on a pixel: 32768 times white.
inline constexpr uint32_t kBrightest = (1u << 31) - 1;
// With noise, read pulses take a column's charge no further than this. Twice as much fits 32 bits.
inline constexpr int32_t kWidestColumn = (1 << 30) - 256;

enum class AluOp { kMove, kAdd, kAddCarry, kSub, kSubBorrow, kAnd, kOr, kXor, kShl, kShr, kSar };
inline constexpr int kAluOpCount = static_cast<int>(AluOp::kSar) + 1;

// A plane of bytes or, if that is null, one byte for all columns.
struct Source {
  const uint8_t* plane;
  uint8_t constant;
};

// The PEs that an instruction reaches. A PE is on if its byte of `off` is zero; a null `off` says
// that all are. PeArray explains the other values.
struct Lanes {
  uint8_t* flags;
  const uint8_t* off;
  size_t count;
};

// The time for which a row has gathered light: whole + part / 2^shift nominal exposures.
struct Exposure {
  uint32_t whole;  // below 2^15
  uint32_t part;   // below 2^shift
  int shift;       // at most 16
};

// Class i holds the charges from lowest + i * width up to the next. The first and the last also
// hold all beyond them.
struct Classes {
  int32_t lowest, width, count;
};

// Chooses a row of random numbers.
struct Key {
  uint32_t low, high;
};

// Draws from the standard normal distribution, and their scale. Null if that is zero.
struct Gaussian {
  const float* draws;
  float deviation;
};

// From electrons to grey levels. A knee of zero means a linear response.
struct Response {
  float gain, knee, full;
};

struct Collection {
  float electrons_per_unit, dark;
  Gaussian prnu;
  Key shot;
  bool has_shot;
};

struct Reading {
  Response response;
  float kept;          // the part of the stored value that has not drooped
  Gaussian errors[3];  // in grey levels
  float weight;        // charge for each grey level
  int32_t limit;
};

struct Kernels {
  // Shifts take their count from b.constant.
  void (*alu[kAluOpCount])(const Lanes& lanes, uint8_t* out, const Source& a, const Source& b);
  void (*set)(const Lanes& lanes, uint8_t* out, Condition condition);

  // These return whether every PE is on afterwards.
  bool (*switch_off)(uint8_t* off, const uint8_t* flags, size_t count, Condition when, uint8_t tag);
  bool (*exchange)(uint8_t* off, size_t count, uint8_t wake_tag, uint8_t sleep_tag);
  bool (*switch_on)(uint8_t* off, size_t count, uint8_t lowest_tag);
  bool (*any_on)(const uint8_t* off, size_t count);

  // Charges wrap at 32 bits, and are signed only for the comparator.
  void (*set_charge)(const Lanes& lanes, uint32_t* charge, uint32_t value);
  void (*add_charge)(const Lanes& lanes, uint32_t* charge, uint32_t amount);
  void (*compare_charge)(const Lanes& lanes, const uint32_t* charge, uint32_t offset);
  // charge += weight * min(floor(light * exposure), kFullCell), for light below 2^16
  void (*add_light)(uint32_t* charge, const uint32_t* light, size_t count, Exposure exposure,
                    uint32_t weight);
  // sums += light * cycles, stopping far above a full cell
  void (*integrate)(uint64_t* sums, const uint32_t* light, size_t count, uint32_t cycles);
  // charge += weight * min(sums >> shift, kFullCell)
  void (*add_integral)(uint32_t* charge, const uint64_t* sums, size_t count, int shift,
                       uint32_t weight);

  // Shortcuts. A PE that is off gets the class `classes.count`. Returns false if the charge of one
  // that is on is so large that it might wrap.
  bool (*classify)(const Lanes& lanes, const uint32_t* charge, uint32_t offset, Classes classes,
                   uint32_t* out);
  // Whether all PEs that are on have this value.
  bool (*all_have)(const Lanes& lanes, const uint8_t* plane, uint8_t value);
  // plane = (plane & entry >> 8) + entry, for entry = table[class].
  void (*look_up)(uint8_t* plane, const uint32_t* classes, size_t count, const uint16_t* table);
  void (*add_looked_up)(uint32_t* charge, const uint32_t* classes, size_t count,
                        const uint32_t* table);
  uint32_t (*largest_looked_up)(const uint32_t* classes, size_t count, const uint32_t* table);

  // Noise; NoiseModel describes these.
  void (*draw_normal)(float* draws, size_t count, Key key);
  void (*collect)(float* electrons, const uint32_t* signal, size_t count, Collection how);
  void (*read)(uint32_t* charge, const float* photo, const float* stored, size_t count,
               Reading how);
  void (*disturb)(uint32_t* charge, size_t count, float mean, Gaussian first, Gaussian second);
};

#ifdef VSOC_SIMD_TARGET
namespace VSOC_SIMD_TARGET {
// noise_kernels.cpp
void draw_normal(float* draws, size_t count, Key key);
void collect(float* electrons, const uint32_t* signal, size_t count, Collection how);
void read(uint32_t* charge, const float* photo, const float* stored, size_t count, Reading how);
void disturb(uint32_t* charge, size_t count, float mean, Gaussian first, Gaussian second);
}  // namespace VSOC_SIMD_TARGET
#endif

const Kernels& kernels(vsoc_isa isa);

}  // namespace vsoc::chip
