#include "formats/tf/edit.h"

#include <functional>
#include <optional>

#include "formats/common/damage.h"
#include "formats/common/wire.h"
#include "formats/tf/fields.h"
#include "formats/tf/meta_graph.h"

namespace tensorferry::tf {
namespace {

constexpr std::string_view kInitNode = "tensorferry/init";

/// Gives a value's successor, or no value to drop the field.
using Change = std::function<std::optional<std::string>(std::string_view value)>;

/// The message with each value of one string or message field changed.
template <typename Field>
std::string with_changed(std::string_view message, Field changed, const Change& change) {
  std::string result;
  protozero::pbf_reader reader(message.data(), message.size());
  for (const char* start = message.data(); reader.next(); start = reader.data().data()) {
    if (reader.tag() != static_cast<uint32_t>(changed)) {
      reader.skip();
      result.append(start, reader.data().data());
      continue;
    }
    const protozero::data_view value = reader.get_view();
    if (const auto next = change({value.data(), value.size()})) result += field(changed, *next);
  }
  return result;
}

/// Whether an attribute tells where and how a node runs, rather than what it is.
bool is_annotation(std::string_view attr) {
  return attr.starts_with('_') && attr != "_output_shapes" && attr != "_kernel" &&
         attr != "_read_only_resource_inputs" && attr != "_gradient_op_type";
}

std::string serialize(const NewNode& node, std::string_view like) {
  const bool is_copy = node.op.empty();
  std::string message = field(NodeField::kName, node.name) +
                        field(NodeField::kOp, is_copy ? bytes_of(like, NodeField::kOp) : node.op);
  for (const std::string& input : node.inputs) message += field(NodeField::kInput, input);
  for (const std::string_view device : all_of(like, NodeField::kDevice)) {
    message += field(NodeField::kDevice, device);
  }
  for (const std::string_view attr : all_of(like, NodeField::kAttr)) {
    const std::string_view name = parse_map_entry(attr).key;
    const bool is_kept =
        is_copy || is_annotation(name) || (node.keeps_attributes && !name.starts_with('_'));
    if (is_kept && !node.attrs.contains(name)) message += field(NodeField::kAttr, attr);
  }
  for (const auto& [name, value] : node.attrs) {
    message += field(NodeField::kAttr, map_entry(name, value));
  }
  return message;
}

/// TensorFlow rejects a node that asks to be placed with one that its graph lacks.
std::string without_colocation(std::string_view node,
                               const std::function<bool(std::string_view)>& is_lost) {
  constexpr std::string_view kPrefix = "loc:@";
  return with_changed(node, NodeField::kAttr, [&](auto attr) -> std::optional<std::string> {
    const auto [name, value] = parse_map_entry(attr);
    if (name != "_class") return std::string(attr);
    for (const auto partner : all_of(bytes_of(value, AttrField::kList), AttrField::kString)) {
      if (partner.starts_with(kPrefix) && is_lost(partner.substr(kPrefix.size()))) {
        return std::nullopt;
      }
    }
    return std::string(attr);
  });
}

using OldNodes = std::map<std::string_view, std::string_view>;

std::string serialize(const NewFunction& function, OldNodes& old_nodes) {
  const auto port = [](std::string_view name, DataType dtype) {
    return field(ArgumentField::kName, name) + field(ArgumentField::kType, static_cast<int>(dtype));
  };
  std::string header =
      field(FunctionHeaderField::kName, function.name) + field(FunctionHeaderField::kIsStateful, 1);
  for (const auto& [name, dtype] : function.arguments) {
    header += field(FunctionHeaderField::kInput, port(name, dtype));
  }
  std::string body;
  for (size_t i = 0; i < function.results.size(); ++i) {
    const std::string name = "tensorferry_result_" + std::to_string(i);
    header += field(FunctionHeaderField::kOutput, port(name, function.results[i].dtype));
    body += field(FunctionField::kResult, map_entry(name, function.results[i].name));
  }
  for (const NewNode& node : function.nodes) {
    body += field(FunctionField::kNode, without_colocation(serialize(node, old_nodes[node.like]),
                                                           [](std::string_view) { return true; }));
  }
  return field(FunctionField::kHeader, header) + body;
}

/// Appends the edit's functions to `library`.
template <typename Field>
std::string edit_nodes(std::string_view body, Field nodes, const BodyEdit& edit,
                       std::string& library) {
  auto lost = edit.removed;
  for (const NewNode& node : edit.added) lost.erase(node.name);
  const auto placeable = [&](std::string_view node) {
    return without_colocation(node, [&](std::string_view name) { return lost.contains(name); });
  };
  OldNodes old_nodes;
  std::string result = with_changed(body, nodes, [&](auto node) -> std::optional<std::string> {
    const std::string_view name = bytes_of(node, NodeField::kName);
    old_nodes[name] = node;
    if (edit.removed.contains(name)) return std::nullopt;
    return with_changed(lost.empty() ? node : std::string_view(placeable(node)), NodeField::kInput,
                        [&](std::string_view edge) { return rewired(edit.inputs, edge); });
  });
  for (const NewNode& node : edit.added) {
    result += field(nodes, placeable(serialize(node, old_nodes[node.like])));
  }
  for (const NewFunction& function : edit.functions) {
    library += field(LibraryField::kFunction, serialize(function, old_nodes));
  }
  return result;
}

std::string edit_function(std::string_view function, const GraphEdit& edits, std::string& library) {
  const std::string_view header = bytes_of(function, FunctionField::kHeader);
  const auto found = edits.find(bytes_of(header, FunctionHeaderField::kName));
  if (found == edits.end() || found->first.empty()) return std::string(function);
  const BodyEdit& edit = found->second;
  return with_changed(edit_nodes(function, FunctionField::kNode, edit, library),
                      FunctionField::kResult, [&](std::string_view entry) {
                        const auto [name, edge] = parse_map_entry(entry);
                        return map_entry(name, rewired(edit.results, edge));
                      });
}

std::optional<std::string> edit_collection(std::string_view entry, const CollectionEdit& edit) {
  const auto [key, collection] = parse_map_entry(entry);
  if (edit.drops_contexts && (key == "cond_context" || key == "while_context")) return std::nullopt;
  const bool lists_variables = key.ends_with("variables") || key == "global_step";
  const std::string_view list = bytes_of(collection, CollectionField::kMessages);
  if (edit.resources.empty() || !lists_variables || list.empty()) return std::string(entry);
  std::string variables;
  for (const std::string_view variable : all_of(list, CollectionListField::kItem)) {
    const std::string_view tensor = bytes_of(variable, VariableField::kTensor);
    const bool is_changed = edit.resources.contains(tensor.substr(0, tensor.rfind(':')));
    variables +=
        field(CollectionListField::kItem,
              std::string(variable) + (is_changed ? field(VariableField::kIsResource, 1) : ""));
  }
  return map_entry(key, field(CollectionField::kMessages, variables));
}

std::string_view meta_graph_in(std::string_view saved_model, const std::vector<std::string>& tags) {
  return choose_meta_graph(all_of(saved_model, SavedModelField::kMetaGraph), tags);
}

std::string endpoint_fields(SignatureField side, const std::vector<SignatureTensor>& endpoints) {
  std::string fields;
  for (const auto& [key, tensor, dtype, shape] : endpoints) {
    const std::string endpoint = field(EndpointField::kTensor, tensor) +
                                 field(EndpointField::kType, static_cast<int>(dtype)) +
                                 field(EndpointField::kShape, shape_message(shape));
    fields += field(side, map_entry(key, endpoint));
  }
  return fields;
}

}  // namespace

std::string rewired(const Rewiring& rewiring, std::string_view edge) {
  const auto found = rewiring.find(edge);
  return found == rewiring.end() ? std::string(edge) : found->second;
}

std::string edit_graph_def(std::string_view graph_def, const GraphEdit& edit) {
  std::string functions;
  std::string edited = with_changed(graph_def, GraphField::kLibrary, [&](auto library) {
    return with_changed(library, LibraryField::kFunction, [&](std::string_view function) {
      return edit_function(function, edit, functions);
    });
  });
  if (const auto main = edit.find(""); main != edit.end()) {
    edited = edit_nodes(edited, GraphField::kNode, main->second, functions);
  }
  // Protobuf merges a message that comes twice.
  if (!functions.empty()) edited += field(GraphField::kLibrary, functions);
  return edited;
}

std::string_view graph_def_in(std::string_view saved_model, const std::vector<std::string>& tags) {
  return bytes_of(meta_graph_in(saved_model, tags), MetaGraphField::kGraph);
}

std::string with_graph_def(std::string_view saved_model, const std::vector<std::string>& tags,
                           std::string_view graph_def, const CollectionEdit& collections) {
  const auto edit = [&](std::string_view entry) {
    try {
      return edit_collection(entry, collections);
    } catch (const Damage& damage) {
      throw FileError(
          fmt::format("a collection of the model is damaged: {}; export it again", damage.what()));
    }
  };
  const std::string_view chosen = meta_graph_in(saved_model, tags);
  return with_changed(saved_model, SavedModelField::kMetaGraph, [&](std::string_view meta_graph) {
    if (meta_graph.data() != chosen.data()) return std::string(meta_graph);
    return with_changed(with_changed(meta_graph, MetaGraphField::kCollection, edit),
                        MetaGraphField::kGraph,
                        [&](std::string_view /*old*/) { return std::string(graph_def); });
  });
}

std::string saved_model_around(std::string_view graph_def, const Signature& signature,
                               const std::vector<std::string>& init_nodes) {
  std::string graph(graph_def);
  std::string meta_graph = field(MetaGraphField::kInfo, field(MetaInfoField::kTag, "serve"));
  if (!init_nodes.empty()) {
    NewNode init{std::string(kInitNode), "NoOp"};
    for (const std::string& node : init_nodes) init.inputs.push_back("^" + node);
    graph += field(GraphField::kNode, serialize(init, {}));
    const std::string list =
        field(CollectionField::kNodes, field(CollectionListField::kItem, kInitNode));
    meta_graph += field(MetaGraphField::kCollection, map_entry("saved_model_main_op", list));
  }
  const std::string endpoints = endpoint_fields(SignatureField::kInput, signature.inputs) +
                                endpoint_fields(SignatureField::kOutput, signature.outputs) +
                                field(SignatureField::kMethod, "tensorflow/serving/predict");
  meta_graph += field(MetaGraphField::kSignature, map_entry(signature.key, endpoints));
  meta_graph += field(MetaGraphField::kGraph, graph);
  return field(SavedModelField::kVersion, 1) + field(SavedModelField::kMetaGraph, meta_graph);
}

}  // namespace tensorferry::tf
