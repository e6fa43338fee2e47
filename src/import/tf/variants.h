#pragma once

#include "import/tf/registry.h"

// What the ops for tensors do when gradients give them lists, optionals or TF1's stacks.
namespace tensorferry::tf {

/// `on_tensors`, unless an operand is a list or an optional: then the sum of those.
Translator or_sum_of_variants(Translator on_tensors);

/// The same for ZerosLike.
Translator or_zeros_like_variant(Translator on_tensors);

/// Whether it is a handle from StackV2.
bool is_stack(const Operand& operand);

}  // namespace tensorferry::tf
