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
constexpr std::array<std::string_view, 11> kRoles{"embeddings",
                                                  "depthwise_kernel",
                                                  "pointwise_kernel",
                                                  "kernel",
                                                  "recurrent_kernel",
                                                  "bias",
                                                  "gamma",
                                                  "beta",
                                                  "moving_mean",
                                                  "moving_variance"};

/// Attention makes its projections in this order.
constexpr std::array<std::string_view, 4> kProjections{"/query/", "/key/", "/gate/", "/value/"};

/// Bidirectional puts one of these words ahead of the name of each direction.
bool is_backward(const std::string& part) {
  const size_t backward = part.rfind("/backward_");
  const size_t forward = part.rfind("/forward_");
  return backward != part.npos && (forward == part.npos || forward < backward);
}

/// Keeps the weights of each part of a layer together, such as a cell's, and orders them by role.
std::vector<NamedWeight> in_own_order(std::vector<NamedWeight> weights) {
  std::map<std::string, size_t> parts;
  std::multimap<std::tuple<bool, int64_t, size_t, int64_t>, NamedWeight> sorted;
  for (NamedWeight& weight : weights) {
    const size_t start = weight.name.rfind('/') + 1;
    const std::string part = weight.name.substr(0, start);
    const std::string role = weight.name.substr(start, weight.name.find(':', start) - start);
    const std::tuple key(
        is_backward("/" + part),
        std::ranges::find_if(kProjections,
                             [&](std::string_view end) { return part.ends_with(end); }) -
            kProjections.begin(),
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
  const std::string kind = layer.layers.empty() ? "" : layer.class_name;
  if (kind == "Bidirectional") {
    const auto middle = weights.begin() + std::ssize(weights) / 2;
    attach_within(layer.layers[0], {weights.begin(), middle});
    attach_within(layer.layers[1], {middle, weights.end()});
  } else if (kind == "StackedRNNCells") {
    // Each cell's begin with its kernel.
    size_t cell = 0;
    for (size_t index = 0; index < weights.size(); ++index) {
      const bool is_first = weights[index].name.find("/kernel") != std::string::npos;
      if (is_first && index > 0) cell = std::min(cell + 1, layer.layers.size() - 1);
      layer.layers[cell].weights.push_back(weights[index].value);
    }
  } else if (kind == "TimeDistributed" || kind == "RNN") {
    attach_within(layer.layers[0], std::move(weights));
  } else {
    for (const NamedWeight& weight : weights) layer.weights.push_back(weight.value);
  }
}

using Owners = std::map<std::string, Layer*, std::less<>>;

bool holds_model(const Layer& layer) {
  return layer.is_model() || std::ranges::any_of(layer.layers, holds_model);
}

/// The first layer in a weight's name, or null. Those of models may come before it, and those of
/// its parts after it, such as "query". Its own name may have slashes too.
Layer* owner_of(std::string_view name, const Owners& owners) {
  constexpr size_t kMostParts = 32;
  const std::vector<std::string_view> parts = split(name, '/');
  if (parts.size() > kMostParts) return nullptr;
  for (int64_t first = 0; first < std::ssize(parts); ++first) {
    for (int64_t last = std::ssize(parts) - 2; last >= first; --last) {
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
      if (model.is_model() && !holds_model(layer)) owners.emplace(layer.name, &layer);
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
