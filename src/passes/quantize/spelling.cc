#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/families/spatial.h"
#include "ir/numbers.h"
#include "ir/op_info.h"
#include "ir/rewriter.h"
#include "passes/quantize/quantize.h"

namespace tensorferry::quantizer {
namespace {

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
      case Op::kDiv:
        return node.has(NodeFlag::kExact) ? Value() : as_product(x, node.input(1));
      case Op::kMul:
        if (node.has(NodeFlag::kExact)) return {};
        if (spans_channels(x, node.input(1))) return scaled_by_layer(node.input(1), x);
        return spans_channels(node.input(1), x) ? scaled_by_layer(x, node.input(1)) : Value();
      case Op::kConv:
      case Op::kMatMul:
        return with_factor_in_weights(node);
      case Op::kScatterNd:
        return as_gathered_sums(node);
      default:
        return {};
    }
  }

  /// A factor ahead of a layer would cost a kernel, and round once more.
  Value with_factor_in_weights(const Node& layer) {
    const Value product = layer.input(0);
    if (!product.is(Op::kMul) || uses(product) != 1 || layer.input(1).constant() == nullptr ||
        uses(layer.input(1)) != 1) {
      return {};
    }
    const bool is_first = product.input(0).constant() != nullptr;
    const Value factor = product.input(is_first ? 0 : 1);
    const Value x = product.input(is_first ? 1 : 0);
    const bool fits = std::isfinite(factor.single_number().value_or(NAN)) ||
                      (spans_channels(factor, x) && x.dim(-1) == layer.input(1).dim(-2));
    if (!fits || x.type() != product.type()) return {};
    Values inputs = layer.inputs;
    inputs[0] = x;
    inputs[1] = inputs[1] * b.reshape(factor, {factor.size(), 1});
    return inputs[1].constant() != nullptr ? b.make(layer.op, inputs, layer.attrs) : Value();
  }

  /// A fold of a fixed size arrives as a scatter, which has no integer kernel. Instead each row
  /// gathers its few terms, or a zero, and adds them up.
  Value as_gathered_sums(const Node& scatter) {
    constexpr int64_t kMostTerms = 64;
    const Tensor* rows = scatter.input(1).constant();
    const Value updates = scatter.input(2);
    if (scatter.as<ScatterAttrs>().combine != Combine::kAdd || rows == nullptr ||
        rows->shape() != Ints{rows->size(), 1} || !scatter.input(0).dim(0).is_constant() ||
        !is_all_zeros(scatter.input(0))) {
      return {};
    }
    const int64_t count = scatter.input(0).dim(0).value();
    std::vector<Ints> terms(count);
    int64_t most = 1;
    int64_t place = 0;
    for (const int64_t row : rows->ints()) {
      if (row < 0 || row >= count || most > kMostTerms) return {};
      terms[row].push_back(place++);
      most = std::max<int64_t>(most, std::ssize(terms[row]));
    }
    Ints places;
    for (Ints& each : terms) {
      each.resize(most, rows->size());
      places.insert(places.end(), each.begin(), each.end());
    }
    const Value indices = b.constant(Tensor::of_ints(DType::kI64, {count, most}, places));
    return b.reduce(Op::kReduceSum, b.gather(b.pad_axis(updates, 0, 0, 1), indices, 0), {1});
  }

  Value as_product(Value dividend, Value divisor) {
    if (divisor.constant() != nullptr) return dividend * (1 / divisor);
    const Value root = divisor.is(Op::kReshape) ? divisor.input(0) : divisor;
    if (!root.is(Op::kSqrt)) return {};
    return dividend * b.reshape(b.apply(Op::kRsqrt, root.input(0)), divisor.shape());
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

  /// Where a decomposition would round too often, there is a form of its own.
  Values in_parts(const Node& node) {
    if (node.op == Op::kLayerNorm || node.op == Op::kRmsNorm) return {normalized(node)};
    if (node.op == Op::kConvTranspose && window_of(node) != without_padding(window_of(node))) {
      return {conv_transpose_then_crop(b, node)};
    }
    if (node.op == Op::kSoftmax || node.op == Op::kLogSoftmax) {
      const int64_t axis = node.as<AxisAttrs>().axis;
      const Value rows = b.move_axis(node.input(0), axis, -1);
      if (axis != rows.rank() - 1) return {b.move_axis(b.softmax(rows, -1, node.op), -1, axis)};
    }
    return info_of(node.op).decompose(b, node);
  }

  Value normalized(const Node& node) {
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
    return b.reshape(is_centred ? x + node.input(2) : x, shape);
  }

  const Target& target_;
  bool changed_ = false;
};

}  // namespace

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
