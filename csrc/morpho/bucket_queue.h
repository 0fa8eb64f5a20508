#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace vsoc::morpho {

// Yields the lowest level first, and within a level the oldest item. Two layers of bits find the
// lowest level that is in use.
template <class Item>
class BucketQueue {
 public:
  explicit BucketQueue(size_t levels)
      : buckets_(levels), used_((levels + 63) / 64), used_words_((used_.size() + 63) / 64) {}

  bool empty() const { return lowest_ == kNone; }
  size_t lowest() const { return lowest_; }

  void push(size_t level, Item item) {
    buckets_[level].items.push_back(item);
    used_[level / 64] |= bit(level);
    used_words_[level / 4096] |= bit(level / 64);
    if (level < lowest_) lowest_ = level;
  }

  Item pop() {
    Bucket& bucket = buckets_[lowest_];
    const Item item = bucket.items[bucket.taken++];
    if (bucket.taken == bucket.items.size()) {
      bucket.items.clear();
      bucket.taken = 0;
      leave_level();
    }
    return item;
  }

 private:
  struct Bucket {
    std::vector<Item> items;
    size_t taken = 0;
  };
  static constexpr size_t kNone = SIZE_MAX;

  static uint64_t bit(size_t index) { return uint64_t{1} << index % 64; }

  void leave_level() {
    size_t group = lowest_ / 4096;
    if ((used_[lowest_ / 64] &= ~bit(lowest_)) == 0) used_words_[group] &= ~bit(lowest_ / 64);
    while (group < used_words_.size() && used_words_[group] == 0) ++group;
    lowest_ = kNone;
    if (group == used_words_.size()) return;
    const size_t word = group * 64 + __builtin_ctzll(used_words_[group]);
    lowest_ = word * 64 + __builtin_ctzll(used_[word]);
  }

  std::vector<Bucket> buckets_;
  std::vector<uint64_t> used_, used_words_;
  size_t lowest_ = kNone;
};

}  // namespace vsoc::morpho
