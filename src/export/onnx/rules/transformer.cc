// The kernels for transformers. They were measured in ONNX Runtime, so only it gets them.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "export/onnx/rules.h"
#include "ir/axes.h"
#include "ir/families/attention.h"
#include "ir/families/guarded.h"
#include "ir/numbers.h"

namespace tensorferry::onnx {
namespace {

/// Added to a score, it leaves nothing of that. The kernel treats a row of the lowest float, or of
/// minus infinity, otherwise in each release.
constexpr double kMaskedScore = -0x1p126;

/// With its heads apart and none shared, the kernel is no faster than its parts.
bool suits_attention_kernel(const Node& node, DType dtype, int /*opset*/) {
  const Attention attention = Attention::of(node);
  const Dims widths{attention.query.dim(-1), attention.key.dim(-1), attention.value.dim(-1),
                    attention.score_shape()[1]};
  const bool is_faster = attention.heads || never_equal(attention.key.dim(1), widths.back());
  const bool shares_keys =
      attention.query.dim(0) != 1 && (attention.key.dim(0) == 1 || attention.value.dim(0) == 1);
  // ONNX Runtime 1.26 caps the scores after it has added the mask, which undoes that.
  if (attention.softcap && (attention.bias || attention.keep)) return false;
  // Real scores could come near a higher filler.
  constexpr double kHighestFiller = -1e9;
  return dtype == DType::kF32 && is_faster && !shares_keys && is_static(widths) &&
         product(widths) != 0 && product(attention.score_shape()) != 0 && attention.scale > 0 &&
         (!attention.keep || attention.filler <= kHighestFiller);
}

/// It keeps the rank.
Value squared_norm(Builder& b, Value x) {
  const AxesAttrs all{.axes = axis_range(0, x.rank())};
  return make_guarded(b, Op::kReduceSum, {x * x}, all).front();
}

/// The squares of that sum. They are not stored, which would take longer than attention to a cache.
Value summed_squares(const Node& sum) {
  const Value x = sum.input(0);
  const bool is_norm = sum.has(NodeFlag::kGuarded) && x.dtype() == DType::kF32 &&
                       sum.as<AxesAttrs>().axes.size() == x.rank();
  return is_norm && x.is(Op::kMul) && x.input(0) == x.input(1) ? x : Value();
}

Names emit_squared_norm(Emitter& e, const Node& sum) {
  return {e.node("ReduceSumSquare", {e.name(sum.input(0).input(0))})};
}

/// The one mask that the kernel adds, or a null Value. It must span the queries and the keys.
Value additive_mask(Builder& b, const Attention& attention) {
  Value mask = attention.bias;
  if (attention.keep) {
    mask = b.select(attention.keep, mask ? mask : b.scalar(DType::kF32, 0), kMaskedScore);
  }
  if (!mask) return {};
  const Dims own = left_padded(mask.shape(), 4);
  Dims shape = attention.score_shape();
  for (const int64_t axis : {0, 1}) {
    if (own[axis] == 1) shape[axis] = 1;
  }
  return b.broadcast_to(mask, shape);
}

/// Whether the sizes suit the kernel, which stops at an empty tensor and does not broadcast.
Value has_kernel_sizes(Builder& b, const Attention& attention) {
  const Dims shape = attention.score_shape();
  Dim least = min(min(shape[0], shape[2]), shape[3]);
  for (const Value x : {attention.key, attention.value}) {
    least = min(least, x.dim(0) - shape[0] + 1);
  }
  return always_lt(0, least) ? b.scalar(DType::kBool, 1) : b.less(0, b.scalar(DType::kI64, least));
}

/// Whether the kernel, which only adds the mask, gives what the op means.
Value can_run_kernel(Builder& b, const Attention& attention, Value mask) {
  Value can = has_kernel_sizes(b, attention);
  const auto require_less = [&](const Arg& low, const Arg& high) {
    const Value holds = b.reshape(b.less(low, high), {});
    can = can.single_number() == 1.0 ? holds : can & holds;
  };
  const auto reduced = [&](Op op, Value x, const Ints& axes) {
    return make_guarded(b, op, {x}, AxesAttrs{.axes = axes}).front();
  };
  const bool hides_nan = attention.zeroing == Zeroing::kNan;
  const double floor = attention.keep ? std::max(attention.filler, kMaskedScore) / 4 : kMaskedScore;
  if (attention.keep || hides_nan) {
    // All scores are finite, and far above the filler.
    constexpr double kLargestNorms = 1e15;
    const double bound = std::min(-floor / attention.scale, kLargestNorms);
    const Value queries = squared_norm(b, attention.query);
    require_less(queries * squared_norm(b, attention.key), bound * bound);
  }
  const bool fills_with_infinity =
      attention.keep && attention.filler < -FLT_MAX && attention.zeroing != Zeroing::kMasked;
  if (attention.bias || fills_with_infinity) {
    // Each row has a key that is not masked.
    require_less(floor, reduced(Op::kReduceMin, reduced(Op::kReduceMax, mask, {3}), {0, 1, 2}));
  }
  if (attention.bias && hides_nan) {
    require_less(reduced(Op::kReduceSum, mask, {0, 1, 2, 3}), HUGE_VAL);
  }
  return can;
}

/// 1 for the queries that keep some key and else 0, to multiply the result by. Null if all do.
Value attending_rows(Builder& b, const Attention& attention) {
  const Value keep = b.reshape(attention.keep, left_padded(attention.keep.shape(), 4));
  const Value rows = b.cast(b.reduce(Op::kReduceMax, keep, {3}, true), DType::kF32);
  if (uniform_number(rows) == 1.0) return {};
  if (!attention.heads) return rows;
  Dims shape = rows.shape();
  if (shape[1] != 1) {
    shape[3] = floor_div(attention.value.dim(2) * attention.query.dim(2),
                         attention.key.dim(2) * *attention.heads);
  }
  return pack_heads(b, b.broadcast_to(rows, shape));
}

/// Where the kernel cannot run, its decomposition does.
Values adapt_attention(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded)) return {};
  const Attention attention = Attention::of(node);
  // These are the same for all layers, so they stay outside the branches.
  const Value mask = additive_mask(b, attention);
  const Value rows = attention.keep && attention.zeroing == Zeroing::kMasked
                         ? attending_rows(b, attention)
                         : Value();
  const auto by_kernel = [&]() -> Values {
    Attention plain = attention;
    plain.bias = mask;
    plain.keep = {};
    const Value y = make_guarded(b, node.op, plain.inputs(b), node.attrs).front();
    return {rows ? b.assume(y * rows, y.shape()) : y};
  };
  const auto by_parts = [&]() -> Values {
    return {b.assume(attention.decomposed(b), node.type().shape)};
  };
  return b.if_else(can_run_kernel(b, attention, mask), by_kernel, by_parts);
}

Names emit_attention(Emitter& e, const Node& node) {
  const Attention attention = Attention::of(node);
  Names inputs = e.names(part(node.inputs, 0, attention.bias ? 4 : 3));
  Attributes attributes{{"scale", static_cast<float>(attention.scale)}};
  if (attention.softcap) attributes.push_back({"softcap", static_cast<float>(*attention.softcap)});
  if (const auto heads = attention.heads) {
    const int64_t group = attention.query.dim(2).value() / attention.key.dim(2).value();
    attributes.push_back({"q_num_heads", *heads});
    attributes.push_back({"kv_num_heads", *heads / group});
    // ONNX infers a result of width 0 from values of unknown width, and in a branch it sees only
    // the branch's own constants. A 0 here keeps a size.
    const Ints shape{0, 0, attention.value.dim(2).value()};
    inputs[2] = e.node("Reshape", {inputs[2], e.node("Constant", {}, {{"value_ints", shape}})});
  }
  return {e.node("Attention", inputs, attributes)};
}

Names emit_rms_norm(Emitter& e, const Node& node) {
  const auto epsilon = static_cast<float>(node.as<LayerNormAttrs>().epsilon);
  return {e.node("RMSNormalization", e.names(node.inputs), {{"epsilon", epsilon}})};
}

bool has_fixed_width(const Node& node, DType dtype, int /*opset*/) {
  const Dim width = node.input(0).dim(-1);
  return dtype == DType::kF32 && width.is_constant() && width != 0;
}

/// The kernel takes [batch, heads, steps, width], and angles for each batch and step. So the heads
/// are the last fixed axes along which the angles do not change.
Values adapt_rotary(Builder& b, const Node& node) {
  if (node.has(NodeFlag::kGuarded)) return {};
  const Value x = node.input(0);
  const int64_t last = x.rank() - 1;
  const Dims angles =
      left_padded(broadcast_shapes(node.input(1).shape(), node.input(2).shape()), x.rank());
  const auto is_head = [&](int64_t axis) {
    return angles[axis] == 1 && x.dim(axis).is_constant() && x.dim(axis) != 0;
  };
  int64_t end = last;
  while (end > 0 && !is_head(end - 1)) --end;
  int64_t first = end;
  while (first > 0 && is_head(first - 1)) --first;

  const auto joined = [&](const Dims& shape) {
    return Dims{product(part(shape, 0, first)), product(part(shape, first, end)),
                product(part(shape, end, last)), shape.back()};
  };
  Dims spanned = x.shape();
  std::fill(spanned.begin() + first, spanned.begin() + end, Dim(1));
  spanned.back() = floor_div(x.dim(-1), 2);
  Values operands{b.reshape(x, joined(x.shape()))};
  for (const Value table : {node.input(1), node.input(2)}) {
    operands.push_back(b.reshape(b.broadcast_to(table, spanned), joined(spanned)));
  }
  return {b.reshape(make_guarded(b, node.op, operands, node.attrs).front(), x.shape())};
}

Names emit_rotary(Emitter& e, const Node& node) {
  Names inputs = e.names(node.inputs);
  for (const size_t table : {1, 2})
    inputs[table] = e.node("Squeeze", {inputs[table], e.vector({1})});
  return {e.node("RotaryEmbedding", inputs,
                 {{"interleaved", int64_t{node.as<RotaryAttrs>().interleaved}}})};
}

}  // namespace

void add_transformer_rules(Rules& rules) {
  rules[Op::kAttention] = {"Attention", emit_attention, suits_attention_kernel, adapt_attention};
  rules[Op::kReduceSum].fusion = {summed_squares, emit_squared_norm};
  rules[Op::kRmsNorm] = {"RMSNormalization", emit_rms_norm, has_fixed_width};
  rules[Op::kRotary] = {"RotaryEmbedding", emit_rotary, has_fixed_width, adapt_rotary};
}

}  // namespace tensorferry::onnx
