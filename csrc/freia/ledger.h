// What the channels of this process have read, written and lost.
//
// A FREIA application gets its files' names from outside, and often ignores statuses, so the
// runtime keeps it from destroying a file or hiding a loss. Compiled scripts and Python name their
// own files and check every status, so there a file is protected only while its channel is open.
#pragma once

#include <sys/types.h>

#include <string>
#include <utility>
#include <vector>

#include "freia/call.h"

namespace vsoc::freia {

using FileId = std::pair<dev_t, ino_t>;

enum class Role {
  kInput,
  kResult,
  kScratch,  // written in this run, and free to be written again
};

// The files of one channel.
class Claims {
 public:
  Claims() = default;
  Claims(const Claims&) = delete;
  ~Claims();

  void add_input(const std::string& path);
  // A file that the program names itself may be written again once its channel is closed.
  void add_output(const std::string& path, bool is_named_by_program);
  void add_white(Type type, int white);

 private:
  void add(const std::string& path, Role while_open, Role afterwards);

  std::vector<FileId> until_closed_;
};

// In `program a.png a.png` one argument is an input, or both are outputs. No such file is written.
void note_arguments(int argc, char** argv);

bool is_own_output(const std::string& path);

// Throws Failure, with just the reason, if the file is an input or an earlier result.
void require_unclaimed(const std::string& path, bool only_appends);

// Returns the greatest maximum that the inputs of this type have stated, or 0 if there were none.
int white_of_inputs(Type type);

// Keeps an application from ending with the status 0.
void note_lost_frame() noexcept;

}  // namespace vsoc::freia
