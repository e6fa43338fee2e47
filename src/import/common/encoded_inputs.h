#pragma once

#include "import/common/source.h"

// The planning of what decoding.h describes.
namespace tensorferry {

/// Replaces the inputs that the model only decodes by their parts. If it reads any such input in
/// another way too, the plan stays as it is, and the decoders are refused.
void start_behind_decoders(Plan& plan, const Source& source, const Options& options);

/// What to feed in the place of the plan's encoded inputs.
std::vector<std::string> notes_on_decoding(const Plan& plan);

}  // namespace tensorferry
