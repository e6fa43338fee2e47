// OpenVINO regroups arithmetic with constants, fuses products into sums and weights, multiplies by
// a reciprocal where it should divide, and never rounds to half precision.
#include <cmath>
#include <unordered_set>

#include "export/common/rounding.h"
#include "export/onnx/profiles/openvino/parts.h"
#include "export/onnx/profiles/workarounds.h"
#include "ir/families/float_format.h"
#include "ir/families/quantization.h"
#include "ir/op_info.h"
#include "ir/rewriter.h"

namespace tensorferry::onnx::openvino {
namespace {

/// A dense layer or a convolution, with at most a bias and a reshape after it.
bool is_layer(Value x) {
  if (x.is(Op::kReshape)) x = x.input(0);
  if (x.is(Op::kAdd) && x.input(1).constant() != nullptr) x = x.input(0);
  return x.is(Trait::kProduct) && is_weights(x.input(1));
}

class RoundingKeeper : public Rewriter {
 public:
  explicit RoundingKeeper(const Graph& graph) : Rewriter(graph) {
    for (const Node* step : find_steps_before_rounding(graph.main)) {
      rounding_sources_.insert(step->origin.get());
    }
  }

 private:
  Values rewrite(const Node& node, const Node& old) override {
    if (node.op == Op::kCast) {
      if (rounds_to_half(old)) return {cast_to_half(node)};
      // It would merge the next cast with this one.
      if (data_dtype(node) != DType::kF64) return {};
      const Value single = b.cast(node.input(0), DType::kF32);
      return {b.max(single, single)};
    }
    if (!node.is(Trait::kArithmetic) || node.type().dtype != DType::kF32) return {};
    const bool is_exact =
        node.has(NodeFlag::kExact) || rounding_sources_.contains(old.origin.get());
    // A scale that was not folded into the weights could make them overflow or vanish.
    const bool scales = (node.op == Op::kMul || node.op == Op::kDiv) &&
                        node.input(1).constant() != nullptr && is_layer(node.input(0));
    if (!is_exact && !scales) return {};
    Values inputs = node.inputs;
    for (Value& x : inputs) x = fenced(x);
    if (is_exact && node.op == Op::kDiv && !is_power_of_two(inputs[1])) {
      return {quotient(inputs[0], inputs[1])};
    }
    return {fenced(b.make(node.op, inputs, node.attrs))};
  }

  /// `x` again, through an op that nothing is regrouped or folded across.
  Value fenced(Value x) {
    const bool is_open = x.is(Trait::kArithmetic | Trait::kProduct | Trait::kMovesData);
    return is_open ? b.max(x, x) : x;
  }

  /// Veltkamp's way to round a float32 to its first `digits` bits.
  Value leading_bits(Value x, int64_t digits) {
    const int64_t dropped = FloatFormat(DType::kF32).fraction_bits + 1 - digits;
    const Value scaled = x * ((int64_t{1} << dropped) + 1);
    return fenced(scaled - (scaled - x));
  }

  /// The rough quotient, corrected by its remainder. Products of half the bits make that exact.
  Value quotient(Value x, Value y) {
    constexpr int64_t kHalfTheBits = 12;
    const Value inverse = b.apply(Op::kReciprocal, y);
    const Value rough = fenced(x * inverse);
    const Value rough_high = leading_bits(rough, kHalfTheBits);
    const Value y_high = leading_bits(y, kHalfTheBits);
    Value remainder = x;
    for (const Value left : {rough_high, rough - rough_high}) {
      for (const Value right : {y_high, y - y_high}) remainder = fenced(remainder - left * right);
    }
    // The remainder is NaN if anything overflowed.
    return b.select(b.less(0, b.apply(Op::kAbs, remainder)), rough + remainder * inverse, rough);
  }

  /// Whether the rounding is the model's own, or is read. Otherwise it only ends a computation that
  /// was carried in float32, and may as well be left out.
  static bool rounds_to_half(const Node& cast) {
    const Value x = cast.input(0);
    const DType to = cast.type().dtype;
    return is_float(to) && size_of(to) == 2 && !holds_all(to, x.dtype()) &&
           (x.node->origin != cast.origin || x.is(Op::kCast) || x.node->has(NodeFlag::kExact));
  }

  Value cast_to_half(const Node& cast) {
    const DType dtype = cast.type().dtype;
    const Value x = fenced(b.cast(cast.input(0), DType::kF32));
    const Value size = b.apply(Op::kAbs, x);
    const int64_t digits = FloatFormat(dtype).fraction_bits + 1;
    if (dtype == DType::kBF16) {
      // Rounding would overflow for the largest, so they are scaled down for it.
      const Value scale = b.select(b.less(size, 0x1p100), b.scalar(x.dtype(), 1), 0x1p-32);
      const Value rounded = leading_bits(x * scale, digits) / scale;
      return b.cast(b.select(b.less(0, size) & b.less(size, HUGE_VAL), rounded, x), dtype);
    }
    constexpr double kSmallestNormal = 0x1p-14;
    constexpr double kSmallest = 0x1p-24;
    constexpr double kRoundsToInfinity = 65520;
    const Value rounded =
        b.select(b.less(size, kSmallestNormal), b.apply(Op::kRound, x / kSmallest) * kSmallest,
                 leading_bits(x, digits));
    return b.cast(b.select(b.less(size, kRoundsToInfinity), rounded, x * HUGE_VAL), dtype);
  }

  /// The source ops with a step that leads to a rounding, which a decomposition may have added
  /// since the flags were set. All their steps count, as a quantized number is scaled back too.
  std::unordered_set<const Origin*> rounding_sources_;
};

}  // namespace

bool is_power_of_two(Value x) {
  int exponent = 0;
  return std::fabs(std::frexp(x.single_number().value_or(0), &exponent)) == 0.5;
}

Graph keep_rounding(const Graph& graph) { return RoundingKeeper(graph).run(); }

}  // namespace tensorferry::onnx::openvino
