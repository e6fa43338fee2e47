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

  /// (x/2) * erfc(-x/sqrt(2)).
  Value gelu(Value half, Value gate) {
    if (!gate.is(Op::kErfc) || !half.is(Op::kMul)) return {};
    for (const Value x : half.node->inputs) {
      if (Product(half, x).is(0.5, x) &&
          Product(gate.input(0), x).is(-1 / std::numbers::sqrt2, x)) {
        return b.apply(Op::kGelu, x);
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
