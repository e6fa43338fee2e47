#include "support/drafts.h"

#include <fmt/core.h>

#include <atomic>
#include <utility>

#include "support/os/failure.h"
#include "support/os/file_system.h"
#include "support/os/program.h"
#include "support/paths.h"

namespace tensorferry {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = "tensorferry-";
constexpr std::string_view kDraftSuffix = ".partial";
/// A folder is locked through a file in it.
constexpr std::string_view kLockFile = "lock";

void remove_if_abandoned(const fs::path& draft) {
  if (!os::may_be_own(draft)) return;
  os::LockedFile lock;
  if (!lock.take_over(is_real_folder(draft) ? draft / kLockFile : draft)) return;
  os::remove_tree(draft);
  // On NFS and Windows, a folder stays while a file that was in it is open.
  lock.close();
  os::remove_tree(draft);
}

}  // namespace

fs::path name_draft(const fs::path& folder,
                    const std::function<std::error_code(const fs::path&)>& create,
                    std::error_code& error) {
  // No name is used twice, so one that was seen abandoned cannot be in use by the time it goes.
  static std::atomic<int> count;
  while (true) {
    fs::path name =
        folder / fmt::format("{}{}-{}{}", kDraftPrefix, os::process_id(), count++, kDraftSuffix);
    error = create(name);
    if (!error) return name;
    if (error != std::errc::file_exists) return {};
  }
}

bool is_draft(const fs::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with(kDraftPrefix) && name.ends_with(kDraftSuffix) &&
         name.find_first_not_of("0123456789-", kDraftPrefix.size()) ==
             name.size() - kDraftSuffix.size();
}

void remove_abandoned_drafts(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder / ".", error), end; entry != end;
       entry.increment(error)) {
    if (is_draft(entry->path())) remove_if_abandoned(entry->path());
  }
}

DraftFolder::DraftFolder(const fs::path& parent) {
  remove_abandoned_drafts(parent);
  const auto create = [&](const fs::path& name) {
    if (const std::error_code error = os::make_private_folder(name)) return error;
    const std::error_code error = lock_.create(name / kLockFile);
    const bool was_taken_for_abandoned = error == std::errc::no_such_file_or_directory;
    return was_taken_for_abandoned ? std::make_error_code(std::errc::file_exists) : error;
  };
  std::error_code error;
  path_ = name_draft(parent, create, error);
  if (error) os::fail_to("write in", parent, error);
}

DraftFolder::~DraftFolder() {
  lock_.close();
  if (!path_.empty()) os::remove_tree(path_);
}

bool DraftFolder::move_to(const fs::path& parent) {
  const fs::path moved = parent / path_.filename();
  if (is_present(moved) || os::rename(path_, moved)) return false;
  path_ = moved;
  return true;
}

fs::path DraftFolder::keep() {
  fs::path kept = std::exchange(path_, {});
  fs::path renamed = fs::path(kept).replace_extension(".kept");
  if (!os::rename(kept, renamed)) return renamed;
  lock_.close();  // Windows renames no folder with an open file in it.
  return os::rename(kept, renamed) ? kept : renamed;
}

}  // namespace tensorferry
