#pragma once

#include "export/tflite/profile.h"
#include "ir/builder.h"

// Guards round the kernels that lose NaN, in LiteRT itself or in XNNPACK.
namespace tensorferry::tflite {

/// False only if it is plain that no element is NaN.
bool may_be_nan(Value x);

/// A form of the node that passes NaN on, or nothing if its kernel does.
Values keep_nan(Builder& b, const Node& node, const Profile& profile);

}  // namespace tensorferry::tflite
