#pragma once

#include "formats/mlir/exported.h"
#include "import/stablehlo/entry.h"

namespace tensorferry::stablehlo {

/// The path of the entry's input or output with this number among the user's.
std::string input_path(size_t number);
std::string output_path(size_t number);

/// A name comes from the way through a pytree: `batch['image']` is "batch.image", and `result[0]`
/// is "output_0". `arguments` are those of an Exported, or else none.
Plan endpoints_of(const Program& program, const Entry& entry,
                  const std::vector<mlir::Exported::Argument>& arguments);

}  // namespace tensorferry::stablehlo
