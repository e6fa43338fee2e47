// Products of matrices.
#include <algorithm>
#include <cctype>

#include "import/lowering/arithmetic.h"
#include "import/lowering/einsum.h"
#include "import/lowering/linear_systems.h"
#include "import/onnx/products.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "support/text.h"

namespace tensorferry::onnx {
namespace {

/// Each operand in turn joins the product of those before it.
Value einsum(Builder& b, const SourceNode& node) {
  std::string equation(node.text("equation"));
  std::erase(equation, ' ');
  const auto is_allowed = [](unsigned char c) {
    return std::isalpha(c) != 0 || std::string_view(".,->").find(c) != std::string_view::npos;
  };
  require(
      equation.size() <= lowering::kLongestEquation && std::ranges::all_of(equation, is_allowed),
      "the equation is too long, or has other than letters");
  const size_t arrow = equation.find("->");
  const std::vector<std::string_view> terms =
      split(std::string_view(equation).substr(0, arrow), ',');
  require(std::ssize(terms) == node.input_count() && !terms.empty(),
          "the equation '{}' does not fit the operands", equation);
  std::vector<lowering::Labelled> factors;
  std::map<int64_t, int> uses{{0, 0}};
  for (const std::string_view term : terms) {
    factors.push_back(lowering::with_labels(node.input(std::ssize(factors)), term));
    for (const int64_t label : factors.back().labels) ++uses[label];
  }
  Ints result;
  if (arrow != std::string::npos) {
    result = lowering::labels_in(equation.substr(arrow + 2), -uses.begin()->first);
  } else {
    for (const auto& [label, count] : uses) {
      if (label < 0 || count == 1) result.push_back(label);
    }
  }
  if (factors.size() == 1) return lowering::einsum(b, factors.front(), {}, result);
  lowering::Labelled product = factors.front();
  for (size_t i = 1; i + 1 < factors.size(); ++i) {
    std::set<int64_t> needed(result.begin(), result.end());
    for (size_t later = i + 1; later < factors.size(); ++later) {
      needed.insert(factors[later].labels.begin(), factors[later].labels.end());
    }
    Ints kept;
    for (const int64_t label : chain(product.labels, factors[i].labels)) {
      if (needed.erase(label) > 0) kept.push_back(label);
    }
    product = {lowering::einsum(b, product, factors[i], kept), kept};
  }
  return lowering::einsum(b, product, factors.back(), result);
}

Value gemm(Builder& b, const SourceNode& node) {
  return general_product(b, node, node.input(0), node.input(1), node.optional_input(2));
}

/// Every group multiplies every row, which takes far less memory than a matrix for each choice.
Value grouped_matmul(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value groups = node.input(2);
  Value weights = node.input(1);
  require(x.rank() == 2 && weights.rank() == 3 && groups.rank() == 2,
          "an operand has the wrong rank");
  weights = b.transpose(weights, node.flag("transB") ? Ints{2, 0, 1} : Ints{1, 0, 2});
  const Dims each{weights.dim(1), weights.dim(2)};
  Value all = b.matmul(x, b.reshape_axes(weights, 1, 2, {product(each)}));
  all = b.reshape_axes(all, 1, 1, each);
  if (node.has_input(3)) all = all + node.input(3);
  return gather_batched(b, all, groups, 1, 1);
}

Value determinant(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  return b.cast(lowering::determinant(b, lowering::widened(b, x)), x.dtype());
}

}  // namespace

void register_products(Registry& ops) {
  ops.add("MatMul", on_operands(matrix_product));
  ops.add("Gemm", gemm);
  ops.add("Einsum", einsum);
  ops.add("Det", determinant);
  ops.add("GroupedMatMul", grouped_matmul);
}

}  // namespace tensorferry::onnx
