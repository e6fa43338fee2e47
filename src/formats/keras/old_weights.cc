#include "formats/keras/old_weights.h"

#include <algorithm>

#include "formats/common/unpacking.h"
#include "formats/keras/python_json.h"
#include "ir/axes.h"
#include "ir/constants/strided.h"

namespace tensorferry::keras {
namespace {

bool has_only_floats(const Layer& layer) {
  return std::ranges::all_of(layer.weights,
                             [](const Tensor& weight) { return is_float(weight.dtype()); });
}

/// Joins tensors of one shape and dtype along their last axis.
Tensor side_by_side(const std::vector<Tensor>& parts) {
  const Tensor& first = parts.front();
  std::string stacked;
  for (const Tensor& part : parts) {
    if (part.shape() != first.shape() || part.dtype() != first.dtype() || part.size() < 1 ||
        part.shape().empty()) {
      damaged("the gates of a recurrent layer have unlike weights");
    }
    stacked += part.bytes().view();
  }
  Ints shape = first.shape();
  const Ints by_part{std::ssize(parts), first.size() / shape.back(), shape.back()};
  shape.back() *= std::ssize(parts);
  return transposed(Tensor(first.dtype(), by_part, Bytes(std::move(stacked))), {1, 0, 2})
      .reshaped(shape);
}

/// Each gate had a kernel, a recurrent kernel and a bias. `gates` are their places, in new order.
void join_gates(Layer& layer, const Ints& gates) {
  constexpr int kPerGate = 3;
  if (layer.weights.size() != kPerGate * gates.size()) return;
  std::vector<Tensor> joined;
  for (int role = 0; role < kPerGate; ++role) {
    std::vector<Tensor> parts;
    for (const int64_t gate : gates) parts.push_back(layer.weights[kPerGate * gate + role]);
    joined.push_back(side_by_side(parts));
  }
  layer.weights = std::move(joined);
}

/// From [out, in, spatial...] to [spatial..., in, out].
Tensor with_channels_last(const Tensor& kernel) {
  return transposed(kernel, chain(axis_range(2, std::ssize(kernel.shape())), Ints{1, 0}));
}

Tensor mirrored(const Tensor& kernel) {
  Ints strides = strides_of(kernel.shape());
  int64_t last = 0;
  for (size_t axis = 0; axis + 2 < strides.size(); ++axis) {
    last += (kernel.shape()[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
  }
  return read_strided(kernel, last, kernel.shape(), strides);
}

bool is_convolution(const Layer& layer) {
  return layer.class_name.find("Conv") != std::string::npos;
}

/// Whether "same" padding is equally wide on both sides, whatever the input's size.
bool pads_evenly(const Layer& layer) {
  const auto all = [&](const char* key, auto holds) {
    return std::ranges::all_of(json_member(layer.config, {key}),
                               [&](const Json& size) { return holds(integer_in(size)); });
  };
  const auto is_odd = [](int64_t size) { return size % 2 == 1; };
  return all("strides", [](int64_t stride) { return stride == 1; }) && all("kernel_size", is_odd) &&
         all("pool_size", is_odd);
}

}  // namespace

void upgrade_weights(Layer& layer) {
  if (layer.weights.empty() || !has_only_floats(layer)) return;
  const bool is_channels_first = text_member(layer.config, "data_format") == "channels_first";
  for (Tensor& weight : layer.weights) {
    if (!is_convolution(layer) || weight.shape().size() < 4) continue;
    if (is_channels_first) weight = with_channels_last(weight);
    const Ints& shape = weight.shape();
    if (layer.class_name == "Conv1D" && shape.size() == 4 && shape[1] == 1) {
      weight = weight.reshaped({shape[0], shape[2], shape[3]});
    }
  }
  if (layer.class_name == "GRU") join_gates(layer, {0, 1, 2});
  // From input, candidate, forget, output.
  if (layer.class_name == "LSTM" || layer.class_name == "ConvLSTM2D")
    join_gates(layer, {0, 2, 1, 3});
}

void adapt_theano_weights(Layer& layer) {
  if (text_member(layer.config, "padding") == "same" && !pads_evenly(layer)) {
    throw Unsupported(
        fmt::format("was trained on Theano, which pads '{}' otherwise than TensorFlow", layer.name),
        "put a ZeroPadding layer ahead of it, and give it 'valid' padding");
  }
  if (!is_convolution(layer) || !has_only_floats(layer)) return;
  for (Tensor& weight : layer.weights) weight = mirrored(weight);
}

}  // namespace tensorferry::keras
