// Which files a channel stands for.
#pragma once

#include "freia/sequence.h"

namespace vsoc::freia {

// Returns what the text of `fdescio` says of a channel. Throws Failure, which names the line.
Sequence described(const std::string& text, bool is_input, uint32_t channel);

// Returns a channel's files from the environment, the file `fdescio`, or the default.
Sequence sequence_for(bool is_input, uint32_t channel);

}  // namespace vsoc::freia
