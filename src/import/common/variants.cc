#include "import/common/variants.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "ir/axes.h"

namespace tensorferry {
namespace {

using Form = Bundle::Form;

Operands members_of(const Operand& bundle) { return Bundle::of(bundle).value().members; }

Operand bundled(Form form, Operands members) { return Bundle{form, std::move(members)}.operand(); }

Operands after_first(const Operands& operands) { return part(operands, 1, std::ssize(operands)); }

/// Whether it is empty, and nothing says yet what it will hold.
bool is_unused(Builder& b, const Operand& list) {
  return !is_bundle(list) && List(b, list).is_blank() && List(b, list).length() == 0;
}

/// An empty list for each part of `element`.
Operand empty_columns(Builder& b, const Operand& element, size_t count) {
  const Operands columns(count, List::blank(b, {}, 0).operand());
  return bundled(Form::kColumns, chain({Operand(element.kind, {}, element.name)}, columns));
}

Operand with_parts_pushed(Builder& b, const Operand& list, const Operand& item) {
  Operands columns = members_of(list);
  require(columns.front().name == item.name && columns.size() == item.parts.size() + 1,
          "the lists in a list differ in form");
  for (size_t i = 0; i < item.parts.size(); ++i) {
    columns[i + 1] = pushed(b, columns[i + 1], item.parts[i]);
  }
  return bundled(Form::kColumns, columns);
}

/// Pushes a list or an optional. In an unrolled loop, it may need another form than the earlier
/// ones have, and they are then stored anew.
Operand with_variant(Builder& b, Operand list, Operand item) {
  if (is_unused(b, list)) list = empty_columns(b, item, item.parts.size());
  require(is_bundle(list, Form::kColumns), "a list holds both tensors and lists");
  const auto fits = [&] { return members_of(list).front().name == item.name; };
  const Dim length = fits() ? 0 : list_length(b, list);
  if (length.is_constant() && length != 0) {
    const auto all_known = [](Dim /*size*/) { return true; };
    item = widened_to_fit(b, item, popped(b, list, {}).second, all_known);
    Operands earlier(fits() ? 0 : length.value());
    for (Operand& each : std::views::reverse(earlier)) std::tie(list, each) = popped(b, list, {});
    if (!earlier.empty()) list = empty_columns(b, item, item.parts.size());
    for (const Operand& each : earlier) {
      list = with_parts_pushed(b, list, widened_to_fit(b, each, item, all_known));
    }
  }
  return with_parts_pushed(b, list, item);
}

// Optionals.

/// Values of one type share a place in an optional.
using ValueType = std::tuple<Operand::Kind, bool, DType, int64_t>;
using ValuesByType = std::map<ValueType, Operand>;

ValuesByType values_by_type(const Operand& optional) {
  ValuesByType values;
  for (const Operand& value : possible_values(optional)) {
    ValueType type{value.kind, is_bundle(value, Form::kOptional), {}, 0};
    if (value.is_data())
      type = {value.kind, false, value.any_part().dtype(), value.any_part().rank()};
    values.emplace(type, value);
  }
  return values;
}

Operand optional_with(Value has_any, const ValuesByType& values) {
  Operands members{has_any};
  for (const auto& [type, value] : values) members.push_back(value);
  return bundled(Form::kOptional, members);
}

/// Has the form of `operand`, and is never read. It keeps the sizes that are known, so that they
/// still are after a branch or a loop. The others are 1: LiteRT also prepares a branch that is not
/// taken, and 1 broadcasts.
Operand stand_in(Builder& b, Operand operand, const List::IsKnown& is_known) {
  for (Value& x : operand.parts) {
    Dims shape = x.shape();
    std::ranges::replace_if(shape, std::not_fn(is_known), Dim(1));
    const auto sizes = known_dims(x);
    x = sizes && std::ranges::all_of(*sizes, is_known) ? b.dims(x.dtype(), to_ints(shape), *sizes)
                                                       : b.full(x.dtype(), shape, 0);
  }
  return operand;
}

// Widening.

Operand widened_optional(Builder& b, const Operand& optional, const Operand& other,
                         const List::IsKnown& is_known) {
  ValuesByType values = values_by_type(optional);
  for (const auto& [type, theirs] : values_by_type(other)) {
    values[type] = values.contains(type) ? widened_to_fit(b, values[type], theirs, is_known)
                                         : stand_in(b, theirs, is_known);
  }
  return optional_with(has_value(optional), values);
}

Operand widened_columns(Builder& b, Operand list, const Operands& other,
                        const List::IsKnown& is_known) {
  if (is_unused(b, list)) {
    list = empty_columns(b, other.front(), other.size() - 1);
  }
  if (!is_bundle(list, Form::kColumns)) return list;
  Operands own = members_of(list);
  for (size_t i = 1; own.size() == other.size() && i < own.size(); ++i) {
    own[i] = widened_to_fit(b, own[i], other[i], is_known);
  }
  return bundled(Form::kColumns, own);
}

/// The List that holds the elements of a plain list or a prefix.
List storage_of(Builder& b, const Operand& list) {
  return is_bundle(list, Form::kPrefix) ? List(b, members_of(list).back()) : as_list(b, list);
}

Operand count_of(Builder& b, const Operand& list) {
  return is_bundle(list) ? members_of(list).front() : b.scalar(DType::kI64, list_length(b, list));
}

/// For two lists of tensors. An empty one can become repeated, and any other a prefix.
Operand widened_list(Builder& b, const Operand& list, const Operand& other,
                     const List::IsKnown& is_known) {
  if (is_bundle(other, Form::kRepeated)) {
    if (!is_unused(b, list)) return list;
    return bundled(Form::kRepeated,
                   {count_of(b, list), list, stand_in(b, members_of(other).back(), is_known)});
  }
  if (is_bundle(list, Form::kRepeated) && is_unused(b, other)) return list;
  Operand stored = storage_of(b, list).widened(storage_of(b, other), is_known).operand();
  if (!is_bundle(list, Form::kPrefix) && !is_bundle(other, Form::kPrefix)) return stored;
  return bundled(Form::kPrefix, {count_of(b, list), stored});
}

}  // namespace

List as_list(Builder& b, const Operand& operand) {
  if (!is_bundle(operand)) return {b, operand};
  const auto [form, members] = Bundle::of(operand).value();
  require(form == Form::kRepeated || form == Form::kPrefix, "an operand is not a list of tensors");
  const Dim length = list_length(b, operand);
  const List stored(b, members[1]);
  if (form == Form::kPrefix) return stored.resized(length);
  const Value item = members.back().tensor();
  return stored.written(b.iota(length), b.broadcast_to(item, chain({length}, item.shape())), true);
}

Dim list_length(Builder& b, const Operand& list) {
  if (!is_bundle(list)) return List(b, list).length();
  require(!is_bundle(list, Form::kOptional), "an operand is not a list");
  const Operands members = members_of(list);
  return is_bundle(list, Form::kColumns) ? list_length(b, members.back())
                                         : b.dims_of(members.front().tensor(), {.lower = 0})[0];
}

Operand pushed(Builder& b, const Operand& list, const Operand& item) {
  if (item.kind == Operand::Kind::kList) return with_variant(b, list, item);
  const Value x = item.tensor();
  if (is_unused(b, list) && known_dims(x)) {
    return bundled(Form::kRepeated, {b.scalar(DType::kI64, 1), list, x});
  }
  if (is_bundle(list, Form::kRepeated) && members_of(list).back().tensor() == x) {
    return bundled(Form::kRepeated,
                   chain({count_of(b, list).tensor() + 1}, after_first(members_of(list))));
  }
  return as_list(b, list).appended(x).operand();
}

std::pair<Operand, Operand> popped(Builder& b, const Operand& list, const List::Hint& hint) {
  require(!is_bundle(list, Form::kOptional), "an operand is not a list");
  Bundle rest = Bundle::of(list).value_or(Bundle{Form::kPrefix, {count_of(b, list), list}});
  Operands& members = rest.members;
  if (rest.form == Form::kColumns) {
    Operand item = members.front();
    for (size_t i = 1; i < members.size(); ++i) {
      const auto [column, last] = popped(b, members[i], {});
      members[i] = column;
      item.parts.push_back(last.tensor());
    }
    return {rest.operand(), item};
  }
  const Value last = members.front().tensor() - 1;
  members.front() = last;
  if (rest.form == Form::kRepeated) return {rest.operand(), members.back()};
  const List stored(b, members.back());
  require(!stored.is_blank(), "a list is popped before anything is pushed");
  return {rest.operand(), stored.element(last, hint)};
}

Operand empty_optional(Builder& b) { return optional_with(b.scalar(DType::kBool, 0), {}); }

Operand optional_of(Builder& b, const Operand& value) {
  const Operand held = value.kind == Operand::Kind::kTensor ? value.tensor() : value;
  return bundled(Form::kOptional, {b.scalar(DType::kBool, 1), held});
}

Value has_value(const Operand& optional) {
  require(is_bundle(optional, Form::kOptional), "an operand is not an optional");
  return optional.parts.front();
}

Operands possible_values(const Operand& optional) {
  require(is_bundle(optional, Form::kOptional), "an operand is not an optional");
  return after_first(members_of(optional));
}

Operand add_variants(Builder& b, const Operand& x, const Operand& y) {
  if (!is_bundle(x, Form::kOptional)) return as_list(b, x).plus(as_list(b, y)).operand();
  ValuesByType sums = values_by_type(x);
  for (const auto& [type, term] : values_by_type(y)) {
    const auto [entry, is_new] = sums.try_emplace(type, term);
    Operand& sum = entry->second;
    if (is_new) continue;
    if (!sum.is_data()) {
      sum = add_variants(b, sum, term);
      continue;
    }
    for (size_t i = 0; i < sum.parts.size(); ++i) sum.parts[i] = sum.parts[i] + term.parts[i];
  }
  return optional_with(has_value(x), sums);
}

Operand zeros_like_variant(Builder& b, const Operand& x) {
  if (!is_bundle(x, Form::kOptional)) return as_list(b, x).zeroed().operand();
  ValuesByType values = values_by_type(x);
  for (auto& [type, value] : values) {
    if (!value.is_data()) {
      value = zeros_like_variant(b, value);
      continue;
    }
    for (Value& each : value.parts) each = b.full(each.dtype(), each.shape(), 0);
  }
  return optional_with(has_value(x), values);
}

Operand widened_to_fit(Builder& b, const Operand& operand, const Operand& other,
                       const List::IsKnown& is_known) {
  if (other.kind != Operand::Kind::kList) return operand;
  // The gradient of a TF1 array starts as the number 0.
  if (operand.kind == Operand::Kind::kTensor && !is_bundle(other)) {
    const List array(b, other);
    const Dim length = is_known(array.length()) ? array.length() : 0;
    return List::blank(b, {}, length).widened(array, is_known).operand();
  }
  if (operand.kind != Operand::Kind::kList) return operand;
  if (is_bundle(operand, Form::kOptional) != is_bundle(other, Form::kOptional)) return operand;
  if (is_bundle(other, Form::kOptional)) return widened_optional(b, operand, other, is_known);
  if (is_bundle(other, Form::kColumns)) {
    return widened_columns(b, operand, members_of(other), is_known);
  }
  return is_bundle(operand, Form::kColumns) ? operand : widened_list(b, operand, other, is_known);
}

}  // namespace tensorferry
