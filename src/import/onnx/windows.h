#pragma once

#include "import/onnx/source_node.h"

// What convolutions and pools have in common.
namespace tensorferry::onnx {

/// The node's strides, dilations and pads for this kernel.
Window explicit_window(const SourceNode& node, const Ints& kernel);
/// The same, with the padding that auto_pad asks for on images of these spatial sizes.
Window window_over(const SourceNode& node, const Ints& kernel, const Dims& sizes);

/// Of ONNX's filter, [outputs, inputs / groups, kernel...]. It checks kernel_shape against that.
Ints kernel_of(const SourceNode& node, Value filter);
/// That filter as the IR has it.
Value kernel_first(Builder& b, Value filter);

/// The node's convolution, with ONNX's layouts. `bias` may be null.
Value convolve(Builder& b, const SourceNode& node, Value x, Value filter, Value bias);
/// The node's AveragePool of channels-last images.
Value average_windows(Builder& b, const SourceNode& node, Value images);
/// The node's window over channels-last images, with the further padding that ceil_mode amounts to.
Window pooling_window(const SourceNode& node, Value images);

}  // namespace tensorferry::onnx
