#include "formats/tf/tensor.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "formats/common/damage.h"
#include "formats/common/stored_shape.h"
#include "formats/common/wire.h"
#include "formats/tf/data_type.h"
#include "formats/tf/fields.h"
#include "support/addressable.h"

namespace tensorferry::tf {
namespace {

Bytes read_floating(const Bytes& message, TensorField field, size_t width) {
  std::string joined;
  std::string_view last_run;
  for (Message<TensorField> reader(message.view()); reader.next();) {
    if (reader.field() != field) continue;
    joined += last_run;
    last_run = reader.fixed_values(width);
  }
  if (joined.empty()) return message.share(last_run);
  joined += last_run;
  return Bytes(std::move(joined));
}

Bytes read_integers(const Bytes& message, TensorField field, size_t width) {
  std::string elements;
  for (Message<TensorField> reader(message.view()); reader.next();) {
    if (reader.field() != field) continue;
    for (std::string_view run = reader.varints(); !run.empty();) {
      uint64_t value = take_varint(run);
      if (field == TensorField::kBools) value = value != 0 ? 1 : 0;
      elements.append(reinterpret_cast<const char*>(&value), width);
    }
  }
  return Bytes(std::move(elements));
}

Bytes read_listed_numbers(const Bytes& message, DataType dtype) {
  const size_t size = size_of(dtype);
  switch (dtype) {
    case DataType::kFloat:
      return read_floating(message, TensorField::kFloats, size);
    case DataType::kDouble:
      return read_floating(message, TensorField::kDoubles, size);
    case DataType::kComplex64:
      return read_floating(message, TensorField::kComplexFloats, size / 2);
    case DataType::kComplex128:
      return read_floating(message, TensorField::kComplexDoubles, size / 2);
    case DataType::kInt64:
      return read_integers(message, TensorField::kInt64s, size);
    case DataType::kUint32:
      return read_integers(message, TensorField::kUint32s, size);
    case DataType::kUint64:
      return read_integers(message, TensorField::kUint64s, size);
    case DataType::kBool:
      return read_integers(message, TensorField::kBools, size);
    case DataType::kHalf:
    case DataType::kBfloat16:
      // Early versions of TensorFlow list bfloat16 among the integers.
      if (Bytes bits = read_integers(message, TensorField::kHalves, size); bits.size() > 0) {
        return bits;
      }
      [[fallthrough]];
    default:
      return read_integers(message, TensorField::kSmallIntegers, size);
  }
}

Bytes read_numbers(const Bytes& message, DataType dtype, size_t count) {
  const size_t full_size = addressable(uint64_t{count} * size_of(dtype));
  const std::string_view content = bytes_of(message.view(), TensorField::kContent);
  if (!content.empty()) {
    if (content.size() != full_size) {
      damaged("a tensor of {} {} values holds {} bytes", count, name_of(dtype), content.size());
    }
    return message.share(content);
  }
  const Bytes listed = read_listed_numbers(message, dtype);
  if (listed.size() % size_of(dtype) != 0) damaged("a complex value lacks its imaginary part");
  return listed.share(listed.view().substr(0, full_size));  // TensorFlow ignores a surplus too.
}

std::vector<std::string> read_strings(std::string_view message, size_t count) {
  if (std::string_view content = bytes_of(message, TensorField::kContent); !content.empty()) {
    const std::vector<uint64_t> lengths = take_string_lengths(content, count);
    return split_strings(content, lengths);
  }
  std::vector<std::string_view> listed = all_of(message, TensorField::kStrings);
  listed.resize(std::min(listed.size(), count));
  return {listed.begin(), listed.end()};
}

}  // namespace

PartialShape parse_partial_shape(std::string_view message) {
  if (integer_of(message, ShapeField::kUnknownRank) != 0) return std::nullopt;
  std::vector<int64_t> sizes;
  for (const std::string_view dimension : all_of(message, ShapeField::kDimension)) {
    // Graph optimizers leave other negative sizes behind as labels for unknown ones.
    sizes.push_back(std::max<int64_t>(integer_of(dimension, DimensionField::kSize), -1));
  }
  return sizes;
}

std::vector<int64_t> parse_full_shape(std::string_view message) {
  PartialShape shape = parse_partial_shape(message);
  if (!shape) damaged("a stored tensor has an unknown rank");
  return checked_shape(*std::move(shape));
}

size_t element_count(const std::vector<int64_t>& shape) {
  return addressable(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
}

TensorData parse_tensor(const Bytes& message) {
  return parse_tensor_values(message,
                             data_type_numbered(integer_of(message.view(), TensorField::kType)),
                             parse_full_shape(bytes_of(message.view(), TensorField::kShape)));
}

TensorData parse_tensor_values(const Bytes& message, DataType dtype, std::vector<int64_t> shape) {
  const size_t count = element_count(shape);
  TensorData tensor{.dtype = dtype, .shape = std::move(shape)};
  if (dtype == DataType::kString) {
    tensor.strings = read_strings(message.view(), count);
  } else if (size_of(dtype) > 0) {
    tensor.bytes = read_numbers(message, dtype, count);
  }
  return tensor;
}

std::vector<uint64_t> take_string_lengths(std::string_view& bytes, size_t count) {
  std::vector<uint64_t> lengths;
  while (lengths.size() < count) lengths.push_back(take_varint(bytes));
  return lengths;
}

std::vector<std::string> split_strings(std::string_view characters,
                                       const std::vector<uint64_t>& lengths) {
  std::vector<std::string> strings;
  for (const uint64_t length : lengths) strings.emplace_back(take_bytes(characters, length));
  if (!characters.empty()) damaged("a string tensor holds more than its strings");
  return strings;
}

}  // namespace tensorferry::tf
