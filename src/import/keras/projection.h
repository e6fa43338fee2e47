#pragma once

#include "import/keras/layer_call.h"

// The kernels of Dense and its kin, which may be quantized, or have a low-rank update (LoRA).
namespace tensorferry::keras {

struct Kernel {
  /// Floats, with any update added in; or else int8.
  Value values;
  /// Each of these may be a null Value. What int8 values give is divided by the scale.
  Value bias;
  Value scale;
  Value update;
};
/// Takes the layer's next weights. It has a bias if that has a shape.
Kernel read_kernel(const LayerCall& layer, const Dims& shape,
                   const std::optional<Dims>& bias_shape = {});
/// The same for floats only, and with a bias for so many outputs if the layer says `use_bias`.
Kernel read_float_kernel(const LayerCall& layer, const Dims& shape, Dim outputs);
std::optional<Dims> bias_shape_if_used(const LayerCall& layer, Dims shape);

Value with_bias(Value y, Value bias);

/// The labels of the axes in an einsum of an input and a kernel.
struct Contraction {
  Ints input;
  Ints kernel;
  Ints output;

  /// Of the last `inner` axes of `x` with the first of `kernel`.
  static Contraction of_last_axes(Value x, const Kernel& kernel, int64_t inner = 1);
};
/// With the bias. Against an int8 kernel the input is quantized too, as Keras does it.
Value project(Builder& b, const LayerCall& layer, Value x, const Kernel& kernel,
              const Contraction& labels);

}  // namespace tensorferry::keras
