#pragma once

#include <filesystem>
#include <functional>
#include <system_error>

#include "support/os/locked_file.h"

// A draft that needs a name is called "tensorferry-<process>-<number>.partial", and is locked for
// as long as its process lives. So a later run can tell those that a killed one left.
namespace tensorferry {

/// Tries names in `folder` until `create` finds one free, and gives that or sets the error.
std::filesystem::path name_draft(
    const std::filesystem::path& folder,
    const std::function<std::error_code(const std::filesystem::path&)>& create,
    std::error_code& error);

bool is_draft(const std::filesystem::path& path);

/// Removes this user's drafts that no process has in use, as far as it can.
void remove_abandoned_drafts(const std::filesystem::path& folder);

/// A private folder that is removed with all in it: when this ends, or else by a later run.
class DraftFolder {
 public:
  /// Throws FileError.
  explicit DraftFolder(const std::filesystem::path& parent);
  ~DraftFolder();
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Whether it could be moved.
  bool move_to(const std::filesystem::path& parent);
  /// Leaves it under a name that no later run removes, and gives that.
  std::filesystem::path keep();

 private:
  std::filesystem::path path_;
  os::LockedFile lock_;
};

}  // namespace tensorferry
