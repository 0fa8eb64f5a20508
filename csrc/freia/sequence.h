#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "freia/files.h"

namespace vsoc::freia {

// The names of a channel's files.
struct Sequence {
  std::string before, after;  // around the number; a single file has only `before`
  std::string number_format;  // for printf, of our own making
  int64_t start = 0;
  std::optional<Format> format;

  bool is_single() const { return number_format.empty(); }
  std::string name(int64_t frame) const;
};

struct Description {
  Sequence sequence;
  std::vector<std::string> warnings;
};

// What this text of the file `fdescio` says of a channel. Throws Failure, which names the line.
Description described(const std::string& text, bool is_input, uint32_t channel);

// From the environment, the file `fdescio`, or the default.
Sequence sequence_for(bool is_input, uint32_t channel);

}  // namespace vsoc::freia
