// Attention in its several forms, and rotary embeddings. Half precision is computed in float32.
#include "ir/families/attention.h"

#include <cmath>

#include "import/lowering/arithmetic.h"
#include "import/lowering/recurrent.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

double scale_for(double stated, Dim width) {
  return stated != 0 ? stated : 1 / std::sqrt(static_cast<double>(width.value()));
}

/// As [batch, heads, steps, width].
Value with_heads(Builder& b, const SourceNode& node, int64_t position, std::string_view heads) {
  const Value x = node.input(position);
  require(x.rank() == 3 || x.rank() == 4, "operand {} is {}", position, to_string(x.type()));
  const int64_t count = node.integer(heads, 0);
  return x.rank() == 3 ? unpack_heads(b, x, count) : x;
}

/// Gives the attention the node's mask, its padding, its causality and its window.
void add_masks(Builder& b, const SourceNode& node, Attention& attention, Dim past) {
  const auto keep = [&](Value more) {
    attention.keep = attention.keep ? attention.keep & more : more;
  };
  const Dim queries = attention.query.dim(2);
  const Dim keys = attention.key.dim(2);
  if (const Value mask = node.optional_input(3)) {
    const Dim missing = node.opset() < 24 ? 0 : max(keys - mask.dim(-1), 0);
    if (mask.dtype() == DType::kBool) {
      keep(b.pad_axis(mask, -1, 0, missing, 0));
    } else {
      attention.bias = b.pad_axis(b.cast(mask, attention.query.dtype()), -1, 0, missing, -HUGE_VAL);
      keep(b.not_equal(attention.bias, -HUGE_VAL));
    }
  }
  const Value key = b.iota(keys, DType::kI32);
  Value query = b.unsqueeze(b.iota(queries, DType::kI32), 1) + past;
  if (const Value given = node.optional_input(6)) {
    const Value lengths = b.reshape(b.cast(given, DType::kI32), {given.size(), 1, 1, 1});
    keep(b.less(key, lengths));
    query = query + (lengths - queries);
  }
  constexpr int64_t kWidest = int64_t{1} << 30;
  const int64_t left = std::min(node.integer("left_window_size", -1), kWidest);
  const int64_t right = std::min(node.integer("right_window_size", -1), kWidest);
  if (node.flag("is_causal")) keep(b.less_equal(key, query));
  if (left >= 0) keep(b.less_equal(query - left, key));
  if (right >= 0) keep(b.less_equal(key, query + right));
}

/// The scores at one of the four stages of their way.
Value scores_at(Builder& b, Attention attention, int64_t stage) {
  require(0 <= stage && stage <= 3, "qk_matmul_output_mode is {}", stage);
  if (stage == 3) return attention.weights(b);
  if (stage < 2) attention.bias = attention.keep = {};
  if (stage < 1) attention.softcap.reset();
  return attention.scores(b);
}

Values scaled_attention(Builder& b, const SourceNode& node) {
  const DType dtype = node.input(0).dtype();
  const Value query = lowering::widened(b, with_heads(b, node, 0, "q_num_heads"));
  Values cache{with_heads(b, node, 1, "kv_num_heads"), with_heads(b, node, 2, "kv_num_heads")};
  const Dim past = node.has_input(4) ? node.input(4).dim(2) : 0;
  for (int64_t i = 0; node.has_input(4) && i < 2; ++i) {
    cache[i] = b.concat({node.input(4 + i), cache[i]}, 2);
  }
  Attention attention{.query = query,
                      .key = b.cast(cache[0], query.dtype()),
                      .value = b.cast(cache[1], query.dtype()),
                      .scale = scale_for(node.real("scale", 0), query.dim(3)),
                      .filler = -HUGE_VAL,
                      .zeroing = Zeroing::kMasked};
  if (const double cap = node.real("softcap", 0); cap > 0) attention.softcap = cap;
  add_masks(b, node, attention, past);
  const Value y = b.cast(attention.build(b), dtype);
  Values results = chain({node.input(0).rank() == 3 ? pack_heads(b, y) : y}, cache);
  const int64_t stage = node.integer("qk_matmul_output_mode", 0);
  if (node.wants_output(3)) results.push_back(b.cast(scores_at(b, attention, stage), dtype));
  return results;
}

/// Each head of `x`, along this axis, as often in a row as makes `heads` of them.
Value repeat_heads(Builder& b, Value x, int64_t axis, Dim heads) {
  return b.gather(x, b.iota(heads) / floor_div(heads, x.dim(axis)), axis);
}

/// Subgraphs change the scores and their softmax.
Value flex_attention(Builder& b, const SourceNode& node) {
  const Value query = lowering::widened(b, node.input(0));
  require(query.rank() == 4, "the query is {}", to_string(query.type()));
  const auto per_head = [&](int64_t position) {
    return repeat_heads(b, b.cast(node.input(position), query.dtype()), 1, query.dim(1));
  };
  const auto changed = [&](std::string_view name, Value x) {
    if (!node.has(name)) return x;
    const StoredGraph& graph = node.subgraph(name);
    require(graph.inputs.size() == 1 && graph.outputs.size() == 1, "{} does not map one tensor",
            name);
    const Value given = b.cast(x, graph.inputs.front().type.held.value_or(x.dtype()));
    return b.cast(node.call(graph, {given}).front().tensor(), x.dtype());
  };
  const Value products = b.matmul(query, b.move_axis(per_head(1), -1, -2));
  const Value scores =
      changed("score_mod", products * scale_for(node.real("scale", 0), query.dim(3)));
  const Value weights = changed("prob_mod", b.softmax(scores, -1));
  return b.cast(b.matmul(weights, per_head(2)), node.input(0).dtype());
}

Values linear_attention(Builder& b, const SourceNode& node) {
  const auto rule = node.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const int64_t key_heads = node.integer("kv_num_heads");
  const int64_t query_heads = node.integer("q_num_heads");
  const int64_t heads =
      node.integer("v_num_heads", 0) > 0 ? node.integer("v_num_heads") : key_heads;
  const int64_t output_heads = std::max(heads, query_heads);
  // As [steps, batch, heads, width].
  const auto steps_of = [&](int64_t position, Dim own) {
    const Value x = b.cast(node.input(position), DType::kF32);
    require(x.rank() == 3, "operand {} is {}", position, to_string(x.type()));
    return b.move_axis(b.reshape_axes(x, 2, 1, {own, floor_div(x.dim(2), own)}), 1, 0);
  };
  const Value queries = repeat_heads(b, steps_of(0, query_heads), 2, output_heads);
  const Value keys = repeat_heads(b, steps_of(1, key_heads), 2, heads);
  Values sequences{queries, keys, steps_of(2, heads)};
  if (rule.starts_with("gated")) sequences.push_back(b.apply(Op::kExp, steps_of(4, heads)));
  if (rule.ends_with("delta")) sequences.push_back(steps_of(5, node.input(5).dim(2)));
  const Dims shape{keys.dim(1), heads, keys.dim(3), sequences[2].dim(3)};
  const Value first = node.has_input(3) ? b.assume(b.cast(node.input(3), DType::kF32), shape)
                                        : b.full(DType::kF32, shape, 0);
  const auto read = [&](Value rows, Value state) {
    return b.squeeze(b.matmul(b.unsqueeze(rows, 2), state), {2});
  };
  const auto update = [&](const Values& rows, const Values& state) {
    const Value kept =
        rule.starts_with("gated") ? state.back() * b.unsqueeze(rows[3], 3) : state.back();
    const Value news =
        rule.ends_with("delta") ? rows.back() * (rows[2] - read(rows[1], kept)) : rows[2];
    const Value column = b.unsqueeze(rows[1], 3);
    return Values{b.assume(kept + column * b.unsqueeze(news, 2), shape)};
  };
  const Dims output_shape{shape[0], output_heads, shape[3]};
  const auto step = [&](const Values& rows, const Values& state) {
    const Value next = update(rows, state).front();
    return Values{b.assume(read(rows[0], repeat_heads(b, next, 1, output_heads)), output_shape),
                  next};
  };
  const Values last = lowering::run_over_time(node.import(), sequences, output_shape, false,
                                              {b.full(DType::kF32, output_shape, 0), first}, step);
  const Value y = b.move_axis(last.front(), 0, 1) * scale_for(node.real("scale", 0), shape[2]);
  const DType state_dtype = node.input(node.has_input(3) ? 3 : 0).dtype();
  Values results{b.cast(b.reshape_axes(y, 2, 2, {shape[3] * output_heads}), node.input(0).dtype()),
                 b.cast(last.back(), state_dtype)};
  if (!node.wants_output(2)) return results;
  const Values states =
      lowering::run_over_time(node.import(), sequences, shape, false, {first}, update);
  return chain(results, {b.cast(b.move_axis(states.front(), 0, 1), state_dtype)});
}

Value rotary_embedding(Builder& b, const SourceNode& node) {
  const Value given = node.input(0);
  const int64_t heads = node.integer("num_heads", 0);
  const bool is_packed = given.rank() == 3;
  const Value x = lowering::widened(
      b, is_packed ? b.reshape_axes(given, 2, 1, {heads, floor_div(given.dim(2), heads)}) : given);
  const int64_t stated = node.integer("rotary_embedding_dim", 0);
  const Dim width = stated == 0 ? x.dim(3) : stated;
  const auto angles = [&](int64_t position) {
    Value table = b.cast(node.input(position), x.dtype());
    if (node.has_input(3)) table = b.gather(table, node.input(3), 0);
    return b.unsqueeze(b.slice_axis(table, -1, 0, floor_div(width, 2)), is_packed ? 2 : 1);
  };
  Value y = b.make(Op::kRotary, {b.slice_axis(x, 3, 0, width), angles(1), angles(2)},
                   RotaryAttrs{node.flag("interleaved")});
  if (width != x.dim(3)) y = b.concat({y, b.slice_axis(x, 3, width, x.dim(3) - width)}, 3);
  return b.reshape(b.cast(y, given.dtype()), given.shape());
}

}  // namespace

void register_attention(Registry& ops) {
  const OpTraits precise{.harmless = {"softmax_precision"}};
  ops.add("Attention", scaled_attention, precise);
  ops.add("ai.onnx.preview.FlexAttention", flex_attention, precise);
  ops.add("LinearAttention", linear_attention, {.harmless = {"chunk_size"}});
  ops.add("RotaryEmbedding", rotary_embedding);
}

}  // namespace tensorferry::onnx
