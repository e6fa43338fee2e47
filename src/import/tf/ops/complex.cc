// Complex values: making them, taking them apart, and the ops that are not linear in them.
#include "import/lowering/arithmetic.h"
#include "import/lowering/complex_math.h"
#include "import/tf/constants.h"
#include "import/tf/registry.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

using lowering::magnitude;
namespace math = lowering::complex_math;

Complex complex_multiply(Builder& /*b*/, Complex x, Complex y) { return x * y; }

Complex multiply_no_nan(Builder& b, Complex x, Complex y) {
  return math::zero_where(b, math::is_zero(b, y), x * y);
}

Complex divide_no_nan(Builder& b, Complex x, Complex y) {
  return math::zero_where(b, math::is_zero(b, y), math::divide(b, x, y));
}

Complex complex_squared_difference(Builder& /*b*/, Complex x, Complex y) {
  const Complex difference{x.real - y.real, x.imaginary - y.imaginary};
  return conjugate(difference) * difference;
}

Complex conj(Builder& /*b*/, Complex z) { return conjugate(z); }

Complex complex_square(Builder& /*b*/, Complex z) { return z * z; }

// Gradients, from a function's result `y`. For the first two, the graph has conjugated it already.

Complex one_minus(Complex z) { return {1 - z.real, -z.imaginary}; }

Complex complex_tanh_gradient(Builder& /*b*/, Complex y, Complex dy) {
  return one_minus(y * y) * dy;
}

Complex complex_sigmoid_gradient(Builder& /*b*/, Complex y, Complex dy) {
  return y * one_minus(y) * dy;
}

Complex complex_reciprocal_gradient(Builder& b, Complex y, Complex dy) {
  return multiply_no_nan(b, conjugate(y * y) / -1, dy);
}

Complex complex_sqrt_gradient(Builder& b, Complex y, Complex dy) {
  return multiply_no_nan(b, math::reciprocal(b, conjugate(y)) / 2, dy);
}

Complex complex_rsqrt_gradient(Builder& b, Complex y, Complex dy) {
  return multiply_no_nan(b, conjugate(y * y * y) / -2, dy);
}

Translator unary(Complex (*function)(Builder&, Complex)) {
  return [function](Builder& b, const SourceNode& node) {
    return as_operand(function(b, node.complex_input(0)));
  };
}

Translator binary(Complex (*function)(Builder&, Complex, Complex)) {
  return [function](Builder& b, const SourceNode& node) {
    return as_operand(function(b, node.complex_input(0), node.complex_input(1)));
  };
}

Translator measure(Value (*function)(Builder&, Complex)) {
  return
      [function](Builder& b, const SourceNode& node) { return function(b, node.complex_input(0)); };
}

/// What the translator of `op` makes of real operands and this node's attributes.
Value on_reals(Builder& b, std::string_view op, const SourceNode& node, Operands operands) {
  const SourceNode real_node(node, node.def(), std::move(operands));
  return registry().find(op)->translate(b, real_node).front().tensor();
}

Operand make_complex(Builder& b, const SourceNode& node) {
  const Dims shape = broadcast_shapes(node.input(0).shape(), node.input(1).shape());
  return Operand::complex(b.broadcast_to(node.input(0), shape),
                          b.broadcast_to(node.input(1), shape));
}

Value real_part(Builder& /*b*/, Complex z) { return z.real; }

Value imaginary_part(Builder& /*b*/, Complex z) { return z.imaginary; }

Operand complex_cast(Builder& b, const SourceNode& node) {
  const DataType type = node.type("DstT");
  require(!node.flag("Truncate") || type == DataType::kComplex128,
          "Truncate is not supported for complex operands");
  return lowering::cast(b, node.operand(0), element_type(type));
}

Value compare(Builder& b, const SourceNode& node) {
  const Complex x = node.complex_input(0);
  const Complex y = node.complex_input(1);
  const Value real = on_reals(b, node.op(), node, {x.real, y.real});
  const Value imaginary = on_reals(b, node.op(), node, {x.imaginary, y.imaginary});
  return node.op() == "Equal" ? real & imaginary : real | imaginary;
}

Operand complex_ones_like(Builder& b, const SourceNode& node) {
  const Type type = node.complex_input(0).real.type();
  return Operand::complex(b.full(type.dtype, type.shape, 1), b.full(type.dtype, type.shape, 0));
}

Operand conjugate_transpose(Builder& b, const SourceNode& node) {
  const auto transpose = [&](Value x) {
    return on_reals(b, "Transpose", node, {x, node.operand(1)});
  };
  if (node.operand(0).kind != Operand::Kind::kComplex) return transpose(node.input(0));
  return as_operand(conjugate(each_part(node.complex_input(0), transpose)));
}

Operand complex_contract(Builder& b, const SourceNode& node) {
  const auto operand = [&](int64_t position, std::string_view adjoint) {
    const Complex z = node.complex_input(position);
    return node.flag(adjoint) ? conjugate(z) : z;
  };
  const Complex first = operand(0, "adj_x");
  if (node.input_count() == 1) {
    return as_operand(each_part(first, [&](Value x) { return on_reals(b, node.op(), node, {x}); }));
  }
  return as_operand(bilinear(first, operand(1, "adj_y"), [&](Value x, Value y) {
    return on_reals(b, node.op(), node, {x, y});
  }));
}

/// Magnitudes multiply and angles add.
Operand multiply_along_axes(Builder& b, const SourceNode& node) {
  const Complex z = node.complex_input(0);
  const std::string_view sum = node.op() == "Prod" ? "Sum" : "Cumsum";
  return as_operand(unit_at(b, on_reals(b, sum, node, {math::angle(b, z), node.operand(1)})) *
                    on_reals(b, node.op(), node, {magnitude(b, z), node.operand(1)}));
}

}  // namespace

void register_complex_ops(Registry& ops) {
  ops.add("Complex", make_complex);
  ops.add("Real", measure(real_part));
  ops.add("Imag", measure(imaginary_part));
  ops.add("ComplexAbs", measure(magnitude));
  ops.add("Angle", measure(math::angle));
  ops.add("Conj", unary(conj));
  ops.add("ConjugateTranspose", conjugate_transpose);

  // clang-format off
  for (const auto& [name, function] :
       std::initializer_list<std::pair<std::string_view, Complex (*)(Builder&, Complex)>>{
      {"Square", complex_square}, {"Reciprocal", math::reciprocal}, {"Inv", math::reciprocal},
      {"Sign", math::sign}, {"Sqrt", math::sqrt}, {"Rsqrt", math::rsqrt},
      {"Exp", math::exp}, {"Log", math::log}, {"Expm1", math::expm1}, {"Log1p", math::log1p},
      {"Sin", math::sin}, {"Cos", math::cos}, {"Tan", math::tan}, {"Sigmoid", math::sigmoid},
      {"Sinh", math::sinh}, {"Cosh", math::cosh}, {"Tanh", math::tanh}}) {
    ops.add_complex({name}, unary(function));
  }
  // clang-format on
  ops.add_complex({"Mul"}, binary(complex_multiply));
  ops.add_complex({"MulNoNan"}, binary(multiply_no_nan));
  ops.add_complex({"Div", "RealDiv"}, binary(math::divide));
  ops.add_complex({"DivNoNan"}, binary(divide_no_nan));
  ops.add_complex({"SquaredDifference"}, binary(complex_squared_difference));
  ops.add_complex({"Pow"}, binary(math::pow));
  ops.add_complex({"TanhGrad"}, binary(complex_tanh_gradient));
  ops.add_complex({"SigmoidGrad"}, binary(complex_sigmoid_gradient));
  ops.add_complex({"InvGrad", "ReciprocalGrad"}, binary(complex_reciprocal_gradient));
  ops.add_complex({"SqrtGrad"}, binary(complex_sqrt_gradient));
  ops.add_complex({"RsqrtGrad"}, binary(complex_rsqrt_gradient));
  ops.add_complex({"Cast"}, complex_cast);
  ops.add_complex({"Equal", "NotEqual"}, compare);
  ops.add_complex({"OnesLike"}, complex_ones_like);
  ops.add_complex({"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "Einsum"},
                  complex_contract);
  ops.add_complex({"Prod", "Cumprod"}, multiply_along_axes);
}

}  // namespace tensorferry::tf
