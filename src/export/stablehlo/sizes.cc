// Size arithmetic, and the checks that the inputs have the shapes that were declared.

#include "export/stablehlo/rules.h"

namespace tensorferry::stablehlo {
namespace {

Type sizes_type(Dim count) { return {DType::kI64, {count}}; }

std::string_view direction_of(Promise::Kind kind) {
  return kind == Promise::Kind::kAtMost ? "LE" : kind == Promise::Kind::kAtLeast ? "GE" : "EQ";
}

}  // namespace

Id Emitter::fixed_sizes(const Ints& values) {
  return constant(Tensor::of_ints(DType::kI64, {std::ssize(values)}, values));
}

Id Emitter::extent(const Id& tensor, int64_t axis) {
  const Dim declared = tensor.type.shape[axis];
  if (declared.is_constant()) return size(declared);
  Id found = op("get_dimension_size", {tensor}, {DType::kI32, {}},
                {fmt::format("dimension = {} : i64", axis)});
  found.is_fixed = true;
  return reshape(cast(found, DType::kI64), {1});
}

Id Emitter::shape_of(const Id& tensor) {
  Ids parts;
  for (int64_t axis = 0; axis < std::ssize(tensor.type.shape); ++axis) {
    parts.push_back(extent(tensor, axis));
  }
  return join_sizes(parts);
}

Id Emitter::element_of(const Id& sizes, int64_t index) { return slice(sizes, {index}, {1}, {1}); }

Id Emitter::join_sizes(const Ids& parts) {
  Dim count = 0;
  for (const Id& piece : parts) count = count + piece.type.shape.front();
  return op("concatenate", parts, sizes_type(count), {"dimension = 0 : i64"});
}

Id Emitter::combine_sizes(SizeOp size_op, const Id& left, const Id& right) {
  const auto apply = [&](std::string_view name, const Ids& operands) {
    return op(name, operands, sizes_type(1));
  };
  switch (size_op) {
    case SizeOp::kAdd:
      return apply("add", {left, right});
    case SizeOp::kSub:
      return apply("subtract", {left, right});
    case SizeOp::kMul:
      return apply("multiply", {left, right});
    case SizeOp::kMin:
      return apply("minimum", {left, right});
    case SizeOp::kMax:
      return apply("maximum", {left, right});
    case SizeOp::kBroadcast:
      return apply("select", {compare(left, "EQ", size(1)), right, left});
    default:
      break;
  }
  // Refinement also divides in branches that are not taken, and a zero would end the process.
  const Id divisor =
      right.is_literal() ? right : apply("select", {compare(right, "EQ", size(0)), size(1), right});
  Id quotient = apply("divide", {left, divisor});
  if (size_op == SizeOp::kQuotient) return quotient;
  const Id rest =
      apply("multiply", {apply("remainder", {left, divisor}), apply("sign", {divisor})});
  return apply("select",
               {compare(rest, "LT", size(0)), apply("subtract", {quotient, size(1)}), quotient});
}

void Emitter::assert_size(const Id& x, std::string_view direction, const Id& y,
                          const std::string& message) {
  const Id shown = reshape(x, {});
  op_with_results("custom_call", {compare(shown, direction, reshape(y, {})), shown}, {},
                  {"call_target_name = \"shape_assertion\", has_side_effect = true, "
                   "error_message = " +
                   mlir::string_literal(message)});
}

void Emitter::learn_input_shapes(const Ids& arguments, const Values& inputs) {
  for (const Id& argument : arguments) learn_shape(argument.type.shape, argument);
  for (const Promise& promise : promises_of(inputs)) {
    assert_size(extent(arguments[promise.input], promise.axis), direction_of(promise.kind),
                size(promise.size),
                fmt::format("axis {} of argument {} is {{0}}, but must be {}", promise.axis,
                            promise.input, promise.demand()));
  }
}

}  // namespace tensorferry::stablehlo
