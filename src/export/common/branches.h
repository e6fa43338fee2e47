#pragma once

#include "ir/builder.h"

namespace tensorferry {

/// A kIf node for a runtime that has no branches: both are computed, and the results of one are
/// chosen. Refuses a branch that could fail where it is not taken.
Values select_branches(Builder& b, const Node& node);

/// A kWhile node whose length is not known but has a small bound, for a runtime that has no loops:
/// that many turns are computed, and the last that counts is chosen. Nothing for any other loop.
Values unroll_to_bound(Builder& b, const Node& node);

}  // namespace tensorferry
