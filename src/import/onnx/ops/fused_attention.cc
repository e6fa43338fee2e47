// ONNX Runtime's own ops of attention, as its kernels for the processor compute them.
#include <cmath>
#include <limits>

#include "import/lowering/arithmetic.h"
#include "import/onnx/axes.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"
#include "ir/families/attention.h"
#include "ir/families/indexing.h"

namespace tensorferry::onnx {
namespace {

Dim head_count(const SourceNode& node, std::string_view name) {
  const int64_t count = node.integer(name);
  require(count > 0, "{} is {}", name, count);
  return count;
}

/// [B, S, H*D] as [B, H, S, D].
Value split_heads(Builder& b, Value x, Dim heads) {
  require(x.rank() == 3, "{} is not a batch of sequences", to_string(x.type()));
  return unpack_heads(b, x, heads);
}

/// The parts of the last axis that have these sizes.
Values cut_columns(Builder& b, Value x, const Dims& sizes) {
  Values parts;
  for (Dim start = 0; const Dim size : sizes) {
    parts.push_back(b.slice_axis(x, -1, start, size));
    start = start + size;
  }
  return parts;
}

/// The result with its heads packed. Half precision is computed in float32.
Value attend(Builder& b, const SourceNode& node, Attention attention) {
  const DType dtype = attention.query.dtype();
  for (Value* each : {&attention.query, &attention.key, &attention.value, &attention.bias}) {
    if (*each) *each = lowering::widened(b, *each);
  }
  const double scale = node.real("scale", 0);
  attention.scale = scale != 0 ? scale : 1 / std::sqrt(attention.query.dim(-1).value());
  attention.filler = std::numeric_limits<float>::lowest();
  return b.cast(pack_heads(b, attention.build(b)), dtype);
}

/// Which of so many keys a mask leaves, to broadcast against the scores. A mask of one axis holds
/// the end of each sequence, and then perhaps the start of each.
Value unmasked_keys(Builder& b, Value mask, Dim batch, Dim keys) {
  require(1 <= mask.rank() && mask.rank() <= 3, "the mask is {}", to_string(mask.type()));
  if (mask.rank() > 1) {
    return b.reshape_axes(b.less(0, mask), 1, 0, Dims(4 - mask.rank(), 1));
  }
  const Value limits = b.pad_axis(mask, 0, 0, batch);
  const Value ends = along(b, b.slice_axis(limits, 0, 0, batch), 0, 4);
  const Value starts = along(b, b.slice_axis(limits, 0, batch, batch), 0, 4);
  const Value places = b.iota(keys, mask.dtype());
  return b.less_equal(starts, places) & b.less(places, ends);
}

/// Adds what Attention and MultiHeadAttention share: a mask, and causality behind `past` keys.
Value attend_masked(Builder& b, const SourceNode& node, Attention attention, Value mask, Dim past) {
  const Dim keys = attention.key.dim(2);
  const Dim queries = attention.query.dim(2);
  const double penalty = node.real("mask_filter_value", -10000);
  if (mask) {
    const Value added = b.select(unmasked_keys(b, mask, attention.query.dim(0), keys),
                                 b.scalar(attention.query.dtype(), 0), penalty);
    attention.bias = attention.bias ? attention.bias + added : added;
  }
  if (node.flag("unidirectional")) {
    // A lone query sees every key.
    const Dim reach = if_less(1, queries, past, keys);
    attention.keep = b.less_equal(b.iota(keys), b.unsqueeze(b.iota(queries) + reach, 1));
  }
  return attend(b, node, attention);
}

Values projected_attention(Builder& b, const SourceNode& node) {
  require(!node.flag("do_rotary") && !node.flag("past_present_share_buffer") && !node.has_input(6),
          "rotary embeddings and a shared buffer are not supported");
  const Value weights = node.input(1);
  const Dims widths = node.has("qkv_hidden_sizes")
                          ? to_dims(node.integers("qkv_hidden_sizes", 3, 0))
                          : Dims(3, floor_div(weights.dim(-1), 3));
  Values parts = cut_columns(b, weights, widths);
  const Values biases = node.has_input(2) ? cut_columns(b, node.input(2), widths) : Values();
  for (size_t i = 0; i < parts.size(); ++i) {
    const Value sums = b.matmul(node.input(0), parts[i]);
    parts[i] =
        split_heads(b, biases.empty() ? sums : sums + biases[i], head_count(node, "num_heads"));
  }
  const Value past = node.optional_input(4);
  for (int64_t i = 1; past && i < 3; ++i)
    parts[i] = b.concat({b.take(past, 0, i - 1), parts[i]}, 2);
  const Attention attention{parts[0], parts[1], parts[2], node.optional_input(5)};
  Values results{attend_masked(b, node, attention, node.optional_input(3), past ? past.dim(3) : 0)};
  if (node.wants_output(1)) results.push_back(b.stack({parts[1], parts[2]}, 0));
  return results;
}

Values multi_head_attention(Builder& b, const SourceNode& node) {
  require(node.has_input(1) && node.has_input(2), "packed operands are not supported");
  require(!node.has_input(8) && !node.has_input(9), "a shared buffer is not supported");
  const Dim heads = head_count(node, "num_heads");
  Values parts = node.inputs(0, 3);
  // Keys and values that come split into heads have their bias already.
  const bool is_split = parts[1].rank() == 4;
  const Dim width = parts[0].dim(-1);
  const Values biases =
      node.has_input(3)
          ? cut_columns(b, node.input(3), {width, width, node.input(3).size() - 2 * width})
          : Values();
  for (size_t i = 0; i < (is_split ? 1 : 3); ++i) {
    parts[i] = split_heads(b, biases.empty() ? parts[i] : parts[i] + biases[i], heads);
  }
  const Value past = node.optional_input(6);
  for (int64_t i = 1; past && i < 3; ++i) parts[i] = b.concat({node.input(5 + i), parts[i]}, 2);
  const Attention attention{parts[0], parts[1], parts[2], node.optional_input(5)};
  return {attend_masked(b, node, attention, node.optional_input(4), past ? past.dim(2) : 0),
          parts[1], parts[2]};
}

/// Turns the first elements of each head of [B, H, S, D] by the angles at `positions`, [B or 1, S].
Value rotate_at(Builder& b, Value x, Value positions, const Values& tables, Dim width,
                bool interleaved) {
  Values operands{b.slice_axis(x, 3, 0, width)};
  for (const Value table : tables) {
    const Value used = b.slice_axis(table, 1, 0, floor_div(width, 2));
    operands.push_back(b.unsqueeze(b.gather(used, positions, 0), 1));
  }
  const Value turned = b.make(Op::kRotary, operands, RotaryAttrs{interleaved});
  return b.concat({turned, b.slice_axis(x, 3, width, x.dim(3) - width)}, 3);
}

Value rotary_at_positions(Builder& b, const SourceNode& node) {
  require(!node.flag("is_packed_batching") && node.real("scale", 1) == 1,
          "packed batches and a scale are not supported");
  const Value given = node.input(0);
  const Dim stated = node.integer("rotary_embedding_dim", 0);
  const Dim width = stated != 0 ? stated : 2 * node.input(2).dim(1);
  Value x = given;
  if (const Dim heads = node.integer("num_heads", 0); given.rank() != 4) {
    x = split_heads(b, given, stated != 0 ? heads : floor_div(given.dim(-1), width));
  }
  Value positions = node.input(1);
  // A lone position is that of the first token.
  if (positions.rank() < 2) positions = b.unsqueeze(positions + b.iota(x.dim(2)), 0);
  const Value y = rotate_at(b, x, positions, node.inputs(2, 4), width, node.flag("interleaved"));
  return given.rank() == 4 ? y : pack_heads(b, y);
}

/// A cache of `length` rows: for each sequence, its first `filled` rows of `past`, the fresh rows,
/// and zeros. `filled` is [B, 1].
Value extend_cache(Builder& b, Value past, Value fresh, Value filled, Dim length) {
  const Value among_fresh = b.iota(length) - filled;
  const Value padded = b.pad_axis(fresh, 2, 0, 1);
  const Value rows = gather_batched(b, padded, b.clamp(among_fresh, 0, fresh.dim(2)), 2, 1);
  if (!past) return rows;
  const Value is_old = b.reshape(b.less(among_fresh, 0), {filled.dim(0), 1, length, 1});
  return b.select(is_old, b.pad_axis(past, 2, 0, length - past.dim(2)), rows);
}

Values group_query_attention(Builder& b, const SourceNode& node) {
  for (const int64_t position : axis_range(11, node.input_count())) {
    require(!node.has_input(position), "operand {} is not supported", position);
  }
  require(node.integer("smooth_softmax", 0) != 1 && !node.flag("qk_output"),
          "a smooth softmax and its scores are not supported");
  const Dim heads = head_count(node, "num_heads");
  const Dim groups = head_count(node, "kv_num_heads");
  Attention attention;
  if (node.has_input(1)) {
    attention.query = split_heads(b, node.input(0), heads);
    attention.key = split_heads(b, node.input(1), groups);
    attention.value = split_heads(b, node.input(2), groups);
  } else {
    const Value all = split_heads(b, node.input(0), heads + 2 * groups);
    attention.query = b.slice_axis(all, 1, 0, heads);
    attention.key = b.slice_axis(all, 1, heads, groups);
    attention.value = b.slice_axis(all, 1, heads + groups, groups);
  }

  // In a prompt, shorter sequences are padded at their end, and none has a past.
  const Dim queries = attention.query.dim(2);
  const Dim total = node.dim(6, {.lower = 0});
  const Value is_prompt = b.equal(b.scalar(DType::kI64, total), queries);
  const Value lengths =
      b.reshape(b.cast(node.input(5), DType::kI64), {attention.query.dim(0), 1}) + 1;
  const Value filled = b.select(is_prompt, 0, lengths - queries);
  const Value places = filled + b.iota(queries);

  const bool interleaved = node.flag("rotary_interleaved");
  if (node.flag("do_rotary")) {
    Value positions = places;
    if (const Value given = node.optional_input(9)) {
      positions = b.select(is_prompt, b.take(b.flatten(given), 0, 0) + places, given);
    }
    for (Value* each : {&attention.query, &attention.key}) {
      *each =
          rotate_at(b, *each, positions, node.inputs(7, 9), 2 * node.input(7).dim(1), interleaved);
    }
  }

  const Value past = node.optional_input(3);
  const Dim length = past ? max(total, past.dim(2)) : total;
  const Value keys = extend_cache(b, past, attention.key, filled, length);
  const Value values = extend_cache(b, node.optional_input(4), attention.value, filled, length);
  attention.key = b.slice_axis(keys, 2, 0, total);
  attention.value = b.slice_axis(values, 2, 0, total);
  attention.bias = node.optional_input(10);

  const Value age = b.reshape(places, {places.dim(0), 1, queries, 1}) - b.iota(total);
  attention.keep = b.less(b.iota(total), b.reshape(lengths, {places.dim(0), 1, 1, 1}));
  if (node.flag("causal", true)) attention.keep = attention.keep & b.less_equal(0, age);
  if (const int64_t window = node.integer("local_window_size", -1); window >= 0) {
    attention.keep = attention.keep & b.less(age, window);
  }
  if (const double softcap = node.real("softcap", 0); softcap > 0) attention.softcap = softcap;
  return {attend(b, node, attention), keys, values};
}

}  // namespace

void register_fused_attention(Registry& ops) {
  ops.add("com.microsoft.Attention", projected_attention);
  ops.add("com.microsoft.MultiHeadAttention", multi_head_attention);
  ops.add("com.microsoft.GroupQueryAttention", group_query_attention);
  ops.add("com.microsoft.RotaryEmbedding", rotary_at_positions);
}

}  // namespace tensorferry::onnx
