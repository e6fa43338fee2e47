#include "import/lowering/tables.h"

#include <functional>
#include <unordered_set>

#include "ir/axes.h"

namespace tensorferry::lowering {
namespace {

/// The name of a table that has been declared, and is waiting for its initializer.
constexpr std::string_view kUnfilled = "unfilled";
/// The name of a table that keeps the entries that it has.
constexpr std::string_view kSealed = "sealed";

Value no_elements(Builder& b, DType dtype, const Dims& each = {}) {
  const Ints shape = chain({0}, to_ints(each));
  return b.constant(dtype == DType::kString ? Tensor::of_strings(shape, {})
                                            : Tensor(dtype, shape, Bytes()));
}

/// The place of each key's last occurrence, in order. The `blanks` are constants, and no keys.
template <typename Read>
Ints last_occurrences(const Tensor& tensor, const Values& blanks, Read read) {
  const auto& keys = std::invoke(read, tensor);
  std::unordered_set<std::ranges::range_value_t<decltype(keys)>> seen;
  for (const Value blank : blanks) seen.insert(std::invoke(read, *blank.constant()).front());
  Ints places;
  for (int64_t i = std::ssize(keys) - 1; i >= 0; --i) {
    if (seen.insert(keys[i]).second) places.push_back(i);
  }
  std::ranges::reverse(places);
  return places;
}

/// Strings stay one constant, so that what is done to them later can be done now.
Value with_last_row(Builder& b, Value rows, Value last) {
  if (rows.dtype() != DType::kString || rows.constant() == nullptr || last.constant() == nullptr) {
    return b.concat({rows, b.unsqueeze(last, 0)}, 0);
  }
  Ints shape = rows.constant()->shape();
  ++shape.front();
  return b.constant(
      Tensor::of_strings(shape, chain(rows.constant()->strings(), last.constant()->strings())));
}

}  // namespace

Operand declare_table(Import& import, const std::string& name, const TableKind& kind) {
  require(kind.keys == DType::kString || is_index(kind.keys), "keys of {} are not supported",
          name_of(kind.keys));
  for (const Value blank : kind.blank_keys) {
    require(blank.constant() != nullptr && blank.size() == 1 && blank.dtype() == kind.keys,
            "its empty and deleted keys must be constant scalars");
  }
  Builder& b = import.builder();
  const Operand handle(Operand::Kind::kResource, {}, "table " + name);
  const Values entries{no_elements(b, kind.keys),
                       no_elements(b, kind.value.dtype, kind.value.shape)};
  import.state().try_emplace(handle.name, Operand::Kind::kTable, chain(entries, kind.blank_keys),
                             std::string(kind.is_mutable ? "" : kUnfilled));
  return handle;
}

Table::Table(Import& import, const Operand& handle)
    : import_(import), handle_(handle), content_(import.read(handle)) {
  if (content_.failed()) throw InheritedFailure{{content_}};
  require(content_.kind == Operand::Kind::kTable, "its first operand is not a table");
}

Dims Table::value_shape() const { return part(values().shape(), 1, values().rank()); }

void Table::fill(Tensor keys, Value values) const {
  Builder& b = import_.builder();
  if (content_.name == kSealed) return;
  require(keys.dtype() == content_.parts[0].dtype() && values.dtype() == content_.parts[1].dtype(),
          "the entries do not have the table's types");
  values = b.reshape(values, chain({keys.size()}, value_shape()));
  const Values blanks = part(content_.parts, 2, std::ssize(content_.parts));
  const bool has_words = keys.dtype() == DType::kString;
  const Ints kept = has_words ? last_occurrences(keys, blanks, &Tensor::strings)
                              : last_occurrences(keys, blanks, &Tensor::ints);
  const Ints shape{std::ssize(kept)};
  if (shape.front() < keys.size()) {
    keys = has_words ? Tensor::of_strings(shape, pick(keys.strings(), kept))
                     : Tensor::of_ints(keys.dtype(), shape, pick(keys.ints(), kept));
    values = b.gather(values, b.constant(Tensor::of_ints(DType::kI64, shape, kept)), 0);
  }
  import_.write(handle_,
                {Operand::Kind::kTable, chain({b.constant(keys.reshaped(shape)), values}, blanks),
                 std::string(content_.name == kUnfilled ? kSealed : "")});
}

Value Table::find(Value x, Value otherwise) const {
  if (content_.name == kUnfilled) {
    throw Refusal("nothing in the model fills its table",
                  "export a SavedModel, or keep the table's initializer when you freeze the graph");
  }
  Builder& b = import_.builder();
  require(content_.parts[0].constant() != nullptr, "the keys of its table depend on the run");
  const Tensor& keys = *content_.parts[0].constant();
  const Value values = content_.parts[1];
  require(x.dtype() == keys.dtype(), "the keys are {}, but the table's are {}", name_of(x.dtype()),
          name_of(keys.dtype()));
  const Dims each = value_shape();
  const Dims shape = chain(x.shape(), each);
  const bool is_shared = otherwise.size() == product(each);
  const Value missing = b.reshape(otherwise, is_shared ? each : shape);
  if (keys.size() == 0) return b.broadcast_to(missing, shape);
  const auto look_up = [&](const Tensor& found, int64_t absent) {
    return b.make(Op::kLookup, {x}, LookupAttrs{.keys = keys, .values = found, .missing = absent});
  };
  if (is_index(values.dtype()) && values.constant() != nullptr && missing.constant() != nullptr &&
      missing.rank() == 0) {
    return b.cast(look_up(*values.constant(), missing.constant()->ints().front()), values.dtype());
  }
  const Value places =
      look_up(Tensor::of_ints(DType::kI64, keys.shape(), axis_range(0, keys.size())), keys.size());
  if (is_shared) return b.gather(with_last_row(b, values, missing), places, 0);
  const Value is_missing =
      b.reshape(b.equal(places, keys.size()), chain(x.shape(), Dims(each.size(), 1)));
  return b.select(is_missing, missing, b.gather(b.pad_axis(values, 0, 0, 1), places, 0));
}

}  // namespace tensorferry::lowering
