#pragma once

#include "ir/families/recurrent.h"
#include "passes/recurrent/counted_loop.h"

namespace tensorferry {

/// A [rows, width] value of a loop's body as a bias plus weighted sources. The sources lie in the
/// body; the bias and the weights are computed ahead of the loop.
struct Affine {
  struct Summand {
    Value source;
    /// A matrix that it is multiplied with, or a vector that scales each of its columns.
    Value weights;
    [[nodiscard]] bool is_matrix() const { return weights.rank() == 2; }
  };
  std::vector<Summand> summands;
  Value bias;

  /// `factor` is a scalar, or has an element for each column.
  [[nodiscard]] Affine scaled(const Arg& factor) const;
  /// Removes a source, and returns its weights of this rank, or a null Value.
  Value extract(Value source, int64_t rank);
};

/// What cannot be taken apart is its own source, and so is `whole`. Refuses a width that is not a
/// constant.
Affine affine_of(CountedLoop& loop, Value x, Value whole = {});

struct Gate {
  Activation activation;
  Affine sum;
};

/// An activation, and what it is applied to.
std::optional<std::pair<Activation, Value>> activation_of(Value x);

/// Nothing unless `x` is an activation, or some columns of one.
std::optional<Gate> gate_of(CountedLoop& loop, Value x, Value whole = {});

}  // namespace tensorferry
