#pragma once

#include "import/keras/arguments.h"

namespace tensorferry::keras {

/// What Python passed for one parameter of a function: a constant, a tensor, or a list or dict of
/// both. Every accessor refuses a value of another kind.
class Parameter {
 public:
  Parameter(Builder& b, std::string_view name, Argument argument)
      : b_(&b), name_(name), argument_(std::move(argument)) {}

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] bool is_none() const { return argument_.is_none(); }
  [[nodiscard]] bool is_constant() const { return argument_.kind == Nest::kConstant; }
  [[nodiscard]] bool is_tensor() const { return argument_.kind == Nest::kTensor; }
  [[nodiscard]] bool is_list() const;
  /// Python's own int or float, which takes on the dtype of the tensors beside it.
  [[nodiscard]] bool is_number() const { return is_constant() && argument_.constant->is_number(); }
  [[nodiscard]] bool is_text() const { return is_constant() && argument_.constant->is_string(); }

  /// Anything but a list counts as a list of one.
  [[nodiscard]] std::vector<Parameter> items() const;
  /// An entry of a dict. No value if it has no such key, or is no dict.
  [[nodiscard]] std::optional<Parameter> entry(std::string_view key) const;

  // What must be a constant.

  [[nodiscard]] const Json& constant() const;
  /// None is false.
  [[nodiscard]] bool flag() const;
  [[nodiscard]] int64_t integer() const;
  [[nodiscard]] Ints integers() const;
  [[nodiscard]] double real() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] ElementType type() const;
  [[nodiscard]] DType dtype() const { return type().dtype(); }
  [[nodiscard]] DType dtype_or(DType fallback) const { return is_none() ? fallback : dtype(); }
  /// Axes of `x`, counted from the front. None is all of them.
  [[nodiscard]] Ints axes_of(Value x) const;

  // What may be computed.

  /// The items of a list are stacked. Python's numbers become the `preferred` dtype, or else int32
  /// or float32.
  [[nodiscard]] Operand operand(std::optional<DType> preferred = {}) const;
  [[nodiscard]] Value tensor() const { return operand().tensor(); }
  /// Cast, if it has another dtype.
  [[nodiscard]] Value as(DType dtype) const;
  /// A null Value for None.
  [[nodiscard]] Value optional(DType dtype) const { return is_none() ? Value() : as(dtype); }
  /// See Builder::dims_of.
  [[nodiscard]] Dims dims(Bounds bounds = {}) const;
  [[nodiscard]] Dims sizes() const { return dims({.lower = 0}); }
  [[nodiscard]] Dim dim(Bounds bounds = {}) const;
  [[nodiscard]] Dim size() const { return dim({.lower = 0}); }

  /// With the real (0) or the imaginary (1) part in place of each complex tensor.
  [[nodiscard]] Parameter part(size_t which) const;

 private:
  [[nodiscard]] Parameter inner(const Json& constant) const;

  Builder* b_;
  std::string_view name_;
  Argument argument_;
};
using Parameters = std::vector<Parameter>;

/// As TensorFlow takes operands of one type: constants become that of the first tensor among them.
Operands alike(Builder& b, const Parameters& given);
/// Refuses complex ones.
Values reals_of(const Operands& operands);

/// A number, a string, an array or lists of them. See Parameter::operand.
Tensor constant_tensor(const Json& value, std::string_view name,
                       std::optional<DType> preferred = {});

}  // namespace tensorferry::keras
