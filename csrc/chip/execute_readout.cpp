// ASIP 3: the common bus, PARDOUT and GPIO.
//
// A burst or scan keeps its progress in its two stack items, and runs again until they are used up.
#include <algorithm>

#include "chip/chip.h"

namespace vsoc::chip {
namespace {

// Returns the end of the range if no column in it is flagged.
int first_flagged(const Latch& latch, Range columns) {
  const auto flags = latch.flagged.begin();
  return static_cast<int>(std::find(flags + columns.first, flags + columns.end(), 1) - flags);
}

}  // namespace

// If there is no room, the ASIP waits until there is.
bool Chip::fifo_takes(Asip& asip, int words) {
  pardout_.fifo.advance(now_);
  if (pardout_.fifo.has_room(words)) return true;
  asip.enter(State::kFifoFull, now_);
  asip.next_tick = asip.clock.first_edge_from(pardout_.fifo.room_at(words));
  return false;
}

Chip::Outcome Chip::continue_at(Asip& asip, Word* items, int column) {
  items[1] = static_cast<Word>(items[0] + items[1] - column);
  items[0] = static_cast<Word>(column);
  asip.enter(State::kRunning, now_);
  asip.next_tick = now_ + asip.clock.divider;
  return Outcome::again();
}

// A beat moves as many words as the bus is wide. `pack(x, count)` makes a word of `count` columns.
// Beats follow each other here for as long as nothing else on the chip is due.
template <int kColumnsPerWord, class Pack>
Chip::Outcome Chip::burst(Asip& asip, Word* items, Pack pack) {
  const Range columns = columns_at(items);
  const int beat = config_.bus_words * kColumnsPerWord;
  const auto words_from = [&](int x) {
    return (std::min(beat, columns.end() - x) + kColumnsPerWord - 1) / kColumnsPerWord;
  };
  int x = columns.first;
  if (!fifo_takes(asip, words_from(x))) return Outcome::again();
  asip.enter(State::kRunning, now_);
  const Tick horizon = std::min({asips_[0].next_tick, asips_[1].next_tick, limit_});
  Fifo fifo = pardout_.fifo;
  Tick now = now_;
  for (;;) {
    const size_t level = fifo.level;
    fifo.level += words_from(x);
    x = std::min(x + beat, columns.end());
    if (x == columns.end()) break;
    const Tick edge = now + asip.clock.divider;
    const Tick due = std::max(edge, asip.clock.first_edge_from(fifo.room_at(words_from(x))));
    if (due >= horizon) break;
    const Tick period = due - now;
    fifo.advance(now = due);
    asip.stalls += due - edge;
    // A beat that leaves the FIFO and its clock as it found them is followed by others like it.
    const int whole_beats_to_come = fifo.level == level ? (columns.end() - x) / beat : 0;
    if (whole_beats_to_come < 2 || period % fifo.clock.divider) continue;
    const Tick repeats = std::min<Tick>(whole_beats_to_come - 1, (horizon - 1 - now) / period);
    x += static_cast<int>(repeats) * beat;
    now += repeats * period;
    fifo.edges_done = fifo.clock.edges_before(now);
    asip.stalls += repeats * (due - edge);
  }
  pardout_.fifo = fifo;
  now_ = now;

  const int sent = x - columns.first, whole = sent / kColumnsPerWord, rest = sent % kColumnsPerWord;
  uint16_t* __restrict words = pardout_.room_for(whole + (rest > 0));
  for (int word = 0; word < whole; ++word) {
    words[word] = pack(columns.first + word * kColumnsPerWord, kColumnsPerWord);
  }
  if (rest) words[whole] = pack(x - rest, rest);
  work_ += sent;
  return x == columns.end() ? Outcome::next() : continue_at(asip, items, x);
}

Chip::Outcome Chip::execute_readout(Asip& asip, const Instruction& instruction, Word* items) {
  const auto take_edge = [&](uint16_t& edges, State state) {
    const int uniforms = instruction.operands[0];
    if (!(edges & uniforms)) return wait_for(asip, state, uniforms);
    edges &= ~uniforms;
    return Outcome::next();
  };
  switch (instruction.op) {
    case Op::kBusRead:
      items[0] = latch_.word(Range::checked(items[0], 1, config_.columns, Fault::kColumns).first);
      break;
    case Op::kBusNext: {
      const Range columns = columns_at(items);
      const int hit = first_flagged(latch_, columns);
      items[0] = static_cast<Word>(hit == columns.end() ? -1 : hit);
      break;
    }
    case Op::kBusHits: {
      const Range columns = columns_at(items);
      const auto flags = latch_.flagged.begin();
      items[0] = static_cast<Word>(std::count(flags + columns.first, flags + columns.end(), 1));
      break;
    }
    case Op::kOutWord:
      if (!fifo_takes(asip, 1)) return Outcome::again();
      *pardout_.append(1) = items[0];
      break;
    case Op::kOutBytes:
      return burst<2>(asip, items, [low = latch_.low.data()](int x, int count) {
        return low[x] | (count == 2 ? low[x + 1] << 8 : 0);
      });
    case Op::kOutWords: return burst<1>(asip, items, [this](int x, int) { return latch_.word(x); });
    case Op::kOutFlags:
      return burst<16>(asip, items, [this](int x, int count) {
        int word = 0;
        for (int bit = 0; bit < count; ++bit) word |= latch_.flagged[x + bit] << bit;
        return word;
      });
    case Op::kOutSparse: {
      const Range columns = columns_at(items);
      // Room comes first, so that what the scan finds does not depend on the edges it skipped.
      if (!fifo_takes(asip, 2)) return Outcome::again();
      const int hit = first_flagged(latch_, columns);
      if (hit == columns.end()) break;
      uint16_t* words = pardout_.append(2);
      words[0] = static_cast<uint16_t>(hit);
      words[1] = latch_.word(hit);
      return continue_at(asip, items, hit + 1);
    }
    case Op::kGpioIn: items[0] = static_cast<Word>(gpio_.in); break;
    case Op::kGpioOut: gpio_.out = static_cast<uint16_t>(items[0]); break;
    case Op::kGpioRise: return take_edge(gpio_.rises, State::kRisingEdge);
    case Op::kGpioFall: return take_edge(gpio_.falls, State::kFallingEdge);
    default: throw Trap{Fault::kIllegalInstruction, instruction.word};
  }
  return Outcome::next();
}

}  // namespace vsoc::chip
