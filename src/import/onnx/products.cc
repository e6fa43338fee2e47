#include "import/onnx/products.h"

#include <cmath>

namespace tensorferry::onnx {

Value matrix_product(Builder& b, Value x, Value y) {
  const Value rows = x.rank() == 1 ? b.unsqueeze(x, 0) : x;
  const Value columns = y.rank() == 1 ? b.unsqueeze(y, 1) : y;
  Ints added;
  if (rows != x) added.push_back(-2);
  if (columns != y) added.push_back(-1);
  return b.squeeze(b.matmul(rows, columns), added);
}

Value general_product(Builder& b, const SourceNode& node, Value x, Value y, Value addend) {
  const auto scaled = [&](Value value, double factor) {
    require(is_float(value.dtype()) || factor == std::floor(factor), "it scales integers by {}",
            factor);
    return value * factor;
  };
  if (node.flag("transA") && x.rank() > 1) x = b.move_axis(x, -1, -2);
  if (node.flag("transB")) y = b.move_axis(y, -1, -2);
  const Value sums = scaled(matrix_product(b, x, y), node.real("alpha", 1));
  const double beta = node.real("beta", 1);
  return addend && beta != 0 ? sums + scaled(addend, beta) : sums;
}

}  // namespace tensorferry::onnx
