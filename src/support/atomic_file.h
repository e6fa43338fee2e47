#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace tensorferry {

/// A file that appears at its path whole, on commit(), or not at all. It keeps the permissions of
/// the file that it replaces. Throws FileError.
///
/// Where the file system allows, the draft has no name, so it vanishes however the process ends.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Where the file will be. A symbolic link is written through, not replaced.
  [[nodiscard]] const std::string& path() const { return path_; }
  /// Makes it appear under another name in the same folder.
  void redirect(std::string path) { path_ = std::move(path); }

  void write(std::string_view bytes);
  /// Hands all that was written to the system, so that a full disk shows before commit().
  void flush();
  void commit();

 private:
  void write_now(std::string_view bytes);
  /// Finds a free name for the draft. `create` returns false, with errno, if it cannot use one.
  template <typename Create>
  void name_draft(Create create);

  std::string path_;
  std::string draft_path_;  // Empty while the draft has no name.
  int draft_ = -1;
  std::string unwritten_;
};

}  // namespace tensorferry
