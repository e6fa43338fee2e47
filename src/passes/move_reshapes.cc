// Sources wrap an op in reshapes to give it the rank that it wants. That parts a convolution or a
// matrix product from the padding before it and from the bias and activation after it.
#include "ir/axes.h"
#include "ir/rewriter.h"
#include "passes/passes.h"

namespace tensorferry {
namespace {

/// Many kernels are slower, or missing, beyond this.
constexpr int64_t kUsualRank = 4;

/// An amount for each axis of `from`, as one for each axis of `to`. The shapes may differ only in
/// axes of size 1, whose amounts must be 0.
std::optional<Dims> carried_over(const Dims& amounts, const Dims& from, const Dims& to) {
  const Ints sources = long_axes(from);
  const Ints places = long_axes(to);
  const Dims dropped = pick(amounts, other_axes(sources, std::ssize(from)));
  if (pick(from, sources) != pick(to, places) || dropped != Dims(dropped.size(), 0)) return {};
  Dims carried(to.size(), 0);
  for (size_t i = 0; i < places.size(); ++i) carried[places[i]] = amounts[sources[i]];
  return carried;
}

Dims minus(Dims left, const Dims& right) {
  std::ranges::transform(left, right, left.begin(), std::minus());
  return left;
}

Dims plus(Dims left, const Dims& right) {
  std::ranges::transform(left, right, left.begin(), std::plus());
  return left;
}

/// The shape in which a constant that spans the last axes of `after` spans those of `before`.
std::optional<Dims> shape_before(Value constant, const Dims& before, const Dims& after) {
  if (constant.size() == 1) return Dims();
  const Dims own = part(constant.shape(), long_axes(constant.shape()).front(), constant.rank());
  if (!std::equal(own.rbegin(), own.rend(), after.rbegin())) return std::nullopt;
  for (int64_t first = std::ssize(before) - 1; first >= 0; --first) {
    Dims last_axes = part(before, first, std::ssize(before));
    if (product(last_axes) == constant.size()) return last_axes;
  }
  return std::nullopt;
}

class ReshapeMover : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Node& node, const Node& /*old*/) override {
    Value moved;
    if (node.op == Op::kReshape && uses(node.input(0)) == 1) {
      if (node.input(0).is(Op::kPad)) moved = pad_after_reshape(node);
      if (node.input(0).is(Op::kMatMul)) moved = multiply_after_reshape(node);
    } else if (node.op == Op::kPad) {
      moved = pad_once(node);
    } else if (node.op == Op::kSlice) {
      moved = crop_before_reshape(node);
    } else if (node.is(Trait::kElementwise) && is_float(node.type().dtype)) {
      moved = compute_before_reshape(node);
    }
    return moved ? Values{moved} : Values();
  }

  [[nodiscard]] bool is_own_reshape(Value x) const { return x.is(Op::kReshape) && uses(x) == 1; }

  /// The reshape may then meet another, and the op the one that made its operand.
  Value compute_before_reshape(const Node& node) {
    const auto first = std::ranges::find(node.inputs, nullptr, &Value::constant);
    if (first == node.inputs.end() || !is_own_reshape(*first)) return {};
    const Dims& before = first->input(0).shape();
    const Dims& after = node.type().shape;
    if (std::ssize(before) > std::max<int64_t>(kUsualRank, std::ssize(after))) return {};
    Values operands;
    for (const Value x : node.inputs) {
      if (x.constant() != nullptr) {
        const auto shape = shape_before(x, before, after);
        if (!shape) return {};
        operands.push_back(b.reshape(x, *shape));
      } else if (is_own_reshape(x) && x.shape() == after && x.input(0).shape() == before) {
        operands.push_back(x.input(0));
      } else {
        return {};
      }
    }
    return b.reshape(b.make(node.op, operands, node.attrs), after);
  }

  /// Rows that are reshaped before a product and again after it are reshaped once.
  Value multiply_after_reshape(const Node& node) {
    const Value result = node.input(0);
    const Value rows = result.input(0);
    const Value weights = result.input(1);
    Dims shape = node.type().shape;
    if (!is_own_reshape(rows) || weights.rank() != 2 || shape.size() < 2 ||
        shape.back() != weights.dim(1) || !always_lt(0, shape.back())) {
      return {};
    }
    shape.back() = rows.dim(-1);
    b.set_origin(result.node->origin);
    return b.make(Op::kMatMul, {b.reshape(rows, shape), weights}, result.attrs());
  }

  Value pad_once(const Node& node) {
    const Value inner = node.input(0);
    if (!inner.is(Op::kPad) || uses(inner) != 1 || inner.input(1) != node.input(1)) return {};
    return b.pad(inner.input(0), plus(inner.as<PadAttrs>().low, node.as<PadAttrs>().low),
                 plus(inner.as<PadAttrs>().high, node.as<PadAttrs>().high), node.input(1));
  }

  Value pad_after_reshape(const Node& node) {
    const Value padded = node.input(0);
    const Dims& shape = node.type().shape;
    if (std::ssize(shape) <= padded.rank() || std::ssize(shape) > kUsualRank) return {};
    const auto low = carried_over(padded.as<PadAttrs>().low, padded.shape(), shape);
    const auto high = carried_over(padded.as<PadAttrs>().high, padded.shape(), shape);
    if (!low || !high) return {};
    const Value x = b.reshape(padded.input(0), minus(minus(shape, *low), *high));
    return b.pad(x, *low, *high, padded.input(1));
  }

  Value crop_before_reshape(const Node& node) {
    const Value x = node.input(0);
    if (!is_own_reshape(x) || !x.input(0).is(Op::kConv) ||
        node.as<SliceAttrs>().step != Ints(x.rank(), 1)) {
      return {};
    }
    const Dims& shape = x.input(0).shape();
    const auto start = carried_over(node.as<SliceAttrs>().start, x.shape(), shape);
    const auto lost = carried_over(minus(x.shape(), node.type().shape), x.shape(), shape);
    if (!start || !lost) return {};
    return b.reshape(b.slice(x.input(0), *start, minus(shape, *lost)), node.type().shape);
  }
};

}  // namespace

Graph move_reshapes(const Graph& graph) { return ReshapeMover(graph).run(); }

}  // namespace tensorferry
