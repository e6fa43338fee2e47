#pragma once

#include "export/tflite/profile.h"
#include "ir/builder.h"

// Guards round the kernels that lose NaN, in LiteRT itself or in XNNPACK.
namespace tensorferry::tflite {

/// Whether a convolution lies shortly before `x`. NaN fills all channels of a pixel there.
bool is_feature_map(Value x);

/// False only if it is plain that no element is NaN.
bool may_be_nan(Value x);

/// A form of the node that passes NaN on, or nothing if its kernel does.
Values keep_nan(Builder& b, const Node& node, const Profile& profile);

}  // namespace tensorferry::tflite
