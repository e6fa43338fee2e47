#include "import/tf/constants.h"
#include "import/tf/registry.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

Translator direct(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    return b.make(op, node.inputs(0, node.input_count()));
  };
}

Translator swapped(Op op) {
  return [op](Builder& b, const SourceNode& node) {
    return b.apply(op, node.input(1), node.input(0));
  };
}

Operand cast(Builder& b, const SourceNode& node) {
  const DataType type = node.type("DstT");
  const Value x = b.cast(node.input(0), element_dtype(type));
  return is_complex(type) ? Operand::complex(x, b.full(x.dtype(), x.shape(), 0)) : x;
}

Value add_n(Builder& /*b*/, const SourceNode& node) {
  Value total = node.input(0);
  for (const Value term : node.inputs(1, node.input_count())) total = total + term;
  return total;
}

Value square(Builder& /*b*/, const SourceNode& node) { return node.input(0) * node.input(0); }

Value squared_difference(Builder& /*b*/, const SourceNode& node) {
  const Value difference = node.input(0) - node.input(1);
  return difference * difference;
}

Value not_equal(Builder& b, const SourceNode& node) {
  return b.not_equal(node.input(0), node.input(1));
}

Value relu6(Builder& b, const SourceNode& node) { return b.clamp(node.input(0), 0, 6); }

Value leaky_relu(Builder& b, const SourceNode& node) {
  return b.make(Op::kLeakyRelu, {node.input(0)}, {{"alpha", node.real("alpha", 0.2F)}});
}

Value is_finite(Builder& b, const SourceNode& node) {
  return ~(b.apply(Op::kIsNan, node.input(0)) | b.apply(Op::kIsInf, node.input(0)));
}

/// The first version lines a vector of conditions up with the first axis.
Value select(Builder& b, const SourceNode& node) {
  Value condition = node.input(0);
  if (node.op() == "Select" && condition.rank() == 1) {
    condition = b.reshape(
        condition,
        chain(condition.shape(), Dims(std::max<int64_t>(node.input(1).rank() - 1, 0), 1)));
  }
  return b.select(condition, node.input(1), node.input(2));
}

}  // namespace

void register_elementwise_ops(Registry& ops) {
  // clang-format off
  for (const auto& [name, op] : std::initializer_list<std::pair<std::string_view, Op>>{
      {"Abs", Op::kAbs}, {"Floor", Op::kFloor}, {"Ceil", Op::kCeil}, {"Sqrt", Op::kSqrt},
      {"Rsqrt", Op::kRsqrt}, {"Exp", Op::kExp}, {"Log", Op::kLog}, {"Erf", Op::kErf},
      {"Erfc", Op::kErfc}, {"Tanh", Op::kTanh}, {"Sigmoid", Op::kSigmoid}, {"Relu", Op::kRelu},
      {"Mul", Op::kMul}, {"RealDiv", Op::kDiv}, {"FloorDiv", Op::kFloorDiv},
      {"FloorMod", Op::kFloorMod}, {"Pow", Op::kPow}, {"Minimum", Op::kMin}, {"Maximum", Op::kMax},
      {"Equal", Op::kEqual}, {"Less", Op::kLess}, {"LessEqual", Op::kLessEqual},
      {"Sin", Op::kSin}, {"Cos", Op::kCos}, {"Sign", Op::kSign}, {"Round", Op::kRound},
      {"Div", Op::kDiv}, {"Reciprocal", Op::kReciprocal}, {"Elu", Op::kElu}, {"Selu", Op::kSelu},
      {"Softplus", Op::kSoftplus}, {"IsNan", Op::kIsNan}, {"IsInf", Op::kIsInf},
      {"LogicalNot", Op::kNot}, {"LogicalAnd", Op::kAnd}, {"LogicalOr", Op::kOr}}) {
    ops.add(name, direct(op));
  }
  // clang-format on
  ops.add({"Add", "AddV2"}, direct(Op::kAdd), {.partwise = true});
  ops.add("AddN", add_n, {.partwise = true});
  ops.add("Sub", direct(Op::kSub), {.partwise = true});
  ops.add("Neg", direct(Op::kNeg), {.partwise = true});
  ops.add("Greater", swapped(Op::kLess));
  ops.add("GreaterEqual", swapped(Op::kLessEqual));
  ops.add("NotEqual", not_equal);
  ops.add("Cast", cast);
  ops.add("Square", square);
  ops.add("SquaredDifference", squared_difference);
  ops.add("Relu6", relu6);
  ops.add("LeakyRelu", leaky_relu);
  ops.add("IsFinite", is_finite);
  ops.add({"Select", "SelectV2"}, select, {.partwise = true});
}

}  // namespace tensorferry::tf
