// The layers in which Keras 2 wraps what TensorFlow does to its tensors.
#include "formats/common/damage.h"
#include "import/keras/foreign_code.h"
#include "import/keras/tf_ops/functions.h"
#include "support/text.h"

namespace tensorferry::keras {
namespace {

Operands function_layer(Builder& b, const LayerCall& layer) {
  const std::string name = layer.text("function");
  const LayerEntry* entry = tensorflow_functions().find(name);
  if (entry == nullptr) throw refusal_of_built_in("tf." + name);
  try {
    return entry->translate(b, layer);
  } catch (const Refusal& refusal) {
    throw Refusal(fmt::format("tf.{}: {}", name, refusal.what()), refusal.advice());
  }
}

/// The layer's inputs, with its constants between them.
Operands operands_of_node(Builder& b, const LayerCall& layer) {
  std::map<int64_t, const Json*> constants;
  for (const auto& [key, value] : layer.setting("constants").items()) {
    constants.emplace(parse_integer(key).value_or(-1), &value);
  }
  Operands operands = without_masks(layer.masked_inputs());
  for (const auto& [place, value] : constants) {
    require(0 <= place && place <= std::ssize(operands),
            "a constant has no place among its inputs");
    operands.emplace(operands.begin() + place, b.constant(constant_tensor(*value, "constants")));
  }
  return operands;
}

Operands node_layer(Builder& b, const LayerCall& layer) {
  const Json& node = layer.setting("node_def");
  const std::string op = Config(node).text("op");
  const EmbeddedOps& tensorflow = layer.session().tensorflow;
  require(tensorflow.has(op) && !tensorflow.writes(op), "TensorFlow's op {} is not supported", op);
  try {
    return tensorflow.translate({op, layer.path()},
                                SourceOp(layer.import(), layer.path(), operands_of_node(b, layer)),
                                &node);
  } catch (const Damage& damage) {
    refuse("its node_def is damaged: {}", damage.what());
  }
}

/// They exist only for tensors that no target has.
Operands member_layer(Builder& /*b*/, const LayerCall& /*layer*/) {
  throw refusal_of_built_in("a member of a ragged or sparse tensor");
}

}  // namespace

void register_tensorflow_layers(Registry& layers) {
  const auto traits = [](std::string_view limits) {
    return LayerTraits{.autocasts = false, .only_keras2 = true, .limits = limits};
  };
  layers.add({"TFOpLambda", "SlicingOpLambda"}, function_layer,
             traits("the functions listed below"));
  layers.add("TensorFlowOpLayer", node_layer, traits("the TensorFlow ops listed above"));
  layers.add({"InstanceProperty", "InstanceMethod", "ClassMethod"}, member_layer,
             traits("refused: ragged and sparse tensors"));
}

}  // namespace tensorferry::keras
