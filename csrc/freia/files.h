// Grey PNG and PGM files, never rescaled. Their 16-bit samples are kUint16.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "morpho/image.h"

namespace vsoc::freia {

enum class Format { kPgm, kPng };

// These throw Failure, and name the file.
std::string read_file(const std::string& path, size_t most_bytes = SIZE_MAX);
morpho::Image read_image(const std::string& path);  // whatever its name
Format format_for(const std::string& path, std::optional<Format> otherwise = {});
void write_image(const std::string& path, Format format,
                 const morpho::View& image);  // whole or not at all

// These throw Failure with just the reason.
morpho::Image decode_image(std::string_view data);  // in either format
morpho::Image decode_pgm(std::string_view data);
morpho::Image decode_png(std::string_view data);
std::string encode_pgm(const morpho::View& image);
std::string encode_png(const morpho::View& image);

morpho::Image upright(morpho::Image stored, std::string_view exif);

}  // namespace vsoc::freia
