#include "support/files.h"

#include <atomic>
#include <utility>

#include "support/errors.h"
#include "support/os/memory.h"
#include "support/pages.h"

namespace tensorferry {

/// As it was when it was mapped.
struct SourceWatch::File {
  std::filesystem::path path;
  os::FileVersion version;
  std::atomic<bool> gave_zeros;

  /// A file that is renamed over this one, or its removal, leaves the mapping as it was.
  [[nodiscard]] bool has_changed() const {
    if (gave_zeros) return true;
    const std::optional<os::FileVersion> now = os::version_of(path);
    return now && now->identity == version.identity && *now != version;
  }
};

namespace {

thread_local SourceWatch* newest_watch = nullptr;

}  // namespace

SourceWatch::SourceWatch() : outer_(std::exchange(newest_watch, this)) {}

SourceWatch::~SourceWatch() { newest_watch = outer_; }

void SourceWatch::require_unchanged() {
  if (newest_watch == nullptr) return;
  for (const auto& file : newest_watch->files_) {
    if (!file->has_changed()) continue;
    throw FileError(fmt::format(
        "'{}' was truncated or changed while it was read; try again when nothing writes to it",
        file->path.string()));
  }
}

void SourceWatch::conclude() {
  require_unchanged();
  if (newest_watch != nullptr) newest_watch->files_.clear();
}

Bytes map_file(const std::filesystem::path& path) {
  const std::shared_ptr<SourceWatch::File> file(new SourceWatch::File{path});
  os::Mapping mapping = os::map_read_only(path, file->gave_zeros);
  const std::string_view bytes = mapping.bytes;
  if (bytes.empty()) return {};
  file->version = mapping.version;
  auto unmap = [mapping = std::move(mapping), file](const void* /*file*/) mutable {
    forget_pages(mapping.bytes);
    mapping.owner.reset();
  };
  const std::shared_ptr<const void> owner(file.get(), std::move(unmap));
  if (newest_watch != nullptr) newest_watch->files_.push_back(file);
  watch_pages(bytes);
  return {owner, bytes};
}

}  // namespace tensorferry
