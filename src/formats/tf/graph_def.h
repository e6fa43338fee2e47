#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/bytes.h"

// TensorFlow's graph messages as plain structs, with just the fields that we use.
namespace tensorferry::tf {

/// Reference types (the value plus 100) are read as their base type.
enum class DataType : int {
  kInvalid = 0,
  kFloat = 1,
  kDouble = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kBfloat16 = 14,
  kUint16 = 17,
  kComplex128 = 18,
  kHalf = 19,
  kResource = 20,
  kVariant = 21,
  kUint32 = 22,
  kUint64 = 23,
};

/// As Python spells it, such as "float32" or "qint8".
std::string name_of(DataType dtype);
/// Bytes per element; 0 for strings, resources, variants and types that we do not know.
size_t size_of(DataType dtype);

/// No value for an unknown rank; -1 for an unknown size.
using PartialShape = std::optional<std::vector<int64_t>>;

/// A tensor may hold fewer elements than its shape: the last one repeats, and none means zeros.
struct TensorData {
  DataType dtype = DataType::kInvalid;
  std::vector<int64_t> shape;
  Bytes bytes;  // Whole little-endian elements, not necessarily aligned.
  std::vector<std::string> strings;
};

/// A single value and a list look alike: a single value is a list of one.
struct AttrValue {
  std::vector<int64_t> ints;  // Booleans too.
  std::vector<float> floats;
  std::vector<std::string> strings;  // Function names too.
  std::vector<DataType> types;
  std::vector<PartialShape> shapes;
  std::vector<TensorData> tensors;
};

struct NodeDef {
  std::string name;
  std::string op;
  /// "node", "node:1" or "^node"; in a function, "argument", "node:output_name:1" or "^node".
  std::vector<std::string> inputs;
  std::map<std::string, AttrValue, std::less<>> attrs;

  [[nodiscard]] const AttrValue* find(std::string_view attr) const {
    const auto found = attrs.find(attr);
    return found == attrs.end() ? nullptr : &found->second;
  }
};

struct FunctionDef {
  std::string name;
  std::vector<std::string> arguments;
  std::vector<NodeDef> nodes;
  std::vector<std::string> results;           // Tensors, in the order of the signature.
  std::vector<std::string> control_results;   // Nodes that must run.
  std::vector<PartialShape> argument_shapes;  // Empty if the file does not record them.
  std::vector<std::string> result_names;      // The same.
};

/// Files carry hundreds of unused functions, so each is parsed when it is first asked for.
class FunctionLibrary {
 public:
  void add(Bytes serialized_function);
  void add(FunctionDef function);
  /// Null if there is no such function. The pointer lives as long as the library.
  [[nodiscard]] const FunctionDef* find(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  struct Entry {
    Bytes serialized;
    mutable std::shared_ptr<const FunctionDef> parsed;
  };
  std::map<std::string, Entry, std::less<>> entries_;
};

struct GraphDef {
  std::vector<NodeDef> nodes;
  FunctionLibrary library;
  int producer_version = 0;
};

/// Tensors stay views into `serialized`. Throws FileError.
GraphDef parse_graph_def(const Bytes& serialized);
/// A node outside any graph, which need not have a name.
NodeDef parse_node_def(const Bytes& serialized);

}  // namespace tensorferry::tf
