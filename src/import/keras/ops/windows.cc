// Operations that slide a window: convolutions, pools and patches.
#include "import/keras/functions/invocation.h"
#include "import/keras/images.h"
#include "import/lowering/shapes.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::keras {
namespace {

/// It takes and gives channels-last images.
using OnImages = std::function<Value(Builder&, const Invocation&, Value)>;

Implementation in_layout(const OnImages& function) {
  return [=](Builder& b, const Invocation& call) {
    const ImageLayout layout(b, call.layer());
    const Value x = call.input();
    require(x.rank() > 2, "{} has no spatial axes", to_string(x.type()));
    return layout.leave(function(b, call, layout.enter(x)));
  };
}

Value plain_convolution(Builder& b, const Invocation& call, Value x) {
  const Value kernel = call["kernel"].as(x.dtype());
  const Dim groups = missing_factor(x.dim(-1), kernel.dim(-2));
  return convolve(b, call.layer(), x, kernel, groups.is_constant() ? groups.value() : 1);
}

Value depthwise_convolution(Builder& b, const Invocation& call, Value x) {
  return convolve_depthwise(b, call.layer(), x, call[1].as(x.dtype()));
}

Value separable_convolution(Builder& b, const Invocation& call, Value x) {
  const Value y = depthwise_convolution(b, call, x);
  return b.conv(y, call["pointwise_kernel"].as(x.dtype()), Window(x.rank() - 2));
}

Value transposed_convolution(Builder& b, const Invocation& call, Value x) {
  return convolve_transposed(b, call.layer(), x, call["kernel"].as(x.dtype()));
}

template <Op kOp>
Value fixed_pool(Builder& b, const Invocation& call, Value x) {
  const Ints kernel = call.layer().for_each_axis("pool_size", x.rank() - 2);
  return b.pool(kOp, x, pooling_window(call.layer(), x, kernel));
}

template <Op kOp>
Value adaptive_pool(Builder& b, const Invocation& call, Value x) {
  return pool_adaptively(b, kOp, x, call.layer().for_each_axis("output_size", x.rank() - 2));
}

template <Op kOp>
Value move_blocks(Builder& b, const Invocation& call, Value x) {
  return lowering::depth_blocks(b, kOp, x, call["block_size"].integer());
}

/// The window of `unfold` and `fold`, whose padding is an amount for both sides.
Window explicit_window(const Config& config) {
  const Ints kernel = config.for_each_axis("kernel_size", 2);
  const Ints strides = config.for_each_axis("stride", 2, 1);
  const Ints rates = config.for_each_axis("dilation", 2, 1);
  const Ints margins = config.for_each_axis("padding", 2, 0);
  Window window;
  for (const int i : {0, 1})
    window.push_back({kernel[i], strides[i], rates[i], margins[i], margins[i]});
  return window;
}

/// From [batch, channels, height, width] to [batch, channels * taps, positions].
Value unfold(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Window window = explicit_window(call.layer());
  const Value patches = b.patches(b.move_axis(x, 1, -1), window);
  const Dim positions = product(spatial_sizes(patches));
  const Value taps = b.reshape(patches, {x.dim(0), positions, tap_count(window), x.dim(1)});
  return b.reshape(b.transpose(taps, {0, 3, 2, 1}), {x.dim(0), patches.dim(-1), positions});
}

Value fold_back(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Window window = explicit_window(call.layer());
  const Dims sizes = to_dims(call.layer().for_each_axis("output_size", 2));
  const Dims shape = chain({x.dim(0)}, window_positions(window, sizes), {x.dim(1)});
  const Value taps =
      b.reshape_axes(x, 1, 1, {floor_div(x.dim(1), tap_count(window)), tap_count(window)});
  return b.move_axis(b.fold(b.reshape(b.transpose(taps, {0, 3, 2, 1}), shape), window, sizes), -1,
                     1);
}

/// Patches come from one image or volume, or from a batch. They lie side by side by default.
class Patching {
 public:
  Patching(Builder& b, const Invocation& call)
      : b_(b),
        config_(call.layer()),
        layout_(b, config_),
        kernel_(config_.for_each_axis("size", config_.integers("size").size() == 3 ? 3 : 2)),
        is_single_(call.input().rank() == std::ssize(kernel_) + 1) {}

  [[nodiscard]] Value enter(Value x) const {
    return layout_.enter(is_single_ ? b_.unsqueeze(x, 0) : x, std::ssize(kernel_));
  }
  [[nodiscard]] Value leave(Value x) const {
    return is_single_ ? b_.squeeze(layout_.leave(x), {0}) : layout_.leave(x);
  }
  [[nodiscard]] Window unpadded() const {
    const int64_t axes = std::ssize(kernel_);
    const Ints strides = config_.has("strides") ? config_.for_each_axis("strides", axes) : kernel_;
    const Ints rates = config_.for_each_axis("dilation_rate", axes, 1);
    Window window;
    for (int64_t i = 0; i < axes; ++i) window.push_back({kernel_[i], strides[i], rates[i]});
    return window;
  }
  [[nodiscard]] Window over(const Dims& sizes) const {
    window_positions(unpadded(), sizes);
    return config_.text("padding", "valid") == "same" ? same_padded(unpadded(), sizes) : unpadded();
  }

 private:
  Builder& b_;
  const Config& config_;
  ImageLayout layout_;
  Ints kernel_;
  bool is_single_;
};

Value extract_patches(Builder& b, const Invocation& call) {
  const Patching patching(b, call);
  const Value x = patching.enter(call.input());
  return patching.leave(b.patches(x, patching.over(spatial_sizes(x))));
}

Value reconstruct_patches(Builder& b, const Invocation& call) {
  const Patching patching(b, call);
  const Value patches = patching.enter(call.input());
  Dims sizes;
  for (const WindowAxis& axis : patching.unpadded()) {
    sizes.push_back((patches.dim(std::ssize(sizes) + 1) - 1) * axis.stride + axis.kernel);
  }
  if (!call["output_size"].is_none()) sizes = call["output_size"].sizes();
  const Window window = patching.over(sizes);
  const Value sums = b.fold(patches, window, sizes);
  const bool overlaps =
      each_axis(window, &WindowAxis::stride) != each_axis(window, &WindowAxis::kernel);
  if (!overlaps || call["reduction"].text() == "sum") return patching.leave(sums);
  const Value ones =
      b.full(sums.dtype(), chain({1}, spatial_sizes(patches), {tap_count(window)}), 1);
  return patching.leave(sums / b.max(b.fold(ones, window, sizes), 1));
}

}  // namespace

void register_window_operations(Registry& ops) {
  constexpr std::string_view kConvolution =
      "inputs, kernel, strides=1, padding=valid, data_format=None, dilation_rate=1";
  define(ops, "Conv", kConvolution, in_layout(plain_convolution));
  define(ops, "DepthwiseConv", kConvolution, in_layout(depthwise_convolution));
  define(ops, "SeparableConv",
         "inputs, depthwise_kernel, pointwise_kernel, strides=1, padding=valid, data_format=None, "
         "dilation_rate=1",
         in_layout(separable_convolution));
  define(ops, "ConvTranspose",
         "inputs, kernel, strides=1, padding=valid, output_padding=None, data_format=None, "
         "dilation_rate=1",
         in_layout(transposed_convolution));

  constexpr std::string_view kPool =
      "inputs, pool_size, strides=None, padding=valid, data_format=None";
  define(ops, "AveragePool", kPool, in_layout(fixed_pool<Op::kAvgPool>));
  define(ops, "MaxPool", kPool, in_layout(fixed_pool<Op::kMaxPool>));
  constexpr std::string_view kAdaptive = "inputs, output_size, data_format=None";
  define(ops, "AdaptiveAveragePool", kAdaptive, in_layout(adaptive_pool<Op::kAvgPool>));
  define(ops, "AdaptiveMaxPool", kAdaptive, in_layout(adaptive_pool<Op::kMaxPool>));

  constexpr std::string_view kBlocks = "x, block_size, data_format=None";
  define(ops, "DepthToSpace", kBlocks, in_layout(move_blocks<Op::kDepthToSpace>));
  define(ops, "SpaceToDepth", kBlocks, in_layout(move_blocks<Op::kSpaceToDepth>));
  define(ops, "Unfold", "x, kernel_size, dilation=1, padding=0, stride=1", unfold);
  define(ops, "Fold", "x, output_size, kernel_size, dilation=1, padding=0, stride=1", fold_back);
  define(ops, "ExtractPatches",
         "images, size, strides=None, dilation_rate=1, padding=valid, data_format=None",
         extract_patches);
  define(ops, "ReconstructPatches",
         "patches, size, output_size=None, strides=None, padding=valid, data_format=None, "
         "reduction=mean",
         reconstruct_patches);
}

}  // namespace tensorferry::keras
