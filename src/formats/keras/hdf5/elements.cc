#include "formats/keras/hdf5/elements.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "formats/common/stored_shape.h"

namespace tensorferry::keras::hdf5 {
namespace {

enum TypeClass { kInteger = 0, kFloat = 1, kString = 3, kOpaque = 5, kEnum = 8, kVariable = 9 };

std::optional<DType> integer_of_size(uint64_t size, bool is_signed) {
  using enum DType;
  for (const DType dtype : {kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64}) {
    if (size_of(dtype) == size && is_unsigned(dtype) != is_signed) return dtype;
  }
  return std::nullopt;
}

std::optional<DType> float_of_size(uint64_t size, int exponent_bits) {
  if (size == 2 && exponent_bits == 5) return DType::kF16;
  if (size == 2 && exponent_bits == 8) return DType::kBF16;
  if (size == 4 && exponent_bits == 8) return DType::kF32;
  if (size == 8 && exponent_bits == 11) return DType::kF64;
  return std::nullopt;
}

/// Takes the offset and the precision of a number, in bits.
bool uses_all_bits(Cursor& properties, uint64_t size) {
  return properties.number(2) == 0 && properties.number(2) == 8 * size;
}

/// h5py's bool is an enum of FALSE and TRUE, whose names follow the integer type.
bool names_false_first(Cursor properties) {
  constexpr size_t kIntegerTypeSize = 12;
  properties.skip(kIntegerTypeSize);
  return properties.rest().starts_with("FALSE");
}

std::string_view take_string(Storage& storage, const Datatype& type, Cursor& elements) {
  Cursor element = elements.part(type.size);
  if (!type.is_variable) {
    const std::string_view text = element.take(type.size);
    return text.substr(0, text.find_last_not_of(type.padding) + 1);
  }
  const uint64_t length = element.number(4);
  const Address collection = element.address();
  return length == 0 ? "" : storage.global_object(collection, element.number(4)).substr(0, length);
}

}  // namespace

Dataspace read_dataspace(Cursor message) {
  constexpr uint8_t kNull = 2;
  constexpr uint8_t kMostAxes = 32;
  const uint8_t version = message.byte();
  const uint8_t rank = message.byte();
  const bool has_limits = (message.byte() & 1) != 0;
  if (message.byte() == kNull && version > 1) return {{0}, {0}};
  if (version == 1) message.skip(4);
  if (rank > kMostAxes) damaged("an HDF5 array has {} axes", rank);
  const auto take_sizes = [&] {
    Ints sizes(rank);
    for (int64_t& size : sizes) size = message.length();
    return sizes;
  };
  Dataspace space{.shape = checked_shape(take_sizes())};
  space.largest_shape = has_limits ? take_sizes() : space.shape;
  return space;
}

Datatype read_datatype(Cursor message) {
  const int type_class = message.byte() & 0x0f;
  const uint64_t bits = message.number(3);
  Datatype type{.size = message.number(4)};
  std::optional<DType> dtype;
  if (type_class == kInteger && uses_all_bits(message, type.size)) {
    dtype = integer_of_size(type.size, /*is_signed=*/(bits & 0x08) != 0);
  } else if (type_class == kFloat && uses_all_bits(message, type.size)) {
    message.skip(1);
    dtype = float_of_size(type.size, message.byte());
  } else if (type_class == kOpaque && type.size == 2) {
    dtype = DType::kBF16;  // h5py does not know the type, and Keras has no other of this size.
  } else if (type_class == kEnum && bits == 2 && type.size == 1 && names_false_first(message)) {
    dtype = DType::kBool;
  } else if (type_class == kString) {
    dtype = DType::kString;
    if ((bits & 0x0f) == 2) type.padding = ' ';
  } else if (type_class == kVariable && (bits & 0x0f) == 1) {
    dtype = DType::kString;
    type.is_variable = true;
  }
  if (!dtype || type.size == 0) {
    throw Unsupported("has an HDF5 array of neither real numbers nor strings");
  }
  type.dtype = *dtype;
  type.is_big_endian = type_class <= kFloat && (bits & 0x01) != 0;
  return type;
}

uint64_t stored_size(const Datatype& type, const Ints& shape) {
  Ints bytes = shape;
  bytes.push_back(type.size);
  return element_count(checked_shape(std::move(bytes)));
}

Tensor decode_elements(Storage& storage, const Datatype& type, const Ints& shape, Bytes stored) {
  if (type.dtype == DType::kString) {
    std::vector<std::string> strings;
    for (Cursor elements(stored.view(), storage.widths()); elements.left() > 0;) {
      const std::string_view text = take_string(storage, type, elements);
      storage.spend(sizeof(std::string) + text.size());
      strings.emplace_back(text);
    }
    return Tensor::of_strings(shape, std::move(strings));
  }
  if (!type.is_big_endian) return {type.dtype, shape, std::move(stored)};
  storage.spend(stored.size());
  std::string swapped(stored.view());
  for (auto element = swapped.begin(); element != swapped.end(); element += type.size) {
    std::reverse(element, element + type.size);
  }
  return {type.dtype, shape, Bytes(std::move(swapped))};
}

}  // namespace tensorferry::keras::hdf5
