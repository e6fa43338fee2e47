// The elementwise functions of tf.math, and Python's operators.
#include "import/keras/functions/casts.h"
#include "import/keras/functions/complex_parts.h"
#include "import/keras/tf_ops/functions.h"
#include "import/lowering/arithmetic.h"

namespace tensorferry::keras {
namespace {

struct ElementwiseRow {
  std::string_view names;
  std::string_view op;
};

// clang-format off
constexpr ElementwiseRow kOfOne[] = {
    {"math.acos", "Acos"}, {"math.acosh", "Acosh"}, {"math.asin", "Asin"}, {"math.asinh", "Asinh"},
    {"math.atan", "Atan"}, {"math.atanh", "Atanh"}, {"math.cos", "Cos"}, {"math.cosh", "Cosh"},
    {"math.sin", "Sin"}, {"math.sinh", "Sinh"}, {"math.tan", "Tan"}, {"math.tanh", "Tanh"},
    {"math.ceil", "Ceil"}, {"math.floor", "Floor"}, {"math.rint", "Rint"}, {"math.round", "Round"},
    {"math.erf", "Erf"}, {"math.erfc", "Erfc"}, {"math.exp", "Exp"}, {"math.expm1", "Expm1"},
    {"math.lgamma", "Lgamma"}, {"math.log", "Log"}, {"math.log1p", "Log1p"},
    {"math.digamma", "Digamma"}, {"math.erfinv", "Erfinv"}, {"math.ndtri", "Ndtri"},
    {"math.bessel_i0", "BesselI0"}, {"math.bessel_i0e", "BesselI0e"},
    {"math.bessel_i1", "BesselI1"}, {"math.bessel_i1e", "BesselI1e"},
    {"math.negative", "Neg"}, {"math.reciprocal", "Reciprocal"}, {"math.rsqrt", "Rsqrt"},
    {"math.sigmoid", "Sigmoid"}, {"math.sign", "Sign"}, {"math.softplus", "Softplus"},
    {"math.sqrt", "Sqrt"}, {"math.square", "Square"},
    {"math.is_finite", "IsFinite"}, {"math.is_inf", "IsInf"}, {"math.is_nan", "IsNan"},
    {"math.logical_not", "LogicalNot"}, {"bitwise.invert", "Invert"},
};

constexpr ElementwiseRow kOfTwo[] = {
    {"math.add __operators__.add", "AddV2"}, {"math.subtract", "Sub"}, {"math.multiply", "Mul"},
    {"realdiv", "RealDiv"}, {"math.floordiv compat.v1.floor_div", "FloorDiv"},
    {"math.floormod", "FloorMod"}, {"truncatediv", "TruncateDiv"}, {"truncatemod", "TruncateMod"},
    {"math.divide_no_nan", "DivNoNan"}, {"math.multiply_no_nan", "MulNoNan"}, {"math.pow", "Pow"},
    {"math.maximum", "Maximum"}, {"math.minimum", "Minimum"},
    {"math.squared_difference", "SquaredDifference"},
    {"math.xdivy", "Xdivy"}, {"math.xlog1py", "Xlog1py"}, {"math.xlogy", "Xlogy"},
    {"math.equal", "Equal"}, {"math.not_equal", "NotEqual"}, {"math.less", "Less"},
    {"math.less_equal", "LessEqual"}, {"math.greater", "Greater"},
    {"math.greater_equal", "GreaterEqual"},
    {"math.logical_and", "LogicalAnd"}, {"math.logical_or", "LogicalOr"},
    {"math.logical_xor", "NotEqual"},
    {"bitwise.bitwise_and", "BitwiseAnd"}, {"bitwise.bitwise_or", "BitwiseOr"},
    {"bitwise.bitwise_xor", "BitwiseXor"}, {"bitwise.left_shift", "LeftShift"},
    {"bitwise.right_shift", "RightShift"},
};
// clang-format on

/// Integers are divided as floats that hold them.
Operands true_divide(Builder& b, const Invocation& call) {
  Operands operands = alike(b, call.first(2));
  for (Operand& x : operands) {
    const DType dtype = x.any_part().dtype();
    if (is_integer(dtype)) x = b.cast(x.tensor(), size_of(dtype) > 2 ? DType::kF64 : DType::kF32);
  }
  return tensorflow_op(call.layer(), "RealDiv", operands);
}

/// As in Python 2.
Operands old_divide(Builder& b, const Invocation& call) {
  const Operands operands = alike(b, call.first(2));
  const bool floors = is_integer(operands.front().any_part().dtype());
  return tensorflow_op(call.layer(), floors ? "FloorDiv" : "RealDiv", operands);
}

Value reciprocal_no_nan(Builder& b, const Invocation& call) {
  return b.select(b.equal(call.input(), 0), 0, 1 / call.input());
}

Value log_sigmoid(Builder& b, const Invocation& call) {
  return -b.apply(Op::kSoftplus, -call.input());
}

Value polynomial(Builder& b, const Invocation& call) {
  const Value x = call["x"].tensor();
  Value total;
  for (const Parameter& each : call["coeffs"].items()) {
    const Value coefficient = each.as(x.dtype());
    total = total ? coefficient + total * x : coefficient;
  }
  return total ? total : lowering::zeros_like(b, x);
}

/// Keras 2 records only the first argument of some functions, and so cannot load them itself.
Value unrecorded(Builder& /*b*/, const Invocation& /*call*/) {
  throw Refusal("the file does not record all of its operands",
                "export the model as a SavedModel from the code that builds it");
}

}  // namespace

void register_math_functions(Registry& tf) {
  for (const auto& [names, op] : kOfOne) define_op(tf, names, op, "x|features");
  for (const auto& [names, op] : kOfTwo) define_op(tf, names, op, "x, y");
  constexpr std::string_view kUnsaved = "refused: Keras 2 does not save their operands";
  define(tf, "__operators__.eq __operators__.ne einsum", "self|equation", unrecorded, kUnsaved);
  define_op(tf, "math.add_n", "AddN", "inputs:list");
  define_op(tf, "math.atan2", "Atan2", "y, x");
  define_op(tf, "math.scalar_mul compat.v1.math.scalar_mul", "Mul", "scalar, x");
  define_op(tf, "clip_by_value", "ClipByValue", "t, clip_value_min, clip_value_max");
  define(tf, "math.abs", "x", absolute_value);
  define(tf, "math.angle", "input", phase_angle);
  define(tf, "math.conj", "x", complex_conjugate);
  define(tf, "math.imag", "input", imaginary_part);
  define(tf, "math.real", "input", real_part);
  define(tf, "math.divide math.truediv", "x, y", true_divide);
  define(tf, "compat.v1.div", "x, y", old_divide);
  define(tf, "math.log_sigmoid", "x", log_sigmoid);
  define(tf, "math.polyval", "coeffs, x", polynomial);
  define(tf, "math.reciprocal_no_nan", "x", reciprocal_no_nan);

  define(tf, "cast", "x, dtype", cast_parameter);
  define(tf, "compat.v1.to_double", "x, dtype=float64", cast_parameter);
  define(tf, "compat.v1.to_float", "x, dtype=float32", cast_parameter);
  define(tf, "compat.v1.to_int32", "x, dtype=int32", cast_parameter);
  define(tf, "compat.v1.to_int64", "x, dtype=int64", cast_parameter);
  define(tf, "convert_to_tensor compat.v1.convert_to_tensor",
         "value, dtype=None, dtype_hint|preferred_dtype=None", cast_parameter);
  define(tf, "dtypes.saturate_cast", "value, dtype", saturate_parameter);
  define_op(tf, "dtypes.complex", "Complex", "real, imag");
  define_op(tf, "bitcast", "Bitcast", "input, *, type");

  define_op(tf, "quantization.fake_quant_with_min_max_args", "FakeQuantWithMinMaxArgs",
            "inputs, *, min=-6, max=6, num_bits=8, narrow_range=False");
  constexpr std::string_view kRange = "inputs, min, max, *, num_bits=8, narrow_range=False";
  define_op(tf, "quantization.fake_quant_with_min_max_vars", "FakeQuantWithMinMaxVars", kRange);
  define_op(tf, "quantization.fake_quant_with_min_max_vars_per_channel",
            "FakeQuantWithMinMaxVarsPerChannel", kRange);
}

}  // namespace tensorferry::keras
