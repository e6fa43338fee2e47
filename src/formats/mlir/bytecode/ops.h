#pragma once

#include "formats/mlir/assembler.h"
#include "formats/mlir/bytecode/tables.h"

namespace tensorferry::mlir {

/// The outermost ops of the assembler's content, which is bytecode.
StoredRegion read_bytecode(Assembler& assembler);

}  // namespace tensorferry::mlir
