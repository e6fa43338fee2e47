// Operations that join tensors, or cut one apart.
#include "import/keras/functions/invocation.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/slicing.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Values parts_to_join(Builder& b, const Invocation& call) {
  Values parts = promote_reals(b, call[0].items(), kYielding);
  require(!parts.empty(), "there is nothing to join");
  return parts;
}

Operands concatenate(Builder& b, const Invocation& call) {
  Operands operands = promote(b, call[0].items(), kCommon);
  operands.emplace_back(b.scalar(DType::kI32, call["axis"].integer()));
  return tensorflow_op(call.layer(), "ConcatV2", operands);
}

Operands stack(Builder& b, const Invocation& call) {
  return tensorflow_op(call.layer(), "Pack", promote(b, call[0].items(), kYielding),
                       {{"axis", call["axis"].integer()}});
}

Value append(Builder& b, const Invocation& call) {
  const Values parts = promote_reals(b, call.first(2), kCommon);
  if (call["axis"].is_none()) return b.concat({b.flatten(parts[0]), b.flatten(parts[1])}, 0);
  return b.concat(parts, call["axis"].integer());
}

Value stack_horizontally(Builder& b, const Invocation& call) {
  const Values parts = parts_to_join(b, call);
  return b.concat(parts, parts.front().rank() == 1 ? 0 : 1);
}

Value stack_columns(Builder& b, const Invocation& call) {
  Values parts = parts_to_join(b, call);
  for (Value& x : parts) x = x.rank() == 1 ? b.unsqueeze(x, 1) : x;
  return b.concat(parts, 1);
}

Value stack_in_depth(Builder& b, const Invocation& call) {
  Values parts = parts_to_join(b, call);
  for (Value& x : parts) x = x.rank() < 3 ? b.reshape(x, chain(left_padded(x.shape(), 2), {1})) : x;
  return b.concat(parts, 2);
}

/// Into so many equal parts, or at these indices.
Values split_along(Builder& b, Value x, const Parameter& where, int64_t axis) {
  if (where.is_number()) return lowering::split_evenly(b, x, axis, where.integer());
  Dims sizes;
  Dim start = 0;
  for (const Dim end : chain(where.sizes(), {x.dim(axis)})) {
    sizes.push_back(end - start);
    start = end;
  }
  return lowering::split_by(b, x, normalize_axis(axis, x.rank()), sizes);
}

Values split_parts(Builder& b, const Invocation& call) {
  return split_along(b, call.input(), call[1], call["axis"].integer());
}

Values split_horizontally(Builder& b, const Invocation& call) {
  return split_along(b, call.input(), call[1], call.input().rank() == 1 ? 0 : 1);
}

/// The first parts are longer by one, if they cannot be equal.
Values split_nearly_evenly(Builder& b, const Invocation& call) {
  constexpr int64_t kMostParts = 1 << 16;
  const Value x = call.input();
  const int64_t axis = normalize_axis(call["axis"].integer(), x.rank());
  const int64_t count = call[1].integer();
  require(0 < count && count <= kMostParts, "it cannot make {} parts", count);
  Dims sizes;
  for (int64_t i = 0; i < count; ++i) sizes.push_back(ceil_div(x.dim(axis) - i, count));
  return lowering::split_by(b, x, axis, sizes);
}

Values unstack(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const int64_t axis = call["axis"].integer();
  const Dim count = call["num"].is_none() ? x.dim(axis) : call["num"].size();
  return lowering::unstack(b, x, axis, count.value());
}

}  // namespace

void register_joining_operations(Registry& ops) {
  define(ops, "Append", "x1, x2, axis=None", append);
  define(ops, "ColumnStack", "xs", stack_columns);
  define(ops, "Concatenate Vstack", "xs, axis=0", concatenate);
  define(ops, "Dstack", "xs", stack_in_depth);
  define(ops, "Hstack", "xs", stack_horizontally);
  define(ops, "Stack", "x|xs, axis=0", stack);

  define(ops, "ArraySplit", "x, indices_or_sections, axis=0", partwise(split_nearly_evenly));
  define(ops, "Dsplit", "x, indices_or_sections, axis=2", partwise(split_parts));
  define(ops, "Hsplit", "x, indices_or_sections", partwise(split_horizontally));
  define(ops, "Split Vsplit", "x, indices_or_sections, axis=0", partwise(split_parts));
  define(ops, "Unstack", "x, num=None, axis=0", partwise(unstack));
}

}  // namespace tensorferry::keras
