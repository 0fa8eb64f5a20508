#include <pthread.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "parallel/parallel.h"

namespace {

constexpr size_t kHeader = 64;  // holds the block's size
constexpr size_t kSmallestKept = 64 << 10;
constexpr size_t kMostKeptBytes = size_t{512} << 20;
constexpr size_t kMostKeptBlocks = 64;
constexpr size_t kHugePage = 2 << 20;

size_t& size_of(void* block) { return *static_cast<size_t*>(block); }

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
    while (bytes > kMostKeptBytes || blocks.size() > kMostKeptBlocks) std::free(remove(0));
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
    if (posix_memalign(&block, huge ? kHugePage : kHeader, size) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
    if (huge) madvise(block, size, MADV_HUGEPAGE);
#endif
    size_of(block) = size;
  }
  return static_cast<char*>(block) + kHeader;
}

void vsoc_free(void* memory) {
  if (memory == nullptr) return;
  void* block = static_cast<char*>(memory) - kHeader;
  const bool kept = size_of(block) >= kSmallestKept && size_of(block) <= kMostKeptBytes;
  kept ? shelf->put(block) : std::free(block);
}
