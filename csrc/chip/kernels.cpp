// Compiled once for each instruction set.
#include "chip/kernels.h"

#include "simd/vector.h"

namespace vsoc::chip::VSOC_SIMD_TARGET {
namespace {

using namespace simd::VSOC_SIMD_TARGET;

constexpr size_t kChargeLanes = kLanes<uint32_t>;

// ---- Choices made outside the loops: each calls `body` with an object of the type that fits ----

struct AllOn {
  void write(uint8_t* plane, size_t x, U8 value) const { store(plane + x, value); }
  void charge_masks(size_t, U32 (&masks)[4]) const {
    for (U32& mask : masks) mask = ~U32{};
  }
};

struct SomeOn {
  const uint8_t* off;

  U8 on(size_t x) const { return U8(load(off + x) == 0); }
  void write(uint8_t* plane, size_t x, U8 value) const {
    store(plane + x, select(on(x), value, load(plane + x)));
  }
  void charge_masks(size_t x, U32 (&masks)[4]) const { widen_mask(on(x), masks); }
};

template <class Body>
void with_activity(const Lanes& lanes, Body body) {
  lanes.off ? body(SomeOn{lanes.off}) : body(AllOn{});
}

template <class Body>
void with_source(const Source& source, Body body) {
  if (source.plane) {
    body([plane = source.plane](size_t x) { return load(plane + x); });
  } else {
    body([constant = splat(source.constant)](size_t) { return constant; });
  }
}

// Every condition is "one of these flags is set", or its opposite, once N is replaced by N xor V
// for the signed ones.
class Test {
 public:
  explicit Test(Condition condition) {
    const int code = static_cast<int>(condition);
    const auto positive = static_cast<Condition>(code & ~1);
    const bool is_signed = positive == Condition::kLt || positive == Condition::kLe;
    overflow_ = splat<uint8_t>(is_signed ? kOverflow : 0);
    watched_ = splat(watched_flags(positive));
    const bool negated = code & 1;
    when_clear_ = splat<uint8_t>(negated != (positive == Condition::kAlways) ? 0xff : 0);
  }

  U8 operator()(U8 flags) const {
    static_assert(2 * kOverflow == kNegative);
    const U8 overflow = flags & overflow_;
    return U8(((flags ^ (overflow + overflow)) & watched_) == 0) ^ ~when_clear_;
  }

 private:
  static uint8_t watched_flags(Condition condition) {
    switch (condition) {
      case Condition::kEq: return kZero;
      case Condition::kC: return kCarry;
      case Condition::kMinus:
      case Condition::kLt: return kNegative;
      case Condition::kLe: return kNegative | kZero;
      case Condition::kLeu: return kCarry | kZero;
      default: return 0;
    }
  }

  U8 overflow_, watched_, when_clear_;
};

// ---- The ALU ----

struct Result {
  U8 value, flags;
};

// Shifts in 16-bit lanes, which every target has. The caller masks the bits that cross.
U8 crude_shift_right(U8 bytes, int count) { return U8(U16(bytes) >> count); }

U8 zero_and_negative(U8 value) { return (U8(value == 0) & kZero) | (value & kNegative); }

template <bool kSubtract, bool kChained>
Result arithmetic(U8 a, U8 b, U8 old_flags) {
  const U8 carry_in = kChained ? old_flags & kCarry : U8{};
  const U8 value = kSubtract ? a - b - carry_in : a + b + carry_in;
  // Bit 7 of each of these is the flag. Where the top bits of a and b decide the carry by
  // themselves, it is b's; elsewhere it is the carry into bit 7.
  const U8 decided = kSubtract ? a ^ b : ~(a ^ b);
  const U8 carry = select(decided, b, kSubtract ? value : ~value);
  const U8 overflow = decided & (a ^ value);
  const U8 zero = U8(value == 0) & (kChained ? old_flags & kZero : splat(kZero));
  return {value, (crude_shift_right(carry, 7) & kCarry) |
                     (crude_shift_right(overflow, 1) & kOverflow) | zero | (value & kNegative)};
}

template <AluOp kOp>
U8 logic(U8 a, U8 b, int count) {
  const auto kept = static_cast<uint8_t>(0xff >> count);
  switch (kOp) {
    case AluOp::kAnd: return a & b;
    case AluOp::kOr: return a | b;
    case AluOp::kXor: return a ^ b;
    case AluOp::kShl: return U8(U16(a & kept) << count);
    case AluOp::kShr: return crude_shift_right(a, count) & kept;
    default: return select(splat(kept), crude_shift_right(a, count), U8(I8(a) < 0));
  }
}

template <AluOp kOp>
Result compute(U8 a, U8 b, int shift_count, U8 old_flags) {
  if constexpr (kOp == AluOp::kMove) {
    return {a, old_flags};
  } else if constexpr (kOp <= AluOp::kSubBorrow) {
    constexpr bool kChained = kOp == AluOp::kAddCarry || kOp == AluOp::kSubBorrow;
    return arithmetic<(kOp >= AluOp::kSub), kChained>(a, b, old_flags);
  } else {
    const U8 value = logic<kOp>(a, b, shift_count);
    return {value, zero_and_negative(value)};
  }
}

template <AluOp kOp>
void alu(const Lanes& lanes, uint8_t* out, const Source& a, const Source& b) {
  const auto run = [&](auto activity, auto a_at, auto b_at) {
    // Copies, because a store of bytes could alias anything that is read through a reference.
    uint8_t* const flags = lanes.flags;
    uint8_t* const values = out;
    const int shift_count = b.constant & 7;
    for (size_t x = 0, count = lanes.count; x < count; x += kBytes) {
      const Result result = compute<kOp>(a_at(x), b_at(x), shift_count, load(flags + x));
      activity.write(values, x, result.value);
      if (kOp != AluOp::kMove) activity.write(flags, x, result.flags);
    }
  };
  with_activity(lanes, [&](auto activity) {
    with_source(a,
                [&](auto a_at) { with_source(b, [&](auto b_at) { run(activity, a_at, b_at); }); });
  });
}

void set(const Lanes& lanes, uint8_t* out, Condition condition) {
  with_activity(lanes, [lanes, out, holds = Test(condition)](auto activity) {
    for (size_t x = 0; x < lanes.count; x += kBytes) {
      activity.write(out, x, holds(load(lanes.flags + x)) & 1);
    }
  });
}

// ---- Activity ----

template <class Update>
bool update_activity(uint8_t* off, size_t count, Update update) {
  U8 tags{};
  for (size_t x = 0; x < count; x += kBytes) {
    const U8 updated = update(x, load(off + x));
    store(off + x, updated);
    tags |= updated;
  }
  return !any(U8(tags != 0));
}

bool switch_off(uint8_t* off, const uint8_t* flags, size_t count, Condition when, uint8_t tag) {
  return update_activity(off, count, [=, holds = Test(when)](size_t x, U8 tags) {
    return tags | (U8(tags == 0) & holds(load(flags + x)) & tag);
  });
}

bool exchange(uint8_t* off, size_t count, uint8_t wake_tag, uint8_t sleep_tag) {
  return update_activity(off, count, [=](size_t, U8 tags) {
    return (tags & U8(tags != wake_tag)) | (U8(tags == 0) & sleep_tag);
  });
}

bool switch_on(uint8_t* off, size_t count, uint8_t lowest_tag) {
  return update_activity(off, count, [=](size_t, U8 tags) { return tags & U8(tags < lowest_tag); });
}

bool any_on(const uint8_t* off, size_t count) {
  for (size_t x = 0; x < count; x += kBytes) {
    if (any(SomeOn{off}.on(x))) return true;
  }
  return false;
}

// ---- The analog columns ----

template <class Update>
void update_charge(const Lanes& lanes, uint32_t* charge, Update update) {
  with_activity(lanes, [count = lanes.count, charge, update](auto activity) {
    for (size_t x = 0; x < count; x += kBytes) {
      U32 on[4];
      activity.charge_masks(x, on);
      for (size_t part = 0; part < 4; ++part) {
        uint32_t* at = charge + x + part * kChargeLanes;
        store(at, update(load(at), on[part]));
      }
    }
  });
}

void set_charge(const Lanes& lanes, uint32_t* charge, uint32_t value) {
  update_charge(lanes, charge, [value](U32 old, U32 on) { return select(on, splat(value), old); });
}

void add_charge(const Lanes& lanes, uint32_t* charge, uint32_t amount) {
  update_charge(lanes, charge, [amount](U32 old, U32 on) { return old + (on & amount); });
}

void compare_charge(const Lanes& lanes, const uint32_t* charge, uint32_t offset) {
  with_activity(lanes, [lanes, charge, offset](auto activity) {
    for (size_t x = 0; x < lanes.count; x += kBytes) {
      const auto part = [&](size_t index) {
        return I32(load(charge + x + index * kChargeLanes) + offset);
      };
      activity.write(lanes.flags, x, ~negative_mask(part(0), part(1), part(2), part(3)) & kCarry);
    }
  });
}

void add_light(uint32_t* charge, const uint32_t* light, size_t count, Exposure exposure,
               uint32_t weight) {
  for (size_t x = 0; x < count; x += kChargeLanes) {
    const U32 level = load(light + x);
    const U32 cell = level * exposure.whole + (level * exposure.part >> exposure.shift);
    store(charge + x, load(charge + x) + min(cell, splat(kFullCell)) * weight);
  }
}

// These two change the width of their lanes, which compilers do best from plain loops.
void integrate(uint64_t* sums, const uint32_t* light, size_t count, uint32_t cycles) {
  constexpr uint64_t kTop = uint64_t{1} << 48;
  for (size_t x = 0; x < count; ++x) {
    const uint64_t sum = sums[x] + uint64_t{light[x]} * cycles;
    sums[x] = sum < kTop ? sum : kTop;
  }
}

void add_integral(uint32_t* charge, const uint64_t* sums, size_t count, int shift,
                  uint32_t weight) {
  for (size_t x = 0; x < count; ++x) {
    const uint64_t cell = sums[x] >> shift;
    charge[x] += static_cast<uint32_t>(cell < kFullCell ? cell : kFullCell) * weight;
  }
}

// ---- Shortcuts ----

bool classify(const Lanes& lanes, const uint32_t* charge, uint32_t offset, Classes classes,
              uint32_t* out) {
  using F32 = Vector<float>;
  constexpr uint32_t kSafe = 3u << 29;
  const I32 lowest = splat(classes.lowest), highest = lowest + classes.width * (classes.count - 1);
  const float inverse = 1.f / static_cast<float>(classes.width);
  U32 unsafe{};
  with_activity(lanes, [&, count = lanes.count](auto activity) {
    for (size_t x = 0; x < count; x += kBytes) {
      U32 on[4];
      activity.charge_masks(x, on);
      for (size_t part = 0; part < 4; ++part) {
        const U32 value = load(charge + x + part * kChargeLanes) + offset;
        unsafe |= U32(value + kSafe > 2 * kSafe) & on[part];
        // The nearest whole quotient is the right one, or one too large.
        const I32 above = min(max(I32(value), lowest), highest) - lowest;
        const I32 guess =
            __builtin_convertvector(__builtin_convertvector(above, F32) * inverse + 0.5f, I32);
        const I32 exact = guess + ((above - guess * classes.width) >> 31);
        store(out + x + part * kChargeLanes,
              select(on[part], U32(exact), U32(splat(classes.count))));
      }
    }
  });
  return !any(U8(unsafe));
}

bool all_have(const Lanes& lanes, const uint8_t* plane, uint8_t value) {
  U8 differs{};
  for (size_t x = 0; x < lanes.count; x += kBytes) {
    differs |= U8(load(plane + x) != value) & (lanes.off ? SomeOn{lanes.off}.on(x) : ~U8{});
  }
  return !any(differs);
}

void look_up(uint8_t* plane, const uint32_t* classes, size_t count, const uint16_t* table) {
  constexpr size_t kBatch = 256;  // so that a vector is loaded well after its lanes were stored
  uint16_t entries[kBatch];
  for (size_t first = 0; first < count; first += kBatch) {
    const size_t size = count - first < kBatch ? count - first : kBatch;
    for (size_t x = 0; x < size; x += 4) {
      const uint32_t* at = classes + first + x;
      const uint64_t four = (table[at[0]] | uint32_t{table[at[1]]} << 16) |
                            uint64_t{table[at[2]] | uint32_t{table[at[3]]} << 16} << 32;
      __builtin_memcpy(entries + x, &four, sizeof four);
    }
    for (size_t x = 0; x < size; x += kBytes) {
      const U16 low = load(entries + x), high = load(entries + x + kLanes<uint16_t>);
      const U8 kept = odd_lanes(U8(low), U8(high)), added = odd_lanes(U8(low << 8), U8(high << 8));
      store(plane + first + x, (load(plane + first + x) & kept) + added);
    }
  }
}

void add_looked_up(uint32_t* charge, const uint32_t* classes, size_t count, const uint32_t* table) {
  for (size_t x = 0; x < count; ++x) charge[x] += table[classes[x]];
}

uint32_t largest_looked_up(const uint32_t* classes, size_t count, const uint32_t* table) {
  uint32_t largest = 0;
  for (size_t x = 0; x < count; ++x) {
    largest = table[classes[x]] > largest ? table[classes[x]] : largest;
  }
  return largest;
}

}  // namespace

extern const Kernels kernels = {
    {alu<AluOp::kMove>, alu<AluOp::kAdd>, alu<AluOp::kAddCarry>, alu<AluOp::kSub>,
     alu<AluOp::kSubBorrow>, alu<AluOp::kAnd>, alu<AluOp::kOr>, alu<AluOp::kXor>, alu<AluOp::kShl>,
     alu<AluOp::kShr>, alu<AluOp::kSar>},
    set,
    switch_off,
    exchange,
    switch_on,
    any_on,
    set_charge,
    add_charge,
    compare_charge,
    add_light,
    integrate,
    add_integral,
    classify,
    all_have,
    look_up,
    add_looked_up,
    largest_looked_up,
    draw_normal,
    collect,
    read,
    disturb,
};

}  // namespace vsoc::chip::VSOC_SIMD_TARGET
