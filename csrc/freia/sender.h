// An output channel: numbered files, one file for one frame, or a pipe for any number of them.
#pragma once

#include "freia/ledger.h"
#include "freia/posix.h"
#include "freia/sequence.h"

namespace vsoc::freia {

class Sender {
 public:
  explicit Sender(Sequence sequence);  // touches no file

  // `type` is that of the file's samples.
  void send(const View& image, Type type, uint32_t index);

 private:
  std::string path_of(uint32_t index) const;
  std::string encoded(const View& image, Type type) const;
  void write_to_stream(const std::string& path, std::string_view bytes);

  const Sequence sequence_;
  Format format_ = Format::kNetpbm;
  bool has_sent_ = false;
  Descriptor stream_;  // it stays open, or a named pipe's reader would see an end after each frame
  Claims claims_;
};

}  // namespace vsoc::freia
