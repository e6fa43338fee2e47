#pragma once

#include "ir/builder.h"

// What the layers and operations that normalize share. Axes may be negative, and a scale or an
// offset may be a null Value.
namespace tensorferry::keras {

/// The axes of `x`, counted from the front and sorted. Refuses one that is named twice.
Ints sorted_axes(Value x, const Ints& axes);
/// `weight`, which has the sizes of these sorted axes, shaped to broadcast against `x`.
Value along_axes(Builder& b, Value weight, Value x, const Ints& axes);

/// x * scale + offset.
Value scale_and_offset(Value x, Value scale, Value offset);
/// The statistics, the scale and the offset broadcast against `x`.
Value batch_norm(Builder& b, Value x, Value mean, Value variance, Value scale, Value offset,
                 double epsilon);
/// The scale and the offset have the sizes of the axes.
Value layer_norm(Builder& b, Value x, const Ints& axes, Value scale, Value offset, double epsilon);
/// x / sqrt(mean(x^2) + epsilon).
Value rms_norm(Builder& b, Value x, const Ints& axes, double epsilon);
/// x / sqrt(max(sum(x^2), least_square)).
Value l2_normalize(Builder& b, Value x, const Ints& axes, double least_square);

/// These keep their axes.
Value mean_over(Builder& b, Value x, const Ints& axes);
Value variance_over(Builder& b, Value x, const Ints& axes);

}  // namespace tensorferry::keras
