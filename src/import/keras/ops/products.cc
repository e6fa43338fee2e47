// Operations that sum products.
#include <algorithm>
#include <cctype>
#include <set>

#include "import/keras/functions/arrays.h"
#include "import/keras/functions/invocation.h"
#include "import/keras/normalization.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/einsum.h"
#include "ir/axes.h"
#include "support/text.h"

namespace tensorferry::keras {
namespace {

using ProductFormula = Value (*)(Builder&, Value, Value);

Implementation product_formula(ProductFormula formula, Promotion promotion = kCommon) {
  return [=](Builder& b, const Invocation& call) {
    const Values operands = promote_reals(b, call.first(2), promotion);
    return formula(b, operands[0], operands[1]);
  };
}

/// Products of int8 add up in int32.
Value to_product_dtype(Builder& b, Value x) {
  return x.dtype() == DType::kI8 ? b.cast(x, DType::kI32) : x;
}

Value dot(Builder& b, Value x, Value y) {
  if (x.rank() == 0 || y.rank() == 0) return x * y;
  return tensordot(b, x, y, {-1}, {y.rank() == 1 ? -1 : -2});
}

Value matrix_product(Builder& b, Value x, Value y) {
  if (x.rank() == 1 || y.rank() == 1) return dot(b, x, y);
  const Value left = to_product_dtype(b, x);
  return b.matmul(left, to_product_dtype(b, y));
}

Value inner_product(Builder& b, Value x, Value y) {
  return x.rank() == 0 || y.rank() == 0 ? x * y : tensordot(b, x, y, {-1}, {-1});
}

Value flat_dot(Builder& b, Value x, Value y) {
  const Value left = b.flatten(x);
  return dot(b, left, b.flatten(y));
}

Value outer_product(Builder& b, Value x, Value y) {
  const Value column = b.reshape(x, {x.size(), 1});
  return column * b.flatten(y);
}

Value kronecker_product(Builder& b, Value x, Value y) {
  const Dims blocks = left_padded(x.shape(), y.rank());
  const Dims cells = left_padded(y.shape(), x.rank());
  Dims left;
  Dims right;
  Dims shape;
  for (size_t axis = 0; axis < blocks.size(); ++axis) {
    left.insert(left.end(), {blocks[axis], 1});
    right.insert(right.end(), {1, cells[axis]});
    shape.push_back(blocks[axis] * cells[axis]);
  }
  const Value spaced = b.reshape(x, left);
  return b.reshape(spaced * b.reshape(y, right), shape);
}

Value distances(Builder& b, Value x, Value y) {
  const Value points = b.unsqueeze(x, -2);
  const Value gaps = points - b.unsqueeze(y, -3);
  return b.apply(Op::kSqrt, b.reduce(Op::kReduceSum, gaps * gaps, {-1}));
}

Value contract(Builder& b, const Invocation& call) {
  const Values operands = promote_reals(b, call.first(2), kCommon);
  return tensordot(b, operands[0], operands[1], call["axes"]);
}

/// Of the labels of some operands, those that pass a test, in order, after any ellipsis.
std::string labels_where(const std::string& labels, const std::function<bool(char)>& passes) {
  std::string kept = labels.find("...") == std::string::npos ? "" : "...";
  for (const char label : std::set(labels.begin(), labels.end())) {
    if (std::isalpha(static_cast<unsigned char>(label)) != 0 && passes(label)) kept += label;
  }
  return kept;
}

/// Contracts from left to right. An equation without a result keeps the labels that occur once.
Operand einsum(Builder& b, const Invocation& call) {
  Operands operands = promote(b, call[0].items(), kCommon);
  for (Operand& x : operands) x = any_is_complex({x}) ? x : to_product_dtype(b, x.tensor());
  std::string equation = call["subscripts"].text();
  std::erase(equation, ' ');
  require(equation.size() <= lowering::kLongestEquation, "the equation has {} characters",
          equation.size());
  const size_t arrow = equation.find("->");
  const std::string given = equation.substr(0, arrow);
  const std::string result =
      arrow != std::string::npos
          ? equation.substr(arrow + 2)
          : labels_where(given, [&](char label) { return std::ranges::count(given, label) == 1; });
  const std::vector<std::string_view> terms = split(given, ',');
  require(terms.size() == operands.size(), "the equation '{}' does not fit the operands", equation);
  const auto contracted = [&](const Operands& pair, const std::string& from,
                              const std::string& to) {
    return tensorflow_op(call.layer(), "Einsum", pair, {{"equation", from + "->" + to}}).front();
  };
  if (operands.size() <= 2) return contracted(operands, given, result);
  Operand total = operands.front();
  std::string labels(terms.front());
  for (size_t i = 1; i < terms.size(); ++i) {
    const std::string both = fmt::format("{},{}", labels, terms[i]);
    std::string needed = result;
    for (size_t later = i + 1; later < terms.size(); ++later) needed += terms[later];
    const auto is_needed = [&](char label) { return needed.find(label) != std::string::npos; };
    labels = i + 1 == terms.size() ? result : labels_where(both, is_needed);
    total = contracted({total, operands[i]}, both, labels);
  }
  return total;
}

/// A vector of two has a third element of 0. Two such give only the third element of the product.
Value cross_product(Builder& b, const Invocation& call) {
  const auto axis = [&](std::string_view name) {
    return call[call["axis"].is_none() ? name : "axis"].integer();
  };
  const Values given = promote_reals(b, call.first(2), kCommon);
  const Values vectors{b.move_axis(given[0], axis("axisa"), -1),
                       b.move_axis(given[1], axis("axisb"), -1)};
  const auto is_flat = [](Value x) { return x.dim(-1) == 2; };
  Operands operands;
  for (const Value x : vectors) operands.emplace_back(is_flat(x) ? b.pad_axis(x, -1, 0, 1) : x);
  const Value y = tensorflow_value(call.layer(), "Cross", operands);
  return std::ranges::all_of(vectors, is_flat) ? b.take(y, -1, 2)
                                               : b.move_axis(y, -1, axis("axisc"));
}

Value correlate(Builder& b, const Invocation& call) {
  const Values given = promote_reals(b, call.first(2), kCommonFloat);
  const Dim size = given[0].size();
  const int64_t taps = given[1].size().value();
  const Value signal = b.reshape(given[0], {1, size, 1});
  const Value full = b.flatten(b.conv(signal, b.reshape(given[1], {taps, 1, 1}),
                                      {{.kernel = taps, .low = taps - 1, .high = taps - 1}}));
  const std::string mode = call["mode"].text();
  const Dim shorter = min(size, taps);
  const Dim longer = max(size, taps);
  if (mode == "valid") return b.slice_axis(full, 0, shorter - 1, longer - shorter + 1);
  if (mode == "full") return full;
  require(mode == "same", "there is no mode '{}'", mode);
  return b.slice_axis(full, 0, floor_div(shorter - if_less(size, taps, 0, 1), 2), longer);
}

/// Between the rows, of which a vector is one.
Value covariances(Builder& b, Value given) {
  const Value rows = b.reshape(to_float(b, given), left_padded(given.shape(), 2));
  const Value centred = rows - mean_over(b, rows, {-1});
  return b.matmul(centred, b.move_axis(centred, -1, -2)) / (rows.dim(-1) - 1);
}

Value covariance(Builder& b, const Invocation& call) {
  const Value y = covariances(b, call.input());
  return y.size() == 1 ? b.reshape(y, {}) : y;
}

Value correlation(Builder& b, const Invocation& call) {
  const Value y = covariances(b, call.input());
  const Value deviations =
      b.apply(Op::kSqrt, tensorflow_value(call.layer(), "MatrixDiagPart", {y}));
  const Value ratios = b.clamp(y / outer_product(b, deviations, deviations), -1, 1);
  return call.input().rank() < 2 ? b.reshape(ratios, {}) : ratios;
}

}  // namespace

void register_product_operations(Registry& ops) {
  define(ops, "CDist", "x, y", product_formula(distances, kCommonFloat));
  define(ops, "Corrcoef", "x", correlation);
  define(ops, "Correlate", "x1, x2, mode=valid", correlate, "fixed length of x2");
  define(ops, "Cov", "x", covariance);
  define(ops, "Cross", "x1, x2, axisa=-1, axisb=-1, axisc=-1, axis=None", cross_product);
  define(ops, "Dot", "x1, x2", product_formula(dot));
  define(ops, "Einsum", "*operands, subscripts, optimize=None", einsum);
  define(ops, "Inner", "x1, x2", product_formula(inner_product));
  define(ops, "Kron", "x1, x2", product_formula(kronecker_product, kYielding));
  define(ops, "Matmul", "x1, x2", product_formula(matrix_product));
  define(ops, "Outer", "x1, x2", product_formula(outer_product));
  define(ops, "Tensordot", "x1, x2, axes=2", contract);
  define(ops, "Vdot", "x1, x2", product_formula(flat_dot));
}

}  // namespace tensorferry::keras
