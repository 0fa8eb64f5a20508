#include <algorithm>
#include <cctype>
#include <cstring>

#include "freia/call.h"
#include "freia/files.h"

namespace vsoc::freia {
namespace {

Failure damaged(const std::string& reason) { return Failure(FREIA_TRANSMIT_ERROR, reason); }

struct Text {
  std::string_view rest;

  bool at_space() const {
    return !rest.empty() && std::isspace(static_cast<unsigned char>(rest[0]));
  }

  void skip_comment() {
    if (rest.substr(0, 1) == "#")
      rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
  }

  // Stops on the space that ends the number.
  std::optional<int> number() {
    for (skip_comment(); at_space(); skip_comment()) rest.remove_prefix(1);
    int value = 0, digits = 0;
    for (; !rest.empty() && '0' <= rest[0] && rest[0] <= '9'; rest.remove_prefix(1)) {
      if (++digits > 9) return {};
      value = 10 * value + (rest[0] - '0');
    }
    skip_comment();
    if (digits == 0 || !(rest.empty() || at_space())) return {};
    return value;
  }
};

bool is_netpbm(std::string_view data) {
  return data.size() > 2 && data[0] == 'P' && std::string_view("2356").find(data[1]) != data.npos &&
         (data[2] == '#' || Text{data.substr(2)}.at_space());
}

int greatest(const Image& image) {
  return with_type(image.type, [&](auto most) -> int {
    const auto* const samples = image.row<decltype(most)>(0);
    for (size_t index = 0; index < image.pixels(); ++index) most = std::max(most, samples[index]);
    return most;
  });
}

}  // namespace

Image decode_pgm(std::string_view data) {
  const bool is_text = data[1] == '2';
  Text text{data.substr(2)};
  const auto width = text.number(), height = text.number(), maximum = text.number();
  if (!is_netpbm(data) || !width || !height || !maximum || !text.at_space())
    throw damaged("its header is damaged");
  if (*maximum < 1 || *maximum > 65535) {
    throw damaged("its maximum value " + std::to_string(*maximum) + " is not between 1 and 65535");
  }
  if (*width > kMaxExtent || *height > kMaxExtent)
    throw damaged("a side is longer than 2^28 pixels");
  const bool has_crlf = text.rest.substr(0, 2) == "\r\n";
  text.rest.remove_prefix(1);
  const Type type = *maximum < 256 ? kUint8 : kUint16;
  const size_t count = static_cast<size_t>(*width) * *height;
  const size_t room = is_text ? (text.rest.size() + 1) / 2 : text.rest.size() / bytes_of(type);
  if (room < count) throw damaged("it is truncated");
  if (const size_t spare = is_text ? 0 : text.rest.size() - count * bytes_of(type)) {
    // The format has one byte after the header, but programs on Windows write two.
    if (has_crlf && spare > 1)
      throw damaged("it is damaged: it was written or copied as text, with CRLF");
    if (has_crlf) text.rest.remove_prefix(1);
    if (!has_crlf && is_netpbm(text.rest.substr(text.rest.size() - spare)))
      throw damaged("it holds several images, not one; save each in a file of its own");
  }
  const auto check = [&](int value) {
    if (value <= *maximum) return value;
    throw damaged("it holds the value " + std::to_string(value) + ", above its maximum of " +
                  std::to_string(*maximum));
  };

  Image image(*width, *height, type);
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.rest.data());
  if (is_text) {
    for (size_t index = 0; index < count; ++index) {
      const auto value = text.number();
      if (!value) throw damaged(text.rest.empty() ? "it is truncated" : "a sample is not a number");
      image.set(index % *width, index / *width, check(*value));
    }
  } else if (type == kUint8) {
    std::memcpy(image.data, bytes, count);
  } else {
    auto* const samples = image.row<uint16_t>(0);
    for (size_t index = 0; index < count; ++index)
      samples[index] = bytes[2 * index] << 8 | bytes[2 * index + 1];
  }
  if (*maximum < range_of(type).high) check(greatest(image));
  return image;
}

std::string encode_pgm(const View& image) {
  std::string data = "P5\n" + std::to_string(image.width) + " " + std::to_string(image.height) +
                     (image.type == kUint8 ? "\n255\n" : "\n65535\n");
  const size_t start = data.size();
  data.reserve(start + image.bytes());
  for (int y = 0; y < image.height; ++y) data.append(image.row<char>(y), image.row_bytes());
  if (image.type != kUint8) {
    for (size_t at = start; at < data.size(); at += 2) std::swap(data[at], data[at + 1]);
  }
  return data;
}

}  // namespace vsoc::freia
