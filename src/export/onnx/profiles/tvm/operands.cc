// What TVM asks of the operands of any op.
#include <algorithm>

#include "export/onnx/profiles/tvm/rules.h"
#include "ir/axes.h"
#include "ir/extremes.h"

namespace tensorferry::onnx::tvm {
namespace {

Values remade(Builder& b, const Node& node, const Values& inputs) {
  return inputs == node.inputs ? Values() : b.make_all(node.op, inputs, node.attrs);
}

Value with_size(Builder& b, Value x, int64_t axis, Dim size) {
  Dims shape = x.shape();
  shape[normalize_axis(axis, x.rank())] = size;
  return b.assume(x, shape);
}

/// `x` broadcast to `result` wherever its size is not 1, but for the `kept` last axes.
Value stretched(Builder& b, Value x, const Dims& result, int64_t kept = 0) {
  Dims shape = x.shape();
  for (int64_t axis = -x.rank(); axis < -kept; ++axis) {
    const Dim own = x.dim(axis);
    const Dim wanted = result.end()[axis];
    if (own == 1 || own == wanted) continue;
    shape.end()[axis] = wanted;
    // That is far cheaper than to allow for a size of 1.
    if (never_equal(own, 1) || is_same_size(own, wanted)) x = with_size(b, x, axis, wanted);
  }
  return b.broadcast_to(x, shape);
}

Values matmul_operands(Builder& b, const Node& node) {
  const Value left = stretched(b, node.input(0), node.type().shape, 2);
  const Value right = stretched(b, node.input(1), node.type().shape, 2);
  const Dim depth = right.dim(-2).is_constant() ? right.dim(-2) : left.dim(-1);
  return {with_size(b, left, -1, depth), with_size(b, right, -2, depth)};
}

Values concat_operands(Builder& b, const Node& node) {
  const int64_t axis = node.as<AxisAttrs>().axis;
  Dims shape = node.type().shape;
  Values pieces;
  for (const Value piece : node.inputs) {
    shape[axis] = piece.dim(axis);
    pieces.push_back(b.assume(piece, shape));
  }
  return pieces;
}

Values convolution_operands(Builder& b, const Node& node) {
  const Value filter = node.input(1);
  const Dim channels =
      node.op == Op::kConv ? filter.dim(-2) * node.as<ConvAttrs>().groups : filter.dim(-1);
  Values inputs = node.inputs;
  inputs[0] = with_size(b, inputs[0], -1, channels);
  return inputs;
}

bool is_always_empty(Value x) { return std::ranges::count(x.shape(), Dim(0)) > 0; }

Value empty_like(Builder& b, Value x) {
  Ints shape;
  for (const Dim size : x.shape()) shape.push_back(size.is_constant() ? size.value() : 1);
  return b.broadcast_to(b.constant(Tensor::of_ints(x.dtype(), shape, {})), x.shape());
}

/// TVM builds a scalar into its kernel. There x * 0.0 is 0.0 even for NaN, x + 0.0 is x even for
/// -0.0, the lowest integer overflows, and neither x / 0.0 nor a uint64 beyond int64 compiles.
bool is_faulty_scalar(const Node& node, Value x) {
  if (x.rank() > 0 || x.constant() == nullptr) return false;
  if (x.dtype() == DType::kU64) return x.constant()->ints().front() < 0;
  if (!node.is(Trait::kArithmetic)) return false;
  if (is_float(x.dtype())) return x.single_number() == 0.0;
  return !is_unsigned(x.dtype()) && *x.constant() == lowest_of(x.dtype());
}

}  // namespace

Values with_equal_sizes(Builder& b, const Node& node) {
  if (node.op == Op::kMatMul) return remade(b, node, matmul_operands(b, node));
  if (node.op == Op::kConcat) return remade(b, node, concat_operands(b, node));
  if ((node.op == Op::kConv || node.op == Op::kConvTranspose) &&
      !node.has(NodeFlag::kChannelsFirst)) {
    return remade(b, node, convolution_operands(b, node));
  }
  if (!node.is(Trait::kElementwise)) return {};
  Values inputs;
  for (const Value x : node.inputs) inputs.push_back(stretched(b, x, node.type().shape));
  return remade(b, node, inputs);
}

Values without_faulty_scalars(Builder& b, const Node& node) {
  if (!node.is(Trait::kElementwise) || node.inputs.size() != 2) return {};
  Values inputs = node.inputs;
  for (Value& x : inputs) {
    if (is_faulty_scalar(node, x)) x = b.reshape(x, {1});
  }
  const Values results = remade(b, node, inputs);
  return results.empty() ? results : Values{b.reshape(results.front(), node.type().shape)};
}

Values without_empty_tensors(Builder& b, const Node& node) {
  const bool is_constant = node.is(Trait::kLiteral) ||
                           (node.op == Op::kBroadcast && node.input(0).constant() != nullptr &&
                            is_always_empty(node.input(0)));
  if (is_constant || node.is(Trait::kDefinesSizes)) return {};
  Values results = node.results();
  // A cast stays, as it may follow a broadcast that takes only a wider dtype.
  if (node.op != Op::kCast && std::ranges::all_of(results, is_always_empty)) {
    for (Value& result : results) result = empty_like(b, result);
    return results;
  }
  Values inputs = node.inputs;
  for (Value& x : inputs) {
    if (is_always_empty(x)) x = empty_like(b, x);
  }
  return remade(b, node, inputs);
}

}  // namespace tensorferry::onnx::tvm
