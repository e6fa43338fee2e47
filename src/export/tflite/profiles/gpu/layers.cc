// Convolutions, pools, matrix products, normalization and resizing.
#include <array>
#include <bit>

#include "export/tflite/profiles/gpu/parts.h"
#include "ir/axes.h"
#include "ir/families/quantization.h"
#include "ir/families/spatial.h"
#include "ir/numbers.h"
#include "ir/op_info.h"

namespace tensorferry::tflite::gpu {
namespace {

/// A filter that is computed has no groups there, unless each is one channel.
bool has_planar_kernel(const Node& node, DType /*dtype*/) {
  const Value filter = node.input(1);
  const int64_t groups = node.as<ConvAttrs>().groups;
  const bool is_depthwise = filter.dim(-2) == 1 && filter.dim(-1) == groups;
  return window_of(node).size() <= 2 && (is_weights(filter) || groups == 1 || is_depthwise);
}

Values add_computed_bias(Builder& b, const Node& node) {
  if (node.inputs.size() < 3 || is_weights(node.input(2))) return {};
  return {b.make(node.op, part(node.inputs, 0, 2), node.attrs) + node.input(2)};
}

/// DEPTHWISE_CONV_2D shuffles the weights of one tap if a channel has several results.
Values adapt_convolution(Builder& b, const Node& node) {
  const Value filter = node.input(1);
  const auto& [window, groups] = node.as<ConvAttrs>();
  if (groups == 1 || filter.dim(-2) != 1 || filter.dim(-1) == groups || tap_count(window) != 1) {
    return add_computed_bias(b, node);
  }
  const Value sources = b.iota(filter.dim(-1)) / floor_div(filter.dim(-1), groups);
  Values inputs = node.inputs;
  inputs[0] = b.gather(inputs[0], sources, -1);
  return {b.make(node.op, inputs, node.attrs.with(&ConvAttrs::groups, filter.dim(-1).value()))};
}

/// BATCH_MATMUL does not broadcast.
Values match_batches(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  const Dims& shape = node.type().shape;
  const Dims batch = part(shape, 0, std::ssize(shape) - 2);
  const auto matrix_of = [](Value z) { return Dims{z.dim(-2), z.dim(-1)}; };
  const auto count_of = [](Value z) { return product(part(z.shape(), 0, z.rank() - 2)); };
  if (count_of(y) == 1 && is_weights(y)) {
    if (y.rank() == 2) return {};
    return {b.reshape(b.matmul(x, b.reshape(y, matrix_of(y))), shape)};
  }
  if (count_of(x) == product(batch) && count_of(y) == product(batch)) return {};
  if (count_of(y) == 1) {
    const Value rows = b.reshape(x, {1, count_of(x) * x.dim(-2), x.dim(-1)});
    return {b.reshape(b.matmul(rows, b.reshape(y, chain({1}, matrix_of(y)))), shape)};
  }
  const auto stretched = [&](Value z) { return b.broadcast_to(z, chain(batch, matrix_of(z))); };
  return {b.matmul(stretched(x), stretched(y))};
}

/// MAX_POOL_2D gives no less than this.
constexpr double kLowestPooled = -10000;

/// Whether that is plain from the few nodes before `x`.
bool is_poolable(Value x, int depth) {
  using enum Op;
  constexpr std::array kBoundedBelow{kAbs,       kElu,  kExp,     kGelu,    kHardSigmoid,
                                     kHardSwish, kRelu, kSigmoid, kSoftmax, kTanh};
  if (std::ranges::count(kBoundedBelow, x.node->op) > 0) return true;
  if (const auto number = uniform_number(x)) return *number >= kLowestPooled;
  if (x.is(kDequantize) && size_of(x.input(0).dtype()) == 1) {
    return std::ranges::max(quantization_of(*x.node).scales) * -UINT8_MAX >= kLowestPooled;
  }
  if (depth == 0) return false;
  const auto is_bounded = [&](Value operand) { return is_poolable(operand, depth - 1); };
  if (x.is(kClamp)) return is_bounded(x.input(1)) && is_bounded(x.input(2));
  if (x.is(kConcat) || x.is(kPad)) return std::ranges::all_of(x.node->inputs, is_bounded);
  const bool keeps_bound = x.is(kAvgPool) || x.is(kMaxPool) || x.is(kReshape) || x.is(kSlice);
  return keeps_bound && is_bounded(x.input(0));
}

bool pools_rightly(const Node& node, DType /*dtype*/) { return is_poolable(node.input(0), 4); }

/// The GPU would recognise a normalization, and take the variance from the mean of the squares and
/// the square of the mean, which cancel.
Values sum_squares(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (!x.is(Op::kMul) || x.input(0) != x.input(1)) return {};
  return {b.make(Op::kReduceSum, {x}, node.attrs) / reduced_count(node)};
}

/// Which neighbour is the nearest depends on how its place is rounded, unless that is exact.
bool resizes_alike(const Node& node, DType /*dtype*/) {
  const auto& [sizes, interpolation, alignment] = node.as<ResizeAttrs>();
  if (interpolation != Interpolation::kNearest) return true;
  const auto doubles = [](Dim from, Dim to) {
    return from.is_constant() && to.is_constant() && from != 0 && to.value() % from.value() == 0 &&
           std::has_single_bit(static_cast<uint64_t>(to.value() / from.value()));
  };
  return alignment != Alignment::kCorners &&
         std::ranges::equal(spatial_sizes(node.input(0)), sizes, doubles);
}

}  // namespace

void add_layer_forms(Restrictions& restrictions) {
  restrictions[Op::kConv] = {.supports = has_planar_kernel, .adapt = adapt_convolution};
  restrictions[Op::kConvTranspose].adapt = add_computed_bias;
  restrictions[Op::kMatMul].adapt = match_batches;
  restrictions[Op::kMaxPool].supports = pools_rightly;
  restrictions[Op::kReduceMean].adapt = sum_squares;
  restrictions[Op::kResize].supports = resizes_alike;
}

}  // namespace tensorferry::tflite::gpu
