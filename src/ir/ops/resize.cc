// Resize, one axis at a time.
#include "ir/axes.h"
#include "ir/families/resizing.h"
#include "ir/op_info.h"
#include "ir/ops/common.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

Types infer_resize(const Node& node) {
  const Dims& sizes = node.as<ResizeAttrs>().sizes;
  Type type = node.input(0).type();
  require(type.shape.size() == sizes.size() + 2, "cannot resize {} to {}", to_string(type),
          to_string(sizes));
  require(std::ranges::none_of(sizes, [](Dim size) { return always_le(size, 0); }),
          "the sizes {} are not all positive", to_string(sizes));
  std::ranges::copy(sizes, type.shape.begin() + (node.has(NodeFlag::kChannelsFirst) ? 2 : 1));
  return {type};
}

Values decompose_resize(Builder& b, const Node& node) {
  const auto& [sizes, interpolation, alignment] = node.as<ResizeAttrs>();
  Value x = node.input(0);
  // Gathering whole rows is cheap, so it runs on the larger of the two images.
  Ints axes = axis_range(1, x.rank() - 1);
  if (always_le(x.dim(1), node.type().shape[1])) std::ranges::reverse(axes);
  for (const int64_t axis : axes) {
    const Dim size = sizes[axis - 1];
    if (size == x.dim(axis)) continue;
    x = AxisResizer(b, x.dim(axis), size, alignment).resized(x, axis, interpolation);
  }
  return {x};
}

}  // namespace

void define_resize_op(OpTable& table) {
  using enum Trait;
  table.define<ResizeAttrs>(
      Op::kResize, "resize(x)", kNone,
      "Gives images these spatial `sizes`. All but the nearest neighbour need float32.",
      {.infer = infer_resize, .simplify = simplify_same_type, .decompose = decompose_resize});
}

}  // namespace tensorferry
