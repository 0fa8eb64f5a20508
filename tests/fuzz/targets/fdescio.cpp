// Bytes as the file `fdescio`. The names that it gives are looked at, and never opened.
#include "freia/fdescio.h"

#include <algorithm>
#include <cstdlib>

using namespace vsoc::freia;

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

// The first name, or the error.
std::string outcome(const std::string& text, bool is_input) {
  try {
    const Sequence sequence = described(text, is_input, 0);
    const std::string first = sequence.name(0);
    require(first.find('\0') == first.npos);
    require((first == sequence.name(UINT32_MAX)) == sequence.is_single());
    return first;
  } catch (const Failure& failure) {
    int line = 0;
    require(std::sscanf(failure.what(), "fdescio:%d: ", &line) == 1);
    require(1 <= line && line <= 1 + std::count(text.begin(), text.end(), '\n') +
                                     std::count(text.begin(), text.end(), '\r'));
    return failure.what();
  }
}

std::string as_on_windows(const std::string& text) {
  std::string saved = "\xef\xbb\xbf";
  for (const char letter : text) saved += letter == '\n' ? "\r\n" : std::string(1, letter);
  return saved;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  const std::string text(bytes, bytes + size);
  const bool is_plain = text.find('\r') == text.npos && text.rfind("\xef\xbb\xbf", 0) != 0;
  for (const bool is_input : {true, false}) {
    const std::string found = outcome(text, is_input);
    if (is_plain) require(found == outcome(as_on_windows(text), is_input));
  }
  return 0;
}
