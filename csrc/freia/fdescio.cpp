#include "freia/fdescio.h"

#include <cstdlib>
#include <filesystem>
#include <map>

namespace vsoc::freia {
namespace {

constexpr char kDescription[] = "fdescio", kSpaces[] = " \t\r\n\f\v", kDigits[] = "0123456789";
constexpr size_t kMostBytes = 64 << 10;

struct Setting {
  std::string value;
  int line;
};
using Block = std::map<std::string, Setting>;

std::string place(int line) { return kDescription + (":" + std::to_string(line)) + ": "; }

Failure at_line(int line, const std::string& message, freia_status status = FREIA_INVALID_PARAM) {
  return Failure(status, place(line) + message);
}

bool is_number(const std::string& text) {
  return !text.empty() && text.size() <= 10 && text.find_first_not_of(kDigits) == text.npos;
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
      const std::string name = channel_name();
      if (result.count(name)) throw at_line(line_, "'" + name + "' is described twice");
      Block& block = result[name];
      for (expect('{'); !take('}');) {
        const std::string key = lower_case(word("a key or '}'"));
        if (block.count(key)) throw at_line(line_, "the key '" + key + "' is given twice");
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

  // A misspelt channel would quietly get the default files.
  std::string channel_name() {
    const std::string written = word("a channel such as fdin0"), name = lower_case(written);
    const size_t digits = name.find_last_not_of(kDigits) + 1;
    const std::string side = name.substr(0, digits), number = name.substr(digits);
    if ((side != "fdin" && side != "fdout") || !is_number(number))
      throw at_line(line_, "'" + written + "' is not a channel such as fdin0 or fdout0");
    return side + std::to_string(std::stoll(number));
  }

  std::string value() {
    const char quote = take('"') ? '"' : take('\'') ? '\'' : '\0';
    const std::string found = until(quote ? quote + std::string("\r\n") : ";}#\r\n");
    if (!quote) return found.substr(0, found.find_last_not_of(kSpaces) + 1);
    if (text_[at_] != quote) throw at_line(line_, "the quote is not closed");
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

Format format_of_type(const Setting& setting) {
  const std::string type = lower_case(setting.value);
  if (type == "pgm" || type == "png") return type == "png" ? Format::kPng : Format::kNetpbm;
  if (type == "v4l" || type == "sdl") {
    throw at_line(setting.line, "the type '" + type + "' is not available; use pgm or png files",
                  FREIA_NOT_IMPLEMENTED);
  }
  throw at_line(setting.line, "the type '" + setting.value + "' is not pgm or png");
}

Sequence from_block(const Block& block, Sequence sequence) {
  if (const auto file = block.find("file"); file != block.end()) {
    try {
      sequence = from_pattern(file->second.value);
    } catch (const Invalid& wrong) {
      throw at_line(file->second.line, wrong.what());
    }
  }
  // The type comes first, since a camera has keys of its own.
  if (block.count("type")) sequence.format = format_of_type(block.at("type"));
  for (const auto& [key, setting] : block) {
    const auto& [value, line] = setting;
    if (key == "start") {
      if (!is_number(value)) throw at_line(line, "the start '" + value + "' is not a frame number");
      sequence.start = std::stoll(value);
    } else if (key == "dir") {
      if (!value.empty() && sequence.before.rfind('/', 0) != 0)
        sequence.before.insert(0, value + "/");
    } else if (key != "file" && key != "type") {
      throw at_line(line, "the key '" + key + "' is not type, dir, file or start");
    }
  }
  return sequence;
}

}  // namespace

Sequence described(const std::string& text, bool is_input, uint32_t channel) {
  auto blocks = Parser(text).blocks();
  return from_block(blocks[(is_input ? "fdin" : "fdout") + std::to_string(channel)],
                    default_for(is_input, channel));
}

Sequence sequence_for(bool is_input, uint32_t channel) {
  const std::string variable = (is_input ? "FREIA_IN" : "FREIA_OUT") + std::to_string(channel);
  const char* const chosen = std::getenv(variable.c_str());
  if (chosen && *chosen) return from_pattern(chosen);
  std::error_code error;
  if (!std::filesystem::exists(std::filesystem::symlink_status(kDescription, error)))
    return default_for(is_input, channel);
  return described(read_file(kDescription, kMostBytes), is_input, channel);
}

}  // namespace vsoc::freia
