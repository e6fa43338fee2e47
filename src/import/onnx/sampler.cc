#include "import/onnx/sampler.h"

#include "ir/axes.h"
#include "ir/families/sampling.h"
#include "support/errors.h"

namespace tensorferry::onnx {
namespace {

/// Far places stay outside any image, and within int32.
Value pixel_index(Builder& b, Value whole) {
  constexpr int64_t kFar = int64_t{1} << 29;
  return b.cast(b.clamp(whole, -kFar, kFar), DType::kI32);
}

}  // namespace

Taps nearest_taps(Builder& b, Value places) {
  return {{pixel_index(b, b.apply(Op::kRound, places)), b.scalar(places.dtype(), 1)}};
}

Taps linear_taps(Builder& b, Value places) {
  const Value below = b.apply(Op::kFloor, places);
  const Value index = pixel_index(b, below);
  return {{index, 1 - (places - below)}, {index + 1, places - below}};
}

Taps cubic_taps(Builder& b, Value places) {
  const Value below = b.apply(Op::kFloor, places);
  Taps taps;
  for (const int64_t offset : {-1, 0, 1, 2}) {
    const Value distance = b.apply(Op::kAbs, (places - below) - offset);
    taps.push_back({pixel_index(b, below) + offset, cubic_kernel(b, distance, -0.75)});
  }
  return taps;
}

Values weighted_pixels(Builder& b, Value images, Value image, const std::vector<Taps>& axes) {
  require(images.rank() == std::ssize(axes) + 2, "places of {} axes do not fit {}", axes.size(),
          to_string(images.type()));
  struct Corner {
    Value row;
    Value weight;
    Value is_inside;
  };
  std::vector<Corner> corners{
      {b.cast(image, DType::kI32), b.scalar(images.dtype(), 1), b.scalar(DType::kBool, 1)}};
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) {
    const Dim size = images.dim(axis + 1);
    for (const Corner& corner : std::exchange(corners, {})) {
      for (const auto& [index, weight] : axes[axis]) {
        const Value is_inside = b.less_equal(0, index) & b.less(index, size);
        corners.push_back({corner.row * size + b.select(is_inside, index, 0),
                           corner.weight * b.cast(weight, images.dtype()),
                           corner.is_inside & is_inside});
      }
    }
  }
  // A row of zeros follows the pixels.
  const Dim count = product(part(images.shape(), 0, images.rank() - 1));
  const Value rows = b.pad_axis(b.reshape(images, {count, images.dim(-1)}), 0, 0, 1);
  Values pixels;
  for (const auto& [row, weight, is_inside] : corners) {
    const Value read = b.gather(rows, b.select(is_inside, row, count), 0);
    pixels.push_back(read * b.unsqueeze(weight, -1));
  }
  return pixels;
}

Value join_pixels(Builder& b, Op op, const Values& pixels) {
  Value joined = pixels.front();
  for (size_t i = 1; i < pixels.size(); ++i) joined = b.apply(op, joined, pixels[i]);
  return joined;
}

}  // namespace tensorferry::onnx
