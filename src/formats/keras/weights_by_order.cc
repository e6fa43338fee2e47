#include <algorithm>
#include <set>
#include <utility>

#include "formats/keras/config.h"
#include "formats/keras/python_json.h"
#include "formats/keras/weights.h"

namespace tensorferry::keras {
namespace {

struct WeightCounts {
  int trainable = 0;
  int statistics = 0;
};

/// Of a layer's own weights. For a class that is not listed it is 0, which may be wrong.
WeightCounts weight_counts(const Layer& layer, Version version) {
  const std::string& kind = layer.class_name;
  const auto has = [&](std::string_view part) { return kind.find(part) != std::string::npos; };
  const auto on = [&](const char* key) -> int { return flag_of(layer, key, true); };
  const auto opted = [&](const char* key) -> int { return flag_of(layer, key, false); };
  const int bias = on("use_bias");
  const int affine = on("scale") + on("center");
  if (has("LSTM") || has("GRU") || has("SimpleRNN")) {
    const int gates = version.major > 1 || has("SimpleRNN") ? 1 : has("LSTM") ? 4 : 3;
    return {gates * (2 + bias)};
  }
  if (has("SeparableConv")) return {2 + bias};
  if (kind == "EinsumDense") return {text_member(layer.config, "bias_axes").empty() ? 1 : 2};
  if (has("Conv") || has("LocallyConnected") || kind == "Dense") return {1 + bias};
  if (has("BatchNormalization")) return {affine, 2 + 3 * opted("renorm")};
  if (kind == "LayerNormalization") return {opted("rms_scaling") != 0 ? 1 : affine};
  if (kind == "GroupNormalization") return {affine};
  if (kind == "Normalization") return {0, json_member(layer.config, {"mean"}).is_null() ? 3 : 0};
  if (kind == "SpectralNormalization") return {0, 1};
  if (kind == "AdditiveAttention") return {on("use_scale")};
  if (kind == "Attention") {
    return {opted("use_scale") + (text_member(layer.config, "score_mode") == "concat" ? 1 : 0)};
  }
  if (has("Attention")) return {(4 + opted("use_gate")) * (1 + bias)};
  static const std::set<std::string> kWithOne{"Embedding", "LayerScale", "PReLU",
                                              "RMSNormalization"};
  return {kWithOne.contains(kind) ? 1 : 0};
}

/// The owner of each weight of a list.
using Slots = std::vector<Layer*>;

/// A list has all the weights that are being trained, and then the others.
class SlotFinder {
 public:
  explicit SlotFinder(Version version) : version_(version) {}

  Slots slots_of(Layer& outer) {
    // Keras 3 asks the outermost layer and each weight, and Keras 2 each layer on the way down.
    is_all_frozen_ = version_.major >= 3 && !flag_of(outer, "trainable", true);
    Lists lists = lists_of(outer);
    append(lists.trained, lists.frozen);
    return lists.trained;
  }

 private:
  struct Lists {
    Slots trained;
    Slots frozen;
  };

  static void append(Slots& slots, const Slots& more) {
    slots.insert(slots.end(), more.begin(), more.end());
  }

  Lists lists_of(Layer& layer) {
    Lists lists;
    if (!visited_.insert(layer.identity).second) return lists;
    const bool is_trained = !is_all_frozen_ && flag_of(layer, "trainable", true);
    const WeightCounts counts = weight_counts(layer, version_);
    (is_trained ? lists.trained : lists.frozen).assign(counts.trainable, &layer);
    lists.frozen.insert(lists.frozen.end(), counts.statistics, &layer);
    for (Layer& inner : layer.layers) {
      const Lists own = lists_of(inner);
      append(lists.trained, own.trained);
      append(lists.frozen, own.frozen);
    }
    if (is_trained || version_.major >= 3) return lists;
    append(lists.trained, lists.frozen);
    return {.frozen = std::move(lists.trained)};
  }

  Version version_;
  bool is_all_frozen_ = false;
  std::set<int> visited_;
};

bool are_filled(const Slots& slots) {
  std::map<const Layer*, size_t> counts;
  for (const Layer* owner : slots) ++counts[owner];
  return std::ranges::all_of(
      counts, [](const auto& each) { return each.first->weights.size() == each.second; });
}

}  // namespace

bool expects_weights(Layer& layer, Version version) {
  return !SlotFinder(version).slots_of(layer).empty();
}

void attach_by_order(Layer& layer, const std::vector<NamedWeight>& weights, Version version,
                     bool has_own_config) {
  const bool is_leaf = layer.layers.empty();
  const Slots slots = is_leaf ? Slots(weights.size(), &layer) : SlotFinder(version).slots_of(layer);
  // Keras 3 freezes a kernel that is quantized or has LoRA's beside it, which moves it back.
  if (slots.size() != weights.size() || (is_leaf && version.major >= 3)) {
    return attach_by_name(layer, weights);
  }
  // Other layers may have been frozen when the config was saved. Names tell, where they all fit.
  if (!has_own_config && !is_leaf) {
    attach_by_name(layer, weights);
    if (are_filled(slots)) return;
    for_each_layer(layer, [](Layer& each) { each.weights.clear(); });
  }
  for (size_t index = 0; index < slots.size(); ++index) {
    slots[index]->weights.push_back(weights[index].value);
  }
}

}  // namespace tensorferry::keras
