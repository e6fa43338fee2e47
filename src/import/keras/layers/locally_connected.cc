// Convolutions with a kernel for each position. The three implementations store it differently.
#include "import/keras/activations.h"
#include "import/keras/images.h"
#include "import/keras/registry.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::keras {
namespace {

class LocalConvolution {
 public:
  LocalConvolution(Builder& b, const LayerCall& layer, int64_t axes)
      : b_(b),
        layer_(layer),
        layout_(b, layer),
        x_(layout_.enter(layer.input(), axes)),
        sizes_(spatial_sizes(x_)),
        window_(convolution_window(layer, x_, layer.for_each_axis("kernel_size", axes))),
        positions_(window_positions(window_, sizes_)),
        filters_(layer.count("filters")) {
    if (layer.text("padding", "valid") != "same") return;
    // Unlike a convolution's, each window is centred on its stride, with the odd cell first.
    for (size_t i = 0; i < window_.size(); ++i) {
      WindowAxis& axis = window_[i];
      axis.low = axis.kernel / 2;
      axis.high = max((positions_[i] - 1) * axis.stride + axis.kernel - axis.low - sizes_[i], 0);
    }
  }

  [[nodiscard]] Value result() const {
    const int64_t implementation = layer_.integer("implementation", 1);
    require(1 <= implementation && implementation <= 3, "there is no implementation {}",
            implementation);
    Value y = implementation == 2
                  ? by_masked_matrix()
                  : by_patches(implementation == 1 ? dense_kernel() : sparse_kernel());
    if (!layer_.flag("use_bias", true)) return y;
    // Keras reshapes the bias for channels-first images, and does not transpose it.
    return y + b_.reshape(layer_.next_weight(chain(positions_, {filters_})),
                          in_layout(positions_, filters_));
  }

 private:
  [[nodiscard]] Dims in_layout(const Dims& spatial, Dim channels) const {
    return layout_.is_channels_first() ? chain({channels}, spatial) : chain(spatial, {channels});
  }
  [[nodiscard]] Dim features() const { return x_.dim(-1) * tap_count(window_); }

  /// [batch, positions, features], with the features in the order of the layer's own layout.
  [[nodiscard]] Value patches_of(Value image) const {
    const Dims rows{image.dim(0), product(positions_)};
    const Value taps =
        b_.reshape(b_.patches(image, window_), chain(rows, {tap_count(window_), image.dim(-1)}));
    return b_.reshape(layout_.is_channels_first() ? b_.move_axis(taps, 3, 2) : taps,
                      chain(rows, {features()}));
  }

  /// The `kernel` is [positions, features, filters].
  [[nodiscard]] Value by_patches(Value kernel) const {
    const Value y = b_.move_axis(b_.matmul(b_.move_axis(patches_of(x_), 1, 0), kernel), 0, 1);
    return layout_.leave(b_.reshape_axes(y, 1, 1, positions_));
  }

  [[nodiscard]] Value dense_kernel() const {
    return layer_.next_weight({product(positions_), features(), filters_});
  }

  /// The file lists the weights of each output in turn, less those that would read the padding.
  [[nodiscard]] Value sparse_kernel() const {
    const bool is_first = layout_.is_channels_first();
    const Dims shape = chain(in_layout({product(positions_)}, filters_), {features()});
    Value kernel;
    if (window_ == without_padding(window_)) {
      kernel = b_.reshape(layer_.next_weight({product(shape)}), shape);
    } else {
      const Value inside = patches_of(b_.full(DType::kI32, chain({1}, sizes_, {x_.dim(-1)}), 1));
      const Value listed = b_.broadcast_to(is_first ? inside : b_.move_axis(inside, 0, 1), shape);
      const Value values = b_.cast(b_.flatten(layer_.next_raw_weight()), x_.dtype());
      // Place 0 has a zero for the padding.
      const Value places = b_.reshape(b_.cumsum(b_.flatten(listed), 0), shape) * listed;
      kernel = b_.gather(b_.pad_axis(values, 0, 1, 0), places, 0);
    }
    return b_.transpose(kernel, is_first ? Ints{1, 2, 0} : Ints{0, 2, 1});
  }

  /// The file has a weight for every pair of an input and an output, also outside the window.
  [[nodiscard]] Value by_masked_matrix() const {
    const Dims from = in_layout(sizes_, x_.dim(-1));
    const Dims to = in_layout(positions_, filters_);
    Value kernel = layer_.next_weight(chain(from, to));
    const auto places = [&](Dim count, int64_t axis) {
      return b_.reshape(b_.iota(count), chain({count}, Dims(kernel.rank() - 1 - axis, 1)));
    };
    for (int64_t i = 0; i < std::ssize(window_); ++i) {
      const int64_t axis = i + (layout_.is_channels_first() ? 1 : 0);
      const Value tap = places(sizes_[i], axis) + window_[i].low -
                        places(positions_[i], std::ssize(from) + axis) * window_[i].stride;
      kernel = b_.select(b_.less_equal(0, tap) & b_.less(tap, window_[i].kernel), kernel, 0);
    }
    const Value rows = b_.reshape(layer_.input(), {x_.dim(0), product(from)});
    return b_.reshape_axes(b_.matmul(rows, b_.reshape(kernel, {product(from), product(to)})), 1, 1,
                           to);
  }

  Builder& b_;
  const LayerCall& layer_;
  ImageLayout layout_;
  Value x_;
  Dims sizes_;
  Window window_;
  Dims positions_;
  Dim filters_;
};

}  // namespace

void register_locally_connected_layers(Registry& layers) {
  for (const int64_t axes : {1, 2}) {
    const auto translate = [axes](Builder& b, const LayerCall& layer) {
      return activate(b, LocalConvolution(b, layer, axes).result(), layer);
    };
    layers.add(fmt::format("LocallyConnected{}D", axes), translate, {.only_keras2 = true});
  }
}

}  // namespace tensorferry::keras
