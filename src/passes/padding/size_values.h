#pragma once

#include "ir/builder.h"
#include "passes/padding/size_facts.h"

namespace tensorferry {

/// An integer or boolean scalar as an early size, if such sizes are all that it is computed from.
/// This sees through more than the builder does: comparisons, branches, and sizes that are scaled
/// in floating point.
std::optional<Dim> early_size(Builder& b, const SizeFacts& facts, Value x);

/// An early size that no element of an integer tensor is above, if its computation shows one.
std::optional<Dim> ceiling_of(const SizeFacts& facts, Value x);

}  // namespace tensorferry
