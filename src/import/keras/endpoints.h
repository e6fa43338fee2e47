#pragma once

#include "formats/keras/model.h"
#include "import/common/plan.h"

namespace tensorferry::keras {

/// The inputs and outputs of a model, under the keys of its dictionaries or else its layers' names.
Plan endpoints_of(const Layer& model);

}  // namespace tensorferry::keras
