#pragma once

#include "ir/builder.h"

namespace tensorferry {

/// Builder::if_else for branches that are built already, as regions without parameters.
Values join_branches(Builder& b, Value condition, Region yes, Region no);

}  // namespace tensorferry
