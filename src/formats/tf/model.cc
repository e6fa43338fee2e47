#include "formats/tf/model.h"

#include <filesystem>
#include <optional>

#include "formats/common/damage.h"
#include "formats/common/wire.h"
#include "formats/tf/checkpoint/paths.h"
#include "formats/tf/checkpoint/table.h"
#include "formats/tf/fields.h"
#include "formats/tf/file_kind.h"
#include "formats/tf/meta_graph.h"
#include "formats/tf/text/format.h"
#include "support/files.h"
#include "support/links.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::tf {
namespace {

namespace fs = std::filesystem;
using Tags = std::vector<std::string>;

constexpr size_t kMostListed = 5;

/// A file that holds a graph, in the binary format whichever it was stored in.
struct GraphFile {
  std::string path;
  FileKind kind;
  Bytes wire;
};

GraphFile open_graph_file(const std::string& path) {
  const Bytes content = map_file(path);
  const std::string_view view = content.view();
  reject_foreign_content(path, view);
  const bool text = is_text(view);
  const FileKind kind =
      text ? kind_of_text(view) : reading_file(path, view, [&] { return kind_of_binary(view); });
  if (kind == FileKind::kUnknown || kind == FileKind::kCheckpointState) {
    throw FileError(fmt::format(
        "'{}' holds no TensorFlow graph; give a SavedModel, a frozen graph or a checkpoint", path));
  }
  return {path, kind, text ? text_to_wire(path, view, kind) : content};
}

// A bare graph has no collections, so nothing but their ops marks the nodes that fill its tables.
Model model_of_bare_graph(GraphDef graph) {
  Model model{.graph = std::move(graph)};
  for (const NodeDef& node : model.graph.nodes) {
    if (node.op.starts_with("InitializeTable") || node.op.starts_with("LookupTableImport")) {
      model.init_nodes.push_back(node.name);
    }
  }
  return model;
}

Model parse_graph_file(const GraphFile& file, const Tags& tags) {
  Model model = reading_file(file.path, file.wire.view(), [&] {
    if (file.kind == FileKind::kGraphDef) return model_of_bare_graph(parse_graph_def(file.wire));
    const bool saved_model = file.kind == FileKind::kSavedModel;
    const std::vector<std::string_view> meta_graphs =
        saved_model ? all_of(file.wire.view(), SavedModelField::kMetaGraph)
                    : std::vector{file.wire.view()};
    if (meta_graphs.empty()) damaged("it holds no graph");
    return parse_meta_graph(file.wire.share(choose_meta_graph(meta_graphs, tags)),
                            saved_model ? Format::kSavedModel : Format::kCheckpoint, file.path);
  });
  if (model.graph.nodes.empty()) {
    throw FileError(fmt::format("the graph in '{}' has no nodes; export it again", file.path));
  }
  if (model.format == Format::kGraphDef && !tags.empty()) {
    throw UsageError(fmt::format("'{}' is a single graph without tags; drop --tag", file.path));
  }
  model.files = {file.path};
  for (const Asset& asset : model.assets) model.files.push_back(asset.path);
  return model;
}

void list_if_present(const fs::path& path, Model& model) {
  if (is_present(path)) model.files.push_back(path.string());
}

void attach_checkpoint(const std::string& prefix, Model& model) {
  const CheckpointPaths paths = checkpoint_paths(prefix);
  for (const std::string& path : paths.bundle.empty() ? paths.v1 : paths.bundle) {
    if (!is_checkpoint_of(model.files.front(), path)) reject_foreign_link(path);
    model.files.push_back(path);
  }
  model.checkpoint = open_checkpoint(prefix);
  list_if_present(fs::path(prefix).replace_filename("checkpoint"), model);
}

void attach_saved_model_files(const fs::path& folder, Model& model) {
  attach_checkpoint((folder / "variables" / "variables").string(), model);
  list_if_present(folder / "fingerprint.pb", model);
  list_if_present(folder / "keras_metadata.pb", model);
}

// Weights under another prefix may be of another step, so the user has to ask for them.
void attach_weights_of_meta_graph(const fs::path& path, Model& model) {
  const std::string prefix = fs::path(path).replace_extension().string();
  if (prefix != path) attach_checkpoint(prefix, model);
  if (model.checkpoint || model.restore_node.empty()) return;
  const std::vector<std::string> others = checkpoints_in(path.parent_path());
  throw FileError(
      fmt::format("'{}' has no weights beside it; add '{}' and its data files{}", path.string(),
                  index_path(prefix),
                  others.empty() ? "" : ", or give one of " + join_some(others, kMostListed)));
}

Model read_graph_file(const std::string& path, const Tags& tags) {
  Model model = parse_graph_file(open_graph_file(path), tags);
  if (model.format == Format::kSavedModel) {
    attach_saved_model_files(fs::path(path).parent_path(), model);
  } else if (model.format == Format::kCheckpoint) {
    attach_weights_of_meta_graph(path, model);
  }
  return model;
}

// Training scripts often write the graph once and the weights at every step.
std::string meta_graph_file_of(const std::string& prefix) {
  if (is_present(prefix + ".meta")) return prefix + ".meta";
  const fs::path folder = fs::path(prefix).parent_path();
  std::vector<std::string> candidates = paths_in(folder);
  std::erase_if(candidates, [](const std::string& path) { return !path.ends_with(".meta"); });
  if (candidates.size() == 1) return candidates[0];
  if (const auto saved_model = saved_model_file_in(folder / "..")) {
    throw FileError(fmt::format("'{}' holds only the weights of a SavedModel; give '{}'", prefix,
                                fs::path(*saved_model).lexically_normal().string()));
  }
  throw FileError(fmt::format(
      "checkpoint '{0}' holds weights but no graph; add '{0}.meta', or load the weights into the "
      "model in Python and export a SavedModel",
      prefix));
}

Model read_checkpoint(const std::string& prefix, const Tags& tags) {
  const GraphFile file = open_graph_file(meta_graph_file_of(prefix));
  if (file.kind != FileKind::kMetaGraph) {
    throw FileError(
        fmt::format("'{}' is not the meta graph of a checkpoint; give it by itself", file.path));
  }
  Model model = parse_graph_file(file, tags);
  attach_checkpoint(prefix, model);
  return model;
}

[[noreturn]] void report_folder_without_model(const fs::path& folder) {
  std::vector<std::string> candidates = paths_in(folder);
  std::erase_if(candidates, [](const std::string& path) {
    return !path.ends_with(".pb") && !path.ends_with(".pbtxt") && !path.ends_with(".meta") &&
           !saved_model_file_in(path);
  });
  throw FileError(fmt::format("folder '{}' holds neither saved_model.pb nor a checkpoint; give {}",
                              folder.string(),
                              candidates.empty() ? "a model's own file or folder"
                                                 : "one of " + join_some(candidates, kMostListed)));
}

std::string checkpoint_of_folder(const fs::path& folder, const fs::path& state_file) {
  if (const std::optional<std::string> prefix = recorded_checkpoint(state_file)) return *prefix;
  const std::vector<std::string> prefixes = checkpoints_in(folder);
  if (prefixes.empty()) report_folder_without_model(folder);
  if (prefixes.size() > 1) {
    throw FileError(fmt::format("folder '{}' holds several checkpoints; give one of {}",
                                folder.string(), join_some(prefixes, kMostListed)));
  }
  return prefixes[0];
}

// Raw weights have no mark of their own, and a table that is cut short has only its first byte,
// so their neighbours must vouch for them.
bool is_part_of_checkpoint(const std::string& path, std::string_view content) {
  const std::string prefix = prefix_of(path);
  const bool could_be = prefix != path || content.starts_with('\0');
  return is_table(content) ||
         (could_be && (is_present(prefix + ".meta") || is_present(index_path(prefix))));
}

Model read_folder(const fs::path& folder, const Tags& tags) {
  if (const auto file = saved_model_file_in(folder)) return read_graph_file(*file, tags);
  return read_checkpoint(checkpoint_of_folder(folder, folder / "checkpoint"), tags);
}

}  // namespace

std::optional<std::string> saved_model_file_in(const fs::path& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (is_present(folder / name)) return (folder / name).string();
  }
  return std::nullopt;
}

Model read_model(const std::string& path, const Tags& tags) {
  if (is_folder(path)) return read_folder(path, tags);
  const std::string prefix = prefix_of(path);
  if (!is_present(path) && !checkpoint_paths(prefix).empty()) return read_checkpoint(prefix, tags);
  const Bytes content = map_file(path);
  if (is_part_of_checkpoint(path, content.view())) return read_checkpoint(prefix, tags);
  if (is_text(content.view()) && kind_of_text(content.view()) == FileKind::kCheckpointState) {
    const fs::path folder = fs::path(path).parent_path();
    return read_checkpoint(checkpoint_of_folder(folder.empty() ? "." : folder, path), tags);
  }
  return read_graph_file(path, tags);
}

std::optional<std::string> newest_version(const std::string& folder) {
  if (!is_folder(folder) || saved_model_file_in(folder)) return std::nullopt;
  std::optional<std::string> newest;
  int64_t highest = -1;
  for (const std::string& path : paths_in(folder)) {
    const int64_t version = parse_integer(path.substr(path.rfind('/') + 1)).value_or(-1);
    if (version > highest && saved_model_file_in(path)) {
      highest = version;
      newest = path;
    }
  }
  return newest;
}

}  // namespace tensorferry::tf
