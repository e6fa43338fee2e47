#pragma once

#include <cmath>

#include "ir/families/quantization.h"
#include "ir/target.h"
#include "ir/value_map.h"
#include "passes/quantize/calibration.h"

namespace tensorferry::quantizer {

constexpr int kNoIndex = -1;

/// What a node does with integers.
enum class Role {
  kFloat,
  kLayer,     ///< Has weights, with a scale for each output channel.
  kBias,      ///< Adds a dense layer's bias, and so is a part of that.
  kComputes,  ///< Reads each operand in its own scale, and writes another.
  kPasses,    ///< Its operands and its result have one scale.
  kLooksUp,   ///< Moves the elements of a constant, as an embedding does.
  kDelivers,  ///< Joins tensors of unrelated ranges into an output, which floats do better.
};

/// The tensors that share a range.
struct Activation {
  std::string name;
  /// The one that it is named after.
  Value first;
  /// The one whose range that is. Values before it that are out of range never reach it.
  Value observed;
  /// What no value can pass.
  Range bounds{-HUGE_VAL, HUGE_VAL};
  /// Unless kFree, its kernel or its table decides the scale.
  IntegerForm form = IntegerForm::kFree;
  /// The dequantize or quantize node that training has given it, or null.
  const Node* trained = nullptr;
  /// The op that alone reads it, if that saturates; or else kCount.
  Op reader = Op::kCount;
  /// Whether it is scores plus an auxiliary mask, or with a constant in some places.
  bool is_masked = false;
  /// The source nodes that write or read it in integers.
  std::vector<std::string> neighbours;
};

struct Layer {
  std::string name;
  const Node* node = nullptr;
  /// Null if it has none.
  Value bias;
  /// With the bias.
  Value result;
  /// Whether another layer has the same weights.
  bool is_shared = false;

  [[nodiscard]] const Tensor& weights() const { return *node->input(1).constant(); }
  [[nodiscard]] int64_t groups() const;
  /// That of the weights along which the output channels lie.
  [[nodiscard]] int64_t channel_axis() const;
};

/// Which nodes of a graph's main region compute in integers, and which tensors need a range. It is
/// the same whatever the scheme and the calibration.
struct Placement {
  std::vector<Activation> activations;
  std::vector<Layer> layers;
  /// By a node's first result.
  ValueMap<Role> roles;
  ValueMap<int> layer_indices;
  ValueMap<int> activation_indices;
  /// Values of one group can all be divided by a number for each channel, which the layers on
  /// either side make up for. Groups are numbered from 0.
  ValueMap<int> groups;
  /// Floats that come from sizes, masks and the like, and not from what the model reads.
  ValueMap<bool> is_auxiliary;

  [[nodiscard]] Role role_of(const Node& node) const { return roles.get({&node}); }
  [[nodiscard]] int activation_of(Value x) const { return activation_indices.get(x, kNoIndex); }
  [[nodiscard]] int group_of(Value x) const { return groups.get(x, kNoIndex); }
  /// Whether training has chosen the range of the layer's input.
  [[nodiscard]] bool is_trained(const Layer& layer) const {
    return activations[activation_of(layer.node->input(0))].trained != nullptr;
  }
  [[nodiscard]] const Layer& layer_of(const Node& node) const {
    return layers[layer_indices.at({&node})];
  }
};

Placement place(const Graph& graph, const Target& target);

/// The node's float32 operands that are neither constants nor indices.
Values variable_operands(const Node& node);

/// That of the node's source, as a calibration spells it.
std::string source_name(const Node& node);

/// Whether the node is a float normalization that takes and gives equalized channels.
bool undoes_equalization(const Node& node);

// In roles.cc and channel_groups.cc.
void assign_roles(const Graph& graph, const Target& target, Placement& placement);
void find_channel_groups(const Graph& graph, Placement& placement);

}  // namespace tensorferry::quantizer
