#include "formats/tf/saved_model_folder.h"

#include <algorithm>
#include <filesystem>

#include "formats/common/wire.h"
#include "formats/tf/checkpoint/paths.h"
#include "formats/tf/fields.h"
#include "formats/tf/meta_graph.h"
#include "formats/tf/text/format.h"
#include "support/atomic_directory.h"
#include "support/drafts.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/links.h"
#include "support/os/failure.h"
#include "support/os/file_system.h"
#include "support/pages.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::tf {
namespace {

namespace fs = std::filesystem;
using FileNames = AtomicDirectory::Names;

constexpr std::string_view kGraphFile = "saved_model.pb";

fs::path folder_of(const Model& model) {
  return (fs::path(".") / model.files.front()).parent_path();
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  std::error_code absent;
  fs::path around = os::real_path(path, absent);
  for (; around.has_relative_path(); around = around.parent_path()) {
    if (fs::equivalent(around, folder, absent)) return true;
  }
  return false;
}

/// What a SavedModel holds beside its graph, by name in its folder.
struct Companions {
  FileNames folders;
  FileNames files;
};

void list_companions(const Model& source, const fs::path& within, Companions& found) {
  for (const fs::path path : paths_in(folder_of(source) / within)) {
    const fs::path name = within / path.filename();
    // The fingerprint is a hash of the old graph, and loading does without one.
    if (name == kGraphFile || name == "saved_model.pbtxt" || name == "fingerprint.pb") continue;
    // Such as .git and .dvc.
    if ((within.empty() && is_hidden(name)) || is_draft(name)) continue;
    if (is_folder(path) && (!os::is_link(path) || name == "variables" || name == "assets")) {
      found.folders.insert(name);
      list_companions(source, name, found);
    } else if (!is_folder(path) && is_in_folder_of(source.files.front(), path)) {
      found.files.insert(name);
    } else {
      reject_foreign_link(path);
    }
  }
}

std::vector<std::string> files_of_variables(const std::string& prefix) {
  try {
    const auto checkpoint = open_checkpoint(prefix);
    return checkpoint ? checkpoint->files() : std::vector<std::string>();
  } catch (const FileError&) {
    return checkpoint_paths(prefix).bundle;  // Without a sound index, only their names tell.
  }
}

std::vector<std::string> files_of_assets(const std::string& graph) {
  std::vector<std::string> files;
  try {
    Bytes wire = map_file(graph);
    if (is_text(wire.view())) wire = text_to_wire(graph, wire.view(), FileKind::kSavedModel);
    for (const std::string_view each : all_of(wire.view(), SavedModelField::kMetaGraph)) {
      const Model model = parse_meta_graph(wire.share(each), Format::kSavedModel, graph);
      for (const Asset& asset : model.assets) files.push_back(asset.path);
    }
  } catch (const FileError&) {
    return {};  // A damaged graph vouches for none.
  }
  return files;
}

/// The paths that the SavedModel in a folder provably owns, even a damaged one. Not all need exist.
std::vector<std::string> saved_model_files(const fs::path& folder) {
  const std::optional<std::string> graph = saved_model_file_in(folder);
  if (!graph) return {};
  const auto at = [&](const fs::path& name) { return (folder / name).string(); };
  std::vector<std::string> files{*graph, at("fingerprint.pb"), at("keras_metadata.pb"),
                                 at("debug/saved_model_debug_info.pb")};
  for (const auto& more :
       {files_of_variables(at("variables/variables")), files_of_assets(*graph)}) {
    files.insert(files.end(), more.begin(), more.end());
  }
  return files;
}

/// The files of the model in `folder`, with the folders that lead to them. A link stands for all
/// behind it, which another model may share.
FileNames names_of_model_in(const fs::path& folder) {
  FileNames names{"assets", "variables"};
  std::erase_if(names, [&](const fs::path& name) {
    return is_present(folder / name) && !is_real_folder(folder / name);
  });
  for (const fs::path file : watching_sources([&] { return saved_model_files(folder); })) {
    if (!is_present(file) || is_folder(file)) continue;
    fs::path name;
    for (const fs::path& step : file.lexically_normal().lexically_relative(folder)) {
      names.insert(name /= step);
      if (os::is_link(folder / name)) break;
    }
  }
  return names;
}

/// The names that make way. A file of the user's does so only for the same bytes.
FileNames replaced_in(const fs::path& folder, const fs::path& from, const Companions& companions) {
  FileNames replaced = names_of_model_in(folder);
  const auto refuse_to_replace = [&](const fs::path& name) {
    throw UsageError(fmt::format(
        "'{}' is in the way, and is no part of the model beside it; move it, or choose another "
        "output",
        (folder / name).string()));
  };
  FileNames kept_folders{""};
  for (const fs::path& name : companions.folders) {
    if (!kept_folders.contains(name.parent_path()) || !is_present(folder / name)) continue;
    if (is_real_folder(folder / name)) {
      kept_folders.insert(name);
    } else if (!replaced.contains(name)) {
      refuse_to_replace(name);
    }
  }
  replaced.insert(std::next(kept_folders.begin()), kept_folders.end());
  for (const fs::path& name : companions.files) {
    const fs::path path = folder / name;
    if (!kept_folders.contains(name.parent_path()) || !is_present(path)) continue;
    const auto is_same = [&] { return map_file(path).view() == map_file(from / name).view(); };
    if (replaced.insert(name).second && !(is_file(path) && watching_sources(is_same))) {
      refuse_to_replace(name);
    }
  }
  return replaced;
}

}  // namespace

void require_replaceable(const Model& source, const std::string& folder) {
  const bool holds_source = std::ranges::any_of(source.files, [&](const std::string& file) {
    return lies_in(file, folder) || lies_in(fs::path(file).parent_path(), folder);
  });
  if (holds_source ||
      (source.format == Format::kSavedModel && lies_in(folder, folder_of(source)))) {
    throw UsageError(fmt::format("the output '{}' overlaps the model itself", folder));
  }
  const bool is_free =
      !is_present(folder) || (is_folder(folder) && std::ranges::all_of(paths_in(folder), is_draft));
  if (!is_free && !saved_model_file_in(folder)) {
    throw UsageError(
        fmt::format("the output '{}' exists and is not a SavedModel; choose another name", folder));
  }
}

void write_saved_model(const Model& source, std::string_view saved_model,
                       const std::string& folder) {
  Companions companions;
  if (source.format == Format::kSavedModel) list_companions(source, "", companions);
  FileNames replaced;
  try {
    replaced = replaced_in(resolved(folder), folder_of(source), companions);
  } catch (const fs::filesystem_error& error) {
    os::fail_to("write", folder, error.code());
  }
  AtomicDirectory output(folder, kGraphFile);
  for (const fs::path& name : companions.folders) output.add_folder(name);
  for (const fs::path& name : companions.files) {
    AtomicFile& copy = output.add_file(name);
    read_in_steps(map_file(folder_of(source) / name).view(),
                  [&](std::string_view step) { copy.write(step); });
  }
  output.add_file(kGraphFile).write(saved_model);
  SourceWatch::conclude();
  output.commit(replaced);
}

}  // namespace tensorferry::tf
