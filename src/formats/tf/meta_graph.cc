#include "formats/tf/meta_graph.h"

#include <algorithm>
#include <map>
#include <set>

#include "formats/common/damage.h"
#include "formats/common/wire.h"
#include "formats/tf/declared_order.h"
#include "formats/tf/fields.h"
#include "formats/tf/object_graph.h"
#include "formats/tf/signature.h"
#include "support/files.h"
#include "support/links.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::tf {
namespace {

namespace fs = std::filesystem;
using MessageMap = std::map<std::string_view, std::string_view>;

MessageMap parse_map(std::string_view meta_graph, MetaGraphField field) {
  MessageMap map;
  for (const std::string_view entry : all_of(meta_graph, field)) {
    const auto [key, value] = parse_map_entry(entry);
    map[key] = value;
  }
  return map;
}

std::vector<std::string> tags_of(std::string_view meta_graph) {
  const auto tags = all_of(bytes_of(meta_graph, MetaGraphField::kInfo), MetaInfoField::kTag);
  const std::set<std::string> sorted(tags.begin(), tags.end());
  return {sorted.begin(), sorted.end()};
}

std::vector<std::string_view> collected(const MessageMap& collections, std::string_view name,
                                        CollectionField kind) {
  const auto found = collections.find(name);
  if (found == collections.end()) return {};
  return all_of(bytes_of(found->second, kind), CollectionListField::kItem);
}

std::vector<std::string> init_nodes(const MessageMap& signatures, const MessageMap& collections) {
  std::vector<std::string> nodes;
  if (const auto init = signatures.find("__saved_model_init_op"); init != signatures.end()) {
    for (const SignatureTensor& output : parse_signature(init->first, init->second).outputs) {
      nodes.emplace_back(node_of(output.tensor));
    }
  }
  for (const auto* name : {"saved_model_main_op", "legacy_init_op", "table_initializer"}) {
    if (!nodes.empty()) break;
    for (const std::string_view node : collected(collections, name, CollectionField::kNodes)) {
      nodes.emplace_back(node_of(node));
    }
  }
  return nodes;
}

// An asset's content ends up in the output, so a model must not name just any file.
std::string asset_path(const fs::path& file, std::string_view name) {
  const fs::path folder = file.parent_path();
  const fs::path path = folder / "assets" / name;
  if (!is_lexically_in(path.lexically_normal(), (folder / "assets").lexically_normal()) ||
      !is_in_folder_of(file, path)) {
    throw FileError(fmt::format(
        "'{}' uses the asset '{}', which lies outside the model's folder; if it is a link to the "
        "model's own file, replace it with a copy",
        file.string(), name));
  }
  return path.string();
}

std::vector<Asset> parse_assets(std::string_view meta_graph, const MessageMap& collections,
                                const fs::path& file) {
  std::vector<std::string_view> messages = all_of(meta_graph, MetaGraphField::kAsset);
  if (messages.empty()) {
    for (const auto box : collected(collections, "saved_model_assets", CollectionField::kBoxes)) {
      messages.push_back(bytes_of(box, BoxField::kContent));
    }
  }
  std::vector<Asset> assets;
  for (const std::string_view message : messages) {
    const std::string_view endpoint = bytes_of(message, AssetField::kEndpoint);
    assets.push_back({std::string(bytes_of(endpoint, EndpointField::kTensor)),
                      asset_path(file, bytes_of(message, AssetField::kFileName))});
  }
  return assets;
}

/// Empty unless Keras 2 saved the model.
std::string keras_description(std::string_view meta_graph, const fs::path& folder) {
  const auto objects =
      all_of(bytes_of(meta_graph, MetaGraphField::kObjects), ObjectGraphField::kObject);
  if (objects.empty()) return {};
  const fs::path path = folder / "keras_metadata.pb";
  if (!is_present(path)) {
    const std::string_view root = bytes_of(objects[0], ObjectField::kUserObject);
    return std::string(bytes_of(root, UserObjectField::kDescription));
  }
  const Bytes content = map_file(path);
  return reading_file(path.string(), content.view(), [&] {
    for (const std::string_view object : all_of(content.view(), KerasFileField::kObject)) {
      if (bytes_of(object, KerasObjectField::kPath) == "root") {
        return std::string(bytes_of(object, KerasObjectField::kDescription));
      }
    }
    return std::string();
  });
}

}  // namespace

std::string_view choose_meta_graph(const std::vector<std::string_view>& meta_graphs,
                                   const std::vector<std::string>& tags) {
  if (tags.empty() && meta_graphs.size() == 1) return meta_graphs[0];
  std::set<std::string> wanted(tags.begin(), tags.end());
  if (tags.empty()) wanted = {"serve"};
  std::vector<std::string_view> supersets;
  for (const std::string_view meta_graph : meta_graphs) {
    const std::vector<std::string> offered = tags_of(meta_graph);
    if (std::ranges::equal(offered, wanted)) return meta_graph;
    if (std::ranges::includes(offered, wanted)) supersets.push_back(meta_graph);
  }
  if (supersets.size() == 1) return supersets[0];
  // A Hub module's graph for inference has no tags.
  const auto untagged = std::ranges::find(meta_graphs, std::vector<std::string>(), tags_of);
  if (tags.empty() && supersets.empty() && untagged != meta_graphs.end()) return *untagged;
  const auto show = [](std::string_view graph) { return "[" + join(tags_of(graph)) + "]"; };
  throw UsageError(fmt::format("the model has no graph tagged [{}]; choose with --tag among {}",
                               join({wanted.begin(), wanted.end()}),
                               join_shown(meta_graphs, show)));
}

Model parse_meta_graph(const Bytes& meta_graph, Format format, const fs::path& file) {
  const std::string_view message = meta_graph.view();
  const MessageMap signatures = parse_map(message, MetaGraphField::kSignature);
  const MessageMap collections = parse_map(message, MetaGraphField::kCollection);
  const std::string_view saver = bytes_of(message, MetaGraphField::kSaver);
  Model model{
      .format = format,
      .graph = parse_graph_def(meta_graph.share(bytes_of(message, MetaGraphField::kGraph))),
      .tags = tags_of(message),
      .restore_node = std::string(node_of(bytes_of(saver, SaverField::kRestoreNode))),
      .object_graph = meta_graph.share(bytes_of(message, MetaGraphField::kObjects)),
      .init_nodes = init_nodes(signatures, collections),
      .assets = parse_assets(message, collections, file),
  };
  model.resources = captured_resources(model);
  if (model.restore_node.empty() && model.object_graph.view().empty()) {
    // A Hub module has no saver, and gets the one that TF1 makes by default.
    for (const auto variable : collected(collections, "variables", CollectionField::kMessages)) {
      model.resources.push_back(parse_variable(variable));
    }
  }
  for (const auto& [key, serialized] : signatures) {
    if (key.starts_with("__saved_model_")) continue;
    Signature& signature = model.signatures.emplace_back(parse_signature(key, serialized));
    if (signature.outputs.empty()) signature.effects = calls_of_signature(model, key);
    restore_input_order(model.graph, signature);
    if (signature.outputs.size() > 1) {
      restore_output_order(keras_description(message, file.parent_path()), signature);
    }
  }
  return model;
}

}  // namespace tensorferry::tf
