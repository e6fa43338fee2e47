#include <cmath>

#include "import/keras/activations.h"
#include "import/keras/images.h"
#include "import/keras/layers/releases.h"
#include "import/keras/normalization.h"
#include "import/keras/projection.h"
#include "import/keras/registry.h"
#include "import/lowering/arithmetic.h"
#include "import/lowering/einsum.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

/// Either may be a null Value, which keeps all.
Value both_masks(Builder& b, Value first, Value second) {
  if (!first || !second) return first ? first : second;
  return b.cast(first, DType::kBool) & b.cast(second, DType::kBool);
}

Value with_axis(Builder& b, Value mask, int64_t axis) {
  return mask ? b.unsqueeze(b.cast(mask, DType::kBool), axis) : Value();
}

/// [1, queries, keys]: how many steps each key lies before each query.
Value step_distances(Builder& b, Dim queries, Dim keys) {
  return b.reshape(b.iota(queries, DType::kI32), {1, queries, 1}) - b.iota(keys, DType::kI32);
}

Values with_scores_if_asked(const LayerCall& layer, Value y, Value scores) {
  return layer.call_flag("return_attention_scores") ? Values{y, scores} : Values{y};
}

// Attention on a list of a query, a value and perhaps a key, without projections.

using Scorer = Value (*)(Builder& b, const LayerCall& layer, Value query, Value key,
                         bool is_scaled);

/// [batch, queries, keys, features].
Value pairwise_sums(Builder& b, Value query, Value key) {
  return b.unsqueeze(query, -2) + b.unsqueeze(key, -3);
}

Value luong_scores(Builder& b, const LayerCall& layer, Value query, Value key, bool is_scaled) {
  const Value scale = is_scaled ? layer.next_weight({}) : Value();
  const std::string mode = layer.text("score_mode", "dot");
  if (mode == "dot") return scale_and_offset(b.matmul(query, b.move_axis(key, -1, -2)), scale, {});
  require(mode == "concat", "there is no score_mode '{}'", mode);
  const Value terms = b.apply(Op::kTanh, scale_and_offset(pairwise_sums(b, query, key), scale, {}));
  return b.reduce(Op::kReduceSum, terms, {-1}) * layer.next_weight({});
}

Value bahdanau_scores(Builder& b, const LayerCall& layer, Value query, Value key, bool is_scaled) {
  const Value scale = is_scaled ? layer.next_weight({query.dim(-1)}) : Value();
  const Value terms = b.apply(Op::kTanh, pairwise_sums(b, query, key));
  return b.reduce(Op::kReduceSum, scale_and_offset(terms, scale, {}), {-1});
}

Translator attention_by(Scorer scorer) {
  return [scorer](Builder& b, const LayerCall& layer) {
    // This comes first, since many classes of users have these names, and other arguments.
    const bool is_scaled = layer.flag("use_scale");
    const Values inputs = layer.inputs();
    require(inputs.size() == 2 || inputs.size() == 3, "it takes 2 or 3 tensors, not {}",
            inputs.size());
    const Value scores = scorer(b, layer, inputs[0], inputs.back(), is_scaled);
    Value mask = with_axis(b, layer.mask(1), -2);
    if (const bool asked = layer.call_flag("use_causal_mask");
        layer.flag("causal", false) || asked) {
      mask =
          both_masks(b, mask, b.less_equal(0, step_distances(b, scores.dim(-2), scores.dim(-1))));
    }
    const Value weights = masked_softmax(
        b, scores, {-1}, mask,
        layer.version() >= kAttentionZeroesMasked ? Exclusion::kZeroed : Exclusion::kLowered);
    const Value y = b.matmul(weights, inputs[1]);
    const Value rows = with_axis(b, layer.mask(0), -1);
    if (!layer.is_keras3() || layer.version() >= kListsPassMasks) layer.set_mask(layer.mask(0));
    return with_scores_if_asked(layer, rows ? b.select(rows, y, 0) : y, weights);
  };
}

// Attention with several heads.

struct Heads {
  int64_t queries;
  /// Of keys and values, which several queries may share.
  int64_t keys;
  int64_t key_width;
  int64_t value_width;
};

/// One call of such a layer.
class HeadedAttention {
 public:
  HeadedAttention(Builder& b, const LayerCall& layer)
      : b_(b),
        layer_(layer),
        query_(layer.argument("query", 0)),
        value_(layer.argument("value", 1)),
        key_(layer.argument("key", 2)) {}

  [[nodiscard]] Value query_mask() const { return mask("query_mask", query_); }
  [[nodiscard]] Value carried_query_mask() const { return carried(query_); }

  void take_masks_off() const {
    for (const Argument* each : {&query_, &value_, &key_}) {
      if (each->kind == Nest::kTensor) each->value.mask->reset();
    }
  }

  /// Attends over these axes of the inputs, and gives each step `output_shape`.
  [[nodiscard]] Values run(const Heads& heads, const Ints& axes, const Dims& output_shape,
                           Value query_mask) const {
    // The projections come in the order of their weights.
    const Value query = projected(query_.tensor(), {heads.queries, heads.key_width});
    const Value key =
        projected((key_.is_none() ? value_ : key_).tensor(), {heads.keys, heads.key_width});
    const Value gate = layer_.flag("use_gate", false)
                           ? projected(query_.tensor(), {heads.queries, heads.value_width})
                           : Value();
    const Value value = projected(value_.tensor(), {heads.keys, heads.value_width});
    require(key.rank() == query.rank() && value.rank() == query.rank(),
            "its inputs differ in rank");
    const auto shared = [&](Value x) {
      return repeat_elements(b_, x, x.rank() - 2, heads.queries / heads.keys);
    };

    const Ints of_query = axis_range(0, query.rank());
    Ints of_key = of_query;
    for (const int64_t axis : axes) of_key[axis] += query.rank();
    const Ints of_scores = chain(other_axes(axes, query.rank() - 1), axes, pick(of_key, axes));
    const Value scaled = query * (1 / std::sqrt(static_cast<double>(heads.key_width)));
    const Value weights =
        weights_from(lowering::einsum(b_, {scaled, of_query}, {shared(key), of_key}, of_scores),
                     std::ssize(axes), query_mask);
    Value y = lowering::einsum(b_, {weights, of_scores}, {shared(value), of_key}, of_query);
    if (gate) y = y * b_.apply(Op::kSigmoid, gate);
    layer_.set_mask(carried(query_));
    return with_scores_if_asked(layer_, projected(y, output_shape, 2), weights);
  }

 private:
  static Value carried(const Argument& argument) {
    const bool has_one = argument.kind == Nest::kTensor && argument.value.mask->has_value();
    return has_one ? (*argument.value.mask)->tensor() : Value();
  }

  /// What the call gives under this name, or else what the tensor carries.
  [[nodiscard]] Value mask(std::string_view name, const Argument& of) const {
    const Argument& given = layer_.argument(name);
    return given.is_none() ? carried(of) : given.tensor();
  }

  /// Turns the last `inner` axes into `sizes`.
  [[nodiscard]] Value projected(Value x, const Dims& sizes, int64_t inner = 1) const {
    const Dims shape = chain(inner == 1 ? Dims{x.dim(-1)} : Dims{x.dim(-2), x.dim(-1)}, sizes);
    const Kernel kernel = read_kernel(layer_, shape, bias_shape_if_used(layer_, sizes));
    return project(b_, layer_, x, kernel, Contraction::of_last_axes(x, kernel, inner));
  }

  [[nodiscard]] Value joined_mask(Value query_mask) const {
    Value joined = both_masks(b_, with_axis(b_, query_mask, -1),
                              with_axis(b_, mask("value_mask", value_), -2));
    joined = both_masks(b_, joined, with_axis(b_, mask("key_mask", key_), -2));
    const Value distances = step_distances(b_, query_.tensor().dim(1), value_.tensor().dim(1));
    if (layer_.call_flag("use_causal_mask")) {
      joined = both_masks(b_, joined, b_.less_equal(0, distances));
    }
    if (layer_.has("sliding_window")) {
      joined = both_masks(b_, joined,
                          b_.less(b_.apply(Op::kAbs, distances), layer_.count("sliding_window")));
    }
    const Argument& given = layer_.argument("attention_mask");
    if (given.is_none()) return joined;
    // In Keras 2, the numbers of a mask that stands alone count as they are.
    return both_masks(b_, joined,
                      layer_.is_keras3() ? b_.cast(given.tensor(), DType::kBool) : given.tensor());
  }

  [[nodiscard]] Exclusion exclusion() const {
    const bool is_fast = layer_.version() >= kAttentionHasFastPath &&
                         layer_.real("dropout", 0) == 0 && query_.tensor().rank() == 3 &&
                         !layer_.call_flag("return_attention_scores");
    if (is_fast || layer_.flag("softmax_robust_masking", false)) return Exclusion::kReplaced;
    return layer_.version() >= kSoftmaxZeroesMasked ? Exclusion::kZeroed : Exclusion::kLowered;
  }

  /// The last `axes` of the scores are the keys'.
  [[nodiscard]] Value weights_from(Value scores, int64_t axes, Value query_mask) const {
    Value joined = joined_mask(query_mask);
    while (joined && joined.rank() < scores.rank()) joined = b_.unsqueeze(joined, -2 * axes - 1);
    const Value weights = masked_softmax(b_, lowering::widened(b_, scores), axis_range(-axes, 0),
                                         joined, exclusion());
    return b_.cast(weights, scores.dtype());
  }

  Builder& b_;
  const LayerCall& layer_;
  const Argument& query_;
  const Argument& value_;
  const Argument& key_;
};

Values multi_head_attention(Builder& b, const LayerCall& layer) {
  const int64_t count = layer.count("num_heads");
  const int64_t width = layer.count("key_dim");
  const Value query = layer.argument("query", 0).tensor();
  const Heads heads{count, count, width, layer.has("value_dim") ? layer.count("value_dim") : width};
  const Ints axes =
      sorted_axes(query, layer.has("attention_axes") ? layer.integers("attention_axes")
                                                     : axis_range(1, query.rank() - 1));
  require(axes.back() < query.rank() - 1, "it cannot attend over the features");
  const Dims output_shape =
      layer.has("output_shape") ? to_dims(layer.integers("output_shape")) : Dims{query.dim(-1)};
  const HeadedAttention attention(b, layer);
  const Value query_mask = attention.query_mask();
  if (layer.version() < kAttentionTakesMasksOff) {
    return attention.run(heads, axes, output_shape, query_mask);
  }
  Values results = attention.run(heads, axes, output_shape, attention.carried_query_mask());
  attention.take_masks_off();
  return results;
}

Values grouped_query_attention(Builder& b, const LayerCall& layer) {
  const Value query = layer.argument("query", 0).tensor();
  const int64_t width = layer.count("head_dim");
  const Heads heads{layer.count("num_query_heads"), layer.count("num_key_value_heads"), width,
                    width};
  require(query.rank() == 3 && heads.queries % heads.keys == 0,
          "its query is no sequence, or its heads do not form groups");
  const HeadedAttention attention(b, layer);
  return attention.run(heads, {1}, {query.dim(-1)}, attention.query_mask());
}

}  // namespace

void register_attention_layers(Registry& layers) {
  layers.add("Attention", attention_by(luong_scores));
  layers.add("AdditiveAttention", attention_by(bahdanau_scores));
  layers.add("MultiHeadAttention", multi_head_attention,
             {.harmless = "query_shape key_shape value_shape flash_attention", .since = {2, 4}});
  layers.add({"GroupedQueryAttention", "GroupQueryAttention"}, grouped_query_attention,
             {.harmless = "flash_attention", .since = {3}});
}

}  // namespace tensorferry::keras
