#include "import/onnx/resized_axes.h"

#include <cmath>

#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

void scale_axis(Builder& b, ResizedAxis& axis, Value scale) {
  // A product with such a fraction does not round, so it can stay an expression.
  constexpr int64_t kParts = 256;
  const double parts = scale.single_number().value_or(0.1) * kParts;
  require(0 < parts && parts <= INT32_MAX, "a scale is {}", parts / kParts);
  axis.scale = scale;
  if (parts == std::floor(parts)) {
    axis.to = floor_div(axis.from * static_cast<int64_t>(parts), kParts);
    axis.scale_is_ratio = axis.to * kParts == axis.from * static_cast<int64_t>(parts);
  } else {
    axis.to = floored_size(b, b.scalar(DType::kF32, axis.from) * scale);
  }
}

void size_axes(Builder& b, const SourceNode& node, std::vector<ResizedAxis>& axes) {
  const Dims sizes = node.sizes(3);
  require(sizes.size() == axes.size(), "there are {} sizes for {} axes", sizes.size(), axes.size());
  const auto policy =
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  Value common;
  for (size_t i = 0; i < axes.size(); ++i) {
    ResizedAxis& axis = axes[i];
    axis.to = sizes[i];
    axis.scale = b.scalar(DType::kF32, axis.to) / axis.from;
    axis.scale_is_ratio = policy == "stretch";
    common = common ? b.apply(policy == "not_larger" ? Op::kMin : Op::kMax, common, axis.scale)
                    : axis.scale;
  }
  if (policy == "stretch") return;
  for (ResizedAxis& axis : axes) {
    axis.scale = common;
    axis.to = floored_size(b, common * axis.from + 0.5);
  }
}

}  // namespace

Dim floored_size(Builder& b, Value real) {
  return b.dims_of(b.cast(real, DType::kI32), {.lower = 0}).front();
}

std::vector<ResizedAxis> resized_axes(Builder& b, const SourceNode& node, bool crops) {
  const Value x = node.input(0);
  std::vector<ResizedAxis> axes;
  for (const int64_t axis : node.has("axes") ? node.integers("axes") : axis_range(0, x.rank())) {
    axes.push_back({normalize_axis(axis, x.rank()), x.dim(axis)});
  }
  const int64_t count = std::ssize(axes);
  if (node.has_input(3) && node.input(3).size() != 0) {
    size_axes(b, node, axes);
  } else {
    const Reals listed = node.reals("scales");
    const Value given =
        node.has("scales") ? b.constant(Tensor::of_reals(DType::kF32, {std::ssize(listed)}, listed))
                           : node.input(node.opset() < 11 ? 1 : 2);
    const Value scales = b.reshape(b.cast(given, DType::kF32), {count});
    for (int64_t i = 0; i < count; ++i) scale_axis(b, axes[i], b.take(scales, 0, i));
  }
  for (int64_t i = 0; crops && i < count; ++i) {
    const Value region = b.reshape(b.cast(node.input(1), DType::kF32), {2 * count});
    axes[i].start = b.take(region, 0, i);
    axes[i].end = b.take(region, 0, count + i);
  }
  std::erase_if(axes, [&](const ResizedAxis& axis) {
    const bool is_whole =
        !crops || (axis.start.single_number() == 0.0 && axis.end.single_number() == 1.0);
    return is_whole && axis.scale_is_ratio && axis.to == axis.from;
  });
  return axes;
}

}  // namespace tensorferry::onnx
