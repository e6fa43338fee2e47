#pragma once

#include "formats/keras/model.h"

// The releases in which Keras 3 changed what a layer computes. Its files are read as the release
// that saved them computes, since that is what their weights were trained for. Older files are read
// as tf-keras computes them.
namespace tensorferry::keras {

/// A layer that is called on a list passes masks on, as it does in Keras 2.
constexpr Version kListsPassMasks{3, 4};
/// A merge keeps the steps that any input keeps, not those that all do. Products and extremes leave
/// the masked steps of each input out.
constexpr Version kMergesUniteMasks{3, 4};
/// UnitNormalization's epsilon bounds the norm, not its square.
constexpr Version kEpsilonBoundsNorm{3, 6};
/// Attention with several heads has a fast path, which does not use the Softmax layer.
constexpr Version kAttentionHasFastPath{3, 7};
/// MultiHeadAttention takes the masks off its inputs, and passes over a `query_mask`.
constexpr Version kAttentionTakesMasksOff{3, 8};
/// The Softmax layer gives 0 where it is masked, even in a row of nothing else.
constexpr Version kSoftmaxZeroesMasked{3, 10};
/// So do Attention and AdditiveAttention.
constexpr Version kAttentionZeroesMasked{3, 16};
/// Recurrent layers and TimeDistributed pass no mask on.
constexpr Version kRecurrenceDropsMask{3, 16};

}  // namespace tensorferry::keras
