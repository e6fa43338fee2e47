#include "export/onnx/integer_kernels.h"

#include <cmath>
#include <ranges>
#include <unordered_map>

#include "ir/axes.h"
#include "ir/families/quantization.h"
#include "ir/op_info.h"
#include "ir/rewriter.h"

namespace tensorferry::onnx {
namespace {

/// What an int8 gains as a uint8 that stands for the same real.
constexpr int64_t kOffset = 128;

bool is_activation(Value x) {
  const auto is_fixed = [&](size_t limit) {
    return x.input(limit).rank() == 0 && x.input(limit).constant();
  };
  return x.is(Op::kRelu) || (x.is(Op::kClamp) && is_fixed(1) && is_fixed(2));
}

bool is_quantized_bias(Value x) {
  return x.is(Op::kDequantize) && x.rank() == 1 && x.input(0).dtype() == DType::kI32;
}

/// The operand of a sum that is a dense layer's product, if the other is its quantized bias.
Value product_in(const Node& node) {
  const bool is_layer = node.op == Op::kAdd && node.input(0).is(Op::kMatMul) &&
                        is_quantized_bias(node.input(1)) && node.input(0).input(1).rank() == 2;
  return is_layer && node.input(0).type() == node.type() ? node.input(0) : Value();
}

bool holds_bytes(Value x) { return x.is(Op::kDequantize) && size_of(x.input(0).dtype()) == 1; }

/// Whether a product's operands suit a kernel that gives integers of `dtype`.
bool multiplies_bytes(const Node& product, DType dtype) {
  return size_of(dtype) == 1 && holds_bytes(product.input(0)) && holds_bytes(product.input(1)) &&
         !quantization_of(*product.input(0).node).is_per_axis() &&
         (product.inputs.size() == 2 || is_quantized_bias(product.input(2)));
}

/// One filter for each channel. Its kernels widen each product, so they cannot overflow.
bool is_depthwise(const Node& node) {
  if (node.op != Op::kConv) return false;
  const Value filter = node.input(1);
  return filter.dim(0) == node.as<ConvAttrs>().groups && filter.dim(1) == 1;
}

bool cannot_overflow(Value weights, const Node& layer) {
  if (is_depthwise(layer)) return true;
  const auto is_small = [](char byte) {
    return std::abs(static_cast<int8_t>(byte)) <= kLargestSafeWeight;
  };
  const Bytes bytes = weights.input(0).constant()->bytes();
  return is_symmetric(quantization_of(*weights.node)) &&
         std::ranges::all_of(bytes.view(), is_small);
}

class KernelShaper : public Rewriter {
 public:
  KernelShaper(const Graph& graph, bool fast_int8) : Rewriter(graph), fast_int8_(fast_int8) {
    std::vector<const Node*> nodes;
    for_each_node(graph.main, [&](const Node& node) { nodes.push_back(&node); });
    for (const Node* node : std::views::reverse(nodes)) {
      if (node->op == Op::kQuantize) quantized_[node->input(0).node] = node->type().dtype;
      const auto found = quantized_.find(node);
      if (found == quantized_.end()) continue;
      const DType dtype = found->second;
      const Value product = product_in(*node);
      const Node& source = product ? *product.node : *node;
      if (source.is(Trait::kProduct) && !multiplies_bytes(source, dtype)) {
        quantized_.erase(found);
      } else if (product || is_activation({node})) {
        quantized_[node->input(0).node] = dtype;
      }
    }
  }

  /// Whether a kernel multiplies uint8 by int8, which older processors add up in 16 bits.
  [[nodiscard]] bool may_saturate() const { return may_saturate_; }

 private:
  Values rewrite(const Node& node, const Node& old) override {
    if (node.op == Op::kQuantize) return {quantize_for_kernel(node)};
    if (node.op == Op::kDequantize) {
      const Value bytes = unsigned_source(node.input(0));
      if (!bytes) return {};
      return {dequantize(b, bytes, as_unsigned(quantization_of(node)))};
    }
    if (Values moved = move_unsigned(node); !moved.empty()) return moved;
    if (!node.regions.empty()) return {};
    Values inputs = node.inputs;
    for (Value& x : inputs) {
      if (!x.is(Op::kDequantize)) continue;
      if (!quantized_.contains(&old)) {
        x = for_floats(x, node);
      } else if (stay_signed(x, node)) {
        may_saturate_ = may_saturate_ || !cannot_overflow(x, node);
      } else {
        x = for_kernel(x);
      }
    }
    if (product_in(node) && quantized_.contains(&old)) return {dense_layer(inputs[0], inputs[1])};
    return inputs == node.inputs ? Values() : b.make_all(node.op, inputs, node.attrs);
  }

  // On x86, its kernels take uint8 activations. So each int8 result is computed as uint8, and
  // turned into int8 afterwards. That step is pruned unless the int8 itself is wanted.

  Value as_int8(Value bytes, const Quantization& q) {
    return quantize(b, dequantize(b, bytes, q), as_signed(q), DType::kI8);
  }

  /// The operand of `as_int8`, or a null Value.
  static Value unsigned_source(Value x) {
    if (!x.is(Op::kQuantize) || x.dtype() != DType::kI8) return {};
    const Value reals = x.input(0);
    const bool is_shifted = reals.is(Op::kDequantize) && reals.input(0).dtype() == DType::kU8 &&
                            quantization_of(*reals.node) == as_unsigned(quantization_of(*x.node));
    return is_shifted ? reals.input(0) : Value();
  }

  Value unsigned_constant(Value x) { return b.cast(b.cast(x, DType::kF32) + kOffset, DType::kU8); }

  Values move_unsigned(const Node& node) {
    if (!only_copies(node) || !unsigned_source(node.input(0))) return {};
    const Quantization q = quantization_of(*node.input(0).input(0).node);
    if (q.is_per_axis()) return {};
    Values inputs = node.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!info_of(node.op).is_data(i)) continue;
      inputs[i] = inputs[i].constant() ? unsigned_constant(inputs[i]) : unsigned_source(inputs[i]);
      if (!inputs[i]) return {};
    }
    Values results = b.make_all(node.op, inputs, node.attrs);
    for (Value& result : results) result = as_int8(result, q);
    return results;
  }

  /// An activation between the op and its QuantizeLinear would part them, so it limits the
  /// integers.
  Value quantize_for_kernel(const Node& node) {
    const bool is_signed = node.type().dtype == DType::kI8;
    const DType dtype = is_signed ? DType::kU8 : node.type().dtype;
    const Quantization q = is_signed ? as_unsigned(quantization_of(node)) : quantization_of(node);
    const Value x = node.input(0);
    Value integers = quantize(b, x, q, dtype);
    if (is_activation(x) && dtype == DType::kU8 && !q.is_per_axis()) {
      const auto limit = [&](size_t place, double of_relu) {
        return quantized_number(x.is(Op::kRelu) ? of_relu : x.input(place).single_number().value(),
                                q, dtype);
      };
      integers = b.clamp(quantize(b, x.input(0), q, dtype), limit(1, 0), limit(2, HUGE_VAL));
    }
    return is_signed ? as_int8(integers, q) : integers;
  }

  /// Kernels are faster with weights of int8, but most then overflow on x86 without VNNI. ONNX
  /// Runtime's setting against that fails on weights that layers share.
  [[nodiscard]] bool stay_signed(Value x, const Node& layer) const {
    if (!layer.is(Trait::kProduct) || x != layer.input(1) || !is_weights(x)) return false;
    const bool is_shared = uses(x) > 1 || uses(x.input(0)) > 1;
    return x.input(0).dtype() == DType::kI8 && !is_shared &&
           (fast_int8_ || cannot_overflow(x, layer));
  }

  /// An operand of an op whose result is quantized.
  Value for_kernel(Value reals) {
    const Value x = reals.input(0);
    if (x.dtype() != DType::kI8) return reals;
    const Quantization q = as_unsigned(quantization_of(*reals.node));
    return dequantize(b, x.constant() ? unsigned_constant(x) : quantize(b, reals, q, DType::kU8),
                      q);
  }

  /// An operand of an op that computes in floats. Where ONNX Runtime sees a DequantizeLinear ahead
  /// of a product, even through moves and pools, it rounds the other operand to 8 bits.
  Value for_floats(Value reals, const Node& user) {
    const bool may_reach_product =
        user.is(Trait::kProduct | Trait::kMovesData) || user.op == Op::kMaxPool;
    if (!is_weights(reals) && !may_reach_product) return reals;
    return b.make(Op::kDequantize, reals.node->inputs, reals.attrs().with(NodeFlag::kAsArithmetic));
  }

  /// Only a Gemm, which takes matrices, has a kernel that adds a bias.
  Value dense_layer(Value product, Value bias) {
    const Value x = product.input(0);
    const Dim rows = tensorferry::product(part(x.shape(), 0, x.rank() - 1));
    const Value sums = b.matmul(b.reshape(x, {rows, x.dim(-1)}), product.input(1)) + bias;
    return b.reshape(sums, product.shape());
  }

  bool fast_int8_;
  /// The old nodes that become part of an integer kernel, if ONNX Runtime has one, and its result.
  std::unordered_map<const Node*, DType> quantized_;
  bool may_saturate_ = false;
};

}  // namespace

IntegerForm integer_form(const Node& node) {
  switch (node.op) {
    case Op::kConv:
    case Op::kConvTranspose:
    case Op::kMatMul:
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
    case Op::kSigmoid:
    case Op::kAvgPool:
    case Op::kReduceMean:
      return IntegerForm::kFree;
    case Op::kLeakyRelu:
      return node.inputs.size() == 1 ? IntegerForm::kFree : IntegerForm::kNone;
    case Op::kRelu:
    case Op::kClamp:
    case Op::kMaxPool:
    case Op::kResize:
      return IntegerForm::kAsOperands;
    case Op::kSoftmax:
      return IntegerForm::kUnit;
    case Op::kAttention:
    case Op::kFold:
      return IntegerForm::kInParts;
    default:
      return node.is(Trait::kMovesData) ? IntegerForm::kAsOperands : IntegerForm::kNone;
  }
}

std::optional<Graph> shape_for_integer_kernels(const Graph& graph, bool fast_int8,
                                               std::vector<std::string>& notes) {
  if (!uses_op(graph.main, Op::kDequantize)) return std::nullopt;
  KernelShaper shaper(graph, fast_int8);
  Graph shaped = shaper.run();
  if (shaper.may_saturate()) {
    notes.emplace_back(
        "with --fast-int8, ONNX Runtime's kernels overflow on an x86 processor without VNNI, "
        "unless the session's config entry session.x64quantprecision is 1");
  }
  return shaped;
}

}  // namespace tensorferry::onnx
