// Optionals, in which a branch hands its gradient what it computed on the way.
#include "import/common/variants.h"
#include "import/tf/constants.h"
#include "import/tf/registry.h"
#include "ir/families/spatial.h"

namespace tensorferry::tf {
namespace {

constexpr std::string_view kOneComponent = "an optional holds one component";

Operand no_value(Builder& b, const SourceNode& /*node*/) { return empty_optional(b); }

Operand from_value(Builder& b, const SourceNode& node) {
  require(node.input_count() == 1, "only {}", kOneComponent);
  return optional_of(b, node.operand(0));
}

Value holds_value(Builder& /*b*/, const SourceNode& node) { return has_value(node.operand(0)); }

/// Each branch may put a value of another type into an optional, so the type says which is meant.
Operand get_value(Builder& b, const SourceNode& node) {
  const auto& types = node.list("output_types").types;
  const auto& shapes = node.list("output_shapes").shapes;
  require(types.size() == 1 && shapes.size() == 1, "only {}", kOneComponent);
  const auto& shape = shapes.front();
  Operands values = possible_values(node.operand(0));
  std::erase_if(values, [&](const Operand& value) {
    if (!value.is_data()) return types.front() != DataType::kVariant;
    return data_type_of(value) != types.front() ||
           (shape && value.any_part().rank() != std::ssize(*shape));
  });
  require(!values.empty(), "it never holds such a value");
  if (values.size() > 1) {
    throw Refusal("it may hold several values of this type, and nothing tells their ranks apart",
                  "give the tensors in the branches known ranks, as with tf.ensure_shape");
  }
  Operand value = values.front();
  if (!value.is_data() || !shape) return value;
  // LiteRT prepares this branch even for the other one's value, so the sizes are made to hold.
  for (Value& x : value.parts) {
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const Dim size = (*shape)[axis] < 0 ? x.dim(axis) : (*shape)[axis];
      x = pad_or_crop(b, x, axis, 0, size - x.dim(axis));
    }
  }
  return value;
}

/// Under jit_compile, it stands for such a value in the branch that does not compute it.
Value fake_param(Builder& b, const SourceNode& node) {
  const auto& shapes = node.list("shape").shapes;
  require(shapes.size() == 1 && shapes.front(), "its rank is not known");
  Dims shape = to_dims(*shapes.front());
  for (Dim& size : shape) size = max(size, 0);
  return b.full(node.dtype("dtype"), shape, 0);
}

}  // namespace

void register_optional_ops(Registry& ops) {
  ops.add("OptionalNone", no_value);
  ops.add("OptionalFromValue", from_value, {.limits = kOneComponent});
  ops.add("OptionalHasValue", holds_value);
  ops.add("OptionalGetValue", get_value, {.outputs = "components*", .limits = kOneComponent});
  ops.add("FakeParam", fake_param);
}

}  // namespace tensorferry::tf
