// Image memory comes from the system, and a free list keeps large blocks for reuse.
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
constexpr size_t kMaxKeptBytes = size_t{512} << 20;
constexpr size_t kMaxKeptBlocks = 64;
constexpr size_t kHugePage = 2 << 20;
// Huge blocks start at different places in a page, so that the same pixel of several images does
// not compete for one set of the cache.
constexpr size_t kStagger = 4096 + 5 * 64, kStaggerCount = 13;

size_t& size_of(void* block) { return static_cast<size_t*>(block)[0]; }
size_t& offset_of(void* block) { return static_cast<size_t*>(block)[1]; }
void release(void* block) { std::free(static_cast<char*>(block) - offset_of(block)); }

struct FreeList {
  std::mutex mutex;
  std::vector<void*> blocks;  // the oldest first
  size_t bytes = 0;

  FreeList() { blocks.reserve(kMaxKeptBlocks + 1); }

  // Returns the newest block that fits well, as it may still be in the cache.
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
    while (bytes > kMaxKeptBytes || blocks.size() > kMaxKeptBlocks) release(remove(0));
  }

  void* remove(size_t index) {
    void* block = blocks[index];
    bytes -= size_of(block);
    blocks.erase(blocks.begin() + index);
    return block;
  }
};

FreeList* const free_list = [] {
  const auto unlock = [] { free_list->mutex.unlock(); };
  pthread_atfork([] { free_list->mutex.lock(); }, unlock, unlock);
  return new FreeList;
}();

}  // namespace

void* vsoc_allocate(size_t bytes) {
  if (bytes > SIZE_MAX / 2) return nullptr;
  const size_t size = bytes + kHeader;
  void* block = size >= kSmallestKept ? free_list->take(size) : nullptr;
  if (block == nullptr) {
    const bool huge = size >= 2 * kHugePage;
    static std::atomic<size_t> huge_blocks{0};
    const size_t offset = huge ? huge_blocks++ % kStaggerCount * kStagger : 0;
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
  const bool kept = size_of(block) >= kSmallestKept && size_of(block) <= kMaxKeptBytes;
  kept ? free_list->put(block) : release(block);
}
