#pragma once

#include "formats/common/metadata.h"
#include "shape/dim.h"

namespace tensorferry::tflite {

/// For each endpoint of a result, the place of the same one in the model, or -1 if it has none.
struct EndpointPlaces {
  Ints inputs;
  Ints outputs;
};

/// A model's entry TFLITE_METADATA, which describes endpoints by their places, as it holds for a
/// result. Throws Damage.
TaskMetadata task_metadata_for(std::string_view entry, const EndpointPlaces& places);

}  // namespace tensorferry::tflite
