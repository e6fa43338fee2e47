#include "formats/tf/checkpoint/slices.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "formats/common/damage.h"
#include "formats/common/wire.h"
#include "formats/tf/fields.h"
#include "formats/tf/tensor.h"
#include "support/addressable.h"

namespace tensorferry::tf {
namespace {

// Keys are written so that sorting their bytes sorts their parts.

std::string big_endian(int64_t value, int size) {
  std::string bytes(size, '\0');
  for (int i = size - 1; i >= 0; --i, value >>= 8) bytes[i] = static_cast<char>(value);
  return bytes;
}

/// The number of bytes, then the bytes.
std::string sortable_count(uint64_t value) {
  const int size = (static_cast<int>(std::bit_width(value)) + 7) / 8;
  return static_cast<char>(size) + big_endian(static_cast<int64_t>(value), size);
}

/// Two's complement, with one leading bit flipped for each byte used.
std::string sortable_integer(int64_t value) {
  const auto magnitude = static_cast<uint64_t>(value < 0 ? ~value : value);
  const int size = static_cast<int>(std::bit_width(magnitude)) / 7 + 1;
  std::string bytes = big_endian(value, size);
  for (int bit = 0; bit < size; ++bit) bytes[bit / 8] ^= static_cast<char>(0x80 >> (bit % 8));
  return bytes;
}

std::string sortable_string(std::string_view text) {
  std::string bytes;
  for (const char letter : text) {
    bytes += letter;
    if (letter == '\0' || letter == '\xff') bytes += static_cast<char>(~letter);
  }
  return bytes.append({'\0', '\1'});
}

void check_pieces(DataType dtype, const std::vector<int64_t>& shape,
                  const std::vector<Piece>& pieces) {
  uint64_t total = 0;
  for (const auto& [slice, data] : pieces) {
    const uint64_t count = element_count(data.shape);
    const bool full = dtype == DataType::kString ? data.strings.size() == count
                                                 : data.bytes.size() == count * size_of(dtype);
    if (data.dtype != dtype || data.shape != shape_of_slice(slice, shape) || !full) {
      damaged("a part of it has the wrong type or size");
    }
    total += count;
  }
  if (total > element_count(shape)) damaged("its parts overlap");
  if (total < element_count(shape)) damaged("a part of it is missing");
}

/// Copies row by row into `whole`, where an element takes `width` items. The rank is at least 1.
template <typename Item>
void place(const Piece& piece, const Item* source, size_t width, const std::vector<int64_t>& shape,
           Item* whole, std::vector<bool>& filled) {
  const std::vector<int64_t>& sizes = piece.data.shape;
  const auto count = static_cast<int64_t>(element_count(sizes));
  for (int64_t first = 0; first < count; first += sizes.back()) {
    int64_t target = 0;
    int64_t stride = 1;
    int64_t rest = first;
    for (size_t axis = shape.size(); axis-- > 0;) {
      target += (piece.slice[axis].start + rest % sizes[axis]) * stride;
      rest /= sizes[axis];
      stride *= shape[axis];
    }
    std::copy_n(source + first * width, sizes.back() * width, whole + target * width);
    std::fill_n(filled.begin() + target, sizes.back(), true);
  }
}

}  // namespace

Slice parse_slice(std::string_view message) {
  Slice slice;
  for (const std::string_view extent : all_of(message, SliceField::kExtent)) {
    slice.push_back({integer_of(extent, ExtentField::kStart),
                     integer_of(extent, ExtentField::kLength, Extent::kWholeAxis)});
  }
  return slice;
}

std::vector<int64_t> shape_of_slice(const Slice& slice, const std::vector<int64_t>& whole) {
  if (slice.size() != whole.size()) damaged("a part of it has the wrong rank");
  std::vector<int64_t> shape;
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    const auto [start, length] = slice[axis];
    const int64_t size = length == Extent::kWholeAxis ? whole[axis] : length;
    if (start < 0 || size < 0 || size > whole[axis] - start) damaged("a part lies outside it");
    shape.push_back(size);
  }
  return shape;
}

bool fits(const std::vector<int64_t>& shape, const Slice& slice) {
  return std::ranges::equal(shape, slice, [](int64_t size, Extent extent) {
    return extent.length == size || extent.length == Extent::kWholeAxis;
  });
}

std::string slice_key(std::string_view tensor, const Slice& slice) {
  std::string key = sortable_count(0) + sortable_string(tensor) + sortable_count(slice.size());
  for (const auto [start, length] : slice)
    key += sortable_integer(start) + sortable_integer(length);
  return key;
}

std::optional<size_t> sort_along_one_axis(std::vector<Slice>& slices,
                                          const std::vector<int64_t>& whole) {
  const std::vector<int64_t> first = shape_of_slice(slices.at(0), whole);
  const size_t axis = std::ranges::mismatch(first, whole).in1 - first.begin();
  if (axis == whole.size()) return std::nullopt;
  std::vector<int64_t> expected = whole;
  for (const Slice& slice : slices) {
    const std::vector<int64_t> shape = shape_of_slice(slice, whole);
    expected[axis] = shape[axis];
    if (shape != expected) return std::nullopt;
  }
  std::ranges::sort(slices, {}, [&](const Slice& slice) { return slice[axis].start; });
  int64_t end = 0;
  for (const Slice& slice : slices) {
    if (slice[axis].start != end) return std::nullopt;
    end += shape_of_slice(slice, whole)[axis];
  }
  return end == whole[axis] ? std::optional(axis) : std::nullopt;
}

TensorData join_pieces(DataType dtype, const std::vector<int64_t>& shape,
                       std::vector<Piece> pieces) {
  check_pieces(dtype, shape, pieces);
  if (pieces.size() == 1) return std::move(pieces[0].data);
  TensorData whole{.dtype = dtype, .shape = shape};
  std::vector<bool> filled(element_count(shape));
  if (dtype == DataType::kString) {
    whole.strings.resize(element_count(shape));
    for (const Piece& piece : pieces) {
      place(piece, piece.data.strings.data(), 1, shape, whole.strings.data(), filled);
    }
  } else {
    std::string bytes(addressable(uint64_t{element_count(shape)} * size_of(dtype)), '\0');
    for (const Piece& piece : pieces) {
      place(piece, piece.data.bytes.data(), size_of(dtype), shape, bytes.data(), filled);
    }
    whole.bytes = Bytes(std::move(bytes));
  }
  // The pieces have as many elements as the whole, so a gap means that two of them meet.
  if (std::ranges::find(filled, false) != filled.end()) damaged("its parts overlap");
  return whole;
}

}  // namespace tensorferry::tf
