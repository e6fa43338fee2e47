#include "export/tflite/gpu_faults.h"

#include <algorithm>
#include <cmath>

#include "export/common/ranks.h"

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

}  // namespace

bool is_out_of_line(const Ints& constant, int64_t rank) {
  return rank < 4 && std::ssize(constant) == rank && rank > 0 && constant.front() != 1;
}

Values avoid_gpu_faults(Builder& b, const Node& node) {
  if (node.op == Op::kDiv) {
    if (Values product = multiply_by_reciprocals(b, node); !product.empty()) return product;
  }
  return node.types.size() == 1 && needs_four_axes(node) ? fit_rank(b, node, {.least = 4})
                                                         : Values();
}

}  // namespace tensorferry::tflite
