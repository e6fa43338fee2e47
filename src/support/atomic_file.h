#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "support/os/locked_file.h"

namespace tensorferry {

/// A file that appears at its path whole, on commit(), or not at all. It keeps the permissions of
/// the file that it replaces, and is on the disk before that one goes. Throws FileError.
///
/// Where the file system allows, the draft has no name, so it vanishes however the process ends.
class AtomicFile {
 public:
  /// A symbolic link is written through, not replaced.
  explicit AtomicFile(std::string path);
  /// Drafts in `folder`, for a path whose own folder may not exist yet. It must be redirected.
  AtomicFile(std::string path, std::filesystem::path folder, bool is_durable);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Where the file will be.
  [[nodiscard]] const std::string& path() const { return path_; }
  /// Makes it appear under another name on the same file system.
  void redirect(std::string path) { path_ = std::move(path); }

  void write(std::string_view bytes);
  /// The slow part of commit(), in which a full disk shows.
  void finish();
  void commit();

 private:
  void check(std::error_code error) const;
  void open_draft();
  void write_now(std::string_view bytes);

  std::string path_;
  std::filesystem::path folder_;
  std::filesystem::path draft_path_;  // Empty while the draft has no name.
  os::LockedFile draft_;
  bool is_durable_ = false;
  int64_t size_ = 0;
  int64_t reserved_ = 0;
  std::string unwritten_;
};

}  // namespace tensorferry
