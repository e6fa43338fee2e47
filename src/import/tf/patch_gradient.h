#pragma once

#include "ir/builder.h"

namespace tensorferry::tf {

/// The gradient of extract_patches numbers the cells of an image from 1, takes patches of those
/// numbers, and sums `data` by them. If `ids` were made so, this is that sum as a Fold; otherwise
/// it is a null Value.
Value segment_sum_as_fold(Builder& b, Value data, Value ids, Dim count);

}  // namespace tensorferry::tf
