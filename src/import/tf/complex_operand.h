#pragma once

#include "import/tf/source_node.h"
#include "ir/families/complex.h"

namespace tensorferry::tf {

inline Complex complex_input(const SourceNode& node, int64_t position) {
  const Operand& operand = node.operand(position);
  require(operand.kind == Operand::Kind::kComplex, "operand {} is not complex", position);
  return {operand.parts[0], operand.parts[1]};
}

inline Operand as_operand(Complex z) { return Operand::complex(z.real, z.imaginary); }

}  // namespace tensorferry::tf
