// Lets Halide keep large blocks between calls, in huge pages, as Hisui does. With plain malloc, a
// schedule that has a full-size intermediate spends most of its time in page faults.
#include <sys/mman.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

extern "C" void* halide_set_custom_malloc(void* (*)(void*, size_t));
extern "C" void* halide_set_error_handler(void (*)(void*, const char*));
extern "C" void* halide_set_custom_free(void (*)(void*, void*));

namespace {

constexpr size_t kMargin =
    128;  // before the block, for its header; after it, for Halide's overreads
constexpr size_t kLarge = 64 << 10, kHugePage = 2 << 20, kMostKept = 1 << 30;
constexpr size_t kStagger = 4096 + 3 * kMargin;  // so that images do not share their cache sets

struct Header {
  void* memory;
  size_t size;
};
Header& header(void* data) { return static_cast<Header*>(data)[-1]; }

std::mutex lock;
std::multimap<size_t, void*> kept;
size_t kept_bytes = 0;

void* allocate(void*, size_t size) {
  size = (size + 3 * kMargin - 1) / kMargin * kMargin;
  if (size >= kLarge) {
    std::lock_guard guard(lock);
    if (auto found = kept.find(size); found != kept.end()) {
      kept_bytes -= size;
      return kept.extract(found).mapped();
    }
  }
  static std::atomic<size_t> count{0};
  const bool huge = size >= kHugePage;
  const size_t offset = huge ? count++ % 13 * kStagger : 0;
  void* memory;
  if (posix_memalign(&memory, huge ? kHugePage : kMargin, offset + size)) return nullptr;
#ifdef MADV_HUGEPAGE
  if (huge) madvise(memory, offset + size, MADV_HUGEPAGE);
#endif
  char* data = static_cast<char*>(memory) + offset + kMargin;
  header(data) = {memory, size};
  return data;
}

void release(void*, void* data) {
  const auto [memory, size] = header(data);
  if (size < kLarge) return free(memory);
  std::lock_guard guard(lock);
  if (kept_bytes > kMostKept) {
    for (auto [_, old] : kept) free(header(old).memory);
    kept.clear();
    kept_bytes = 0;
  }
  kept.emplace(size, data);
  kept_bytes += size;
}

}  // namespace

// An error then fails the call, and no longer ends the process.
extern "C" void install_hooks() {
  halide_set_error_handler([](void*, const char* message) { fputs(message, stderr); });
  halide_set_custom_malloc(allocate);
  halide_set_custom_free(release);
}
