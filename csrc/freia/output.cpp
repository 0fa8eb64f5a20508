// The bytes go to a draft in the same folder, which then takes the file's name. On Linux the draft
// has no name while it is written, so it vanishes however the process ends.
#include "freia/output.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <random>

#include "freia/posix.h"

namespace vsoc::freia {
namespace {

namespace fs = std::filesystem;
using OldFile = std::optional<struct stat>;

// While one exists, a signal that would end the process waits. Blocking would not do, since any
// other thread could still receive it.
class DeferredSignals {
 public:
  DeferredSignals() {
    struct sigaction deferring = {};
    deferring.sa_handler = [](int number) { received_ = number; };
    deferring.sa_flags = SA_RESTART;
    sigemptyset(&deferred_);
    for (const int number : kSignals) {
      struct sigaction usual = {};
      if (sigaction(number, nullptr, &usual) != 0 || usual.sa_handler != SIG_DFL) continue;
      sigaddset(&deferred_, number);
      sigaction(number, &deferring, nullptr);
    }
  }
  ~DeferredSignals() {
    for (const int number : kSignals) {
      if (sigismember(&deferred_, number)) signal(number, SIG_DFL);
    }
    if (const int number = received_.exchange(0)) kill(getpid(), number);
  }

 private:
  static constexpr int kSignals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
  static inline std::atomic<int> received_{0};
  const std::lock_guard<std::mutex> lock_{fork_safe_mutex<DeferredSignals>()};
  sigset_t deferred_;
};

// A draft's name is random, because containers that share a folder also share process numbers.
fs::path draft_name(const fs::path& folder) {
  std::random_device random;
  char name[32];
  std::snprintf(name, sizeof name, ".%08x%08x.part", random(), random());
  return folder / name;
}

// Nobody else may read a draft until it has the mode of the file that it replaces.
mode_t first_mode(const OldFile& old) { return old ? 0600 : 0666; }

void fill_draft(const Descriptor& draft, std::string_view bytes, const OldFile& old) {
  write_all(draft.get(), bytes);
  if (!old) return;
  // Only root may give a file away, and some file systems have no modes.
  const bool has_group = fchown(draft.get(), old->st_uid, old->st_gid) == 0 ||
                         fchown(draft.get(), static_cast<uid_t>(-1), old->st_gid) == 0;
  const mode_t mode = old->st_mode & 0777;
  const mode_t group_as_others = (mode & ~070) | (mode & 07) << 3;
  fchmod(draft.get(), has_group ? mode : group_as_others);
}

// A network file system may report a full disk only on closing.
void rename_draft(Descriptor draft, const fs::path& name, const fs::path& target) {
  if (close(draft.release()) == 0 && std::rename(name.c_str(), target.c_str()) == 0) return;
  const Failure failure = system_failure();
  unlink(name.c_str());
  throw failure;
}

#ifdef O_TMPFILE
// Returns false if the file system has no nameless files, or /proc is not there to link one.
bool replace_by_nameless_draft(const fs::path& folder, const fs::path& target,
                               std::string_view bytes, const OldFile& old) {
  Descriptor draft(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, first_mode(old)));
  if (!draft.is_open()) return false;
  fill_draft(draft, bytes, old);
  const std::string source = "/proc/self/fd/" + std::to_string(draft.get());
  const auto link_as = [&](const fs::path& name) {
    return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  if (!old && link_as(target)) return true;
  const fs::path name = draft_name(folder);  // since a link never replaces a file
  const DeferredSignals while_it_has_a_name;
  if (!link_as(name)) return false;
  rename_draft(std::move(draft), name, target);
  return true;
}
#endif

void replace_by_named_draft(const fs::path& folder, const fs::path& target, std::string_view bytes,
                            const OldFile& old) {
  const fs::path name = draft_name(folder);
  const DeferredSignals while_it_has_a_name;
  Descriptor draft(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, first_mode(old)));
  if (!draft.is_open()) throw system_failure();
  try {
    fill_draft(draft, bytes, old);
  } catch (...) {
    unlink(name.c_str());
    throw;
  }
  rename_draft(std::move(draft), name, target);
}

}  // namespace

bool is_stream(const std::string& path) {
  std::error_code error;
  return descriptor_named(path) || fs::is_other(path, error);
}

void replace_file(const std::string& path, std::string_view bytes) {
  const fs::path target = link_target(path);
  const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
  OldFile old;
  if (struct stat status; stat(target.c_str(), &status) == 0) old = status;
  // Renaming would get round a file's write protection.
  if (old && access(target.c_str(), W_OK) != 0) throw system_failure();
#ifdef O_TMPFILE
  if (replace_by_nameless_draft(folder, target, bytes, old)) return;
#endif
  replace_by_named_draft(folder, target, bytes, old);
}

}  // namespace vsoc::freia
