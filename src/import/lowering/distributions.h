#pragma once

#include "import/lowering/generators.h"

// TensorFlow's stateless random numbers. Its kernels and XLA make different numbers of the same
// bits, and both ways are here.
namespace tensorferry::lowering {

struct RandomStream {
  /// Threefry uses only the first half of the counter.
  Philox start;
  Generator generator = Generator::kPhilox;
  /// Whether XLA would draw from it. Only XLA has Threefry.
  bool is_compiled = false;
};

/// Scrambles a seed of two integers.
Philox philox_for_seed(Builder& b, Value seed, bool is_compiled);

/// Integers from all of their type's range.
Value draw_integers(Builder& b, const RandomStream& stream, const Type& type);
/// From 0 to below 1.
Value draw_uniform(Builder& b, const RandomStream& stream, const Type& type);
Value draw_normal(Builder& b, const RandomStream& stream, const Type& type);
/// Within two standard deviations.
Value draw_truncated_normal(Builder& b, const RandomStream& stream, const Type& type);
/// Integers, [rows, count]: classes that are drawn by a matrix of logits.
Value draw_classes(Builder& b, const RandomStream& stream, Value logits, Dim count);
/// int64[count]: the order that a Fisher-Yates shuffle leaves.
Value draw_order(Builder& b, const Philox& philox, Dim count);

}  // namespace tensorferry::lowering
