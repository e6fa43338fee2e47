#pragma once

#include <functional>
#include <optional>

#include "import/common/operand.h"

// The general ops of XLA and StableHLO lie in this folder. Each becomes the plain op of the IR that
// it is, if there is one. Here are the scalar functions by which they join or compare elements.
namespace tensorferry::lowering::hlo {

/// Translates a source's function of scalars. It is called once.
using Computation = std::function<Operands(const Operands& arguments)>;

/// Joins or compares two tuples of real tensors, element by element.
using Join = std::function<Values(const Values& left, const Values& right)>;

/// The real tensors in `operands`, of which a complex one has two.
Values parts_of(const Operands& operands);
/// The reverse, for operands of the same kinds as `models`.
Operands grouped_like(const Operands& models, const Values& parts);

/// A computation of two tuples of scalars, traced so that it can be recognised, and be applied to
/// whole tensors.
class ScalarFunction {
 public:
  /// Each tuple has the types of `elements`. The computation gets the left one, then the right.
  ScalarFunction(Builder& b, const Operands& elements, const Computation& computation);

  /// The results have the shape to which all arguments broadcast.
  Values operator()(const Values& left, const Values& right) const;

  /// The traced results. They and the steps to them are for reading, not for building on.
  [[nodiscard]] const Values& results() const { return trace_.results; }
  /// What such a step comes to for these arguments.
  [[nodiscard]] Value evaluate(Value step, const Values& left, const Values& right) const;
  /// Runs a test on two tuples of new scalars. What it builds is dropped.
  [[nodiscard]] bool holds(const std::function<bool(const Values&, const Values&)>& test) const;

  /// Refuses a function whose results are not one more such tuple.
  void require_closed() const;
  /// If each result joins just its own two elements, in a way that the IR has: those ways.
  [[nodiscard]] std::optional<std::vector<Combine>> combines() const;

 private:
  [[nodiscard]] Values replay(const Values& steps, const Values& arguments) const;

  Builder& b_;
  Types tuple_;
  Region trace_;
};

/// The reduction that joins elements so. `combine` is not kReplace.
Op reduction_for(Combine combine);
/// The scalar that such a join leaves the other element unchanged by.
Value identity_of(Builder& b, Combine combine, DType dtype);
bool is_identity(Value x, Combine combine);

}  // namespace tensorferry::lowering::hlo
