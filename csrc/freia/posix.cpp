#include "freia/posix.h"

#include <fcntl.h>
#include <poll.h>

#include <cerrno>
#include <charconv>
#include <cstring>

#include "morpho/strips.h"

namespace vsoc::freia {
namespace {

namespace fs = std::filesystem;

std::optional<int> descriptor_at(const fs::path& path) {
  const std::string name = path.filename();
  int number = 0;
  const auto [end, fault] = std::from_chars(name.data(), name.data() + name.size(), number);
  if (fault != std::errc() || *end != '\0') return {};
  std::error_code error;
  const fs::path folder = path.parent_path();
  if (folder == "/dev/fd" || fs::equivalent(folder, "/dev/fd", error)) return number;
  return {};
}

// Throws the error of the call that has just failed, unless it is worth another try.
void wait_until_ready(int descriptor, short event) {
  if (errno == EAGAIN) {  // whoever shares the pipe has made it non-blocking
    pollfd awaited{descriptor, event, 0};
    poll(&awaited, 1, -1);
  } else if (errno != EINTR) {
    throw system_failure();
  }
  stop_if_interrupted();
}

}  // namespace

Failure system_failure() { return file_failure(std::strerror(errno)); }

fs::path link_target(const std::string& path) {
  constexpr int kMostLinks = 40;
  fs::path target = path;
  for (int count = 0; count < kMostLinks; ++count) {
    std::error_code is_no_link;
    const fs::path next = fs::read_symlink(target, is_no_link);
    if (is_no_link || descriptor_at(target)) return target;
    target = target.parent_path() / next;
  }
  throw file_failure(std::strerror(ELOOP));
}

std::optional<int> descriptor_named(const std::string& path) {
  return descriptor_at(link_target(path));
}

Descriptor open_path(const std::string& path, int flags) {
  const std::optional<int> named = descriptor_named(path);
  while (true) {
    Descriptor file(named ? fcntl(*named, F_DUPFD_CLOEXEC, 0)
                          : open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY));
    if (file.is_open()) return file;
    if (errno != EINTR) throw system_failure();
    stop_if_interrupted();
  }
}

size_t read_some(int descriptor, char* bytes, size_t most) {
  while (true) {
    if (const ssize_t count = read(descriptor, bytes, most); count >= 0) return count;
    wait_until_ready(descriptor, POLLIN);
  }
}

void write_all(int descriptor, std::string_view bytes) {
  constexpr size_t kMostAtOnce = 1 << 30;  // macOS refuses 2 GiB
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), std::min(bytes.size(), kMostAtOnce));
    count >= 0 ? bytes.remove_prefix(count) : wait_until_ready(descriptor, POLLOUT);
  }
}

}  // namespace vsoc::freia
