#pragma once

#include "import/lowering/hlo/computation.h"
#include "import/stablehlo/operation.h"

namespace tensorferry::stablehlo {

/// One of the op's regions, as a function of scalars.
inline lowering::hlo::Computation computation_in(const Operation& op, int64_t position = 0) {
  return [&op, position](const Operands& arguments) { return op.call_region(position, arguments); };
}

/// As many operands as the op has results, from `first` on, in the types of those results. A
/// computation may work in wider types than its op is given.
inline Operands promoted_operands(Builder& b, const Operation& op, int64_t first) {
  Operands operands;
  for (int64_t i = 0; i < op.result_count(); ++i) {
    Operand& operand = operands.emplace_back(op.operand(first + i));
    require(operand.is_data(), "operand {} is no tensor", first + i);
    for (Value& x : operand.parts) x = b.cast(x, op.result_dtype(i));
  }
  return operands;
}

}  // namespace tensorferry::stablehlo
