#include <protozero/pbf_writer.hpp>
#include <protozero/varint.hpp>

#include <array>

#include "formats/onnx/model.h"

namespace tensorferry::onnx {
namespace {

/// A runtime can map a weight that starts on a page, rather than copy it.
constexpr int64_t kPageSize = 4096;

/// A protobuf message whose tensors are not yet computed, though their sizes are known.
class Message {
 public:
  protozero::pbf_writer fields() { return protozero::pbf_writer(content_.tail()); }

  Message& number(int field, int64_t value) {
    fields().add_int64(field, value);
    return *this;
  }

  Message& text(int field, const std::string& value) {
    fields().add_string(field, value);
    return *this;
  }

  Message& child(int field, const Message& inner) {
    start_field(field, inner.content_.size());
    content_.append(inner.content_);
    return *this;
  }

  Message& bytes(int field, const Tensor& tensor) {
    start_field(field, tensor.byte_size());
    content_.append(tensor);
    return *this;
  }

  [[nodiscard]] const FileContent& content() const { return content_; }

 private:
  void start_field(int field, int64_t length) {
    const auto wire_type = static_cast<int>(protozero::pbf_wire_type::length_delimited);
    protozero::add_varint_to_buffer(&content_.tail(), field << 3 | wire_type);
    protozero::add_varint_to_buffer(&content_.tail(), length);
  }

  FileContent content_;
};

/// The file of a model's external data. Where a pointer to it is null, weights stay in the message.
struct DataFile {
  std::string name;
  FileContent content;
};

Message encode(const GraphProto& graph, DataFile* data);

Message entry(const std::string& key, const std::string& value) {
  enum Field { kKey = 1, kValue = 2 };
  return Message().text(kKey, key).text(kValue, value);
}

Message encode(const std::string& name, const Tensor& tensor, DataFile* data) {
  enum Field { kDims = 1, kDataType, kStrings = 6, kName = 8, kRawData, kPlace = 13, kIsExternal };
  Message message;
  for (const int64_t size : tensor.shape()) message.number(kDims, size);
  message.number(kDataType, code_of(tensor.dtype())).text(kName, name);
  if (tensor.dtype() == DType::kString) {
    for (const std::string& text : tensor.strings()) message.text(kStrings, text);
  } else if (data != nullptr && is_weight(tensor)) {
    data->content.align(kPageSize);
    message.child(kPlace, entry("location", data->name))
        .child(kPlace, entry("offset", std::to_string(data->content.size())))
        .child(kPlace, entry("length", std::to_string(tensor.byte_size())))
        .number(kIsExternal, 1);
    data->content.append(tensor);
  } else {
    message.bytes(kRawData, tensor);
  }
  return message;
}

/// Adds an attribute's value, and returns the code of its kind.
struct AttributeEncoder {
  enum Field { kFloat = 2, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };
  Message& message;
  DataFile* data;

  Field operator()(float value) const {
    message.fields().add_float(kFloat, value);
    return kFloat;
  }
  Field operator()(int64_t value) const {
    message.number(kInt, value);
    return kInt;
  }
  Field operator()(const std::string& value) const {
    message.text(kString, value);
    return kString;
  }
  Field operator()(const Tensor& value) const {
    message.child(kTensor, encode("", value, data));
    return kTensor;
  }
  Field operator()(const std::shared_ptr<GraphProto>& value) const {
    message.child(kGraph, encode(*value, data));
    return kGraph;
  }
  Field operator()(const std::vector<float>& values) const {
    for (const float value : values) message.fields().add_float(kFloats, value);
    return kFloats;
  }
  Field operator()(const Ints& values) const {
    for (const int64_t value : values) message.number(kInts, value);
    return kInts;
  }
  Field operator()(const std::vector<std::string>& values) const {
    for (const std::string& value : values) message.text(kStrings, value);
    return kStrings;
  }
};

Message encode(const Attribute& attribute, DataFile* data) {
  enum Field { kName = 1, kKind = 20 };
  Message message;
  message.text(kName, attribute.name);
  // Each kind's code is one less than the number of its field.
  const int64_t kind = std::visit(AttributeEncoder{message, data}, attribute.value) - 1;
  message.number(kKind, kind);
  return message;
}

Message encode(const NodeProto& node, DataFile* data) {
  enum Field { kInput = 1, kOutput, kName, kOpType, kAttribute, kDomain = 7 };
  Message message;
  for (const std::string& input : node.inputs) message.text(kInput, input);
  for (const std::string& output : node.outputs) message.text(kOutput, output);
  message.text(kName, node.name).text(kOpType, node.op_type);
  for (const Attribute& attribute : node.attributes) {
    message.child(kAttribute, encode(attribute, data));
  }
  if (!node.domain.empty()) message.text(kDomain, node.domain);
  return message;
}

Message encode(const ValueInfo& info) {
  enum Field { kName = 1, kType = 2 };
  enum TypeField { kTensorType = 1 };
  enum TensorTypeField { kElementType = 1, kShape = 2 };
  enum ShapeField { kDim = 1 };
  enum DimField { kDimValue = 1, kDimName = 2 };
  Message shape;
  for (const auto& size : info.shape) {
    Message dim;
    if (const auto* value = std::get_if<int64_t>(&size)) {
      dim.number(kDimValue, *value);
    } else if (const auto& name = std::get<std::string>(size); !name.empty()) {
      dim.text(kDimName, name);
    }
    shape.child(kDim, dim);
  }
  const Message type = Message().number(kElementType, code_of(info.dtype)).child(kShape, shape);
  return Message().text(kName, info.name).child(kType, Message().child(kTensorType, type));
}

Message encode(const GraphProto& graph, DataFile* data) {
  enum Field { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
  Message message;
  for (const NodeProto& node : graph.nodes) message.child(kNode, encode(node, data));
  message.text(kName, graph.name);
  for (const auto& [name, tensor] : graph.initializers) {
    message.child(kInitializer, encode(name, tensor, data));
  }
  for (const ValueInfo& input : graph.inputs) message.child(kInput, encode(input));
  for (const ValueInfo& output : graph.outputs) message.child(kOutput, encode(output));
  return message;
}

Message encode(const Model& model, DataFile* data) {
  enum Field {
    kIrVersion = 1,
    kProducer = 2,
    kProducerVersion = 3,
    kGraph = 7,
    kOpset = 8,
    kMetadata = 14
  };
  enum OpsetField { kDomain = 1, kVersion = 2 };
  Message message;
  message.number(kIrVersion, model.ir_version).text(kProducer, "tensorferry");
  message.text(kProducerVersion, model.producer_version).child(kGraph, encode(model.graph, data));
  for (const auto& [domain, version] : model.opsets) {
    message.child(kOpset, Message().text(kDomain, domain).number(kVersion, version));
  }
  for (const auto& [key, value] : model.metadata) {
    message.child(kMetadata, entry(key, value));
  }
  return message;
}

}  // namespace

int64_t code_of(DType dtype) {
  // In the order of DType.
  constexpr std::array<int64_t, 14> kCodes{9, 3, 5, 6, 7, 2, 4, 12, 13, 10, 16, 1, 11, 8};
  return kCodes.at(static_cast<size_t>(dtype));
}

void write_model(const Model& model, const Output& output) {
  Message message = encode(model, nullptr);
  if (message.content().size() > output.largest_message) {
    // The data file has a name only once it is written, so the model is encoded before and after.
    DataFile unnamed;
    require_fit(encode(model, &unnamed).content());
    DataFile named{output.data_file(unnamed.content)};
    message = encode(model, &named);
  }
  message.content().write(output.file);
}

}  // namespace tensorferry::onnx
