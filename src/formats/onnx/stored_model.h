#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/common/element_type.h"
#include "ir/tensor.h"

// An ONNX file as it is read. Names and weights are views into its bytes.
namespace tensorferry::onnx {

struct StoredGraph;

struct StoredTensor {
  std::string_view name;
  ElementType type;
  /// None for a type that the IR lacks, except that integers of 2 and 4 bits take a byte each.
  std::optional<Tensor> data;
};

/// Inside a function: the attribute of this name of the node that calls it.
struct AttributeReference {
  std::string_view name;
};

struct StoredAttribute {
  std::string_view name;
  /// Nothing for the kinds that no op computes with, such as types.
  std::variant<std::monostate, int64_t, double, std::string_view, Ints, Reals,
               std::vector<std::string>, std::shared_ptr<const StoredTensor>,
               std::shared_ptr<const StoredGraph>, AttributeReference>
      value;
};

struct StoredNode {
  std::string_view op_type;
  /// Empty for the default domain, however the file spells that.
  std::string_view domain;
  std::string_view overload;
  std::string_view name;
  /// An empty name stands for one that is left out.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<StoredAttribute> attributes;
};

struct StoredSize {
  /// Negative if it is open.
  int64_t number = -1;
  std::string_view name;
};

/// What a graph declares about a value.
struct StoredValue {
  std::string_view name;
  /// For anything but a tensor, a word such as "sequence".
  ElementType type;
  /// None if the rank is not told.
  std::optional<std::vector<StoredSize>> shape;
};

struct StoredGraph {
  std::vector<StoredNode> nodes;
  /// Sparse ones too, as dense tensors.
  std::vector<StoredTensor> initializers;
  std::vector<StoredValue> inputs;
  std::vector<StoredValue> outputs;
  std::vector<StoredValue> inner_values;
};

/// The version of each domain.
using Opsets = std::map<std::string_view, int64_t>;

struct StoredFunction {
  StoredGraph body;
  std::vector<StoredAttribute> defaults;
  Opsets opsets;
};

struct StoredModel {
  Bytes content;
  /// The model's own file, and then those of its external data.
  std::vector<std::string> files;
  int64_t ir_version = 0;
  Opsets opsets;
  StoredGraph graph;
  /// By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, StoredFunction>
      functions;
  std::vector<std::pair<std::string, std::string>> metadata;
};

/// Judges by the first bytes.
bool is_model(std::string_view content);

/// Maps the external data that lies beside `path`. Throws Damage or FileError.
StoredModel parse_model(const std::string& path, const Bytes& content);

/// The type that ONNX knows by this number.
ElementType element_type_coded(int64_t code);

/// Integers that are narrower than a byte.
struct NarrowIntegers {
  int64_t bits;
  bool is_signed;

  [[nodiscard]] DType held() const { return is_signed ? DType::kI8 : DType::kU8; }
  [[nodiscard]] int64_t lowest() const { return is_signed ? -(int64_t{1} << (bits - 1)) : 0; }
  [[nodiscard]] int64_t highest() const { return lowest() + (int64_t{1} << bits) - 1; }
};

/// None unless it is a name such as "int4".
std::optional<NarrowIntegers> narrow_integers_named(std::string_view type);

}  // namespace tensorferry::onnx
