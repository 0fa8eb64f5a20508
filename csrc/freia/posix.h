// The system's calls on files. They throw Failure with just the reason, and go on after a signal.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "freia/call.h"

namespace vsoc::freia {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

Failure system_failure();  // from errno

// Follows a path's links, even if no file is there yet. It stops at a name such as /dev/fd/1.
std::filesystem::path link_target(const std::string& path);

// Returns the number of this process's descriptor that a name such as /dev/stdout stands for.
std::optional<int> descriptor_named(const std::string& path);

// A descriptor's name gives a duplicate, which keeps its place in the file and `>>`.
Descriptor open_path(const std::string& path, int flags);

size_t read_some(int descriptor, char* bytes, size_t most);  // 0 at the end
void write_all(int descriptor, std::string_view bytes);

// Returns one mutex for each Tag, which a child of fork never finds locked.
template <class Tag>
std::mutex& fork_safe_mutex() {
  static auto& mutex = *new std::mutex;
  [[maybe_unused]] static const int once =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

}  // namespace vsoc::freia
