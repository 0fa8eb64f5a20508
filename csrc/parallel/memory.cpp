#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "parallel/parallel.h"

namespace {

constexpr size_t kHeader = 64;  // holds the block's size, and how far it is from its start
constexpr size_t kSmallestKept = 64 << 10;
constexpr size_t kMostKeptBytes = size_t{512} << 20;
constexpr size_t kMostKeptBlocks = 64;
constexpr size_t kHugePage = 2 << 20;
// Huge blocks start at different places in a page, so that the same pixel of several images does
// not compete for one set of the cache.
constexpr size_t kStagger = 4096 + 5 * 64, kStaggeredPlaces = 13;

size_t& size_of(void* block) { return static_cast<size_t*>(block)[0]; }
size_t& offset_of(void* block) { return static_cast<size_t*>(block)[1]; }
void release(void* block) { std::free(static_cast<char*>(block) - offset_of(block)); }

struct Shelf {
  std::mutex mutex;
  std::vector<void*> blocks;  // the oldest first
  size_t bytes = 0;

  Shelf() { blocks.reserve(kMostKeptBlocks + 1); }

  // The newest that fits well, as it may still be in the cache.
  void* take(size_t size) {
    const std::lock_guard lock(mutex);
    for (size_t index = blocks.size(); index-- > 0;) {
      if (size_of(blocks[index]) >= size && size_of(blocks[index]) - size <= size / 4) {
        return remove(index);
      }
    }
    return nullptr;
  }

  void put(void* block) {
    const std::lock_guard lock(mutex);
    blocks.push_back(block);
    bytes += size_of(block);
    while (bytes > kMostKeptBytes || blocks.size() > kMostKeptBlocks) release(remove(0));
  }

  void* remove(size_t index) {
    void* block = blocks[index];
    bytes -= size_of(block);
    blocks.erase(blocks.begin() + index);
    return block;
  }
};

Shelf* const shelf = [] {
  const auto unlock = [] { shelf->mutex.unlock(); };
  pthread_atfork([] { shelf->mutex.lock(); }, unlock, unlock);
  return new Shelf;
}();

}  // namespace

void* vsoc_allocate(size_t bytes) {
  if (bytes > SIZE_MAX / 2) return nullptr;
  const size_t size = bytes + kHeader;
  void* block = size >= kSmallestKept ? shelf->take(size) : nullptr;
  if (block == nullptr) {
    const bool huge = size >= 2 * kHugePage;
    static std::atomic<size_t> huge_blocks{0};
    const size_t offset = huge ? huge_blocks++ % kStaggeredPlaces * kStagger : 0;
    if (posix_memalign(&block, huge ? kHugePage : kHeader, offset + size) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
    if (huge) madvise(block, offset + size, MADV_HUGEPAGE);
#endif
    block = static_cast<char*>(block) + offset;
    offset_of(block) = offset;
    size_of(block) = size;
  }
  return static_cast<char*>(block) + kHeader;
}

void vsoc_free(void* memory) {
  if (memory == nullptr) return;
  void* block = static_cast<char*>(memory) - kHeader;
  const bool kept = size_of(block) >= kSmallestKept && size_of(block) <= kMostKeptBytes;
  kept ? shelf->put(block) : release(block);
}
