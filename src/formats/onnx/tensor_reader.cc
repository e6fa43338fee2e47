#include "formats/onnx/tensor_reader.h"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "formats/common/stored_shape.h"
#include "formats/common/wire.h"
#include "formats/onnx/model.h"
#include "support/files.h"
#include "support/links.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::onnx {
namespace {

enum class TensorField {
  kDims = 1,
  kType = 2,
  kFloats = 4,
  kSmallIntegers = 5,
  kStrings = 6,
  kInt64s = 7,
  kName = 8,
  kRaw = 9,
  kDoubles = 10,
  kUnsigned = 11,
  kPlace = 13,
  kIsExternal = 14,
};

enum class SparseField { kValues = 1, kIndices = 2, kDims = 3 };

/// A few bytes of a file can declare any number of zeros.
constexpr int64_t kMostDensifiedBytes = int64_t{1} << 30;

template <typename Field>
Ints stored_sizes(std::string_view message, Field field) {
  Ints sizes;
  for (tensorferry::Message<Field> reader(message); reader.next();) {
    if (reader.field() == field) append_varints(sizes, reader.varints());
  }
  return checked_shape(std::move(sizes));
}

/// The elements that a tensor lists in the field for its dtype, as they would be stored raw.
Bytes listed_elements(const Bytes& message, DType dtype) {
  const size_t width = size_of(dtype);
  const bool is_fixed = dtype == DType::kF32 || dtype == DType::kF64;
  const TensorField field = dtype == DType::kF32               ? TensorField::kFloats
                            : dtype == DType::kF64             ? TensorField::kDoubles
                            : dtype == DType::kI64             ? TensorField::kInt64s
                            : is_unsigned(dtype) && width >= 4 ? TensorField::kUnsigned
                                                               : TensorField::kSmallIntegers;
  std::string joined;
  // Floats are usually one run, which needs no copy.
  std::string_view last_run;
  for (tensorferry::Message<TensorField> reader(message.view()); reader.next();) {
    if (reader.field() != field) continue;
    if (is_fixed) {
      joined += std::exchange(last_run, reader.fixed_values(width));
      continue;
    }
    for (std::string_view run = reader.varints(); !run.empty();) {
      const uint64_t value = take_varint(run);
      joined.append(reinterpret_cast<const char*>(&value), width);
    }
  }
  return joined.empty() ? message.share(last_run) : Bytes(joined.append(last_run));
}

Bytes as_zeros_and_ones(const Bytes& booleans) {
  if (std::ranges::all_of(booleans.view(), [](char c) { return c == 0 || c == 1; }))
    return booleans;
  std::string plain(booleans.view());
  for (char& c : plain) c = c == 0 ? 0 : 1;
  return Bytes(std::move(plain));
}

/// The first element of a byte is in its lowest bits.
Tensor unpacked_integers(const Bytes& packed, const Ints& shape, NarrowIntegers type) {
  return Tensor::deferred(type.held(), shape, [=, count = element_count(shape)] {
    const int64_t per_byte = 8 / type.bits;
    const int64_t levels = int64_t{1} << type.bits;
    std::string elements(count, '\0');
    for (int64_t i = 0; i < count; ++i) {
      const auto byte = static_cast<uint8_t>(packed.data()[i / per_byte]);
      const int64_t code = (byte >> (i % per_byte * type.bits)) & (levels - 1);
      elements[i] = static_cast<char>(code > type.highest() ? code - levels : code);
    }
    return Bytes(std::move(elements));
  });
}

/// The row-major place of each value. The file has those, or else rows of coordinates.
Ints sparse_places(const Tensor& indices, const Ints& shape, int64_t count) {
  const Ints sizes = indices.shape().size() == 2 ? shape : Ints{element_count(shape)};
  if (indices.size() != count * std::ssize(sizes)) {
    damaged("a sparse tensor has {} values and {} indices", count, indices.size());
  }
  const Ints coordinates = indices.ints();
  auto next = coordinates.begin();
  Ints places(count);
  for (int64_t& place : places) {
    for (const int64_t size : sizes) {
      if (*next < 0 || *next >= size) damaged("an index of a sparse tensor lies outside it");
      place = place * size + *next++;
    }
  }
  return places;
}

}  // namespace

void append_varints(Ints& values, std::string_view run) {
  while (!run.empty()) values.push_back(static_cast<int64_t>(take_varint(run)));
}

ElementType element_type_coded(int64_t code) {
  for (int dtype = 0; dtype <= static_cast<int>(DType::kString); ++dtype) {
    if (code_of(static_cast<DType>(dtype)) == code) return static_cast<DType>(dtype);
  }
  static const std::map<int64_t, std::string> kOthers{
      {14, "complex64"},  {15, "complex128"},     {17, "float8e4m3fn"}, {18, "float8e4m3fnuz"},
      {19, "float8e5m2"}, {20, "float8e5m2fnuz"}, {21, "uint4"},        {22, "int4"},
      {23, "float4e2m1"}, {24, "float8e8m0"},     {25, "uint2"},        {26, "int2"},
      {27, "float6e2m3"}, {28, "float6e3m2"}};
  if (code == 0) return {};
  return ElementType(kOthers.contains(code) ? kOthers.at(code) : fmt::format("number {}", code));
}

std::optional<NarrowIntegers> narrow_integers_named(std::string_view type) {
  if (type != "int4" && type != "uint4" && type != "int2" && type != "uint2") return std::nullopt;
  return NarrowIntegers{type.back() - '0', type.front() == 'i'};
}

StoredTensor TensorReader::dense(std::string_view message) {
  StoredTensor tensor{bytes_of(message, TensorField::kName),
                      element_type_coded(integer_of(message, TensorField::kType))};
  const auto narrow = narrow_integers_named(tensor.type.name);
  if (!tensor.type.held && !narrow) return tensor;
  const DType dtype = narrow ? narrow->held() : tensor.type.dtype();
  const Ints shape = stored_sizes(message, TensorField::kDims);
  const int64_t count = element_count(shape);
  if (dtype == DType::kString) {
    const std::vector<std::string_view> strings = all_of(message, TensorField::kStrings);
    if (std::ssize(strings) != count) {
      damaged("tensor '{}' holds {} strings, not {}", tensor.name, strings.size(), count);
    }
    tensor.data = Tensor::of_strings(shape, {strings.begin(), strings.end()});
    return tensor;
  }
  const uint64_t size = narrow ? (count * narrow->bits + 7) / 8 : count * size_of(dtype);
  Bytes bytes = integer_of(message, TensorField::kIsExternal) == 1
                    ? external(message, size)
                    : model_.content.share(bytes_of(message, TensorField::kRaw));
  if (bytes.size() == 0) bytes = listed_elements(model_.content.share(message), dtype);
  if (bytes.size() != size) {
    damaged("tensor '{}' of {} {} values holds {} bytes", tensor.name, count, tensor.type.name,
            bytes.size());
  }
  if (dtype == DType::kBool) bytes = as_zeros_and_ones(bytes);
  tensor.data = narrow ? unpacked_integers(bytes, shape, *narrow) : Tensor(dtype, shape, bytes);
  return tensor;
}

StoredTensor TensorReader::sparse(std::string_view message) {
  StoredTensor tensor = dense(bytes_of(message, SparseField::kValues));
  if (!tensor.data || tensor.type == DType::kString) {
    return {tensor.name, ElementType("sparse " + tensor.type.name)};
  }
  const Tensor values = *tensor.data;
  const Ints shape = stored_sizes(message, SparseField::kDims);
  const auto width = static_cast<int64_t>(size_of(values.dtype()));
  const int64_t size = element_count(shape) * width;
  densified_bytes_ += size;
  if (densified_bytes_ > kMostDensifiedBytes) {
    throw FileError(fmt::format("the sparse tensors of '{}' have more than {} MB; store them dense",
                                model_.files.front(), kMostDensifiedBytes >> 20));
  }
  Ints places;
  if (values.size() > 0) {
    const StoredTensor indices = dense(bytes_of(message, SparseField::kIndices));
    if (!indices.data || !is_integer(indices.data->dtype())) {
      damaged("the indices of sparse tensor '{}' are not integers", tensor.name);
    }
    places = sparse_places(*indices.data, shape, values.size());
  }
  tensor.data = Tensor::deferred(values.dtype(), shape, [=] {
    const Bytes stored = values.bytes();
    std::string elements(size, '\0');
    for (size_t i = 0; i < places.size(); ++i) {
      std::memcpy(&elements[places[i] * width], stored.data() + i * width, width);
    }
    return Bytes(std::move(elements));
  });
  return tensor;
}

Bytes TensorReader::external(std::string_view message, uint64_t size) {
  std::map<std::string_view, std::string_view> place{{"offset", "0"}};
  for (const std::string_view entry : all_of(message, TensorField::kPlace)) {
    const auto [key, value] = parse_map_entry(entry);
    place[key] = value;
  }
  const std::string_view name = bytes_of(message, TensorField::kName);
  const int64_t offset = parse_integer(place["offset"]).value_or(-1);
  const int64_t length = place.contains("length") ? parse_integer(place["length"]).value_or(-1) : 0;
  if (offset < 0 || (length != 0 && std::cmp_not_equal(length, size))) {
    damaged("the offset or length of the external data of '{}' does not fit it", name);
  }
  const Bytes& file = data_file(place["location"]);
  if (std::cmp_greater(offset, file.size()) || size > file.size() - offset) {
    throw FileError(
        fmt::format("'{}', which holds weights of '{}', ends before '{}' does; download "
                    "or export the model again",
                    place["location"], model_.files.front(), name));
  }
  return file.share(file.view().substr(offset, size));
}

const Bytes& TensorReader::data_file(std::string_view location) {
  if (const auto known = data_files_.find(location); known != data_files_.end()) {
    return known->second;
  }
  const std::filesystem::path graph = model_.files.front();
  const std::filesystem::path relative = std::filesystem::path(location).lexically_normal();
  if (location.empty() || location.find('\0') != location.npos) {
    damaged("a tensor names no file for its external data");
  }
  if (relative.has_root_path() || *relative.begin() == "..") {
    throw FileError(fmt::format(
        "'{}' keeps weights in '{}', outside its folder; save it with its external data beside it",
        graph.string(), location));
  }
  const std::filesystem::path path = graph.parent_path() / relative;
  if (!is_present(path)) {
    throw FileError(fmt::format("'{}' keeps weights in '{}', which is missing; put that file there",
                                graph.string(), path.string()));
  }
  if (!is_stored_with(graph, path)) reject_foreign_link(path);
  const Bytes content = map_file(path.string());
  reject_placeholder_content(path.string(), content.view());
  model_.files.push_back(path.string());
  return data_files_[location] = content;
}

}  // namespace tensorferry::onnx
