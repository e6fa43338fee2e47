#pragma once

#include "formats/mlir/stored_module.h"

namespace tensorferry::mlir {

bool is_bytecode(std::string_view content);
/// Whether it opens as the text of a module or a function does.
bool is_module_text(std::string_view content);

/// Reads a portable artifact, or StableHLO as text. Throws Damage, or a Refusal for a module that
/// is sound but of a version or a dialect that we do not read.
StoredModule read_module(const Bytes& content);

}  // namespace tensorferry::mlir
