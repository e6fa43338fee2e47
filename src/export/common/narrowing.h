#pragma once

#include "ir/builder.h"

namespace tensorferry {

/// For an op that only orders or moves float64 numbers which were widened from another dtype: the
/// same results from float32 or integers. Nothing for any other.
Values narrowed(Builder& b, const Node& node);

}  // namespace tensorferry
