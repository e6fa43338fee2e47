#pragma once

#include "import/common/plan.h"

namespace tensorferry {

/// For a runtime that takes no open sizes; those of `plan` must have names. An open batch alone
/// becomes 1. For other open sizes it throws ConversionError, with the --shape to pass.
void fix_open_sizes(Plan& plan, std::string_view runtime);

}  // namespace tensorferry
