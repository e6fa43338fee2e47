#include "ir/families/attention.h"

#include "ir/axes.h"

namespace tensorferry {
namespace {

/// A scalar that changes nothing stands for an operand that is left out.
Value unless_number(Value x, double neutral) {
  return x.rank() == 0 && x.single_number() == neutral ? Value() : x;
}

/// The key or the value as [B, G, T, width].
Value heads_of(Builder& b, const Attention& attention, Value x) {
  if (!attention.heads) return x;
  const Dim width = floor_div(attention.query.dim(-1), *attention.heads);
  return unpack_heads(b, x, floor_div(attention.key.dim(-1), width));
}

/// [B, H, S, n] times [B, G, n, m]. The heads of a group are rows of one product, so nothing is
/// repeated.
Value grouped_product(Builder& b, Value x, Value y) {
  if (x.dim(1) == y.dim(1)) return b.matmul(x, y);
  const Dim rows = floor_div(x.dim(1), y.dim(1)) * x.dim(2);
  const Value result = b.matmul(b.reshape_axes(x, 1, 2, {y.dim(1), rows}), y);
  return b.reshape_axes(result, 1, 2, {x.dim(1), x.dim(2)});
}

}  // namespace

Attention Attention::of(const Node& node) {
  const auto& [scale, softcap, filler, zeroing, heads] = node.as<AttentionAttrs>();
  return {.query = node.input(0),
          .key = node.input(1),
          .value = node.input(2),
          .bias = unless_number(node.input(3), 0),
          .keep = unless_number(node.input(4), 1),
          .scale = scale,
          .softcap = softcap,
          .filler = filler,
          .zeroing = zeroing,
          .heads = heads};
}

Values Attention::inputs(Builder& b) const {
  const Value added = bias ? bias : b.scalar(query.dtype(), 0);
  const Value kept = keep ? keep : b.scalar(DType::kBool, 1);
  return {query, key, value, added, kept};
}

Value Attention::build(Builder& b) const {
  return b.make(Op::kAttention, inputs(b), AttentionAttrs{scale, softcap, filler, zeroing, heads});
}

Dims Attention::score_shape() const {
  return {query.dim(0), heads ? Dim(*heads) : query.dim(1), query.dim(-2), key.dim(-2)};
}

Value Attention::scores(Builder& b) const {
  const Value queries = heads ? unpack_heads(b, query, *heads) : query;
  Value x = grouped_product(b, queries, b.move_axis(heads_of(b, *this, key), -1, -2)) * scale;
  if (softcap) x = b.apply(Op::kTanh, x / *softcap) * *softcap;
  if (bias) x = x + bias;
  if (keep) x = b.select(keep, x, filler);
  return b.assume(x, score_shape());
}

Value Attention::weights(Builder& b) const {
  const Value x = b.softmax(scores(b), -1);
  if (zeroing == Zeroing::kNan) return b.select(b.apply(Op::kIsNan, x), 0, x);
  return keep && zeroing == Zeroing::kMasked ? b.assume(b.select(keep, x, 0), x.shape()) : x;
}

Value Attention::decomposed(Builder& b) const {
  const Value x = weights(b);
  const Value y = grouped_product(b, x, heads_of(b, *this, value));
  const Value result = b.assume(y, chain(part(x.shape(), 0, 3), {y.dim(-1)}));
  return heads ? pack_heads(b, result) : result;
}

Value pack_heads(Builder& b, Value x) {
  return b.reshape_axes(b.move_axis(x, 1, 2), 2, 2, {x.dim(1) * x.dim(3)});
}

Value unpack_heads(Builder& b, Value x, Dim heads) {
  return b.move_axis(b.reshape_axes(x, 2, 1, {heads, floor_div(x.dim(2), heads)}), 2, 1);
}

}  // namespace tensorferry
