// PBM, PGM and PPM, as text (P1 to P3) or binary (P4 to P6), and PAM (P7).
#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <optional>
#include <vector>

#include "freia/formats.h"

namespace vsoc::freia {
namespace {

struct Header {
  char kind;  // the digit after the P
  int width, height, channels, maximum;
  bool starts_with_crlf;
  bool ends_in_crlf;  // of which only the CR has been taken

  bool is_text() const { return kind <= '3'; }
  bool is_bitmap() const { return kind == '1' || kind == '4'; }
  Type type() const { return maximum < 256 ? kUint8 : kUint16; }
  size_t samples() const { return size_t{1} * width * height * channels; }
};

Failure truncated() { return file_failure("it is truncated"); }
Failure damaged_header() { return file_failure("its header is damaged"); }

void skip_line(Input& input) {
  for (int next; next = input.next(), next != EOF && next != '\r' && next != '\n';) input.skip(1);
}

void skip_comment(Input& input) {
  if (input.next() == '#') skip_line(input);
}

void skip_spaces(Input& input) {
  for (skip_comment(input); std::isspace(input.next()); skip_comment(input)) input.skip(1);
}

bool is_at_word_end(Input& input) {
  const int next = input.next();
  return next == EOF || next == '#' || std::isspace(next) || is_netpbm(input);
}

// Stops on the space that ends the number, or on the next image.
std::optional<int> take_number(Input& input) {
  skip_spaces(input);
  int value = 0, digits = 0;
  for (; std::isdigit(input.next()); input.skip(1)) {
    if (++digits > 9) return {};
    value = 10 * value + (input.next() - '0');
  }
  skip_comment(input);
  return digits > 0 && is_at_word_end(input) ? std::optional(value) : std::nullopt;
}

int take_field(Input& input) {
  if (const std::optional<int> value = take_number(input)) return *value;
  throw damaged_header();
}

void skip_blanks(Input& input) {
  while (input.next() == ' ' || input.next() == '\t') input.skip(1);
}

// Each line is a keyword and its value, and the last is ENDHDR.
void take_pam_fields(Input& input, Header& header) {
  std::map<std::string, int> fields;
  const auto is_last = [&] {
    skip_blanks(input);
    return input.starts_with("ENDHDR") && std::isspace(static_cast<uint8_t>(input.peek(7).back()));
  };
  while (!is_last()) {
    std::string line;
    for (; input.next() != '\n'; input.skip(1)) {
      if (input.next() == EOF) throw damaged_header();
      line += input.next();
    }
    input.skip(1);
    char keyword[8], digits[10];
    int end = 0;
    std::sscanf(line.c_str(), "%7[A-Z]%*[ \t]%9[0-9] %n", keyword, digits, &end);
    if (end > 0 && size_t(end) == line.size()) fields[keyword] = std::stoi(digits);
  }
  input.skip(std::strlen("ENDHDR"));
  skip_blanks(input);
  const auto field = [&](const char* keyword) {
    return fields.count(keyword) ? fields[keyword] : throw damaged_header();
  };
  header.width = field("WIDTH"), header.height = field("HEIGHT");
  header.channels = field("DEPTH"), header.maximum = field("MAXVAL");
}

Header take_header(Input& input) {
  const char kind = input.peek(2)[1];
  input.skip(2);
  Header header{kind, 0, 0, kind == '3' || kind == '6' ? 3 : 1, 1, input.starts_with("\r\n"),
                false};
  if (kind == '7') {
    take_pam_fields(input, header);
  } else {
    header.width = take_field(input);
    header.height = take_field(input);
    if (!header.is_bitmap()) header.maximum = take_field(input);
  }
  if (!std::isspace(input.next())) throw damaged_header();
  header.ends_in_crlf = input.starts_with("\r\n");
  input.skip(1);
  if (header.maximum < 1 || header.maximum > 65535) {
    throw file_failure("its maximum value " + std::to_string(header.maximum) +
                       " is not between 1 and 65535");
  }
  if (header.width > kMaxExtent || header.height > kMaxExtent)
    throw file_failure("a side is longer than 2^28 pixels");
  if (header.channels < 1 || header.channels > 4)
    throw file_failure("it has " + std::to_string(header.channels) + " channels, and is not grey");
  return header;
}

int checked(int value, const Header& header) {
  if (value <= header.maximum) return value;
  throw file_failure("it holds the value " + std::to_string(value) + ", above its maximum of " +
                     std::to_string(header.maximum));
}

int take_text_sample(Input& input, const Header& header) {
  skip_spaces(input);
  const int first = input.next();
  if (first == EOF || is_netpbm(input)) throw truncated();
  if (header.is_bitmap() && std::isdigit(first)) {  // bits need no spaces between them
    input.skip(1);
    return first - '0';
  }
  if (const std::optional<int> value = take_number(input)) return *value;
  throw file_failure("a sample is not a number");
}

Image take_text(Input& input, const Header& header) {
  std::vector<uint16_t> values;  // it grows, since a damaged header may state any size
  while (values.size() < header.samples())
    values.push_back(checked(take_text_sample(input, header), header));
  skip_spaces(input);
  const bool has_digits = std::isdigit(input.next());
  while (std::isdigit(input.next())) input.skip(1);
  if (has_digits && (header.is_bitmap() || is_at_word_end(input))) {
    throw file_failure("it holds more than the " + std::to_string(values.size()) +
                       " samples that its header states");
  }
  Image samples(header.width * header.channels, header.height, header.type());
  with_type(samples.type, [&](auto zero) {
    std::copy(values.begin(), values.end(), samples.row<decltype(zero)>(0));
  });
  return samples;
}

Image unpacked(const uint8_t* bytes, const Header& header) {
  Image samples(header.width * header.channels, header.height, header.type());
  if (samples.empty()) return samples;
  if (header.is_bitmap()) {
    for (int y = 0; y < samples.height; ++y, bytes += (samples.width + 7) / 8) {
      for (int x = 0; x < samples.width; ++x) samples.set(x, y, bytes[x / 8] >> (7 - x % 8) & 1);
    }
  } else if (samples.type == kUint8) {
    std::memcpy(samples.data, bytes, samples.bytes());
  } else {
    auto* const words = samples.row<uint16_t>(0);
    for (size_t index = 0, count = samples.pixels(); index < count; ++index)
      words[index] = bytes[2 * index] << 8 | bytes[2 * index + 1];
  }
  return samples;
}

int greatest(const Image& image) {
  return with_type(image.type, [&](auto most) -> int {
    const auto* const samples = image.row<decltype(most)>(0);
    for (size_t index = 0; index < image.pixels(); ++index) most = std::max(most, samples[index]);
    return most;
  });
}

Image take_binary(Input& input, const Header& header) {
  const size_t length = header.is_bitmap() ? (header.width + size_t{7}) / 8 * header.height
                                           : header.samples() * bytes_of(header.type());
  // The format has one byte after the header, but programs on Windows write two.
  const bool has_two =
      header.ends_in_crlf && (header.starts_with_crlf || input.peek(length + 1).size() > length);
  if (has_two) input.skip(1);
  const std::string_view bytes = input.peek(length);
  if (bytes.size() < length) throw truncated();
  Image samples = unpacked(reinterpret_cast<const uint8_t*>(bytes.data()), header);
  input.skip(length);
  if (has_two && input.next() != EOF && !starts_netpbm(input))
    throw file_failure("it is damaged: it was written or copied as text, with CRLF");
  if (header.maximum < range_of(samples.type).high) checked(greatest(samples), header);
  return samples;
}

}  // namespace

bool is_netpbm(Input& input) {
  if (input.next() != 'P') return false;
  const std::string_view start = input.peek(3);
  return start.size() == 3 && '1' <= start[1] && start[1] <= '7' &&
         (start[2] == '#' || std::isspace(static_cast<unsigned char>(start[2])));
}

bool starts_netpbm(Input& input) {
  if (input.next() == 0xef && input.starts_with("\xef\xbb\xbf")) input.skip(3);
  while (std::isspace(input.next())) input.skip(1);
  return is_netpbm(input);
}

Frame decode_netpbm(Input& input) {
  const Header header = take_header(input);
  Image samples = header.is_text() ? take_text(input, header) : take_binary(input, header);
  Image grey = only_grey(std::move(samples), header.channels, header.maximum);
  if (!header.is_bitmap()) return {std::move(grey), header.maximum, Format::kNetpbm};
  uint8_t* const pixels = grey.row<uint8_t>(0);
  std::transform(pixels, pixels + grey.pixels(), pixels,
                 [](bool is_ink) { return is_ink ? 0 : 255; });
  return {std::move(grey), 255, Format::kNetpbm};
}

std::string encode_pgm(const View& image, int white) {
  std::string data = "P5\n" + std::to_string(image.width) + " " + std::to_string(image.height) +
                     "\n" + std::to_string(white) + "\n";
  const size_t start = data.size();
  data.reserve(start + image.bytes());
  for (int y = 0; y < image.height; ++y) data.append(image.row<char>(y), image.row_bytes());
  if (image.type != kUint8) {
    for (size_t at = start; at < data.size(); at += 2) std::swap(data[at], data[at + 1]);
  }
  return data;
}

}  // namespace vsoc::freia
