#include "passes/quantize/weights.h"

#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "support/crc32c.h"

namespace tensorferry::quantizer {
namespace {

constexpr int kMostSteps = 127;
/// How far float32 arithmetic may have moved a trained weight off its grid, in steps.
constexpr double kOffGrid = 1e-3;

/// The output channel of each weight, by its index.
class Channels {
 public:
  explicit Channels(const Layer& layer)
      : count_(layer.weights().shape()[layer.channel_axis()]),
        run_(layer.node->op == Op::kConvTranspose ? layer.weights().shape().back() : 1) {}

  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] size_t of(size_t index) const { return index / run_ % count_; }

 private:
  size_t count_;
  size_t run_;
};

Reals peaks_of(const Reals& weights, const Channels& channels) {
  Reals peaks(channels.count());
  for (size_t i = 0; i < weights.size(); ++i) {
    peaks[channels.of(i)] = std::max(peaks[channels.of(i)], std::fabs(weights[i]));
  }
  return peaks;
}

/// A channel of zeros gets a small scale, since kernels take only normal numbers.
RoundedWeights rounded_by(const Layer& layer, const Reals& weights, Reals scales) {
  const double largest = std::ranges::max(scales);
  for (double& scale : scales) {
    scale = static_cast<float>(std::max(scale, largest > 0 ? largest * 0x1p-20 : 0x1p-20));
  }
  const Channels channels(layer);
  std::string integers(weights.size(), '\0');
  for (size_t i = 0; i < weights.size(); ++i) {
    const double steps = std::nearbyint(weights[i] / scales[channels.of(i)]);
    integers[i] = static_cast<char>(static_cast<int>(steps));
  }
  return {std::move(scales), {DType::kI8, layer.weights().shape(), Bytes(std::move(integers))}};
}

}  // namespace

uint32_t checksum_of(const Layer& layer) { return crc32c(layer.weights().bytes().view()); }

Reals equalized_weights(const Layer& layer, const Reals& input_scales, const Reals& output_scales) {
  Reals weights = layer.weights().reals();
  const Channels channels(layer);
  const size_t inputs = input_scales.size() / layer.groups();
  const size_t outputs = channels.count() / layer.groups();
  const bool is_adjoint = layer.node->op == Op::kConvTranspose;
  for (size_t i = 0; i < weights.size(); ++i) {
    const size_t output = channels.of(i);
    if (inputs > 0) {
      const size_t place = (is_adjoint ? i : i / channels.count()) % inputs;
      weights[i] *= input_scales[output / outputs * inputs + place];
    }
    if (!output_scales.empty()) weights[i] /= output_scales[output];
  }
  return weights;
}

std::optional<RoundedWeights> as_trained(const Layer& layer, const Reals& weights) {
  const Channels channels(layer);
  std::vector<Reals> by_channel(channels.count());
  for (size_t i = 0; i < weights.size(); ++i) by_channel[channels.of(i)].push_back(weights[i]);
  Reals scales = peaks_of(weights, channels);
  for (size_t channel = 0; channel < scales.size(); ++channel) {
    const double peak = scales[channel];
    int steps = kMostSteps;
    const auto is_on_grid = [&](double weight) {
      return std::fabs(std::remainder(weight / peak * steps, 1)) <= kOffGrid;
    };
    while (peak > 0 && !std::ranges::all_of(by_channel[channel], is_on_grid)) {
      if (--steps == 0) return std::nullopt;
    }
    scales[channel] = peak / steps;
  }
  return rounded_by(layer, weights, std::move(scales));
}

RoundedWeights rounded_to_nearest(const Layer& layer, const Reals& weights, int largest) {
  Reals scales = peaks_of(weights, Channels(layer));
  for (double& scale : scales) scale /= largest;
  return rounded_by(layer, weights, std::move(scales));
}

RoundedWeights coarsened(const Layer& layer, RoundedWeights rounded, const Reals& least) {
  if (std::ranges::equal(rounded.scales, least, std::greater_equal())) return rounded;
  const Channels channels(layer);
  Reals weights = rounded.integers.reals();
  for (size_t i = 0; i < weights.size(); ++i) weights[i] *= rounded.scales[channels.of(i)];
  for (size_t i = 0; i < least.size(); ++i) {
    rounded.scales[i] = std::max(rounded.scales[i], least[i]);
  }
  return rounded_by(layer, weights, std::move(rounded.scales));
}

}  // namespace tensorferry::quantizer
