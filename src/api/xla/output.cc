#include "api/xla/output.h"

#include <algorithm>
#include <filesystem>

#include "support/atomic_directory.h"
#include "support/atomic_file.h"
#include "support/errors.h"
#include "support/paths.h"

namespace tensorferry {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kGraphFile = "saved_model.pb";

fs::path folder_of(const tf::Model& model) {
  return (fs::path(".") / model.files.front()).parent_path();
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  std::error_code absent;
  fs::path around = fs::weakly_canonical(fs::path(".") / path, absent);
  for (; around.has_relative_path(); around = around.parent_path()) {
    if (fs::equivalent(around, folder, absent)) return true;
  }
  return false;
}

void copy_companions(const tf::Model& source, const fs::path& to) {
  const fs::path from = folder_of(source);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
    const fs::path name = entry.path().lexically_relative(from);
    // The fingerprint is a hash of the old graph, and loading does without one.
    if (name == kGraphFile || name == "saved_model.pbtxt" || name == "fingerprint.pb") continue;
    if (entry.is_directory() && !entry.is_symlink()) {
      fs::create_directory(to / name);
    } else if (entry.is_regular_file() && is_in_folder_of(source.files.front(), entry.path())) {
      fs::copy_file(entry.path(), to / name);
    } else {
      throw FileError(fmt::format("'{}' is not a file of the model's own; replace it with a copy",
                                  entry.path().string()));
    }
  }
}

}  // namespace

void require_replaceable(const tf::Model& source, const std::string& folder) {
  const bool holds_source = std::ranges::any_of(source.files, [&](const std::string& file) {
    return lies_in(file, folder) || lies_in(fs::path(file).parent_path(), folder);
  });
  if (holds_source ||
      (source.format == tf::Format::kSavedModel && lies_in(folder, folder_of(source)))) {
    throw UsageError(fmt::format("the output '{}' overlaps the model itself", folder));
  }
  std::error_code unreadable;
  const fs::path path = folder;
  const bool is_free = !fs::exists(path, unreadable) ||
                       (fs::is_directory(path, unreadable) && fs::is_empty(path, unreadable));
  if (!is_free && !fs::exists(path / kGraphFile, unreadable) &&
      !fs::exists(path / "saved_model.pbtxt", unreadable)) {
    throw UsageError(
        fmt::format("the output '{}' exists and is not a SavedModel; choose another name", folder));
  }
}

void write_saved_model(const tf::Model& source, std::string_view saved_model,
                       const std::string& folder) {
  AtomicDirectory output(folder);
  const fs::path draft = output.draft();
  try {
    if (source.format == tf::Format::kSavedModel) copy_companions(source, draft);
  } catch (const fs::filesystem_error& error) {
    throw FileError(fmt::format("cannot copy '{}' to '{}': {}", error.path1().string(), folder,
                                error.code().message()));
  }
  AtomicFile graph(draft / kGraphFile);
  graph.write(saved_model);
  graph.commit();
  output.commit();
}

}  // namespace tensorferry
