#include "export/common/ranks.h"
#include "export/tflite/rules.h"
#include "ir/axes.h"
#include "ir/families/quantization.h"

namespace tensorferry::tflite {
namespace {

constexpr int64_t kMostMatMulAxes = 5;

bool swaps_last_axes(Value x) {
  return x.is(Op::kTranspose) && x.as<TransposeAttrs>().perm == chain(axis_range(0, x.rank() - 2),
                                                                      {x.rank() - 1, x.rank() - 2});
}

bool is_dense_layer(const Node& node) {
  return is_weights(node.input(1)) && node.input(1).rank() == 2;
}

/// Whether `x` is images of one pixel each, as a matrix. FULLY_CONNECTED flattens those itself.
bool flattens_pixels(Value x) {
  return x.is(Op::kReshape) && x.rank() == 2 &&
         x.input(0).shape() == Dims{x.dim(0), 1, 1, x.dim(1)};
}

/// Of many leading axes it makes one, since XNNPACK would fail on them.
Id emit_dense_layer(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  Id rows = e.id(flattens_pixels(x) && e.profile().is_litert() ? x.input(0) : x);
  Type result = node.type();
  if (x.rank() > kMostMatMulAxes) {
    result.shape = {product(part(x.shape(), 0, x.rank() - 1)), result.shape.back()};
    rows = e.reshape(rows, {result.shape.front(), x.dim(-1)});
  }
  const bool keep_num_dims = result.shape.size() > 2;
  const Ids inputs{rows, e.weights(node.input(1), {1, 0}), kAbsent};
  return e.reshape(e.op(Builtin::kFullyConnected, inputs, result,
                        {{FullyConnectedSlot::kKeepsAxes, keep_num_dims}}),
                   node.type().shape);
}

Ids emit_matmul(Emitter& e, const Node& node) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  if (is_dense_layer(node)) return {emit_dense_layer(e, node)};
  const bool is_swapped = swaps_last_axes(y);
  return {
      e.op(Builtin::kBatchMatMul, {e.id(x), e.id(is_swapped ? y.input(0) : y)}, node.type(),
           {{BatchMatMulSlot::kTransposesX, false}, {BatchMatMulSlot::kTransposesY, is_swapped}})};
}

bool has_terms(const Node& node, DType /*dtype*/) { return node.input(1).dim(-2) != 0; }

Values adapt_matmul(Builder& b, const Node& node) {
  return is_dense_layer(node) ? Values() : fit_rank(b, node, {.most = kMostMatMulAxes});
}

}  // namespace

void add_matmul_rules(Rules& rules) {
  rules[Op::kMatMul] = {Builtin::kBatchMatMul, kFloat, emit_matmul, has_terms, adapt_matmul};
}

}  // namespace tensorferry::tflite
