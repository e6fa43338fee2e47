#pragma once

#include "import/common/source.h"

namespace tensorferry {

/// Merges --shape with what the model declares. Throws UsageError where they contradict each other.
void apply_shape_options(Plan& plan, const Options& options);

/// Finds unknown ranks by trying each. Where more than one fits and none is plain, the input keeps
/// none, and gets the --shape to pass as its advice.
void settle_ranks(Plan& plan, const Source& source);

/// A name for sizes, made from that of an input.
std::string identifier_for(std::string name);

/// Gives every size that is still open a name of its own.
void name_open_sizes(Plan& plan);

}  // namespace tensorferry
