#include <protozero/pbf_writer.hpp>
#include <protozero/varint.hpp>

#include <array>

#include "formats/onnx/model.h"
#include "support/errors.h"

namespace tensorferry::onnx {
namespace {

constexpr int64_t kLargestMessage = std::numeric_limits<int32_t>::max();

/// A protobuf message whose tensors are not yet computed, though their sizes are known.
class Message {
 public:
  protozero::pbf_writer fields() { return protozero::pbf_writer(tail_); }

  Message& number(int field, int64_t value) {
    fields().add_int64(field, value);
    return *this;
  }

  Message& text(int field, const std::string& value) {
    fields().add_string(field, value);
    return *this;
  }

  Message& child(int field, Message inner) {
    start_field(field, inner.size());
    for (auto& [head, tensor] : inner.pieces_) {
      tail_ += head;
      append(std::move(tensor));
    }
    tail_ += inner.tail_;
    return *this;
  }

  Message& bytes(int field, const Tensor& tensor) {
    start_field(field, tensor.byte_size());
    append(tensor);
    return *this;
  }

  [[nodiscard]] int64_t size() const { return pieces_size_ + std::ssize(tail_); }

  void write(const std::function<void(std::string_view)>& sink) const {
    for (const auto& [head, tensor] : pieces_) {
      sink(head);
      sink(tensor.bytes().view());
    }
    sink(tail_);
  }

 private:
  void start_field(int field, int64_t length) {
    const auto wire_type = static_cast<int>(protozero::pbf_wire_type::length_delimited);
    protozero::add_varint_to_buffer(&tail_, field << 3 | wire_type);
    protozero::add_varint_to_buffer(&tail_, length);
  }

  void append(Tensor tensor) {
    pieces_size_ += std::ssize(tail_) + tensor.byte_size();
    pieces_.emplace_back(std::exchange(tail_, {}), std::move(tensor));
  }

  std::vector<std::pair<std::string, Tensor>> pieces_;
  int64_t pieces_size_ = 0;
  std::string tail_;
};

Message encode(const GraphProto& graph);

Message encode(const std::string& name, const Tensor& tensor) {
  enum Field { kDims = 1, kDataType = 2, kStrings = 6, kName = 8, kRawData = 9 };
  Message message;
  for (const int64_t size : tensor.shape()) message.number(kDims, size);
  message.number(kDataType, code_of(tensor.dtype())).text(kName, name);
  if (tensor.dtype() != DType::kString) return message.bytes(kRawData, tensor);
  for (const std::string& text : tensor.strings()) message.text(kStrings, text);
  return message;
}

/// Adds an attribute's value, and returns the code of its kind.
struct AttributeEncoder {
  enum Field { kFloat = 2, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };
  Message& message;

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
    message.child(kTensor, encode("", value));
    return kTensor;
  }
  Field operator()(const std::shared_ptr<GraphProto>& value) const {
    message.child(kGraph, encode(*value));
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

Message encode(const Attribute& attribute) {
  enum Field { kName = 1, kKind = 20 };
  Message message;
  message.text(kName, attribute.name);
  // Each kind's code is one less than the number of its field.
  const int64_t kind = std::visit(AttributeEncoder{message}, attribute.value) - 1;
  message.number(kKind, kind);
  return message;
}

Message encode(const NodeProto& node) {
  enum Field { kInput = 1, kOutput, kName, kOpType, kAttribute, kDomain = 7 };
  Message message;
  for (const std::string& input : node.inputs) message.text(kInput, input);
  for (const std::string& output : node.outputs) message.text(kOutput, output);
  message.text(kName, node.name).text(kOpType, node.op_type);
  for (const Attribute& attribute : node.attributes) message.child(kAttribute, encode(attribute));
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

Message encode(const GraphProto& graph) {
  enum Field { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
  Message message;
  for (const NodeProto& node : graph.nodes) message.child(kNode, encode(node));
  message.text(kName, graph.name);
  for (const auto& [name, tensor] : graph.initializers) {
    message.child(kInitializer, encode(name, tensor));
  }
  for (const ValueInfo& input : graph.inputs) message.child(kInput, encode(input));
  for (const ValueInfo& output : graph.outputs) message.child(kOutput, encode(output));
  return message;
}

}  // namespace

int64_t code_of(DType dtype) {
  // In the order of DType.
  constexpr std::array<int64_t, 14> kCodes{9, 3, 5, 6, 7, 2, 4, 12, 13, 10, 16, 1, 11, 8};
  return kCodes.at(static_cast<size_t>(dtype));
}

void write_model(const Model& model, const std::function<void(std::string_view)>& sink) {
  enum Field { kIrVersion = 1, kProducer = 2, kProducerVersion = 3, kGraph = 7, kOpset = 8 };
  enum OpsetField { kDomain = 1, kVersion = 2 };
  Message message;
  message.number(kIrVersion, model.ir_version).text(kProducer, "tensorferry");
  message.text(kProducerVersion, model.producer_version).child(kGraph, encode(model.graph));
  for (const auto& [domain, version] : model.opsets) {
    message.child(kOpset, Message().text(kDomain, domain).number(kVersion, version));
  }
  if (message.size() > kLargestMessage) {
    throw ConversionError({{"(model)", "it is larger than 2 GB, the most that one ONNX file holds",
                            "convert it in parts, with --inputs and --outputs"}});
  }
  message.write(sink);
}

}  // namespace tensorferry::onnx
