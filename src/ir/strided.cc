#include "ir/strided.h"

#include <cstring>

#include "ir/axes.h"

namespace tensorferry {
namespace {

struct Loop {
  int64_t count = 1;
  int64_t from_stride = 0;
  int64_t to_stride = 0;
};

/// Tiles keep both the reads and the writes of a transpose within the cache.
template <size_t kSize>
void copy_plane(const char* from, char* to, Loop rows, Loop columns) {
  constexpr int64_t kTile = 16;
  constexpr auto kWidth = static_cast<int64_t>(kSize);
  if (columns.from_stride == 1) {
    for (int64_t row = 0; row < rows.count; ++row) {
      std::memcpy(to + row * rows.to_stride * kWidth, from + row * rows.from_stride * kWidth,
                  columns.count * kSize);
    }
    return;
  }
  for (int64_t first = 0; first < columns.count; first += kTile) {
    const int64_t end = std::min(first + kTile, columns.count);
    for (int64_t row = 0; row < rows.count; ++row) {
      for (int64_t column = first; column < end; ++column) {
        std::memcpy(to + (row * rows.to_stride + column) * kWidth,
                    from + (row * rows.from_stride + column * columns.from_stride) * kWidth, kSize);
      }
    }
  }
}

/// The last two loops are the plane.
template <size_t kSize>
void copy(const char* from, char* to, std::span<const Loop> loops) {
  constexpr auto kWidth = static_cast<int64_t>(kSize);
  if (loops.size() == 2) return copy_plane<kSize>(from, to, loops[0], loops[1]);
  for (int64_t i = 0; i < loops[0].count; ++i) {
    copy<kSize>(from + i * loops[0].from_stride * kWidth, to + i * loops[0].to_stride * kWidth,
                loops.subspan(1));
  }
}

std::vector<Loop> plan_loops(const Ints& shape, const Ints& strides) {
  std::vector<Loop> loops(2);
  const Ints to_strides = strides_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    Loop loop{shape[axis], strides[axis], to_strides[axis]};
    if (loops.size() > 2 && loops.back().from_stride == loop.count * loop.from_stride) {
      loop.count *= loops.back().count;
      loops.pop_back();
    }
    loops.push_back(loop);
  }
  // The axis that is contiguous in the source joins the plane.
  const auto last = loops.end() - 1;
  const auto contiguous = std::ranges::find(loops.begin(), last, 1, &Loop::from_stride);
  if (contiguous != last) std::rotate(contiguous, contiguous + 1, last);
  return loops;
}

}  // namespace

Ints strides_of(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (int64_t axis = std::ssize(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Tensor read_strided(const Tensor& source, int64_t offset, const Ints& shape, const Ints& strides) {
  const size_t width = size_of(source.dtype());
  std::string result(element_count(shape) * width, '\0');
  if (!result.empty()) {
    const Bytes bytes = source.bytes();
    const auto run = width == 1 ? copy<1> : width == 2 ? copy<2> : width == 4 ? copy<4> : copy<8>;
    run(bytes.data() + offset * width, result.data(), plan_loops(shape, strides));
  }
  return {source.dtype(), shape, Bytes(std::move(result))};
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
