#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/tf/graph_def.h"

// Shape and tensor messages. Everything here throws Damage.
namespace tensorferry::tf {

PartialShape parse_partial_shape(std::string_view message);
/// A shape with every size known, whose size in bytes fits 64 bits for any type.
std::vector<int64_t> parse_full_shape(std::string_view message);
/// `shape` is a full shape or a part of one.
size_t element_count(const std::vector<int64_t>& shape);

TensorData parse_tensor(const Bytes& message);
/// For a message that leaves its type and shape to be told elsewhere.
TensorData parse_tensor_values(const Bytes& message, DataType dtype, std::vector<int64_t> shape);

/// Raw string tensors hold all their lengths and then all their characters.
std::vector<uint64_t> take_string_lengths(std::string_view& bytes, size_t count);
std::vector<std::string> split_strings(std::string_view characters,
                                       const std::vector<uint64_t>& lengths);

}  // namespace tensorferry::tf
