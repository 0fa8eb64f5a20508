// Grey images in PNG and Netpbm's formats, never rescaled. Their 16-bit samples are kUint16.
// These functions throw Failure with just the reason.
#pragma once

#include <string>
#include <string_view>

#include "freia/input.h"

namespace vsoc::freia {

enum class Format { kNetpbm, kPng };

struct Frame {
  Image pixels;
  int white;  // the maximum that the file states, or else that of its depth
  Format format;
};

// Takes the next image, in whichever format it is. A file or a pipe may hold several in a row.
Frame decode_image(Input& input);
Frame decode_netpbm(Input& input);
Frame decode_png(Input& input);

// Skips from an image's end to the next one, if any. Other bytes may only come at the end.
bool find_next_image(Input& input, Format last);

bool is_netpbm(Input& input);
bool starts_netpbm(Input& input);  // skips a text editor's byte-order mark and spaces first

std::string encode_pgm(const View& image, int white);
std::string encode_png(const View& image);

// Returns the grey of an image with 1 to 4 channels for each pixel: grey or RGB, and then alpha.
// Throws if that would lose colour or transparency.
Image only_grey(Image samples, int channels, int opaque);
inline Failure colour_failure() { return file_failure("it is a colour image, not a grey one"); }
inline Failure transparency_failure() {
  return file_failure("it has an alpha channel, and is not opaque");
}

Image upright(Image stored, std::string_view exif);

}  // namespace vsoc::freia
