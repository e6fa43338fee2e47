#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/common/metadata.h"
#include "formats/common/output.h"
#include "formats/tflite/builtin.h"
#include "ir/families/quantization.h"

// A TFLite model as plain structs, with just the fields that we write.
namespace tensorferry::tflite {

/// A place in Model::tensors. Subgraphs may share one: in the file each gets a tensor of its own,
/// and a constant's data is there once.
using Id = int32_t;
using Ids = std::vector<Id>;

/// An optional operand that is left out.
constexpr Id kAbsent = -1;

struct TensorInfo {
  std::string name;
  DType dtype = DType::kF32;
  /// The sizes until the caller resizes the inputs.
  Ints shape;
  /// The same, with -1 for those that can change.
  Ints signature;
  std::optional<Tensor> data;
  /// What its integers stand for, if it has scales.
  Quantization quantization;
  /// The handle of a variable, whatever `dtype` says.
  bool is_resource = false;
};

/// Enums are int8_t.
using Option = std::variant<bool, int8_t, int32_t, float, std::string>;
/// By the slots of option_slots.h. One that is left out keeps its default.
using OperatorOptions = std::map<int, Option>;

struct Operator {
  Builtin builtin = Builtin::kAdd;
  Ids inputs;
  Ids outputs;
  OperatorOptions options;

  /// An integer, enum or flag; 0 if it is not set.
  [[nodiscard]] int32_t option(int slot) const;
};

struct Subgraph {
  std::string name;
  Ids inputs;
  Ids outputs;
  std::vector<Operator> operators;
};

/// A way to call the model, under the names of its subgraph's inputs and outputs.
struct Signature {
  std::string key;
  int32_t subgraph = 0;
};

struct Model {
  std::string description;
  std::vector<TensorInfo> tensors;
  std::vector<Subgraph> subgraphs;
  std::vector<Signature> signatures{{"serving_default"}};
  Metadata metadata;
};

/// The slots of the operator's options that hold the number of a subgraph.
std::vector<int> subgraph_slots_of(Builtin builtin);

/// The number by which TFLite knows a dtype.
int8_t code_of(DType dtype);
/// The options of an operator whose result is sizes or indices.
inline OperatorOptions index_type(DType dtype) { return {{IndexSlot::kType, code_of(dtype)}}; }

/// The oldest version of the operator's kernel that can run it.
int32_t version_of(const Operator& op, const Model& model);

struct OperatorCode {
  Builtin builtin;
  int32_t version;

  bool operator==(const OperatorCode&) const = default;
};

/// The oldest release of the runtime that has these kernels, such as "2.3.0".
std::string_view oldest_runtime_for(const std::vector<OperatorCode>& codes);

/// The weights of a model that is too large for one FlatBuffer are appended to it.
void write_model(const Model& model, const Output& output);

}  // namespace tensorferry::tflite
