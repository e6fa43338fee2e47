#pragma once

#include "ir/builder.h"

// The composite ops of transformers.
namespace tensorferry {

/// Which weights of an attention become 0 after its softmax.
enum class Zeroing {
  kNone,
  kMasked,  // Those that are not kept, even in a row that keeps nothing.
  kNan,
};

// clang-format off
struct AttentionAttrs {
  TENSORFERRY_FIELDS(double scale; std::optional<double> softcap; double filler; Zeroing zeroing;
                     std::optional<int64_t> heads;)
};
struct RotaryAttrs { TENSORFERRY_FIELDS(bool interleaved;) };
// clang-format on

/// The operands and settings of a kAttention node, for B sequences, S queries in H heads, and T
/// keys in G heads. Each of those serves H/G neighbouring heads of the queries.
struct Attention {
  Value query;  // [B, H, S, D]
  Value key;    // [B, G, T, D]. B may be 1 here, and in the value.
  Value value;  // [B, G, T, E]
  /// Optional, and broadcast to [B, H, S, T]: what is added to the scores.
  Value bias;
  /// Optional booleans, broadcast likewise. Where they are false, `filler` replaces the score.
  Value keep;
  double scale = 1;
  /// The scaled scores s become softcap * tanh(s / softcap), before the bias is added.
  std::optional<double> softcap;
  double filler = 0;
  Zeroing zeroing = Zeroing::kNone;
  /// H, if the heads are packed: the query is then [B, S, H*D], and the key, the value and the
  /// result are laid out alike.
  std::optional<int64_t> heads;

  static Attention of(const Node& node);
  Values inputs(Builder& b) const;
  /// The node's result, [B, H, S, E].
  Value build(Builder& b) const;
  /// [B, H, S, T].
  [[nodiscard]] Dims score_shape() const;

  // The steps of the decomposition.

  /// [B, H, S, T]: the scores after the scale, the soft cap, the bias and the mask.
  Value scores(Builder& b) const;
  /// Their softmax.
  Value weights(Builder& b) const;
  /// The result, from those.
  Value decomposed(Builder& b) const;
};

/// [B, H, S, D] as [B, S, H*D], and back.
Value pack_heads(Builder& b, Value x);
Value unpack_heads(Builder& b, Value x, Dim heads);

}  // namespace tensorferry
