#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tf/graph_def.h"

// Nodes to be added to a graph, and the messages that they are made of.
namespace tensorferry::tf {

/// Serialized attribute values, by name.
using NewAttrs = std::map<std::string, std::string, std::less<>>;

struct NewNode {
  std::string name;
  /// If empty, the op and all its attributes are those of the node that it is `like`.
  std::string op;
  std::vector<std::string> inputs;
  NewAttrs attrs;
  /// An old node whose device and annotations, such as _tpu_replicate, it shares; or empty.
  std::string like;
  /// Whether it has that node's other attributes too, though its op is another.
  bool keeps_attributes = false;
};

struct NewFunction {
  /// An argument's name, or the edge to a result.
  struct Port {
    std::string name;
    DataType dtype;
  };
  std::string name;
  std::vector<Port> arguments;
  std::vector<Port> results;
  std::vector<NewNode> nodes;
};

/// One field of a message. Messages are concatenations of these.
std::string bytes_field(uint32_t number, std::string_view bytes);
std::string integer_field(uint32_t number, int64_t value);

template <typename Field>
std::string field(Field number, std::string_view bytes) {
  return bytes_field(static_cast<uint32_t>(number), bytes);
}
template <typename Field>
std::string field(Field number, int64_t value) {
  return integer_field(static_cast<uint32_t>(number), value);
}

std::string map_entry(std::string_view key, std::string_view value);
std::string shape_message(const PartialShape& shape);

std::string flag_attr(bool value);
std::string integer_attr(int64_t value);
std::string integers_attr(const std::vector<int64_t>& values);
std::string text_attr(std::string_view value);
std::string function_attr(std::string_view name);
std::string functions_attr(const std::vector<std::string>& names);
std::string type_attr(DataType value);
std::string types_attr(const std::vector<DataType>& values);
std::string shape_attr(const PartialShape& value);
std::string shapes_attr(const std::vector<PartialShape>& values);
/// `content` holds every element, row-major and little-endian.
std::string tensor_attr(DataType dtype, const std::vector<int64_t>& shape,
                        std::string_view content);

NewNode identity_node(std::string name, std::vector<std::string> inputs, DataType dtype,
                      std::string like);
/// An int32 constant.
NewNode constant_node(std::string name, const std::vector<int64_t>& shape,
                      const std::vector<int32_t>& elements, std::string like);

/// The edge from a result of an op that calls its results "output", as most do.
std::string output_edge(std::string_view node, int64_t position, bool in_function);

}  // namespace tensorferry::tf
