#include "export/tflite/gpu_faults.h"

#include <algorithm>
#include <cmath>

#include "export/common/ranks.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::tflite {
namespace {

/// Whether the GPU would mistake one of the node's axes for another.
bool needs_four_axes(const Node& node) {
  const Dims& shape = node.type().shape;
  const int64_t rank = std::ssize(shape);
  if (node.type().dtype != DType::kF32 || !is_static(shape)) return false;
  if (node.op == Op::kSoftmax) return rank == 1;
  if (node.op == Op::kPad || node.op == Op::kMirrorPad) return rank == 3 && shape.front() != 1;
  return node.is(Trait::kArithmetic | Trait::kExtreme) && node.is(Trait::kElementwise) &&
         std::ranges::any_of(node.inputs, [&](Value x) {
           return x.constant() != nullptr && is_out_of_line(x.constant()->shape(), rank);
         });
}

/// Dividing by a row gives 0 / 0 in the spare lanes, and the next layer mixes that NaN in. An image
/// of three channels is often normalized so.
Values multiply_by_reciprocals(Builder& b, const Node& node) {
  const Value divisor = node.input(1);
  if (node.type().dtype != DType::kF32 || node.has(NodeFlag::kExact) ||
      divisor.constant() == nullptr || divisor.size() == 1 || divisor.size() != divisor.dim(-1) ||
      node.input(0).rank() < 2 || divisor.dim(-1).value() % kGpuLanes == 0) {
    return {};
  }
  const auto has_reciprocal = [](double x) { return std::isnormal(static_cast<float>(1 / x)); };
  if (!std::ranges::all_of(divisor.constant()->reals(), has_reciprocal)) return {};
  return {b.make(Op::kMul, {node.input(0), 1 / divisor}, node.attrs)};
}

/// The GPU works out the crop of SAME from the size of the operand, not from that of the result.
/// It takes no transposed convolution of an open size.
Values crop_apart(Builder& b, const Node& node) {
  const Window& window = window_of(node);
  const Dims& shape = node.type().shape;
  if (window.size() != 2 || !is_static(shape)) return {};
  const Dims lows = each_axis(window, &WindowAxis::low);
  const Window believed = same_padded(window, spatial_sizes(node.input(0)));
  if (window == without_padding(window) || window != same_padded(window, part(shape, 1, 3)) ||
      lows == each_axis(believed, &WindowAxis::low)) {
    return {};
  }
  const Value whole = b.make(node.op, node.inputs, with_window(node, without_padding(window)));
  return {b.slice(whole, chain({0}, lows, {0}), shape)};
}

}  // namespace

bool is_out_of_line(const Ints& constant, int64_t rank) {
  return rank < 4 && std::ssize(constant) == rank && rank > 0 && constant.front() != 1;
}

Values avoid_gpu_faults(Builder& b, const Node& node) {
  if (node.op == Op::kConvTranspose) return crop_apart(b, node);
  if (node.op == Op::kDiv) {
    if (Values product = multiply_by_reciprocals(b, node); !product.empty()) return product;
  }
  return node.types.size() == 1 && needs_four_axes(node) ? fit_rank(b, node, {.least = 4})
                                                         : Values();
}

}  // namespace tensorferry::tflite
