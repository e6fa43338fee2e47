#include "formats/tf/new_node.h"

#include <fmt/core.h>

#include <protozero/pbf_writer.hpp>

#include "formats/tf/fields.h"

namespace tensorferry::tf {
namespace {

template <typename T, typename Encode>
std::string list_attr(const std::vector<T>& values, Encode encode) {
  std::string list;
  for (const T& value : values) list += encode(value);
  return field(AttrField::kList, list);
}

}  // namespace

std::string bytes_field(uint32_t number, std::string_view bytes) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(number, bytes.data(), bytes.size());
  return message;
}

std::string integer_field(uint32_t number, int64_t value) {
  std::string message;
  protozero::pbf_writer(message).add_int64(number, value);
  return message;
}

std::string map_entry(std::string_view key, std::string_view value) {
  return field(MapField::kKey, key) + field(MapField::kValue, value);
}

std::string shape_message(const PartialShape& shape) {
  if (!shape) return field(ShapeField::kUnknownRank, 1);
  std::string message;
  for (const int64_t size : *shape) {
    message += field(ShapeField::kDimension, field(DimensionField::kSize, size));
  }
  return message;
}

std::string flag_attr(bool value) { return field(AttrField::kBool, value ? 1 : 0); }

std::string integer_attr(int64_t value) { return field(AttrField::kInteger, value); }

std::string integers_attr(const std::vector<int64_t>& values) {
  return list_attr(values, integer_attr);
}

std::string text_attr(std::string_view value) { return field(AttrField::kString, value); }

std::string function_attr(std::string_view name) {
  return field(AttrField::kFunction, field(NamedField::kName, name));
}

std::string functions_attr(const std::vector<std::string>& names) {
  return list_attr(names, [](const std::string& name) {
    return field(AttrField::kListedFunction, field(NamedField::kName, name));
  });
}

std::string type_attr(DataType value) { return field(AttrField::kType, static_cast<int>(value)); }

std::string types_attr(const std::vector<DataType>& values) { return list_attr(values, type_attr); }

std::string shape_attr(const PartialShape& value) {
  return field(AttrField::kShape, shape_message(value));
}

std::string shapes_attr(const std::vector<PartialShape>& values) {
  return list_attr(values, shape_attr);
}

std::string tensor_attr(DataType dtype, const std::vector<int64_t>& shape,
                        std::string_view content) {
  return field(AttrField::kTensor, field(TensorField::kType, static_cast<int>(dtype)) +
                                       field(TensorField::kShape, shape_message(shape)) +
                                       field(TensorField::kContent, content));
}

NewNode identity_node(std::string name, std::vector<std::string> inputs, DataType dtype,
                      std::string like) {
  return {
      std::move(name), "Identity", std::move(inputs), {{"T", type_attr(dtype)}}, std::move(like)};
}

NewNode constant_node(std::string name, const std::vector<int64_t>& shape,
                      const std::vector<int32_t>& elements, std::string like) {
  const std::string_view content(reinterpret_cast<const char*>(elements.data()),
                                 elements.size() * sizeof(int32_t));
  return {std::move(name),
          "Const",
          {},
          {{"dtype", type_attr(DataType::kInt32)},
           {"value", tensor_attr(DataType::kInt32, shape, content)}},
          std::move(like)};
}

std::string output_edge(std::string_view node, int64_t position, bool in_function) {
  return fmt::format("{}:{}{}", node, in_function ? "output:" : "", position);
}

}  // namespace tensorferry::tf
