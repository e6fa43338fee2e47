#include "ir/axes.h"
#include "ir/families/quantization.h"
#include "ir/families/spatial.h"
#include "ir/numbers.h"
#include "ir/op_info.h"
#include "ir/rewriter.h"
#include "passes/quantize/quantize.h"

namespace tensorferry::quantizer {
namespace {

class Standardizer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Node& node, const Node& /*old*/) override {
    const bool widens = node.op == Op::kCast && node.type().dtype == DType::kF32;
    if (!widens && node.op != Op::kDequantize) return {};
    const Value x = node.input(0);
    if (widens) {
      const bool are_pixels = is_integer(x.dtype()) && size_of(x.dtype()) == 1;
      return are_pixels ? Values{dequantize(b, x, {.scales = {1}})} : Values();
    }
    if (x.constant() != nullptr) return info_of(node.op).decompose(b, node);
    if (!x.is(Op::kQuantize) || x.dtype() != DType::kU8) return {};
    const Value bytes = quantize(b, x.input(0), as_signed(quantization_of(*x.node)), DType::kI8);
    return {dequantize(b, bytes, as_signed(quantization_of(node)))};
  }
};

/// Whether `c` is a constant with a number for each channel of `x`.
bool spans_channels(Value c, Value x) {
  return c.constant() != nullptr && x.rank() > 0 && c.rank() > 0 && c.rank() <= x.rank() &&
         c.size() != 1 && c.size() == c.dim(-1) && c.size() == x.dim(-1) &&
         all_finite(*c.constant());
}

class Speller : public Rewriter {
 public:
  Speller(const Graph& graph, const Target& target) : Rewriter(graph), target_(target) {}

  [[nodiscard]] bool changed() const { return changed_; }

 private:
  Values rewrite(const Node& node, const Node& /*old*/) override {
    if (b.depth() > 0 || node.inputs.empty() || data_dtype(node) != DType::kF32) return {};
    Values results;
    if (const Value better = closer_form(node)) {
      results = {better};
    } else if (node.op == Op::kPatches || form_of(node) == IntegerForm::kInParts) {
      results = in_parts(node);
    }
    changed_ = changed_ || !results.empty();
    return results;
  }

  [[nodiscard]] IntegerForm form_of(const Node& node) const {
    return target_.integer_form(node, DType::kI8);
  }

  /// A form that rounds less often, or that has a kernel. A null Value if there is none.
  Value closer_form(const Node& node) {
    const Value x = node.input(0);
    switch (node.op) {
      case Op::kAvgPool:
        return as_mean(node);
      case Op::kNeg:
        return x * -1;
      case Op::kPow:
        return node.input(1).single_number() == 2.0 && x.type() == node.type() ? x * x : Value();
      case Op::kDiv: {
        const bool is_fixed = node.input(1).constant() != nullptr;
        return is_fixed && !node.has(NodeFlag::kExact) ? x * (1 / node.input(1)) : Value();
      }
      case Op::kMul:
        if (node.has(NodeFlag::kExact)) return {};
        if (spans_channels(x, node.input(1))) return scaled_by_layer(node.input(1), x);
        return spans_channels(node.input(1), x) ? scaled_by_layer(x, node.input(1)) : Value();
      default:
        return {};
    }
  }

  /// A pool's result has the scale of its operand, which is too coarse for a whole image's mean.
  Value as_mean(const Node& pool) {
    const Value x = pool.input(0);
    const Window& window = window_of(pool);
    const bool is_whole = window == without_padding(window) &&
                          to_dims(each_axis(window, &WindowAxis::kernel)) == spatial_sizes(x);
    return is_whole ? b.reduce(Op::kReduceMean, x, axis_range(1, x.rank() - 1), true) : Value();
  }

  /// As a depthwise filter, the factors are exact, and a shift after them becomes its bias. Only
  /// images are in the layout that every runtime convolves.
  Value scaled_by_layer(Value x, Value factors) {
    return x.rank() == 4 && x.is(Trait::kProduct | Trait::kOrdersData | Trait::kArithmetic)
               ? depthwise(x, factors)
               : Value();
  }

  Value depthwise(Value x, Value factors) {
    const int64_t axes = x.rank() - 2;
    const Value filter = b.reshape(factors, chain(Dims(axes + 1, 1), {x.dim(-1)}));
    return b.conv(x, filter, Window(axes), x.dim(-1).value());
  }

  Values in_parts(const Node& node) {
    if (node.op != Op::kLayerNorm && node.op != Op::kRmsNorm) {
      return info_of(node.op).decompose(b, node);
    }
    const bool is_centred = node.op == Op::kLayerNorm;
    const Dims& shape = node.type().shape;
    const Dim width = shape.back();
    const Dim count = product(part(shape, 0, std::ssize(shape) - 1));
    Value x = b.reshape(node.input(0), {count, 1, width});
    if (is_centred) x = x - b.reduce(Op::kReduceMean, x, {-1}, true);
    // Squares in 8 bits would nearly all be 0. A matrix product adds them up in 32.
    const Value squares = b.matmul(x, b.reshape(x, {count, width, 1}));
    const Value size = b.cast(b.scalar(DType::kI32, width), DType::kF32);
    const double epsilon = node.as<LayerNormAttrs>().epsilon;
    x = b.reshape(x * b.apply(Op::kRsqrt, squares + size * epsilon), {count, 1, 1, width});
    const Value factors = node.input(1) * b.apply(Op::kSqrt, size);
    x = spans_channels(factors, x) ? depthwise(x, factors) : x * factors;
    return {b.reshape(is_centred ? x + node.input(2) : x, shape)};
  }

  const Target& target_;
  bool changed_ = false;
};

}  // namespace

Graph standardize(const Graph& graph) { return Standardizer(graph).run(); }

Graph spell_for_kernels(Graph graph, const Target& target) {
  for (bool changed = true; changed;) {
    Speller speller(graph, target);
    Graph next = speller.run();
    changed = speller.changed();
    graph = std::move(next);
  }
  return graph;
}

}  // namespace tensorferry::quantizer
