#pragma once

#include "formats/mlir/assembler.h"

namespace tensorferry::mlir {

/// The outermost ops of the assembler's content, which is text. An op may be in MLIR's generic form
/// or in its own.
StoredRegion parse_text(Assembler& assembler);

}  // namespace tensorferry::mlir
