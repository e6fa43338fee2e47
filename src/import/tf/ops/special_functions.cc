// Special functions, which no target has.
#include "import/lowering/arithmetic.h"
#include "import/lowering/bessel.h"
#include "import/lowering/gamma.h"
#include "import/lowering/quantiles.h"
#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

/// Half precision is computed in float32.
Translator in_full_precision(const Translator& translate) {
  return [=](Builder& b, const SourceNode& node) {
    Operands wide;
    for (const Value x : node.inputs(0, node.input_count())) {
      require(is_float(x.dtype()), "it takes floats, not {}", name_of(x.dtype()));
      wide.emplace_back(lowering::widened(b, x));
    }
    const Value result = translate(b, {node, node.def(), wide}).front().tensor();
    return b.cast(result, node.input(0).dtype());
  };
}

/// "Bessel", then the kind, the order, and an "e" if it is scaled.
Value bessel(Builder& b, const SourceNode& node) {
  const std::string name = node.op().substr(std::string_view("Bessel").size());
  const int order = name[1] - '0';
  const Value x = node.input(0);
  if (name.starts_with('J')) return lowering::bessel_j(b, order, x);
  if (name.starts_with('Y')) return lowering::bessel_y(b, order, x);
  const auto modified = name.starts_with('I') ? lowering::bessel_i : lowering::bessel_k;
  return modified(b, order, x, name.ends_with('e'));
}

}  // namespace

void register_special_function_ops(Registry& ops) {
  const auto add = [&](std::string_view op, auto function) {
    ops.add(op, in_full_precision(on_operands(function)));
  };
  add("Lgamma", lowering::log_gamma);
  add("Digamma", lowering::digamma);
  add("Polygamma", lowering::polygamma);
  add("Zeta", lowering::zeta);
  add("Igamma", lowering::lower_gamma);
  add("Igammac", lowering::upper_gamma);
  add("Betainc", lowering::incomplete_beta);
  add("Erfinv", lowering::inverse_erf);
  add("Ndtri", lowering::normal_quantile);
  ops.add({"BesselI0", "BesselI0e", "BesselI1", "BesselI1e", "BesselJ0", "BesselJ1", "BesselK0",
           "BesselK0e", "BesselK1", "BesselK1e", "BesselY0", "BesselY1"},
          in_full_precision(bessel));
}

}  // namespace tensorferry::tf
