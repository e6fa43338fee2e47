// Models, graphs, nodes and attributes, from protobuf's wire format.
#include <bit>

#include "formats/common/damage.h"
#include "formats/common/wire.h"
#include "formats/onnx/stored_model.h"
#include "formats/onnx/tensor_reader.h"
#include "support/limits.h"

namespace tensorferry::onnx {
namespace {

// clang-format off
enum class ModelField { kIrVersion = 1, kGraph = 7, kOpset = 8, kMetadata = 14, kFunction = 25 };
enum class OpsetField { kDomain = 1, kVersion = 2 };
enum class FunctionField {
  kName = 1, kInput = 4, kOutput = 5, kNode = 7, kOpset = 9, kDomain = 10, kDefault = 11,
  kOverload = 13,
};
enum class GraphField {
  kNode = 1, kInitializer = 5, kInput = 11, kOutput = 12, kInnerValue = 13, kSparseInitializer = 15,
};
enum class NodeField {
  kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7, kOverload = 8,
};
enum class AttributeField {
  kName = 1, kFloat = 2, kInt = 3, kString = 4, kTensor = 5, kGraph = 6, kFloats = 7, kInts = 8,
  kStrings = 9, kKind = 20, kReference = 21, kSparseTensor = 22,
};
enum class AttributeKind {
  kFloat = 1, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings, kSparseTensor = 11,
};
enum class ValueField { kName = 1, kType = 2 };
enum class TypeField { kTensor = 1, kSequence = 4, kMap = 5, kSparseTensor = 8, kOptional = 9 };
enum class TensorTypeField { kElementType = 1, kShape = 2 };
enum class ShapeField { kSize = 1 };
enum class SizeField { kNumber = 1, kName = 2 };
// clang-format on

/// Protobuf's own readers stop at 100 nested messages, and a subgraph takes three.
constexpr int kDeepestSubgraph = 33;

std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

template <typename Field>
Opsets opsets_in(std::string_view message, Field field) {
  Opsets opsets;
  for (const std::string_view opset : all_of(message, field)) {
    opsets[plain_domain(bytes_of(opset, OpsetField::kDomain))] =
        integer_of(opset, OpsetField::kVersion);
  }
  return opsets;
}

StoredValue parse_value(std::string_view message) {
  StoredValue value{bytes_of(message, ValueField::kName)};
  const std::string_view type = bytes_of(message, ValueField::kType);
  for (const auto& [field, word] : {std::pair(TypeField::kSequence, "sequence"),
                                    {TypeField::kMap, "map"},
                                    {TypeField::kSparseTensor, "sparse tensor"},
                                    {TypeField::kOptional, "optional"}}) {
    if (!all_of(type, field).empty())
      return {value.name, ElementType(word), std::vector<StoredSize>()};
  }
  const std::string_view tensor = bytes_of(type, TypeField::kTensor);
  value.type = element_type_coded(integer_of(tensor, TensorTypeField::kElementType));
  for (const std::string_view shape : all_of(tensor, TensorTypeField::kShape)) {
    value.shape.emplace();
    for (const std::string_view size : all_of(shape, ShapeField::kSize)) {
      value.shape->push_back(
          {integer_of(size, SizeField::kNumber, -1), bytes_of(size, SizeField::kName)});
    }
  }
  return value;
}

Reals floats_in(std::string_view attribute, AttributeField field) {
  Reals values;
  for (tensorferry::Message<AttributeField> reader(attribute); reader.next();) {
    if (reader.field() != field) continue;
    for (std::string_view run = reader.fixed_values(sizeof(float)); !run.empty();) {
      values.push_back(std::bit_cast<float>(take_fixed32(run)));
    }
  }
  return values;
}

Ints integers_in(std::string_view attribute) {
  Ints values;
  for (tensorferry::Message<AttributeField> reader(attribute); reader.next();) {
    if (reader.field() == AttributeField::kInts) append_varints(values, reader.varints());
  }
  return values;
}

class ModelParser {
 public:
  explicit ModelParser(StoredModel& model) : tensors_(model) {}

  StoredGraph graph(std::string_view message) {
    if (depth_ >= kDeepestSubgraph) damaged("its subgraphs nest more than {} deep", depth_);
    const Nesting nesting(depth_);
    StoredGraph parsed;
    for (tensorferry::Message<GraphField> reader(message); reader.next();) {
      switch (reader.field()) {
          // clang-format off
        case GraphField::kNode: parsed.nodes.push_back(node(reader.bytes())); break;
        case GraphField::kInput: parsed.inputs.push_back(parse_value(reader.bytes())); break;
        case GraphField::kOutput: parsed.outputs.push_back(parse_value(reader.bytes())); break;
          // clang-format on
        case GraphField::kInnerValue:
          parsed.inner_values.push_back(parse_value(reader.bytes()));
          break;
        case GraphField::kInitializer:
          parsed.initializers.push_back(tensors_.dense(reader.bytes()));
          break;
        case GraphField::kSparseInitializer:
          parsed.initializers.push_back(tensors_.sparse(reader.bytes()));
          break;
      }
    }
    return parsed;
  }

  StoredFunction function(std::string_view message) {
    StoredFunction parsed{.opsets = opsets_in(message, FunctionField::kOpset)};
    for (const std::string_view name : all_of(message, FunctionField::kInput)) {
      parsed.body.inputs.push_back({name});
    }
    for (const std::string_view name : all_of(message, FunctionField::kOutput)) {
      parsed.body.outputs.push_back({name});
    }
    for (const std::string_view each : all_of(message, FunctionField::kNode)) {
      parsed.body.nodes.push_back(node(each));
    }
    for (const std::string_view each : all_of(message, FunctionField::kDefault)) {
      parsed.defaults.push_back(attribute(each));
    }
    return parsed;
  }

 private:
  StoredNode node(std::string_view message) {
    StoredNode parsed;
    for (tensorferry::Message<NodeField> reader(message); reader.next();) {
      switch (reader.field()) {
          // clang-format off
        case NodeField::kInput: parsed.inputs.push_back(reader.bytes()); break;
        case NodeField::kOutput: parsed.outputs.push_back(reader.bytes()); break;
        case NodeField::kName: parsed.name = reader.bytes(); break;
        case NodeField::kOpType: parsed.op_type = reader.bytes(); break;
        case NodeField::kDomain: parsed.domain = plain_domain(reader.bytes()); break;
        case NodeField::kOverload: parsed.overload = reader.bytes(); break;
        case NodeField::kAttribute: parsed.attributes.push_back(attribute(reader.bytes())); break;
          // clang-format on
      }
    }
    return parsed;
  }

  StoredAttribute attribute(std::string_view message) {
    using enum AttributeField;
    const std::string_view name = bytes_of(message, kName);
    if (const std::string_view callers = bytes_of(message, kReference); !callers.empty()) {
      return {name, AttributeReference{callers}};
    }
    const auto shared = []<typename T>(T value) {
      return std::make_shared<const T>(std::move(value));
    };
    switch (static_cast<AttributeKind>(integer_of(message, kKind))) {
      case AttributeKind::kFloat: {
        const Reals values = floats_in(message, kFloat);
        return {name, values.empty() ? 0.0 : values.back()};
      }
      case AttributeKind::kInt:
        return {name, integer_of(message, kInt)};
      case AttributeKind::kString:
        return {name, bytes_of(message, kString)};
      case AttributeKind::kTensor:
        return {name, shared(tensors_.dense(bytes_of(message, kTensor)))};
      case AttributeKind::kSparseTensor:
        return {name, shared(tensors_.sparse(bytes_of(message, kSparseTensor)))};
      case AttributeKind::kGraph:
        return {name, shared(graph(bytes_of(message, kGraph)))};
      case AttributeKind::kFloats:
        return {name, floats_in(message, kFloats)};
      case AttributeKind::kInts:
        return {name, integers_in(message)};
      case AttributeKind::kStrings: {
        const std::vector<std::string_view> strings = all_of(message, kStrings);
        return {name, std::vector<std::string>(strings.begin(), strings.end())};
      }
    }
    return {name};
  }

  TensorReader tensors_;
  int depth_ = 0;
};

}  // namespace

// Both ONNX models and SavedModels open with a version, which for a SavedModel is always 1.
bool is_model(std::string_view content) {
  constexpr std::string_view kLaterFieldTags = "\x12\x1a\x22\x28\x32\x3a\x42";
  return content.size() > 2 && content[0] == '\x08' && content[1] >= 3 && content[1] < 32 &&
         kLaterFieldTags.find(content[2]) != std::string_view::npos;
}

StoredModel parse_model(const std::string& path, const Bytes& content) {
  const std::string_view message = content.view();
  StoredModel model{content,
                    {path},
                    integer_of(message, ModelField::kIrVersion),
                    opsets_in(message, ModelField::kOpset)};
  const std::vector<std::string_view> graphs = all_of(message, ModelField::kGraph);
  if (graphs.size() != 1) damaged("it holds {} graphs", graphs.size());
  if (model.opsets.empty()) damaged("it names no opset, so it may be cut short");
  ModelParser parser(model);
  model.graph = parser.graph(graphs.front());
  for (const std::string_view each : all_of(message, ModelField::kFunction)) {
    model.functions[{plain_domain(bytes_of(each, FunctionField::kDomain)),
                     bytes_of(each, FunctionField::kName),
                     bytes_of(each, FunctionField::kOverload)}] = parser.function(each);
  }
  for (const std::string_view entry : all_of(message, ModelField::kMetadata)) {
    const auto [key, value] = parse_map_entry(entry);
    model.metadata.emplace_back(key, value);
  }
  return model;
}

}  // namespace tensorferry::onnx
