// All that a snapshot holds, in its order. A change here needs a new version in
// vsoc/debug/snapshot.py. The configuration, the programs and the scene are not part of it.
#include <algorithm>
#include <cmath>

#include "chip/archive.h"
#include "chip/chip.h"

namespace vsoc::chip {
namespace {

void transfer(Archive& archive, Asip& asip, const Config& config, Tick now) {
  // Counts the stalls so far, so that equal states give equal bytes however they were reached.
  if (!archive.is_reading()) asip.enter(asip.state, now, asip.detail);
  archive.fields(asip.pc, asip.state, asip.fault, asip.detail, asip.next_tick, asip.waiting_since,
                 asip.stalls, asip.instructions);
  const bool names_peer = asip.state == State::kMailboxFull || asip.state == State::kMailboxEmpty ||
                          asip.state == State::kPeerBusy;
  archive.require(asip.state <= State::kFallingEdge && asip.fault <= Fault::kTrap &&
                      (!names_peer || asip.detail < kAsipCount),
                  "state of an ASIP");
  archive.require(asip.pc <= asip.program_words(), "program counter");
  archive.require(asip.waiting_since <= now && asip.next_tick >= now, "time of an ASIP");
  archive.array(asip.data.data(), asip.data.size());
  asip.depth = static_cast<int>(archive.length(asip.depth, asip.stack.size(), "operand stack"));
  archive.array(asip.stack.data(), asip.depth);
  asip.frames.resize(archive.length(asip.frames.size(), config.return_depth, "return stack"));
  for (Frame& frame : asip.frames) {
    archive.fields(frame.resume, frame.end, frame.iteration, frame.trip_count);
    const bool is_loop = frame.end <= asip.program_words() && frame.iteration < frame.trip_count;
    archive.require(frame.resume <= asip.program_words() && (is_loop || frame.end == Frame::kCall),
                    "return address");
  }
}

}  // namespace

std::string Chip::save() const {
  Chip copy = *this;
  copy.cancel_skip();
  Archive archive;
  copy.transfer(archive);
  return std::move(archive).written();
}

void Chip::restore(std::string_view bytes) {
  Chip copy = *this;
  copy.cancel_skip();
  Archive archive(bytes);
  copy.transfer(archive);
  archive.require(archive.is_used_up(), "length");
  copy.fast_.no_skip_until = 0;
  copy.profiler_.restart(copy.asips_, copy.now_);
  *this = std::move(copy);
}

void Chip::transfer(Archive& archive) {
  archive.fields(now_, exposure_ends_, frame_lit_until_);
  archive.require(now_ <= kLastTick && exposure_ends_ <= now_ + (1 << 20), "time");
  archive.fields(gpio_.in, gpio_.out, gpio_.rises, gpio_.falls);
  archive.fields(counters_.pe_operations, counters_.column_steps, counters_.pixel_reads,
                 counters_.pixel_writes, counters_.frames, counters_.latency);
  for (Asip& asip : asips_) chip::transfer(archive, asip, config_, now_);
  for (auto& boxes : mailboxes_) {
    for (std::deque<Word>& box : boxes) {
      box.resize(archive.length(box.size(), config_.mailbox_depth, "mailbox"));
      for (Word& word : box) archive.fields(word);
    }
  }
  for (auto* plane : {&latch_.low, &latch_.high, &latch_.flagged}) {
    archive.array(plane->data(), plane->size());
  }
  pardout_.transfer(archive, now_);
  pes_.transfer(archive);
  matrix_.transfer(archive, now_);
}

void Pardout::transfer(Archive& archive, Tick now) {
  archive.fields(collected_);
  fifo.level = archive.length(fifo.level, fifo.capacity, "FIFO");
  fifo.edges_done = fifo.clock.edges_before(now);
  written_ = archive.length(written_, SIZE_MAX, "output");
  archive.require(fifo.level <= written_, "FIFO");
  words_.resize(written_);
  archive.array(words_.data(), written_);
}

void PeArray::transfer(Archive& archive) {
  spread_common_charge();
  Range window = window_;
  archive.fields(window.first, window.count);
  archive.require(window.first >= 0 && window.count >= 0 &&
                      window.count <= static_cast<int>(columns_) - window.first,
                  "window");
  if (archive.is_reading()) set_window(window);
  archive.fields(depth_);
  archive.require(depth_ >= 0 && depth_ <= max_depth_, "activity stack");
  holds_signal_ = archive.flag(holds_signal_);
  has_compared_ = archive.flag(has_compared_);
  archive.array(plane(kOff) + window.first, window.count);
  all_on_ = kernels_->all_have({nullptr, nullptr, span_count_}, span(kOff), 0);
  archive.array(plane(kFlags), columns_);
  for (int index = kFirstRegister; index * stride_ < planes_.size(); ++index) {
    archive.array(plane(index), columns_);
  }
  archive.array(charge_.data(), columns_);
}

void PixelMatrix::transfer(Archive& archive, Tick now) {
  picture_ = std::make_shared<Picture>();  // so that light from now on is asked for
  for (int y = 0; y < static_cast<int>(rows_.size()); ++y) {
    Row& row = rows_[y];
    archive.fields(row.counted_until, row.open_until, row.stored_at, row.frame, row.reads);
    archive.require(row.counted_until <= now, "time of a row");
    for (Cells* cells : {&row.photo, &row.stored}) {
      fold(*cells, y);
      archive.fields(cells->exposure, cells->lit_until);
      cells->earlier.resize(cells->exposure ? stride_ : 0);
      archive.array(cells->earlier.data(), cells->exposure ? columns_ : 0);
      std::vector<float>& electrons = cells->electrons;
      electrons.resize(archive.flag(!electrons.empty()) ? stride_ : 0);
      archive.require(electrons.empty() || noise_, "noise");
      archive.array(electrons.data(), electrons.empty() ? 0 : columns_);
      const auto is_count = [](float each) { return std::isfinite(each) && each >= 0; };
      archive.require(std::all_of(electrons.begin(), electrons.end(), is_count), "charge");
    }
  }
}

}  // namespace vsoc::chip
