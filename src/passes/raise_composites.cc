#include <cmath>
#include <numbers>

#include "ir/axes.h"
#include "ir/rewriter.h"
#include "ir/spatial.h"
#include "passes/passes.h"

namespace tensorferry {
namespace {

/// A product of tensors and scalar constants, however it was bracketed.
struct Product {
  static constexpr int kMostLevels = 3;
  double scale = 1;
  Values factors;

  /// `whole` is a value that is not to be taken apart.
  explicit Product(Value value, Value whole = {}) { add(value, whole, kMostLevels); }

  void add(Value value, Value whole, int levels) {
    const auto scalar = [](Value v) { return v.rank() == 0 ? v.single_number() : std::nullopt; };
    const bool may_split = levels > 0 && value != whole;
    if (const auto number = scalar(value)) {
      scale *= *number;
    } else if (may_split && value.is(Op::kMul)) {
      add(value.input(0), whole, levels - 1);
      add(value.input(1), whole, levels - 1);
    } else if (may_split && value.is(Op::kNeg)) {
      scale = -scale;
      add(value.input(0), whole, levels - 1);
    } else if (may_split && value.is(Op::kDiv) && scalar(value.input(1))) {
      scale /= *scalar(value.input(1));
      add(value.input(0), whole, levels - 1);
    } else {
      factors.push_back(value);
    }
  }

  /// Whether it is `expected` times `x`, as nearly as the dtype can spell that.
  [[nodiscard]] bool is(double expected, Value x) const {
    const double precision = x.dtype() == DType::kF64 ? 1e-15 : 1e-7;
    return factors == Values{x} && std::fabs(scale - expected) < precision;
  }
};

/// The z of erfc(z) or of 1 + erf(z), if `gate` is one of these.
Value gaussian_argument(Value gate) {
  if (gate.is(Op::kErfc)) return gate.input(0);
  if (!gate.is(Op::kAdd)) return {};
  const size_t one = gate.input(0).constant() != nullptr ? 0 : 1;
  const bool adds_one = gate.input(one).rank() == 0 && gate.input(one).single_number() == 1.0;
  return adds_one && gate.input(1 - one).is(Op::kErf) ? gate.input(1 - one).input(0) : Value();
}

/// What `x` is a multiple of, if it is a product, a quotient or a negation.
Value unscaled(Value x) {
  if (!x.is(Op::kMul) && !x.is(Op::kDiv) && !x.is(Op::kNeg)) return {};
  return x.input(0).constant() != nullptr ? x.node->inputs.back() : x.input(0);
}

class Raiser : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Node& node, const Node& /*old*/) override {
    Value raised;
    if (node.op == Op::kMul) raised = gelu(node.input(0), node.input(1));
    if (node.op == Op::kBatchToSpace) raised = dilated_conv(node);
    return raised ? Values{raised} : Values();
  }

  /// x/2 times erfc(-x/sqrt(2)), or times 1 + erf(x/sqrt(2)).
  Value gelu(Value left, Value right) {
    const auto product = [&](Value whole) {
      Product both(left, whole);
      both.add(right, whole, Product::kMostLevels);
      return both;
    };
    for (const Value gate : product({}).factors) {
      const Value argument = gaussian_argument(gate);
      const double scale = (gate.is(Op::kErfc) ? -1 : 1) / std::numbers::sqrt2;
      for (Value x = argument; x; x = unscaled(x)) {
        Product rest = product(x);
        if (std::erase(rest.factors, gate) == 1 && rest.is(0.5, x) &&
            Product(argument, x).is(scale, x)) {
          return b.apply(Op::kGelu, x);
        }
      }
    }
    return {};
  }

  /// batch_to_space(conv(space_to_batch(x))) is one convolution with the block as its rate.
  Value dilated_conv(const Node& node) {
    const Value conv = node.input(0);
    if (!conv.is(Op::kConv) || uses(conv) != 1) return {};
    const Value blocks = conv.input(0);
    const Dims& block = node.attrs.dims("block");
    Window window = conv.attrs().window();
    if (!blocks.is(Op::kSpaceToBatch) || blocks.attrs() != node.attrs || !is_static(block) ||
        block.size() != window.size()) {
      return {};
    }
    for (size_t i = 0; i < window.size(); ++i) {
      if (window[i] != WindowAxis{window[i].kernel}) return {};
      window[i].rate = block[i].value();
    }
    Values inputs = conv.node->inputs;
    inputs[0] = blocks.input(0);
    b.set_origin(conv.node->origin);
    return b.make(Op::kConv, inputs, conv.attrs().with("window", window));
  }
};

}  // namespace

Graph raise_composites(const Graph& graph) { return Raiser(graph).run(); }

}  // namespace tensorferry
