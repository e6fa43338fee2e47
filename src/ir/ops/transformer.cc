// Attention, RMS normalization and rotary embeddings.
#include "ir/axes.h"
#include "ir/families/attention.h"
#include "ir/numbers.h"
#include "ir/op_info.h"
#include "ir/ops/common.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

bool may_stretch(Dim from, Dim to) { return !never_equal(from, 1) || !never_equal(from, to); }

bool may_broadcast_to(Value x, const Dims& shape) {
  return std::ranges::equal(left_padded(x.shape(), std::ssize(shape)), shape, may_stretch);
}

bool may_divide(Dim divisor, Dim whole) {
  return divisor != 0 && !never_equal(floor_mod(whole, divisor), 0);
}

/// The size of the result's last axis.
Dim attended_width(const Attention& attention) {
  const Dim query_width = attention.query.dim(-1);
  const Dim key_width = attention.key.dim(-1);
  const Dim value_width = attention.value.dim(-1);
  if (!attention.heads) {
    require(!never_equal(query_width, key_width) &&
                !never_equal(attention.key.dim(1), attention.value.dim(1)) &&
                may_divide(attention.key.dim(1), attention.query.dim(1)),
            "the heads of the query, the key and the value do not fit each other");
    return value_width;
  }
  require(*attention.heads > 0 && may_divide(*attention.heads, query_width) &&
              may_divide(key_width, query_width),
          "the query and the key cannot be split into {} heads", *attention.heads);
  return value_width * floor_div(query_width, key_width);
}

Types infer_attention(const Node& node) {
  const Attention attention = Attention::of(node);
  const Value key = attention.key;
  Type type = attention.query.type();
  for (const Value x : {attention.query, key, attention.value}) {
    require(x.rank() == (attention.heads ? 3 : 4) && is_float(x.dtype()) &&
                may_stretch(x.dim(0), type.shape.front()),
            "{} does not fit an attention to {}", to_string(x.type()), to_string(key.type()));
  }
  require(!never_equal(key.dim(-2), attention.value.dim(-2)),
          "there are not as many values as keys");
  for (const Value mask : {node.input(3), node.input(4)}) {
    require(may_broadcast_to(mask, attention.score_shape()),
            "a mask of shape {} does not fit scores of shape {}", to_string(mask.shape()),
            to_string(attention.score_shape()));
  }
  type.shape.back() = attended_width(attention);
  return {type};
}

Values decompose_attention(Builder& b, const Node& node) {
  return {Attention::of(node).decomposed(b)};
}

Values decompose_rms_norm(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value mean_square = b.reduce(Op::kReduceMean, x * x, {-1}, true);
  const Value y = x * b.apply(Op::kRsqrt, mean_square + node.as<LayerNormAttrs>().epsilon);
  return {uniform_number(node.input(1)) == 1.0 ? y : y * node.input(1)};
}

Types infer_rotary(const Node& node) {
  const Value x = node.input(0);
  require(may_divide(2, x.dim(-1)), "the last axis of {} does not hold pairs", to_string(x.type()));
  Dims pairs = x.shape();
  pairs.back() = floor_div(x.dim(-1), 2);
  for (const Value table : {node.input(1), node.input(2)}) {
    require(may_broadcast_to(table, pairs), "angles of shape {} do not fit {}",
            to_string(table.shape()), to_string(x.type()));
  }
  return {x.type()};
}

Values decompose_rotary(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value cos = node.input(1);
  const Value sin = node.input(2);
  const bool is_interleaved = node.as<RotaryAttrs>().interleaved;
  const Dim pairs = floor_div(x.dim(-1), 2);
  const int64_t step = is_interleaved ? 2 : 1;
  const Value first = b.slice_axis(x, -1, 0, pairs, step);
  const Value second = b.slice_axis(x, -1, is_interleaved ? 1 : pairs, pairs, step);
  const Values turned{first * cos - second * sin, second * cos + first * sin};
  return {b.reshape(is_interleaved ? b.stack(turned, -1) : b.concat(turned, -1), x.shape())};
}

}  // namespace

void define_transformer_ops(OpTable& table) {
  using enum Trait;
  table.define<AttentionAttrs>(
      Op::kAttention, "attention(query, key, value, bias, keep: bool)", kNone,
      "softmax(scores) times value, for operands [batch, heads, steps, width], or [batch, steps, "
      "heads * width] if the query's `heads` are given. Neighbouring heads may share a key and a "
      "value. The scores are query times key times `scale`, held below `softcap` by a tanh, plus "
      "bias, and `filler` where keep is false. A `zeroing` of 1 makes the weights 0 there, and one "
      "of 2 does so where they are NaN.",
      {.infer = infer_attention, .decompose = decompose_attention});
  table.define<LayerNormAttrs>(Op::kRmsNorm, "rms_norm(x, scale)", kNone,
                               "x / sqrt(mean(x^2) + `epsilon`) * scale, along the last axis.",
                               {.infer = infer_same, .decompose = decompose_rms_norm});
  table.define<RotaryAttrs>(
      Op::kRotary, "rotary(x, cos, sin)", kNone,
      "Turns pairs of elements of the last axis by angles, which broadcast against the pairs. A "
      "pair has one element from each half, or two neighbours if they are `interleaved`.",
      {.infer = infer_rotary, .decompose = decompose_rotary});
}

}  // namespace tensorferry
