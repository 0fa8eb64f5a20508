// The names of a channel's files.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "freia/formats.h"

namespace vsoc::freia {

struct Sequence {
  std::string before, after;  // around the number; a single file has only `before`
  std::string number_format;  // for printf, of our own making
  std::optional<int64_t> start;
  std::optional<Format> format;
  bool is_named_by_program = false;  // and not by its user, for a channel's number

  bool is_single() const { return number_format.empty(); }
  std::string name(int64_t number) const;
};

// Throws Invalid.
Sequence from_pattern(const std::string& pattern);

// Lists the files that exist, by their numbers, from the start on. Numbers may be missing.
// If the first file does not exist, it is listed all the same, so that reading it says why.
std::map<int64_t, std::string> files_of(const Sequence& sequence);

std::string lower_case(std::string text);

}  // namespace vsoc::freia
