#include "ir/axes.h"
#include "ir/families/quantization.h"
#include "ir/families/spatial.h"
#include "ir/numbers.h"
#include "ir/rewriter.h"
#include "passes/passes.h"

namespace tensorferry {
namespace {

bool is_convolution(Value x) { return x.is(Op::kConv) || x.is(Op::kConvTranspose); }

/// Whether `c` is a constant that varies along the last axis of `x` at most, and adds no axes.
bool is_per_channel(Value c, Value x) {
  return c.constant() != nullptr && x.rank() > 0 && c.rank() <= x.rank() &&
         x.dim(-1).is_constant() &&
         (c.size() == 1 || (c.size() == c.dim(-1) && c.size() == x.dim(-1)));
}

/// The node's operand and window, were a padding with zeros just before it part of the window.
std::pair<Value, Window> with_outer_padding(Builder& b, const Node& node) {
  const Value operand = node.input(0);
  // A quantized tensor is padded as integers, with its zero point.
  const bool is_quantized = operand.is(Op::kDequantize);
  const Value padded = is_quantized ? operand.input(0) : operand;
  const Ints zeros = is_quantized ? quantization_of(*operand.node).zero_points : Ints{0};
  Window window = window_of(node);
  if (!padded.is(Op::kPad) || zeros.size() != 1 || padded.input(1).single_number() != zeros[0]) {
    return {operand, window};
  }
  const Value x = padded.input(0);
  if (x.dim(0) != padded.dim(0) || x.dim(-1) != padded.dim(-1)) return {operand, window};
  for (size_t i = 0; i < window.size(); ++i) {
    window[i].low = window[i].low + padded.as<PadAttrs>().low[i + 1];
    window[i].high = window[i].high + padded.as<PadAttrs>().high[i + 1];
  }
  return {is_quantized ? b.make(Op::kDequantize, {x}, operand.attrs()) : x, window};
}

class WeightFuser : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Node& node, const Node& /*old*/) override {
    Value fused;
    if (node.op == Op::kConv || node.op == Op::kMaxPool) {
      fused = absorb_padding(node);
    } else if (node.op == Op::kSlice) {
      fused = absorb_cropping(node);
    } else if (node.op == Op::kAdd || node.op == Op::kMul) {
      fused = absorb_arithmetic(node.op, node.input(0), node.input(1));
      if (!fused) fused = absorb_arithmetic(node.op, node.input(1), node.input(0));
    } else if (node.op == Op::kSub || node.op == Op::kDiv) {
      fused = absorb_arithmetic(node.op, node.input(0), node.input(1));
    }
    return fused ? Values{fused} : Values();
  }

  Value absorb_padding(const Node& node) {
    const auto [x, window] = with_outer_padding(b, node);
    if (x == node.input(0) || !has_static_padding(window)) return {};
    // A maximum ignores its padding, which equals zeros only beside a value that is not negative.
    const auto ignores_zeros = [is_rectified = x.is(Op::kRelu)](const WindowAxis& axis) {
      return is_rectified && always_lt(max(axis.low, axis.high), axis.kernel);
    };
    if (node.op == Op::kMaxPool && !std::ranges::all_of(window, ignores_zeros)) return {};
    Values inputs = node.inputs;
    inputs[0] = x;
    return b.make(node.op, inputs, with_window(node, window));
  }

  /// A convolution whose margins are cut away needs less padding. So an atrous one loses what was
  /// added only to fill its blocks.
  Value absorb_cropping(const Node& slice) {
    const Value conv = slice.input(0);
    const Dims& shape = slice.type().shape;
    if (!conv.is(Op::kConv) || uses(conv) != 1 || shape.front() != conv.dim(0) ||
        shape.back() != conv.dim(-1) || slice.as<SliceAttrs>().step != Ints(shape.size(), 1)) {
      return {};
    }
    auto [x, window] = with_outer_padding(b, *conv.node);
    for (size_t i = 0; i < window.size(); ++i) {
      WindowAxis& axis = window[i];
      const Dim start = slice.as<SliceAttrs>().start[i + 1];
      axis.low = axis.low - start * axis.stride;
      axis.high = axis.high - (conv.dim(i + 1) - start - shape[i + 1]) * axis.stride;
      if (!always_le(0, axis.low) || !always_le(0, axis.high)) return {};
      if (axis.output_size(x.dim(i + 1)) != shape[i + 1]) return {};
    }
    if (!has_static_padding(window)) return {};
    Values inputs = conv.node->inputs;
    inputs[0] = x;
    b.set_origin(conv.node->origin);
    return b.make(Op::kConv, inputs, with_window(*conv.node, window));
  }

  /// Half-precision weights are left alone: scaled, they could overflow or lose digits.
  Value absorb_arithmetic(Op op, Value x, Value c) {
    if (x.dtype() != DType::kF32 && x.dtype() != DType::kF64) return {};
    if (x.is(Op::kTranspose)) return absorb_behind_transpose(op, x, c);
    if (op == Op::kAdd && is_bias_beside_small_weights(c, x)) {
      return remake(x, chain(x.node->inputs, {c}));
    }
    if (!is_per_channel(c, x) || !is_affine(x)) return {};
    c = b.flatten(c);
    if (op == Op::kSub) c = -c;
    if (op == Op::kDiv) c = 1 / c;
    if (c.constant() == nullptr || !all_finite(*c.constant())) return {};
    return op == Op::kAdd || op == Op::kSub ? shifted(x, c) : scaled(x, c);
  }

  /// A model with channels first scales a convolution's transposed result.
  Value absorb_behind_transpose(Op op, Value x, Value c) {
    const Value inner = x.input(0);
    if (uses(x) != 1 || !is_affine(inner) || c.constant() == nullptr || c.rank() > x.rank()) {
      return {};
    }
    const Ints& perm = x.as<TransposeAttrs>().perm;
    const Dims sizes = chain(Dims(x.rank() - c.rank(), 1), c.shape());
    if (c.size() != sizes[inverse_permutation(perm).back()]) return {};
    const Value fused = absorb_arithmetic(op, inner, b.flatten(c));
    return fused ? b.transpose(fused, perm) : Value();
  }

  /// Nothing is folded into dequantized weights, but their convolution can still take a bias.
  [[nodiscard]] bool is_bias_beside_small_weights(Value c, Value x) const {
    return is_convolution(x) && uses(x) == 1 && x.node->inputs.size() == 2 &&
           x.input(1).is(Op::kDequantize) && is_weights(c) && c.shape() == Dims{x.dim(-1)};
  }

  /// Whether `x` is constant weights applied to something, perhaps with a bias, and used once.
  [[nodiscard]] bool is_affine(Value x) const {
    if (uses(x) != 1 || x.node->has(NodeFlag::kExact)) return false;
    if (x.is(Op::kAdd)) {
      return x.input(0).is(Op::kMatMul) && is_per_channel(x.input(1), x.input(0)) &&
             is_affine(x.input(0));
    }
    if (x.is(Op::kConvTranspose) && x.as<ConvAttrs>().groups != 1) return false;
    const bool has_weights =
        is_convolution(x) || x.is(Op::kMatMul) || x.is(Op::kLayerNorm) || x.is(Op::kRmsNorm);
    return has_weights && x.input(1).constant() != nullptr;
  }

  Value shifted(Value x, Value shift) {
    if (x.is(Op::kAdd)) return x.input(0) + (x.input(1) + shift);
    if (x.is(Op::kMatMul) || x.is(Op::kRmsNorm)) return {};
    Values inputs = x.node->inputs;
    shift = b.broadcast_to(shift, {x.dim(-1)});
    inputs = {inputs[0], inputs[1], inputs.size() > 2 ? inputs[2] + shift : shift};
    return remake(x, inputs);
  }

  Value scaled(Value x, Value scale) {
    if (x.is(Op::kAdd)) return scaled(x.input(0), scale) + x.input(1) * scale;
    Values inputs = x.node->inputs;
    inputs[1] = inputs[1] * (x.is(Op::kConvTranspose) ? b.unsqueeze(scale, 1) : scale);
    if (inputs.size() > 2) inputs[2] = inputs[2] * scale;
    return remake(x, inputs);
  }

  /// The fused node keeps the name of the one that holds the weights.
  Value remake(Value x, const Values& inputs) {
    const auto origin = b.origin();
    b.set_origin(x.node->origin);
    const Value fused = b.make(x.node->op, inputs, x.attrs());
    b.set_origin(origin);
    return fused;
  }
};

}  // namespace

Graph fuse_into_weights(const Graph& graph) { return WeightFuser(graph).run(); }

}  // namespace tensorferry
