#include "ir/constants/strided.h"

#include "ir/axes.h"
#include "support/buffer.h"
#include "support/strided_copy.h"

namespace tensorferry {

Ints strides_of(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (int64_t axis = std::ssize(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Tensor read_strided(const Tensor& source, int64_t offset, const Ints& shape, const Ints& strides) {
  const size_t width = size_of(source.dtype());
  const Buffer result(element_count(shape) * width);
  if (result.size() > 0) {
    const Bytes bytes = source.bytes();
    copy_strided(bytes.data() + offset * width, strides, result.data(), strides_of(shape), shape,
                 width);
  }
  return {source.dtype(), shape, result.bytes()};
}

Tensor transposed(const Tensor& source, const Ints& perm) {
  return read_strided(source, 0, pick(source.shape(), perm),
                      pick(strides_of(source.shape()), perm));
}

Tensor broadcasted(const Tensor& source, const Ints& shape) {
  if (source.size() == element_count(shape)) return source.reshaped(shape);
  const Ints from = chain(Ints(shape.size() - source.shape().size(), 1), source.shape());
  Ints strides = strides_of(from);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) strides[axis] = 0;
  }
  return read_strided(source, 0, shape, strides);
}

Ints broadcast_positions(const Ints& from, const Ints& to) {
  const Tensor positions = Tensor::of_ints(DType::kI64, from, axis_range(0, element_count(from)));
  return broadcasted(positions, to).ints();
}

Tensor read_rows(const Tensor& source, int64_t row_size, const Ints& rows, const Ints& shape) {
  const Bytes bytes = source.bytes();
  const size_t width = row_size * size_of(source.dtype());
  std::string result;
  result.reserve(rows.size() * width);
  for (const int64_t row : rows) result += bytes.view().substr(row * width, width);
  return {source.dtype(), shape, Bytes(std::move(result))};
}

}  // namespace tensorferry
