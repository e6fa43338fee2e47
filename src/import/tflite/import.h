#pragma once

#include "formats/tflite/stored_model.h"
#include "import/tf/import.h"

namespace tensorferry::tflite {

/// The plan's tensors are "name:#index", as the file names and numbers them.
/// Throws UsageError for options that do not fit the model, and tf::Damage.
tf::Imported import_model(const StoredModel& model, const Options& options);

}  // namespace tensorferry::tflite
