#include "freia/sequence.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cinttypes>
#include <filesystem>

namespace vsoc::freia {
namespace {

namespace fs = std::filesystem;
using Files = std::multimap<int64_t, std::string>;

// Returns the number in a name that is `before`, a number with any padding, and `after`.
std::optional<int64_t> number_in(std::string_view name, std::string_view before,
                                 std::string_view after) {
  if (name.size() <= before.size() + after.size() || name.substr(0, before.size()) != before ||
      name.substr(name.size() - after.size()) != after) {
    return {};
  }
  const char *first = name.data() + before.size(), *const end =
                                                       name.data() + name.size() - after.size();
  while (first != end && *first == ' ') ++first;
  int64_t number = 0;
  const auto [stop, fault] = std::from_chars(first, end, number);
  return fault == std::errc() && stop == end && number < INT64_MAX ? std::optional(number)
                                                                   : std::nullopt;
}

// The number may be in the name of a folder on the way.
Files matching_files(const Sequence& sequence) {
  const size_t name_start = sequence.before.rfind('/') + 1;
  const size_t name_end = std::min(sequence.after.find('/'), sequence.after.size());
  const std::string folder = sequence.before.substr(0, name_start);
  const std::string before = sequence.before.substr(name_start);
  const std::string after = sequence.after.substr(0, name_end);
  Files files;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::optional<int64_t> number = number_in(name, before, after);
    if (number && *number >= sequence.start.value_or(INT64_MIN))
      files.emplace(*number, folder + name + sequence.after.substr(name_end));
  }
  if (error && error != std::errc::no_such_file_or_directory)
    throw file_failure("cannot list the folder '" + folder + "': " + error.message());
  return files;
}

// If f1 and f001 both exist, the folder holds two sequences, and the pattern's padding chooses.
void keep_one_sequence(Files& files, const Sequence& sequence) {
  const auto share_number = [](const auto& a, const auto& b) { return a.first == b.first; };
  const auto twin = std::adjacent_find(files.begin(), files.end(), share_number);
  if (twin == files.end()) return;
  const std::string both = "'" + twin->second + "' and '" + std::next(twin)->second + "'";
  const int64_t number = twin->first;
  for (auto each = files.begin(); each != files.end();)
    each = each->second == sequence.name(each->first) ? std::next(each) : files.erase(each);
  if (!files.count(number)) throw file_failure(both + " have the same number; pad it as one does");
}

}  // namespace

// The user's pattern is never given to printf.
Sequence from_pattern(const std::string& pattern) {
  Sequence sequence;
  for (size_t at = 0; at < pattern.size(); ++at) {
    std::string& text = sequence.is_single() ? sequence.before : sequence.after;
    if (pattern[at] != '%' || pattern[++at] == '%') {
      text += pattern[at];
      continue;
    }
    const size_t digits = std::min(pattern.find_first_not_of("0123456789.", at), pattern.size());
    const size_t end = pattern.find_first_not_of('l', digits);
    const std::string width = pattern.substr(at, digits - at);
    if (!sequence.is_single() || end == pattern.npos ||
        std::string_view("diu").find(pattern[end]) == pattern.npos || width.size() > 3 ||
        std::count(width.begin(), width.end(), '.') > 1) {
      throw Invalid("the name '" + pattern +
                    "' may hold one number, such as %d or %03d; write %% for a % sign");
    }
    sequence.number_format = "%" + width + PRId64;
    at = end;
  }
  return sequence;
}

std::string Sequence::name(int64_t number) const {
  char digits[1024] = "";
  if (!is_single()) std::snprintf(digits, sizeof digits, number_format.c_str(), number);
  return before + digits + after;
}

std::map<int64_t, std::string> files_of(const Sequence& sequence) {
  Files files = sequence.is_single() ? Files() : matching_files(sequence);
  keep_one_sequence(files, sequence);
  const int64_t start = sequence.start.value_or(0);
  if (files.empty() || (sequence.start && !files.count(start)))
    files.emplace(start, sequence.name(start));
  return {files.begin(), files.end()};
}

std::string lower_case(std::string text) {
  for (char& letter : text) letter = std::tolower(static_cast<unsigned char>(letter));
  return text;
}

}  // namespace vsoc::freia
