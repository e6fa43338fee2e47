#include "import/onnx/registry.h"

#include <stdexcept>

#include "import/onnx/operands.h"

namespace tensorferry::onnx {
namespace {

/// A later one could change what any op means.
constexpr int64_t kNewestKnownOpset = 29;

}  // namespace

// One for each file in ops/.
using OpFamily = void(Registry& ops);
OpFamily register_activations;
OpFamily register_attention;
OpFamily register_boxes;
OpFamily register_block_weights;
OpFamily register_control_flow;
OpFamily register_convolutions;
OpFamily register_creation;
OpFamily register_elementwise;
OpFamily register_features;
OpFamily register_fused_attention;
OpFamily register_fused_layers;
OpFamily register_indexing;
OpFamily register_integer_products;
OpFamily register_losses;
OpFamily register_normalization;
OpFamily register_packing;
OpFamily register_pooling;
OpFamily register_products;
OpFamily register_quantization;
OpFamily register_recurrent;
OpFamily register_reductions;
OpFamily register_resize;
OpFamily register_sampling;
OpFamily register_sequences;
OpFamily register_shapes;
OpFamily register_signal;
OpFamily register_slicing;

const Registry& registry() {
  static const Registry kRegistry = [] {
    Registry ops;
    register_activations(ops);
    register_attention(ops);
    register_boxes(ops);
    register_block_weights(ops);
    register_control_flow(ops);
    register_convolutions(ops);
    register_creation(ops);
    register_elementwise(ops);
    register_features(ops);
    register_fused_attention(ops);
    register_fused_layers(ops);
    register_indexing(ops);
    register_integer_products(ops);
    register_losses(ops);
    register_normalization(ops);
    register_packing(ops);
    register_pooling(ops);
    register_products(ops);
    register_quantization(ops);
    register_recurrent(ops);
    register_reductions(ops);
    register_resize(ops);
    register_sampling(ops);
    register_sequences(ops);
    register_shapes(ops);
    register_signal(ops);
    register_slicing(ops);
    return ops;
  }();
  return kRegistry;
}

void Registry::add(std::string_view name, Translator translate, OpTraits traits) {
  if (!entries_.emplace(name, OpEntry{std::move(translate), std::move(traits)}).second) {
    throw std::logic_error(std::string(name) + " is registered twice");
  }
}

const OpEntry* Registry::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

Operands OpEntry::apply(const SourceNode& node, std::string_view domain) const {
  if (node.opset() < traits.since || (domain.empty() && node.opset() > kNewestKnownOpset)) {
    throw Refusal(fmt::format("is not supported in opset {}", node.opset()),
                  fmt::format("export the model with an opset from 7 to {}", kNewestKnownOpset));
  }
  for (const Operand& operand : node.operands()) {
    require(traits.takes_narrow || !narrow_type_of(operand), "is not supported for {}",
            operand.name);
  }
  Operands results = translate(node.import().builder(), node);
  node.require_all_read(traits.harmless);
  for (int64_t position = std::ssize(results); position < node.output_count(); ++position) {
    require(!node.wants_output(position), "result {} is not supported", position);
  }
  return results;
}

std::string qualified_name(const StoredNode& node) {
  return fmt::format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.op_type);
}

Refusal refusal_of_unknown(const StoredNode& node) {
  if (node.domain == "com.microsoft.nchwc" || node.op_type == "EPContext") {
    return Refusal("ONNX Runtime wrote this op for one kind of processor",
                   "convert the model as it was before ONNX Runtime optimized it");
  }
  return Refusal("this op is not supported");
}

}  // namespace tensorferry::onnx
