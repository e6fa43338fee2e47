#include "formats/tf/graph_def.h"

#include <bit>
#include <utility>

#include "formats/common/damage.h"
#include "formats/common/wire.h"
#include "formats/tf/data_type.h"
#include "formats/tf/fields.h"
#include "formats/tf/tensor.h"
#include "support/pages.h"

namespace tensorferry::tf {
namespace {

/// Adds the reader's field to `attr` if it is one that single values and lists have in common.
void add_value(const Bytes& file, Message<AttrField>& reader, AttrValue& attr) {
  switch (reader.field()) {
    case AttrField::kString:
      attr.strings.emplace_back(reader.bytes());
      break;
    case AttrField::kInteger:
    case AttrField::kBool:
      for (std::string_view run = reader.varints(); !run.empty();) {
        attr.ints.push_back(static_cast<int64_t>(take_varint(run)));
      }
      break;
    case AttrField::kFloat:
      for (std::string_view run = reader.fixed_values(sizeof(float)); !run.empty();) {
        attr.floats.push_back(std::bit_cast<float>(take_fixed32(run)));
      }
      break;
    case AttrField::kType:
      for (std::string_view run = reader.varints(); !run.empty();) {
        attr.types.push_back(data_type_numbered(static_cast<int64_t>(take_varint(run))));
      }
      break;
    case AttrField::kShape:
      attr.shapes.push_back(parse_partial_shape(reader.bytes()));
      break;
    case AttrField::kTensor: {
      const std::string_view tensor = reader.bytes();
      attr.tensors.push_back(parse_tensor(file.share(tensor)));
      // Finding where the elements are maps some of them.
      mark_read(tensor.substr(0, 1));
      break;
    }
    default:
      break;
  }
}

void add_list(const Bytes& file, std::string_view list, AttrValue& attr) {
  for (Message<AttrField> reader(list); reader.next();) {
    if (reader.field() == AttrField::kListedFunction) {
      attr.strings.emplace_back(bytes_of(reader.bytes(), NamedField::kName));
    } else {
      add_value(file, reader, attr);
    }
  }
}

AttrValue parse_attr(const Bytes& file, std::string_view message) {
  AttrValue attr;
  for (Message<AttrField> reader(message); reader.next();) {
    if (reader.field() == AttrField::kList) {
      add_list(file, reader.bytes(), attr);
    } else if (reader.field() == AttrField::kFunction) {
      attr.strings.emplace_back(bytes_of(reader.bytes(), NamedField::kName));
    } else {
      add_value(file, reader, attr);
    }
  }
  return attr;
}

void fill_node(const Bytes& file, std::string_view message, NodeDef& node) {
  for (Message<NodeField> reader(message); reader.next();) {
    switch (reader.field()) {
      case NodeField::kName:
        node.name = reader.bytes();
        break;
      case NodeField::kOp:
        node.op = reader.bytes();
        break;
      case NodeField::kInput:
        node.inputs.emplace_back(reader.bytes());
        break;
      case NodeField::kDevice:
        break;
      case NodeField::kAttr: {
        const auto [name, value] = parse_map_entry(reader.bytes());
        node.attrs.insert_or_assign(std::string(name), parse_attr(file, value));
        break;
      }
    }
  }
}

NodeDef parse_node(const Bytes& file, std::string_view message) {
  NodeDef node;
  try {
    fill_node(file, message, node);
  } catch (const Damage& damage) {
    damaged("in node '{}', {}", node.name, damage.what());
  }
  if (node.name.empty()) damaged("a node has no name");
  if (node.op.empty()) damaged("node '{}' has no op", node.name);
  return node;
}

std::map<std::string_view, std::string_view> parse_function_map(std::string_view function,
                                                                FunctionField field) {
  std::map<std::string_view, std::string_view> entries;
  for (const std::string_view entry : all_of(function, field)) {
    const auto [name, value] = parse_map_entry(entry);
    entries[name] = value;
  }
  return entries;
}

FunctionDef parse_function(const Bytes& serialized) {
  const std::string_view message = serialized.view();
  const std::string_view header = bytes_of(message, FunctionField::kHeader);
  FunctionDef function{.name = std::string(bytes_of(header, FunctionHeaderField::kName))};
  for (const std::string_view input : all_of(header, FunctionHeaderField::kInput)) {
    function.arguments.emplace_back(bytes_of(input, NamedField::kName));
  }
  for (const std::string_view node : all_of(message, FunctionField::kNode)) {
    function.nodes.push_back(parse_node(serialized, node));
  }
  const auto results = parse_function_map(message, FunctionField::kResult);
  for (const std::string_view output : all_of(header, FunctionHeaderField::kOutput)) {
    const std::string_view name = bytes_of(output, NamedField::kName);
    const auto result = results.find(name);
    if (result == results.end()) damaged("its result '{}' has no value", name);
    function.results.emplace_back(result->second);
    function.result_names.emplace_back(name);
  }
  for (const auto& [name, node] : parse_function_map(message, FunctionField::kControlResult)) {
    function.control_results.emplace_back(node);
  }
  const std::string_view shapes =
      parse_function_map(message, FunctionField::kAttr)["_input_shapes"];
  function.argument_shapes = parse_attr(serialized, shapes).shapes;
  return function;
}

}  // namespace

void FunctionLibrary::add(Bytes serialized_function) {
  const std::string_view header = bytes_of(serialized_function.view(), FunctionField::kHeader);
  std::string name(bytes_of(header, FunctionHeaderField::kName));
  entries_.insert_or_assign(std::move(name), Entry{.serialized = std::move(serialized_function)});
}

void FunctionLibrary::add(FunctionDef function) {
  const auto parsed = std::make_shared<const FunctionDef>(std::move(function));
  entries_.insert_or_assign(parsed->name, Entry{.parsed = parsed});
}

const FunctionDef* FunctionLibrary::find(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return nullptr;
  const Entry& entry = found->second;
  if (!entry.parsed) {
    try {
      entry.parsed = std::make_shared<const FunctionDef>(parse_function(entry.serialized));
    } catch (const Damage& damage) {
      throw FileError(fmt::format(
          "function '{}' in the model's graph is damaged: {}; download or export the model again",
          name, damage.what()));
    }
  }
  return entry.parsed.get();
}

std::vector<std::string> FunctionLibrary::names() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

NodeDef parse_node_def(const Bytes& serialized) {
  NodeDef node;
  fill_node(serialized, serialized.view(), node);
  return node;
}

GraphDef parse_graph_def(const Bytes& serialized) {
  GraphDef graph;
  for (Message<GraphField> reader(serialized.view()); reader.next();) {
    switch (reader.field()) {
      case GraphField::kNode:
        graph.nodes.push_back(parse_node(serialized, reader.bytes()));
        break;
      case GraphField::kLibrary:
        for (const std::string_view function : all_of(reader.bytes(), LibraryField::kFunction)) {
          graph.library.add(serialized.share(function));
        }
        break;
      case GraphField::kVersions:
        graph.producer_version =
            static_cast<int>(integer_of(reader.bytes(), VersionsField::kProducer));
        break;
    }
  }
  return graph;
}

}  // namespace tensorferry::tf
