#pragma once

#include "import/common/import.h"

// Random numbers. They follow the source's distributions, but not its generator.
namespace tensorferry::lowering {

Value random_normal(Import& import, DType dtype, const Dims& shape);
/// From 0 to below 1.
Value random_uniform(Import& import, DType dtype, const Dims& shape);
/// Within two standard deviations.
Value random_truncated_normal(Import& import, DType dtype, const Dims& shape);
/// Integers with `count` random bits, a multiple of 16, as int64.
Value random_bits(Import& import, const Dims& shape, int64_t count);
/// int32[rows, count]: classes that are drawn by a matrix of logits.
Value sample_classes(Import& import, Value logits, Value count);

// What seeded numbers share with those.

inline constexpr double kTruncation = 2;
/// Uniform float32 or float64 numbers as normal ones within kTruncation.
Value as_truncated_normal(Builder& b, Value uniform);
/// Unsigned `bits` as integers from `low` to below `high`. As in TensorFlow, this is a remainder.
Value into_range(Builder& b, Value bits, Value low, Value high);
/// The running totals of the weights that a matrix of logits stands for, with `unit` for the
/// greatest of a row. They are int64, so that a small weight is not lost in the total.
Value running_weights(Builder& b, Value logits, double unit);

}  // namespace tensorferry::lowering
