#include "import/stablehlo/registry.h"

namespace tensorferry::stablehlo {

// Each file in ops/ has one of these.
void register_annotation_ops(Registry& ops);
void register_batch_norm_ops(Registry& ops);
void register_broadcast_ops(Registry& ops);
void register_chlo_ops(Registry& ops);
void register_control_flow_ops(Registry& ops);
void register_elementwise_ops(Registry& ops);
void register_fourier_ops(Registry& ops);
void register_generator_ops(Registry& ops);
void register_indexing_ops(Registry& ops);
void register_linear_algebra_ops(Registry& ops);
void register_movement_ops(Registry& ops);
void register_product_ops(Registry& ops);
void register_reduction_ops(Registry& ops);

void Registry::add(std::string name, Translator translate, OpTraits traits) {
  entries_.emplace(std::move(name), OpEntry{std::move(translate), std::move(traits)});
}

const OpEntry* Registry::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

const Registry& registry() {
  static const Registry kRegistry = [] {
    Registry ops;
    register_annotation_ops(ops);
    register_batch_norm_ops(ops);
    register_broadcast_ops(ops);
    register_chlo_ops(ops);
    register_control_flow_ops(ops);
    register_elementwise_ops(ops);
    register_fourier_ops(ops);
    register_generator_ops(ops);
    register_indexing_ops(ops);
    register_linear_algebra_ops(ops);
    register_movement_ops(ops);
    register_product_ops(ops);
    register_reduction_ops(ops);
    return ops;
  }();
  return kRegistry;
}

}  // namespace tensorferry::stablehlo
