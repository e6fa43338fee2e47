// Ops that move data. Of these, only Reshape, Expand and Slice take sizes that are not numbers.
#include <algorithm>

#include "export/onnx/profiles/tvm/rules.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/indexing.h"
#include "support/errors.h"

namespace tensorferry::onnx::tvm {
namespace {

/// What may be computed beyond need along an axis, only to be cut off again.
constexpr int64_t kMostSparePadding = 64;
constexpr int64_t kMostSpareRanks = 65'536;

Values adapt_reverse(Builder& b, const Node& node) {
  Value x = node.input(0);
  const Ints& axes = node.as<AxesAttrs>().axes;
  if (is_static(pick(x.shape(), axes))) return {};
  for (const int64_t axis : axes) x = b.gather(x, (x.dim(axis) - 1) - b.iota(x.dim(axis)), axis);
  return {x};
}

Dims amounts_of(const Node& pad) { return chain(pad.as<PadAttrs>().low, pad.as<PadAttrs>().high); }

/// Any other is joined from its parts.
bool can_pad(const Node& node, DType /*dtype*/, int /*opset*/) {
  return node.input(1).constant() != nullptr &&
         std::ranges::all_of(amounts_of(node), [](Dim amount) {
           return amount.is_constant() || always_le(amount, kMostSparePadding);
         });
}

/// Pads by the most that each amount can be, and slices. TVM can fuse the two into one pass.
Values adapt_pad(Builder& b, const Node& node) {
  if (is_static(amounts_of(node))) return {};
  Dims low;
  Dims high;
  Dims start;
  for (int64_t axis = 0; axis < node.input(0).rank(); ++axis) {
    low.emplace_back(node.as<PadAttrs>().low[axis].bounds().upper);
    high.emplace_back(node.as<PadAttrs>().high[axis].bounds().upper);
    start.push_back(low.back() - node.as<PadAttrs>().low[axis]);
  }
  return {b.slice(b.pad(node.input(0), low, high, node.input(1)), start, node.type().shape)};
}

bool can_mirror(const Node& node, DType dtype, int opset) {
  return is_static(amounts_of(node)) && find_rule(node.op)->supports(node, dtype, opset);
}

bool can_tile(const Node& node, DType /*dtype*/, int /*opset*/) {
  return is_static(node.as<TileAttrs>().multiples);
}

/// TVM's ScatterND fails on slices of an open size, so all scatters are of rows.
Values adapt_scatter_to_rows(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const Combine combine = node.as<ScatterAttrs>().combine;
  // It has no arithmetic on booleans.
  if (x.dtype() == DType::kBool && combine != Combine::kReplace) {
    const bool is_any = combining_op(combine, DType::kBool) == Op::kOr;
    const Value joined =
        b.scatter_nd(b.cast(x, DType::kI32), indices, b.cast(node.input(2), DType::kI32),
                     is_any ? Combine::kAdd : Combine::kMul);
    return {b.cast(joined, DType::kBool)};
  }
  if (indices.rank() != 2 || indices.dim(1) != 1) return {scatter_by_rows(b, node)};
  const Dims rows = chain({indices.dim(0)}, part(x.shape(), 1, x.rank()));
  if (node.input(2).shape() == rows) return {};
  return b.make_all(node.op, {x, indices, b.assume(node.input(2), rows)}, node.attrs);
}

Names emit_row_scatter(Emitter& e, const Node& node) {
  static const Names kReductions{"none", "add", "mul", "min", "max"};
  const Combine combine = node.as<ScatterAttrs>().combine;
  const Dims& rows = node.input(2).shape();
  const Dims column = chain({rows.front()}, Dims(rows.size() - 1, 1));
  Names inputs = e.names(node.inputs);
  inputs[1] = e.node("Expand", {e.node("Reshape", {inputs[1], e.vector(column)}), e.vector(rows)});
  Attributes attributes;
  if (combine != Combine::kReplace) {
    attributes.push_back({"reduction", kReductions.at(static_cast<size_t>(combine))});
  }
  return {e.node("ScatterElements", inputs, attributes)};
}

/// TopK takes k only as a number, so it finds as many as k can be.
Values adapt_top_k_to_fixed(Builder& b, const Node& node) {
  const auto [k, largest] = node.as<TopKAttrs>();
  if (k.is_constant()) return {};
  Value x = node.input(0);
  const int64_t most = std::min(k.bounds().upper, x.dim(-1).bounds().upper);
  if (!always_le(most, x.dim(-1))) {
    if (most > kMostSpareRanks) {
      throw Refusal("TVM cannot sort a number of elements that has no bound",
                    "fix the size with --shape, or give it a bound there, as in N<=1000");
    }
    x = b.pad_axis(x, -1, 0, most, extreme_value(b, x.dtype(), !largest));
  }
  Values results = b.top_k(x, most, largest);
  for (Value& result : results) result = b.slice_axis(result, -1, 0, k);
  return results;
}

}  // namespace

void change_movement_rules(Rules& rules) {
  // SymbolicEmitter writes reshapes, broadcasts and slices itself.
  rules[Op::kReshape] = {"Reshape"};
  rules[Op::kReverse].adapt = adapt_reverse;
  rules[Op::kPad].supports = can_pad;
  rules[Op::kPad].adapt = adapt_pad;
  rules[Op::kMirrorPad].supports = can_mirror;
  rules[Op::kTile].supports = can_tile;
  rules[Op::kSplit].supports = never;  // It takes only fixed sizes, and is no faster than slices.
  rules[Op::kScatterNd] = {"ScatterElements", emit_row_scatter, rules[Op::kScatterNd].supports,
                           adapt_scatter_to_rows};
  rules[Op::kTopK].adapt = adapt_top_k_to_fixed;
  // These would need their operands to agree in sizes, which a plain gather does not.
  rules[Op::kGatherElements].supports = rules[Op::kGatherNd].supports = never;
  rules[Op::kLookup].supports = never;
  // TVM declares a shape for the result that it has not, and takes thresholds only as numbers.
  rules[Op::kNonMaxSuppression].supports = never;
}

}  // namespace tensorferry::onnx::tvm
