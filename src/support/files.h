#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "support/bytes.h"

namespace tensorferry {

/// Maps a whole file read-only. Throws FileError.
Bytes map_file(const std::string& path);

/// A file that appears at its path whole, on commit(), or not at all. Throws FileError.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  std::string path_;
  std::string draft_path_;
  std::FILE* draft_ = nullptr;
};

}  // namespace tensorferry
