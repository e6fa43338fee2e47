#include "support/atomic_directory.h"

#include <ranges>
#include <vector>

#include "support/errors.h"
#include "support/os/failure.h"
#include "support/os/file_system.h"
#include "support/paths.h"

namespace tensorferry {
namespace {

namespace fs = std::filesystem;

/// Each holds a descriptor. Until there are more, a killed run leaves nothing behind.
constexpr size_t kMostPending = 64;

/// Renames that can be taken back.
class Moves {
 public:
  void make(const fs::path& from, const fs::path& to) {
    if (is_present(to)) os::fail_to("write", to, std::errc::file_exists);
    fs::rename(from, to);
    made_.emplace_back(from, to);
  }

  /// Stops at the first that fails.
  bool undo() {
    for (; !made_.empty(); made_.pop_back()) {
      if (os::rename(made_.back().second, made_.back().first)) return false;
    }
    return true;
  }

 private:
  std::vector<std::pair<fs::path, fs::path>> made_;
};

}  // namespace

AtomicDirectory::AtomicDirectory(const fs::path& path, fs::path key)
    : path_(resolved(path)), key_(std::move(key)) {
  if (!path_.has_filename()) path_ = path_.parent_path();
  exists_ = is_present(path_);
  if (exists_ && !is_folder(path_)) os::fail_to("write", path, std::errc::not_a_directory);
  home_ = exists_ ? path_ : path_.parent_path();
  if (exists_) remove_abandoned_drafts(path_.parent_path());
}

void AtomicDirectory::add_folder(const fs::path& name) { folders_.insert(name); }

AtomicFile& AtomicDirectory::add_file(const fs::path& name) {
  if (pending_.size() == kMostPending) gather();
  files_.insert(name);
  return pending_.emplace_back((path_ / name).string(), home_, exists_);
}

void AtomicDirectory::gather() {
  for (AtomicFile& file : pending_) file.finish();
  if (!draft_) draft_.emplace(home_);
  for (; !pending_.empty(); pending_.pop_front()) {
    AtomicFile& file = pending_.front();
    const fs::path name = drafted() / fs::path(file.path()).lexically_relative(path_);
    std::error_code shows_at_commit;
    fs::create_directories(name.parent_path(), shows_at_commit);
    file.redirect(name.string());
    file.commit();
  }
}

void AtomicDirectory::commit(const Names& replaced) {
  gather();
  try {
    for (const fs::path& name : folders_) fs::create_directories(drafted() / name);
    if (!exists_) {
      fs::rename(drafted(), path_);
    } else if (!holds_only(replaced) || !swap_whole()) {
      move_one_by_one(replaced);
    }
  } catch (const fs::filesystem_error& error) {
    os::fail_to("write", path_, error.code());
  }
}

bool AtomicDirectory::holds_only(const Names& replaced) const {
  std::error_code error;
  // A shell that stands in a swapped folder would be left in a deleted one.
  if (is_lexically_in(fs::current_path(error), path_)) return false;
  for (fs::recursive_directory_iterator entry(path_, error), end; entry != end;
       entry.increment(error)) {
    if (entry->path() == draft_->path()) {
      entry.disable_recursion_pending();
    } else if (!replaced.contains(entry->path().lexically_relative(path_))) {
      return false;
    }
  }
  return !error;
}

/// Fails for a mount point, in a parent that is read-only, and on file systems such as NFS.
bool AtomicDirectory::swap_whole() {
  for (const fs::path& name : folders_) os::copy_access(path_ / name, drafted() / name);
  os::copy_access(path_, drafted());
  os::sync_folder(drafted());
  if (!draft_->move_to(path_.parent_path()) || !os::swap_paths(drafted(), path_)) return false;
  os::sync_folder(path_.parent_path());
  return true;
}

void AtomicDirectory::move_one_by_one(const Names& replaced) {
  Moves moves;
  const auto take_out = [&](const fs::path& name) {
    if (!is_present(path_ / name) || is_real_folder(path_ / name)) return;
    const fs::path aside = draft_->path() / "old" / name;
    fs::create_directories(aside.parent_path());
    moves.make(path_ / name, aside);
  };
  try {
    if (replaced.contains(key_)) take_out(key_);
    os::sync_folder(path_);
    for (const fs::path& name : replaced) take_out(name);
    for (const fs::path& name : folders_) {
      if (is_real_folder(path_ / name)) continue;
      // An empty folder comes as a move too, so that it is taken back with the others.
      fs::create_directory(draft_->path() / "empty");
      moves.make(draft_->path() / "empty", path_ / name);
    }
    for (const fs::path& name : files_) {
      if (name != key_) moves.make(drafted() / name, path_ / name);
    }
    for (const fs::path& name : folders_) os::sync_folder(path_ / name);
    moves.make(drafted() / key_, path_ / key_);
  } catch (const std::exception&) {
    if (moves.undo()) throw;
    throw FileError(fmt::format("cannot write '{}', nor restore it; its earlier files are in '{}'",
                                path_.string(), (draft_->keep() / "old").string()));
  }
  os::sync_folder(path_);
  std::error_code not_empty;
  for (const fs::path& name : std::views::reverse(replaced)) {
    if (!folders_.contains(name) && is_real_folder(path_ / name))
      fs::remove(path_ / name, not_empty);
  }
}

}  // namespace tensorferry
