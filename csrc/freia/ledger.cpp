#include "freia/ledger.h"

#include <stdlib.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <set>

#include "freia/posix.h"

namespace vsoc::freia {
namespace {

namespace fs = std::filesystem;

struct Claim {
  fs::path path;  // to tell the file from a later one with the same inode
  Role role;
  const Claims* until_closed;  // null if it lasts as long as the process
};

struct Ledger {
  std::multimap<FileId, Claim> files;
  std::map<std::pair<const Claims*, Type>, int> whites;  // null stands for channels of the past
  std::multiset<fs::path> arguments;
};

std::atomic<freia_caller_> caller{FREIA_APPLICATION_};
std::atomic<pid_t> process_with_loss{0};

Ledger& the_ledger() {
  static auto& ledger = *new Ledger;  // channels may be closed while the process ends
  return ledger;
}

template <class Action>
auto with_ledger(Action action) {
  const std::lock_guard lock(fork_safe_mutex<Ledger>());
  return action(the_ledger());
}

// Pipes and devices have no identity, since writing to them replaces nothing.
std::optional<FileId> id_of(const fs::path& path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return FileId{status.st_dev, status.st_ino};
}

template <class Test>
void erase_claims(Ledger& ledger, FileId id, Test test) {
  for (auto [each, end] = ledger.files.equal_range(id); each != end;)
    each = test(each->second) ? ledger.files.erase(each) : std::next(each);
}

bool has_role(const std::string& path, Role role) {
  const std::optional<FileId> id = id_of(path);
  return id && with_ledger([&](Ledger& ledger) {
           const auto [first, end] = ledger.files.equal_range(*id);
           return std::any_of(first, end, [&](const auto& each) {
             return each.second.role == role && id_of(each.second.path) == id;
           });
         });
}

// The program may change its folder. A name that stays relative still serves until then.
fs::path lasting_name(const std::string& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  return error ? fs::path(path) : absolute;
}

// Returns one name for a file, whatever links lead there, also before it is made.
fs::path real_name(const std::string& path) {
  std::error_code error;
  const fs::path name = lasting_name(path), real = fs::weakly_canonical(name, error);
  return error ? name : real;
}

bool is_given_twice(const std::string& path) {
  return with_ledger([&](Ledger& ledger) {
    return ledger.arguments.size() > 1 && ledger.arguments.count(real_name(path)) > 1;
  });
}

void explain_exit() {
  std::fputs("freia: error: a frame was lost, as said above, so the exit status is 1\n", stderr);
}

}  // namespace

Claims::~Claims() {
  with_ledger([&](Ledger& ledger) {
    for (const FileId& id : until_closed_)
      erase_claims(ledger, id, [&](const Claim& claim) { return claim.until_closed == this; });
    for (const Type type : {kUint8, kUint16}) ledger.whites.erase({this, type});
  });
}

void Claims::add(const std::string& path, Role while_open, Role afterwards) {
  const std::optional<FileId> id = id_of(path);
  if (!id) return;
  const fs::path name = lasting_name(path);
  with_ledger([&](Ledger& ledger) {
    if (caller == FREIA_APPLICATION_) {
      erase_claims(ledger, *id, [](const Claim& claim) { return !claim.until_closed; });
      ledger.files.insert({*id, {name, afterwards, nullptr}});
      if (while_open == afterwards) return;
    }
    until_closed_.push_back(*id);
    ledger.files.insert({*id, {name, while_open, this}});
  });
}

void Claims::add_input(const std::string& path) {
  add(path, Role::kInput, is_own_output(path) ? Role::kScratch : Role::kInput);
}

void Claims::add_output(const std::string& path, bool is_named_by_program) {
  add(path, Role::kResult, is_named_by_program ? Role::kScratch : Role::kResult);
}

void Claims::add_white(Type type, int white) {
  with_ledger([&](Ledger& ledger) {
    int& greatest = ledger.whites[{caller == FREIA_PYTHON_ ? this : nullptr, type}];
    greatest = std::max(greatest, white);
  });
}

void note_arguments(int argc, char** argv) {
  std::multiset<fs::path> arguments;
  for (int index = 1; argv && index < argc; ++index) {
    if (argv[index]) arguments.insert(real_name(argv[index]));
  }
  with_ledger([&](Ledger& ledger) { ledger.arguments = std::move(arguments); });
}

bool is_own_output(const std::string& path) {
  return has_role(path, Role::kResult) || has_role(path, Role::kScratch);
}

void require_unclaimed(const std::string& path, bool only_appends) {
  if (has_role(path, Role::kInput))
    throw file_failure("it is one of the program's inputs; give the output another name");
  if (!only_appends && is_given_twice(path))
    throw file_failure("two of the program's arguments name it; give the output its own name");
  if (!only_appends && has_role(path, Role::kResult))
    throw file_failure("it holds an earlier frame of this run; give each frame its own name");
}

int white_of_inputs(Type type) {
  return with_ledger([&](Ledger& ledger) {
    int greatest = 0;
    for (const auto& [key, white] : ledger.whites) {
      if (key.second == type) greatest = std::max(greatest, white);
    }
    return greatest;
  });
}

void note_lost_frame() noexcept {
  if (caller != FREIA_APPLICATION_ || process_with_loss.exchange(getpid()) != 0) return;
#ifdef __GLIBC__
  // Only glibc tells a handler the status, and lets it call exit, which runs the other handlers.
  on_exit(
      [](int status, void*) {
        if (status % 256 != 0 || process_with_loss != getpid()) return;
        explain_exit();
        exit(EXIT_FAILURE);
      },
      nullptr);
#else
  atexit([] {
    if (process_with_loss != getpid()) return;
    explain_exit();
    std::fflush(nullptr);
    _Exit(EXIT_FAILURE);
  });
#endif
}

}  // namespace vsoc::freia

void freia_declare_caller_(freia_caller_ kind) {
  if (kind > vsoc::freia::caller) vsoc::freia::caller = kind;
}
