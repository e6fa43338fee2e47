// Ops that work along axes. Reductions keep their axes, with size 1.
#include <cmath>

#include "ir/axes.h"
#include "ir/builder.h"
#include "ir/op_info.h"
#include "ir/strided.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

bool finds_index(Op op) { return op == Op::kArgMin || op == Op::kArgMax; }

Types infer_reduce(const Node& node) {
  Type type = node.input(0).type();
  const Ints& axes = node.attrs.ints("axes");
  for (const int64_t axis : axes) type.shape.at(axis) = 1;
  if (finds_index(node.op)) {
    require(axes.size() == 1, "the place of an extreme is found along exactly one axis");
    type.dtype = DType::kI64;
  }
  return {type};
}

Value simplify_reduce(Builder& /*b*/, const Node& node) {
  return node.input(0).type() == node.type() ? node.input(0) : Value();
}

template <typename Number>
Number reduce_row(Op op, std::span<const Number> row) {
  // Integers wrap round, which is defined only for unsigned ones.
  using Total = std::conditional_t<std::is_integral_v<Number>, uint64_t, Number>;
  if (op == Op::kReduceProd) {
    return Number(std::accumulate(row.begin(), row.end(), Total(1), std::multiplies<Total>()));
  }
  if (op == Op::kReduceSum || op == Op::kReduceMean) {
    const auto sum = Number(std::accumulate(row.begin(), row.end(), Total(0), std::plus<Total>()));
    return op == Op::kReduceSum ? sum : sum / Number(row.size());
  }
  const bool smallest = op == Op::kReduceMin || op == Op::kArgMin;
  const auto extreme = smallest ? std::ranges::min_element(row) : std::ranges::max_element(row);
  if (finds_index(op)) return Number(extreme - row.begin());
  const auto nan = std::ranges::find_if(row, [](Number x) { return std::isnan(x); });
  return nan == row.end() ? *extreme : *nan;
}

template <typename Number>
std::vector<Number> reduce_rows(Op op, const std::vector<Number>& values, int64_t rows) {
  std::vector<Number> results;
  for (int64_t row = 0; row < rows; ++row) {
    const size_t width = values.size() / rows;
    results.push_back(reduce_row(op, std::span(values).subspan(row * width, width)));
  }
  return results;
}

Tensor evaluate_reduce(const Evaluation& call) {
  const Ints& axes = call.attrs.ints("axes");
  const Tensor x =
      transposed(call.inputs[0], chain(other_axes(axes, std::ssize(call.shape)), axes));
  const int64_t rows = element_count(call.shape);
  require(x.size() > 0 || rows == 0 || call.op == Op::kReduceSum || call.op == Op::kReduceProd,
          "{} has no elements to work on", name_of(call.op));
  if (is_float(x.dtype())) {
    return Tensor::of_reals(call.dtype, call.shape, reduce_rows(call.op, x.reals(), rows));
  }
  return Tensor::of_ints(call.dtype, call.shape, reduce_rows(call.op, x.ints(), rows));
}

Values decompose_mean(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Ints& axes = node.attrs.ints("axes");
  return {b.reduce(Op::kReduceSum, x, axes, true) / product(pick(x.shape(), axes))};
}

Types infer_same(const Node& node) { return {node.input(0).type()}; }

Values decompose_softmax(Builder& b, const Node& node) {
  const Ints axes{node.attrs.integer("axis")};
  const Value shifted = node.input(0) - b.reduce(Op::kReduceMax, node.input(0), axes, true);
  const Value powers = b.apply(Op::kExp, shifted);
  const Value total = b.reduce(Op::kReduceSum, powers, axes, true);
  return {node.op == Op::kSoftmax ? powers / total : shifted - b.apply(Op::kLog, total)};
}

Types infer_top_k(const Node& node) {
  Type values = node.input(0).type();
  const Dim k = node.attrs.dims("k").front();
  require(!always_lt(node.input(0).dim(-1), k), "k is {}, more than there are elements", k.str());
  values.shape.back() = k;
  return {values, {DType::kI64, values.shape}};
}

}  // namespace

void define_reduction_ops(OpTable& table) {
  for (const auto& [op, name] : {std::pair{Op::kReduceSum, "reduce_sum"},
                                 {Op::kReduceMean, "reduce_mean"},
                                 {Op::kReduceProd, "reduce_prod"},
                                 {Op::kReduceMin, "reduce_min"},
                                 {Op::kReduceMax, "reduce_max"},
                                 {Op::kArgMin, "arg_min"},
                                 {Op::kArgMax, "arg_max"}}) {
    table[op] = {.name = name,
                 .infer = infer_reduce,
                 .evaluate = evaluate_reduce,
                 .simplify = finds_index(op) ? nullptr : simplify_reduce,
                 .role = op < Op::kReduceMin ? Role::kComputes : Role::kOrders};
  }
  table[Op::kReduceMean].decompose = decompose_mean;
  table[Op::kCumSum] = {.name = "cumsum", .infer = infer_same};
  table[Op::kTopK] = {.name = "top_k", .infer = infer_top_k, .role = Role::kOrders};
  table[Op::kSoftmax] = {.name = "softmax", .infer = infer_same, .decompose = decompose_softmax};
  table[Op::kLogSoftmax] = {
      .name = "log_softmax", .infer = infer_same, .decompose = decompose_softmax};
}

}  // namespace tensorferry
