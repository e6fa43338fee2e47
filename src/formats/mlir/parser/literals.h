#pragma once

#include "formats/mlir/assembler.h"
#include "formats/mlir/parser/scanner.h"

namespace tensorferry::mlir {

/// A decimal, or in hexadecimal the bits of a float of `dtype`.
double parse_real(Scanner& in, DType dtype);
/// `true` and `false` too. One above the range of int64 wraps round.
int64_t parse_whole(Scanner& in);

/// The elements of a constant of `type`, up to the `>` that ends them: a string in hexadecimal, or
/// numbers in any brackets.
const Attribute* parse_elements(Scanner& in, const StoredType* type, Assembler& assembler);

}  // namespace tensorferry::mlir
