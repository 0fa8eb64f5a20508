#include "freia/sequence.h"

#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdlib>
#include <map>

#include "freia/call.h"

namespace vsoc::freia {
namespace {

constexpr char kDescription[] = "fdescio", kSpaces[] = " \t\r\n\f\v", kDigits[] = "0123456789";
constexpr size_t kMostBytes = 64 << 10;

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

struct Setting {
  std::string value;
  int line;
};
using Block = std::map<std::string, Setting>;

std::string place(int line) { return kDescription + (":" + std::to_string(line)) + ": "; }

Failure at_line(int line, const std::string& message, freia_status status = FREIA_INVALID_PARAM) {
  return Failure(status, place(line) + message);
}

//   file:  (NAME "{" (KEY "=" value ";")* "}")*
//   value: any text on one line, with or without quotes
class Parser {
 public:
  explicit Parser(std::string text) : text_(std::move(text)) {
    if (text_.find('\0') != text_.npos) throw at_line(1, "save the file as UTF-8");
    if (text_.rfind("\xef\xbb\xbf", 0) == 0) at_ = 3;
  }

  std::map<std::string, Block> blocks() {
    std::map<std::string, Block> result;
    while (skip(), at_ < text_.size()) {
      const std::string name = word("a channel such as fdin0");
      if (result.count(name)) throw at_line(line_, "'" + name + "' is described twice");
      Block& block = result[name];
      for (expect('{'); !take('}');) {
        const std::string key = word("a key or '}'");
        expect('=');
        block[key] = {value(), line_};
        if (const int line = line_; !take(';') && text_[at_] != '}')
          throw at_line(line, "expected ';'");
      }
      take(';');
    }
    return result;
  }

 private:
  void skip() {
    for (bool in_comment = false; at_ < text_.size(); ++at_) {
      const char letter = text_[at_];
      const bool ends_line = letter == '\n' || (letter == '\r' && text_[at_ + 1] != '\n');
      in_comment = letter == '#' || (in_comment && !ends_line);
      if (!in_comment && std::string_view(kSpaces).find(letter) == text_.npos) return;
      line_ += ends_line;
    }
  }

  bool take(char letter) {
    skip();
    return text_[at_] == letter && ++at_;
  }

  void expect(char letter) {
    if (!take(letter)) throw at_line(line_, std::string("expected '") + letter + "'");
  }

  std::string until(const std::string& ends) {
    const size_t start = at_;
    at_ = std::min(text_.find_first_of(ends, at_), text_.size());
    return text_.substr(start, at_ - start);
  }

  std::string word(const std::string& what) {
    skip();
    const std::string found = until(kSpaces + std::string("{}=;#"));
    if (found.empty()) throw at_line(line_, "expected " + what);
    return found;
  }

  std::string value() {
    const bool is_quoted = take('"');
    const std::string found = until(is_quoted ? "\"\r\n" : ";}#\r\n");
    if (!is_quoted) return found.substr(0, found.find_last_not_of(kSpaces) + 1);
    if (text_[at_] != '"') throw at_line(line_, "the quote is not closed");
    ++at_;
    return found;
  }

  std::string text_;
  size_t at_ = 0;
  int line_ = 1;
};

Sequence default_for(bool is_input, uint32_t channel) {
  const std::string number = std::to_string(channel);
  return from_pattern(is_input ? "input" + number + ".png" : "output" + number + "_%d.png");
}

Description from_block(const Block& block, Sequence sequence) {
  if (const auto file = block.find("file"); file != block.end()) {
    try {
      sequence = from_pattern(file->second.value);
    } catch (const Invalid& wrong) {
      throw at_line(file->second.line, wrong.what());
    }
  }
  std::vector<std::string> warnings;
  for (const auto& [key, setting] : block) {
    const auto& [value, line] = setting;
    if (key == "type" && (value == "v4l" || value == "sdl")) {
      throw at_line(line, "the type '" + value + "' is not available; use pgm or png files",
                    FREIA_NOT_IMPLEMENTED);
    } else if (key == "type") {
      if (value != "pgm" && value != "png")
        throw at_line(line, "the type '" + value + "' is not pgm or png");
      sequence.format = value == "png" ? Format::kPng : Format::kPgm;
    } else if (key == "start") {
      if (value.empty() || value.size() > 10 || value.find_first_not_of(kDigits) != value.npos) {
        throw at_line(line, "the start '" + value + "' is not a frame number");
      }
      sequence.start = std::stoll(value);
    } else if (key == "dir") {
      if (!value.empty() && sequence.before.rfind('/', 0) != 0)
        sequence.before.insert(0, value + "/");
    } else if (key != "file") {
      warnings.push_back(place(line) + "warning: the key '" + key +
                         "' is not type, dir, file or start, and is ignored");
    }
  }
  return {sequence, warnings};
}

}  // namespace

std::string Sequence::name(int64_t frame) const {
  char number[1024] = "";
  if (!is_single()) std::snprintf(number, sizeof number, number_format.c_str(), start + frame);
  return before + number + after;
}

Description described(const std::string& text, bool is_input, uint32_t channel) {
  auto blocks = Parser(text).blocks();
  return from_block(blocks[(is_input ? "fdin" : "fdout") + std::to_string(channel)],
                    default_for(is_input, channel));
}

Sequence sequence_for(bool is_input, uint32_t channel) {
  const std::string variable = (is_input ? "FREIA_IN" : "FREIA_OUT") + std::to_string(channel);
  const char* const chosen = std::getenv(variable.c_str());
  if (chosen && *chosen) return from_pattern(chosen);
  if (access(kDescription, F_OK) != 0) return default_for(is_input, channel);
  const Description found = described(read_file(kDescription, kMostBytes), is_input, channel);
  for (const std::string& warning : found.warnings) std::fprintf(stderr, "%s\n", warning.c_str());
  return found.sequence;
}

}  // namespace vsoc::freia
