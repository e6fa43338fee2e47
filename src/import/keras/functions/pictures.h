#pragma once

#include "import/keras/functions/invocation.h"

// What keras.ops.image, tf.image and the layers for images share.
namespace tensorferry::keras {

/// An image, or a batch of them, presented as a channels-last batch.
class Pictures {
 public:
  /// Reads `data_format`.
  Pictures(Builder& b, Value given, const Config& config);

  [[nodiscard]] Value batch() const { return batch_; }
  /// Gives a result the layout of what was given. One that is no image only loses its batch axis.
  [[nodiscard]] Value restore(Value result) const;

 private:
  Builder& b_;
  bool is_single_;
  bool channels_first_;
  Value batch_;
};

// All images below are channels-last batches.

using OnPictures = Value (*)(Builder&, const Invocation&, Value images);
/// For a function whose first parameter is an image or a batch of them, in any layout.
Implementation on_pictures(OnPictures function);

Value crop_box(Builder& b, Value x, Dim top, Dim left, Dim height, Dim width);
Value crop_centre(Builder& b, Value x, Dim height, Dim width);
/// The height and the width of the largest part of `x` with the proportions of `sizes`.
Dims largest_in_proportion(Value x, const Dims& sizes);

/// As keras.ops.image.resize, by the arguments of the `config`. It keeps the dtype.
Value resize_pictures(Builder& b, const Config& config, Value x, const Dims& sizes);

Value luminance(Builder& b, Value x);
/// A vector of weights that sum to 1.
Value gaussian_weights(Builder& b, DType dtype, int64_t size, double sigma);
/// Correlates each channel with each kernel of the [height, width, count] `kernels`.
Value filter_channels(Builder& b, Value x, Value kernels, bool keeps_size);
/// It has a last axis for the vertical and the horizontal gradient.
Value sobel_edges(Builder& b, Value x);

struct Similarity {
  double max_value;
  int64_t filter_size;
  double filter_sigma;
  double k1;
  double k2;
};
/// SSIM: a number for each pair of images.
Value structural_similarity(Builder& b, Value x, Value y, const Similarity& settings);
/// PSNR in decibels, over these axes.
Value peak_signal_to_noise(Builder& b, Value x, Value y, Value peak, const Ints& axes);

}  // namespace tensorferry::keras
