// CHLO's elementwise ops. Text has them as they are, and a portable artifact as composites.
#include <cmath>

#include "import/lowering/arithmetic.h"
#include "import/lowering/bessel.h"
#include "import/lowering/float_steps.h"
#include "import/lowering/gamma.h"
#include "import/lowering/quantiles.h"
#include "import/stablehlo/registry.h"

namespace tensorferry::stablehlo {
namespace {

Operand conjugate_operand(Builder& /*b*/, const Operation& op) {
  return any_is_complex(op.operands()) ? as_operand(conjugate(op.complex_input(0))) : op.operand(0);
}

Operand square_operand(Builder& /*b*/, const Operation& op) {
  if (!any_is_complex(op.operands())) return op.input(0) * op.input(0);
  return as_operand(op.complex_input(0) * op.complex_input(0));
}

Value constant_like(Builder& b, const Operation& op) {
  const DType dtype = op.result_dtype();
  return is_float(dtype) ? b.scalar(dtype, op.real("value")) : b.scalar(dtype, op.integer("value"));
}

/// The special functions are for float32 and float64.
template <typename... Xs>
Translator special(Value (*function)(Builder&, Xs...)) {
  return [function](Builder& b, const Operation& op) {
    Operands wide;
    for (const Value x : op.inputs(0, op.input_count())) {
      require(is_float(x.dtype()), "{} is not a float", name_of(x.dtype()));
      wide.emplace_back(lowering::widened(b, x));
    }
    return b.cast(on_operands(function)(b, op.on(wide)), op.result_dtype());
  };
}

Value bessel_i1e(Builder& b, Value x) { return lowering::bessel_i(b, 1, x, /*scaled=*/true); }

Translator equals(double number) {
  return [=](Builder& b, const Operation& op) { return b.equal(op.input(0), number); };
}

}  // namespace

void register_chlo_ops(Registry& ops) {
  using enum Op;
  const auto add = [&](std::string name, Translator translate) {
    ops.add(std::move(name), std::move(translate), {.elementwise = true});
  };
  // clang-format off
  for (const auto& [name, op] : std::initializer_list<std::pair<const char*, Op>>{
      {"chlo.acos", kAcos}, {"chlo.acosh", kAcosh}, {"chlo.asin", kAsin}, {"chlo.asinh", kAsinh},
      {"chlo.atan", kAtan}, {"chlo.atanh", kAtanh}, {"chlo.cosh", kCosh}, {"chlo.sinh", kSinh},
      {"chlo.tan", kTan}, {"chlo.erf", kErf}, {"chlo.erfc", kErfc}, {"chlo.is_inf", kIsInf},
      // Older versions of JAX keep these as custom calls.
      {"@mhlo.erf", kErf}, {"@mhlo.tan", kTan}}) {
    add(name, lowering::same_as(op));
  }
  // clang-format on
  add("chlo.bessel_i1e", special(bessel_i1e));
  add("chlo.digamma", special(lowering::digamma));
  add("chlo.erf_inv", special(lowering::inverse_erf));
  add("chlo.lgamma", special(lowering::log_gamma));
  add("chlo.polygamma", special(lowering::polygamma));
  add("chlo.zeta", special(lowering::zeta));
  add("chlo.conj", conjugate_operand);
  add("chlo.constant_like", constant_like);
  add("chlo.is_neg_inf", equals(-HUGE_VAL));
  add("chlo.is_pos_inf", equals(HUGE_VAL));
  add("chlo.next_after", on_operands(lowering::next_after));
  add("chlo.square", square_operand);
}

}  // namespace tensorferry::stablehlo
