#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "formats/keras/config.h"
#include "formats/keras/weights.h"
#include "support/text.h"

namespace tensorferry::keras {
namespace {

/// Any layer makes those that it has in this order, and others after them.
constexpr std::array<std::string_view, 10> kRoles{"embeddings",
                                                  "depthwise_kernel",
                                                  "pointwise_kernel",
                                                  "kernel",
                                                  "recurrent_kernel",
                                                  "bias",
                                                  "gamma",
                                                  "beta",
                                                  "moving_mean",
                                                  "moving_variance"};

/// Keeps the weights of each part of a layer together, such as a cell's, and orders them by role.
std::vector<NamedWeight> in_own_order(std::vector<NamedWeight> weights) {
  std::map<std::string, size_t> parts;
  std::multimap<std::tuple<bool, size_t, int64_t>, NamedWeight> sorted;
  for (NamedWeight& weight : weights) {
    const size_t start = weight.name.rfind('/') + 1;
    const std::string part = weight.name.substr(0, start);
    const std::string role = weight.name.substr(start, weight.name.find(':', start) - start);
    const std::tuple key(part.find("backward_") != std::string::npos,
                         parts.emplace(part, parts.size()).first->second,
                         std::ranges::find(kRoles, role) - kRoles.begin());
    sorted.emplace(key, std::move(weight));
  }
  weights.clear();
  for (auto& [key, weight] : sorted) weights.push_back(std::move(weight));
  return weights;
}

/// What a wrapper wraps has no name of its own in the names of weights, or one that differs.
void attach_within(Layer& layer, std::vector<NamedWeight> weights) {
  if (layer.class_name == "Bidirectional") {
    const auto middle = weights.begin() + std::ssize(weights) / 2;
    attach_within(layer.layers[0], {weights.begin(), middle});
    attach_within(layer.layers[1], {middle, weights.end()});
  } else if (layer.class_name == "StackedRNNCells" && !layer.layers.empty()) {
    // Each cell's begin with its kernel.
    size_t cell = 0;
    for (size_t index = 0; index < weights.size(); ++index) {
      const bool is_first = weights[index].name.find("/kernel") != std::string::npos;
      if (is_first && index > 0) cell = std::min(cell + 1, layer.layers.size() - 1);
      layer.layers[cell].weights.push_back(weights[index].value);
    }
  } else if (layer.class_name == "TimeDistributed" || layer.class_name == "RNN") {
    attach_within(layer.layers[0], std::move(weights));
  } else {
    for (const NamedWeight& weight : weights) layer.weights.push_back(weight.value);
  }
}

using Owners = std::map<std::string, Layer*, std::less<>>;

/// The layer that comes last in a weight's name, or null. Its own name may have slashes too.
Layer* owner_of(std::string_view name, const Owners& owners) {
  constexpr size_t kMostParts = 32;
  const std::vector<std::string_view> parts = split(name, '/');
  for (int64_t last = std::ssize(parts) - 2; last >= 0 && parts.size() <= kMostParts; --last) {
    for (int64_t first = 0; first <= last; ++first) {
      const auto found = owners.find(std::string_view(parts[first].begin(), parts[last].end()));
      if (found != owners.end()) return found->second;
    }
  }
  return nullptr;
}

}  // namespace

void attach_by_name(Layer& outer, std::vector<NamedWeight> weights) {
  Owners owners;
  for_each_layer(outer, [&](Layer& model) {
    for (Layer& layer : model.layers) {
      if (model.is_model() && !layer.is_model()) owners.emplace(layer.name, &layer);
    }
  });
  std::map<Layer*, std::vector<NamedWeight>> owned;
  for (NamedWeight& weight : weights) {
    Layer* owner = owner_of(weight.name, owners);
    owned[owner == nullptr ? &outer : owner].push_back(std::move(weight));
  }
  for (auto& [owner, own] : owned) attach_within(*owner, in_own_order(std::move(own)));
}

}  // namespace tensorferry::keras
