// The reader bounds how deep lists go, and so these recursions.
#include "import/keras/functions/parameter.h"

#include <algorithm>
#include <utility>

#include "import/keras/config.h"
#include "import/keras/dtype_policy.h"
#include "import/lowering/arithmetic.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

using Elements = std::vector<const Json*>;

Ints shape_of_lists(const Json& value) {
  if (!value.is_array()) return {};
  return chain({std::ssize(value)}, value.empty() ? Ints() : shape_of_lists(unwrapped(value[0])));
}

/// False if the lists do not have this shape.
bool add_elements(const Json& value, std::span<const int64_t> shape, Elements& elements) {
  if (shape.empty()) {
    elements.push_back(&value);
    return value.is_number() || value.is_boolean() || value.is_string();
  }
  return value.is_array() && std::ssize(value) == shape.front() &&
         std::ranges::all_of(value, [&](const Json& item) {
           return add_elements(unwrapped(item), shape.subspan(1), elements);
         });
}

/// The dtype that TensorFlow gives Python's own values.
DType natural_dtype(const Elements& elements) {
  const auto is_wide = [](const Json* element) {
    return element->is_number_integer() && !std::in_range<int32_t>(element->get<int64_t>());
  };
  if (elements.empty() || std::ranges::any_of(elements, &Json::is_number_float)) return DType::kF32;
  if (elements.front()->is_string()) return DType::kString;
  if (std::ranges::all_of(elements, &Json::is_boolean)) return DType::kBool;
  return std::ranges::any_of(elements, is_wide) ? DType::kI64 : DType::kI32;
}

/// That of a NumPy array or a tensor, which Keras 3 records.
std::optional<DType> recorded_dtype(const Json& value) {
  if (!value.is_object() || !value.contains("config")) return std::nullopt;
  return element_type_named(Config(value["config"]).text("dtype")).dtype();
}

template <typename Element>
std::vector<Element> read_each(const Elements& elements, std::string_view name,
                               Element (*read)(const Json&, std::string_view)) {
  std::vector<Element> values;
  for (const Json* element : elements) values.push_back(read(*element, name));
  return values;
}

}  // namespace

Tensor constant_tensor(const Json& value, std::string_view name, std::optional<DType> preferred) {
  const Ints shape = shape_of_lists(unwrapped(value));
  Elements elements;
  require(add_elements(unwrapped(value), shape, elements), "the argument '{}' is no tensor", name);
  const DType dtype = recorded_dtype(value).value_or(preferred.value_or(natural_dtype(elements)));
  if (dtype == DType::kString) return Tensor::of_strings(shape, read_each(elements, name, as_text));
  if (std::ranges::all_of(elements, &Json::is_number_integer)) {
    return Tensor::of_ints(dtype, shape, read_each(elements, name, as_integer));
  }
  return Tensor::of_reals(dtype, shape, read_each(elements, name, as_real));
}

bool Parameter::is_list() const {
  return argument_.kind == Nest::kList || (is_constant() && constant().is_array());
}

Parameter Parameter::inner(const Json& constant) const {
  Argument argument;
  argument.constant = &constant;
  return {*b_, name_, argument};
}

Parameters Parameter::items() const {
  if (!is_list()) return {*this};
  Parameters items;
  if (is_constant()) {
    for (const Json& item : constant()) items.push_back(inner(item));
  }
  for (const Argument& item : argument_.items) items.emplace_back(*b_, name_, item);
  return items;
}

std::optional<Parameter> Parameter::entry(std::string_view key) const {
  if (is_constant()) {
    const auto found = argument_.constant->find(key);
    return found == argument_.constant->end() ? std::nullopt : std::optional(inner(*found));
  }
  const auto found = std::ranges::find(argument_.keys, key);
  if (found == argument_.keys.end()) return std::nullopt;
  return Parameter(*b_, name_, argument_.items[found - argument_.keys.begin()]);
}

const Json& Parameter::constant() const {
  require(is_constant(), "the argument '{}' must be a constant, but is computed", name_);
  return unwrapped(*argument_.constant);
}

bool Parameter::flag() const { return !is_none() && as_flag(constant(), name_); }

int64_t Parameter::integer() const { return dim().value(); }

Ints Parameter::integers() const { return to_ints(dims()); }

double Parameter::real() const { return as_real(constant(), name_); }

std::string Parameter::text() const { return as_text(constant(), name_); }

ElementType Parameter::type() const {
  // Python's own types, by their names.
  if (text() == "float") return DType::kF32;
  return text() == "int" ? DType::kI64 : element_type_named(text());
}

Ints Parameter::axes_of(Value x) const {
  if (is_none()) return axis_range(0, x.rank());
  Ints axes;
  for (const int64_t given : integers()) {
    const int64_t axis = normalize_axis(given, x.rank());
    require(!contains(axes, axis), "the argument '{}' names axis {} twice", name_, axis);
    axes.push_back(axis);
  }
  return axes;
}

Operand Parameter::operand(std::optional<DType> preferred) const {
  if (is_tensor()) return argument_.value.tensor;
  if (is_constant()) return b_->constant(constant_tensor(*argument_.constant, name_, preferred));
  require(is_list(), "the argument '{}' is no tensor", name_);
  return b_->stack(reals_of(alike(*b_, items())), 0);
}

Value Parameter::as(DType dtype) const {
  return lowering::cast(*b_, operand(dtype), dtype).tensor();
}

Dims Parameter::dims(Bounds bounds) const {
  if (is_tensor()) return b_->dims_of(tensor(), bounds);
  if (!is_list()) return {as_integer(constant(), name_)};
  Dims dims;
  for (const Parameter& item : items()) std::ranges::copy(item.dims(bounds), back_inserter(dims));
  return dims;
}

Dim Parameter::dim(Bounds bounds) const {
  const Dims all = dims(bounds);
  require(all.size() == 1, "the argument '{}' has {} numbers, not one", name_, all.size());
  return all.front();
}

Parameter Parameter::part(size_t which) const {
  Argument real = argument_;
  real.for_each_tensor([&](Masked& each) {
    if (each.tensor.kind == Operand::Kind::kComplex)
      each.tensor = Operand(each.tensor.parts[which]);
  });
  return {*b_, name_, real};
}

Operands alike(Builder& b, const Parameters& given) {
  if (given.empty()) return {};
  const auto computed = std::ranges::find_if_not(given, &Parameter::is_constant);
  const Operand first = (computed == given.end() ? given.front() : *computed).operand();
  const DType dtype = first.any_part().dtype();
  Operands operands;
  for (const Parameter& each : given) {
    operands.push_back(each.is_constant() ? lowering::cast(b, each.operand(dtype), first.type())
                                          : each.operand());
  }
  return operands;
}

Values reals_of(const Operands& operands) {
  Values values;
  for (const Operand& operand : operands) values.push_back(operand.tensor());
  return values;
}

}  // namespace tensorferry::keras
