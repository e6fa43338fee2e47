#pragma once

#include "import/common/picture.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry {

struct Drawing {
  Report report;
  Picture picture;
};

/// One signature of the model. If the options name a target or a runtime, the report has its
/// obstacles too, but for those that only writing the weights would show.
Drawing draw(const std::string& model, const Options& options);

}  // namespace tensorferry
