#pragma once

#include "import/keras/config.h"
#include "ir/builder.h"

// What the layers and operations on images, sequences and volumes share.
namespace tensorferry::keras {

/// Reads `data_format`, and presents images as channels-last.
class ImageLayout {
 public:
  ImageLayout(Builder& b, const Config& config);

  [[nodiscard]] bool is_channels_first() const { return channels_first_; }
  /// Refuses any other number of spatial axes, if that is given.
  [[nodiscard]] Value enter(Value image, std::optional<int64_t> axes = {}) const;
  [[nodiscard]] Value leave(Value image) const;

 private:
  Builder& b_;
  bool channels_first_;
};

// All images below are channels-last.

/// How this kernel slides over `x`, by the arguments `strides`, `dilation_rate` and `padding`.
/// Without strides, a pool steps by its kernel.
Window convolution_window(const Config& config, Value x, const Ints& kernel);
Window pooling_window(const Config& config, Value x, const Ints& kernel);

/// As the builder's, but a sequence passes as an image of one row. Runtimes have their fast kernels
/// for those, and the reshapes between such layers cancel early enough for them to fuse.
Value conv_in_window(Builder& b, Value x, Value filter, const Window& window, int64_t groups = 1);
Value pool_in_window(Builder& b, Op op, Value x, const Window& window);

/// The `filter` is [kernel..., channels / groups, filters].
Value convolve(Builder& b, const Config& config, Value x, Value filter, int64_t groups = 1);
/// The `filter` is [kernel..., channels, multiplier].
Value convolve_depthwise(Builder& b, const Config& config, Value x, Value filter);
/// The `filter` is [kernel..., filters, channels]. It also reads `output_padding`.
Value convolve_transposed(Builder& b, const Config& config, Value x, Value filter);

/// `op` is kMaxPool or kAvgPool.
Value pool_adaptively(Builder& b, Op op, Value x, const Ints& sizes);

/// As NumPy's repeat.
Value repeat_elements(Builder& b, Value x, int64_t axis, Dim times);

/// As tf.image.resize with this method. The result is float32, unless it takes the nearest pixel.
Value resize_by_name(Builder& b, Value x, const Dims& sizes, const std::string& method,
                     bool antialias = false);

}  // namespace tensorferry::keras
