#pragma once

#include "formats/mlir/stored_module.h"

namespace tensorferry::mlir {

/// Puts the members of each tuple in its place, and drops the ops that pack and unpack them. Throws
/// Damage.
void flatten_tuples(StoredModule& module);

}  // namespace tensorferry::mlir
