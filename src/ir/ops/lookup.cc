#include <bit>
#include <unordered_map>

#include "ir/axes.h"
#include "ir/builder.h"
#include "ir/families/text.h"
#include "ir/op_info.h"
#include "support/text.h"

namespace tensorferry {
namespace {

Types infer_lookup(const Node& node) { return {{DType::kI64, node.input(0).shape()}}; }

Value look_up_constant(Builder& b, const Tensor& words, const LookupAttrs& table) {
  std::unordered_map<std::string_view, int64_t> entries;
  const Ints values = table.values.ints();
  for (size_t i = 0; i < values.size(); ++i) entries.emplace(table.keys.strings()[i], values[i]);
  Ints found;
  for (const std::string& word : words.strings()) {
    const auto entry = entries.find(word);
    found.push_back(entry == entries.end() ? table.missing : entry->second);
  }
  return b.constant(Tensor::of_ints(DType::kI64, words.shape(), found));
}

/// Only a key that is how an integer is printed can match.
Value look_up_printed(Builder& b, Value numbers, const LookupAttrs& table) {
  const Ints all_values = table.values.ints();
  Ints keys;
  Ints values;
  for (size_t i = 0; i < all_values.size(); ++i) {
    const std::string& word = table.keys.strings()[i];
    const std::optional<int64_t> number = parse_integer(word);
    if (!number || std::to_string(*number) != word) continue;
    keys.push_back(*number);
    values.push_back(all_values[i]);
  }
  if (keys.empty()) return b.full(DType::kI64, numbers.shape(), table.missing);
  const Ints shape{std::ssize(keys)};
  return b.make(Op::kLookup, {b.cast(numbers, DType::kI64)},
                LookupAttrs{Tensor::of_ints(DType::kI64, shape, keys),
                            Tensor::of_ints(DType::kI64, shape, values), table.missing});
}

/// Strings that come from a constant, or from integers, need not be made to be looked up.
Value simplify_lookup(Builder& b, const Node& node) {
  if (node.input(0).dtype() != DType::kString) return {};
  const Moves moves(node.input(0));
  const Value source = moves.source();
  const auto& table = node.as<LookupAttrs>();
  if (const Tensor* words = source.constant()) {
    return moves.replay(b, look_up_constant(b, *words, table));
  }
  if (!source.is(Op::kFormatInteger) || source.input(0).dtype() == DType::kU64) return {};
  return look_up_printed(b, moves.replay(b, source.input(0)), table);
}

/// The place of the last of the sorted `keys` that is not above each element, or else 0.
Value search(Builder& b, Value keys, Value x) {
  const int64_t last = keys.size().value() - 1;
  Value place = b.scalar(DType::kI32, 0);
  for (auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(last)); step > 0; step /= 2) {
    const Value further = b.min(place + step, last);
    place = b.select(b.less_equal(b.gather(keys, further, 0), x), further, place);
  }
  return place;
}

/// Integers are found by bisection. Strings have no order here, so each meets every key.
Values decompose_lookup(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const auto& attrs = node.as<LookupAttrs>();
  const Tensor& keys = attrs.keys;
  const int64_t missing = attrs.missing;
  if (x.dtype() == DType::kString) {
    const Value matches = b.equal(b.unsqueeze(x, -1), b.constant(keys));
    const Value excess = b.select(matches, b.constant(attrs.values) - missing, 0);
    return {b.reduce(Op::kReduceSum, excess, {-1}) + missing};
  }
  const Ints numbers = keys.ints();
  Ints order = axis_range(0, keys.size());
  std::ranges::sort(order, {}, [&](int64_t i) { return numbers[i]; });
  const auto sorted = [&](const Ints& column) {
    return b.constant(Tensor::of_ints(DType::kI64, {keys.size()}, pick(column, order)));
  };
  const Value wanted = b.cast(x, DType::kI64);
  const Value place = search(b, sorted(numbers), wanted);
  return {b.select(b.equal(b.gather(sorted(numbers), place, 0), wanted),
                   b.gather(sorted(attrs.values.ints()), place, 0), missing)};
}

}  // namespace

void define_lookup_op(OpTable& table) {
  using enum Trait;
  table.define<LookupAttrs>(
      Op::kLookup, "lookup(x)", kOrdersData,
      "Maps each integer or string among the distinct `keys` to the int64 at that place in "
      "`values`, and any other to `missing`. There is at least one key.",
      {.infer = infer_lookup, .simplify = simplify_lookup, .decompose = decompose_lookup});
}

}  // namespace tensorferry
