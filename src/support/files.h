#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "support/bytes.h"

namespace tensorferry {

/// Maps a whole file read-only. Throws FileError.
///
/// If the file changes meanwhile, the bytes change with it or become zeros; see `SourceWatch`.
Bytes map_file(const std::filesystem::path& path);

/// Remembers the files that this thread maps while it is the newest watch.
class SourceWatch {
 public:
  SourceWatch();
  ~SourceWatch();
  SourceWatch(const SourceWatch&) = delete;
  SourceWatch& operator=(const SourceWatch&) = delete;

  /// Throws FileError if a file of the newest watch was written to or truncated since it was
  /// mapped.
  static void require_unchanged();
  /// As that, once all is read. What happens to the files afterwards is no error.
  static void conclude();

  struct File;

 private:
  friend Bytes map_file(const std::filesystem::path& path);

  SourceWatch* outer_;
  std::vector<std::shared_ptr<const File>> files_;
};

/// Calls `work`. If a file that it mapped has changed, that is the error, whatever came of it.
template <typename Work>
auto watching_sources(Work work) {
  const SourceWatch watch;
  try {
    auto result = work();
    SourceWatch::require_unchanged();
    return result;
  } catch (const std::exception&) {
    SourceWatch::require_unchanged();
    throw;
  }
}

}  // namespace tensorferry
