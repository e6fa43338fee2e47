#pragma once

#include "import/common/source.h"

namespace tensorferry {

/// Of several `ranks` that fit the plan's input at `position`, takes the one that the model's
/// recorded shapes or a convolution make plain, and notes it. Whether there was one.
bool take_plain_rank(Plan& plan, int64_t position, const Ints& ranks, const Source& source);

}  // namespace tensorferry
