#pragma once

#include "passes/quantize/placement.h"

namespace tensorferry::quantizer {

/// A layer's weights as int8, with a scale for each output channel.
struct RoundedWeights {
  Reals scales;
  Tensor integers;
};

uint32_t checksum_of(const Layer& layer);

/// The layer's weights, each times the scale of the input channel that it meets and over that of
/// its output channel. Either may be empty.
Reals equalized_weights(const Layer& layer, const Reals& input_scales, const Reals& output_scales);

/// If the weights are multiples of a step for each channel, as training for int8 leaves them.
std::optional<RoundedWeights> as_trained(const Layer& layer, const Reals& weights);

RoundedWeights rounded_to_nearest(const Layer& layer, const Reals& weights, int largest);

/// Makes the scale of each channel at least that in `least`.
RoundedWeights coarsened(const Layer& layer, RoundedWeights rounded, const Reals& least);

}  // namespace tensorferry::quantizer
