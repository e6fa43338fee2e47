#pragma once

#include "formats/mlir/parser/terms.h"

namespace tensorferry::mlir {

/// Parses one setting in the short form of `op`, such as `dims = [0, 1]`, `[0:4:2]`, `@callee` or
/// `LT`, and adds the attributes that it stands for.
void parse_setting(Scanner& in, TermParser& terms, Assembler& assembler, StoredOp& op);

}  // namespace tensorferry::mlir
