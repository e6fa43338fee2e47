#pragma once

#include "support/errors.h"

namespace tensorferry {

/// Runs a stage of a conversion. A refusal that no node has taken is laid on the whole model.
template <typename Stage>
auto blaming_the_model(const Stage& stage) {
  try {
    return stage();
  } catch (const Refusal& refusal) {
    throw ConversionError({{"(model)", refusal.what(), refusal.advice()}});
  }
}

}  // namespace tensorferry
