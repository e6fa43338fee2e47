#pragma once

#include "ir/builder.h"

// The gradients of convolutions and pools. Images are channels-last, and `dy` is the gradient of
// the forward op's result.
namespace tensorferry::lowering {

/// [kernel..., channels / groups, output channels], as one matrix product over all windows.
Value filter_gradient(Builder& b, Value x, Value dy, const Window& window, int64_t groups);

/// For images with these spatial `sizes`, and a filter of [kernel..., channels, multiplier]. It is
/// a convolution too, since runtimes have no fast kernel for a transposed one in groups.
Value depthwise_input_gradient(Builder& b, Value dy, Value filter, Window window,
                               const Dims& sizes);

/// For images with these spatial `sizes`.
Value avg_pool_gradient(Builder& b, Value dy, const Window& window, const Dims& sizes);

/// [batch, positions..., taps, channels]: what each window reads, with zeros for padding.
Value window_taps(Builder& b, Value x, const Window& window);

/// For the int64 numbers of `taps`, [batch, positions..., channels], the place in its flattened
/// image that each reads. A tap in the padding reads the nearest pixel.
Value tapped_places(Builder& b, Value x, const Window& window, Value taps);

/// The same, of the first maximum in each window. NaN counts only as a window's first element.
Value max_pool_places(Builder& b, Value x, const Window& window);

/// Such places in the flattened batch of images `x`.
Value places_in_batch(Builder& b, Value x, Value places);

/// Zeros like `x`, to which `values` are added at places in the flattened batch.
Value add_at_places(Builder& b, Value x, Value places, Value values);

}  // namespace tensorferry::lowering
