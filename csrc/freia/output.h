// Writing a file whole or not at all. These throw Failure with just the reason.
#pragma once

#include <string>
#include <string_view>

namespace vsoc::freia {

// Returns whether it is a pipe, a device or a name such as /dev/stdout, which is written in place.
bool is_stream(const std::string& path);

// The file keeps its mode and, where that is allowed, its owner. A link stays a link.
void replace_file(const std::string& path, std::string_view bytes);

}  // namespace vsoc::freia
