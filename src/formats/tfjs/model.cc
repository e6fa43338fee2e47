#include "formats/tfjs/model.h"

#include <filesystem>
#include <set>

#include "formats/common/damage.h"
#include "formats/tf/checkpoint/paths.h"
#include "formats/tf/signature.h"
#include "formats/tfjs/document.h"
#include "formats/tfjs/weights.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::tfjs {
namespace {

namespace fs = std::filesystem;

/// The two graphs become one, in which the initializer's nodes have names of their own.
constexpr std::string_view kInitializerScope = "modelInitializer/";

std::string in_initializer(std::string edge) {
  return edge.insert(edge.starts_with('^') ? 1 : 0, kInitializerScope);
}

/// A table in the main graph is an input, or in older files a copy of the initializer's node.
void connect_tables(std::vector<tf::NodeDef>& main, const std::vector<tf::NodeDef>& initializer,
                    std::map<std::string, std::string> tables) {
  for (const tf::NodeDef& node : initializer) {
    if (node.op.find("HashTable") != std::string::npos) tables.emplace(node.name, node.name);
  }
  for (tf::NodeDef& node : main) {
    const auto table = tables.find(node.name);
    if (table != tables.end()) node = {node.name, "Identity", {in_initializer(table->second)}};
  }
}

void add_initializer(std::vector<tf::NodeDef> nodes, tf::Model& model) {
  std::set<std::string, std::less<>> used;
  for (const tf::NodeDef& node : nodes) {
    for (const std::string& input : node.inputs) used.emplace(tf::node_of(input));
  }
  for (tf::NodeDef& node : nodes) {
    if (!used.contains(node.name)) model.init_nodes.push_back(in_initializer(node.name));
    node.name = in_initializer(node.name);
    for (std::string& input : node.inputs) input = in_initializer(input);
    model.graph.nodes.push_back(std::move(node));
  }
}

tf::Model assemble(const std::string& file, const Document& document, const Json& manifest) {
  tf::Model model{.format = tf::Format::kTfjs, .graph = tf::parse_graph_def(document.graph)};
  if (model.graph.nodes.empty()) damaged("its graph has no nodes");
  tf::GraphDef initializer = tf::parse_graph_def(document.initializer);
  const ManifestWeights stored = read_manifest(file, manifest);
  const Weights weights(stored.weights);
  weights.fill(model.graph.nodes);
  weights.fill(initializer.nodes);
  for (const std::string& name : std::set(document.functions.begin(), document.functions.end())) {
    const tf::FunctionDef* found = model.graph.library.find(name);
    if (found == nullptr) found = initializer.library.find(name);
    if (found == nullptr) damaged("function '{}' is out of place", name);
    tf::FunctionDef function = *found;
    weights.fill(function.nodes);
    model.graph.library.add(std::move(function));
  }
  connect_tables(model.graph.nodes, initializer.nodes, document.tables);
  add_initializer(std::move(initializer.nodes), model);
  if (document.signature) model.signatures = {*document.signature};
  model.files = {file};
  model.files.insert(model.files.end(), stored.files.begin(), stored.files.end());
  return model;
}

/// JSON has no comments, but such a file should be told where its fault is.
bool is_wrapped_json(std::string_view content) {
  return is_text(content) && content.find("\"modelTopology\":") != std::string_view::npos;
}

}  // namespace

std::optional<std::string> find_model_file(const std::string& path) {
  if (!is_folder(path)) {
    const Bytes content = is_present(path) ? map_file(path) : Bytes();
    const bool is_json = is_json_object(content.view()) || is_wrapped_json(content.view());
    return is_json ? std::optional(path) : std::nullopt;
  }
  const std::string file = (fs::path(path) / "model.json").string();
  if (!is_present(file) || tf::saved_model_file_in(path)) return std::nullopt;
  // Training scripts keep their settings under this name, beside a checkpoint.
  const bool has_graph = map_file(file).view().find("\"modelTopology\"") != std::string_view::npos;
  return has_graph || tf::checkpoints_in(path).empty() ? std::optional(file) : std::nullopt;
}

tf::Model read_model(const std::string& file) {
  const Bytes content = map_file(file);
  reject_foreign_content(file, content.view());
  return reading_file(file, content.view(), [&] {
    // The parser keeps its own stack, and nothing here copies a value, so depth does no harm.
    const Json root = reading_json([&] { return Json::parse(content.view()); });
    const std::optional<Document> document = reading_json([&] { return read_document(root); });
    if (!document) {
      throw FileError(fmt::format(
          "'{}' is JSON without a modelTopology; give the model.json of a TensorFlow.js model",
          file));
    }
    return assemble(file, *document, json_member(root, {"weightsManifest"}));
  });
}

}  // namespace tensorferry::tfjs
