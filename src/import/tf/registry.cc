#include "import/tf/registry.h"

#include <stdexcept>

#include "import/tf/attributes.h"

namespace tensorferry::tf {

// One for each file in ops/.
void register_activation_gradient_ops(Registry& ops);
void register_audio_ops(Registry& ops);
void register_cast_ops(Registry& ops);
void register_color_ops(Registry& ops);
void register_complex_ops(Registry& ops);
void register_control_flow_ops(Registry& ops);
void register_convolution_ops(Registry& ops);
void register_cross_entropy_ops(Registry& ops);
void register_ctc_ops(Registry& ops);
void register_cudnn_ops(Registry& ops);
void register_cross_ops(Registry& ops);
void register_cumulative_ops(Registry& ops);
void register_decoder_ops(Registry& ops);
void register_diagonal_ops(Registry& ops);
void register_einsum_ops(Registry& ops);
void register_elementwise_ops(Registry& ops);
void register_example_ops(Registry& ops);
void register_fake_quantization_ops(Registry& ops);
void register_fourier_ops(Registry& ops);
void register_fused_ops(Registry& ops);
void register_gather_ops(Registry& ops);
void register_graph_ops(Registry& ops);
void register_inplace_ops(Registry& ops);
void register_linear_algebra_ops(Registry& ops);
void register_list_ops(Registry& ops);
void register_matmul_ops(Registry& ops);
void register_normalization_ops(Registry& ops);
void register_optimizer_ops(Registry& ops);
void register_optional_ops(Registry& ops);
void register_pooling_ops(Registry& ops);
void register_ragged_ops(Registry& ops);
void register_ragged_variant_ops(Registry& ops);
void register_random_ops(Registry& ops);
void register_recurrent_ops(Registry& ops);
void register_recurrent_gradient_ops(Registry& ops);
void register_reduction_ops(Registry& ops);
void register_resize_ops(Registry& ops);
void register_search_ops(Registry& ops);
void register_segment_ops(Registry& ops);
void register_sequence_ops(Registry& ops);
void register_set_ops(Registry& ops);
void register_shape_ops(Registry& ops);
void register_slicing_ops(Registry& ops);
void register_sparse_ops(Registry& ops);
void register_sparse_math_ops(Registry& ops);
void register_spatial_ops(Registry& ops);
void register_special_function_ops(Registry& ops);
void register_stateless_random_ops(Registry& ops);
void register_stack_ops(Registry& ops);
void register_string_ops(Registry& ops);
void register_suppression_ops(Registry& ops);
void register_table_ops(Registry& ops);
void register_token_ops(Registry& ops);
void register_unicode_ops(Registry& ops);
void register_variable_ops(Registry& ops);
void register_warping_ops(Registry& ops);
void register_xla_call_module_ops(Registry& ops);
void register_xla_product_ops(Registry& ops);
void register_xla_reduction_ops(Registry& ops);
void register_xla_slice_ops(Registry& ops);

const Registry& registry() {
  static const Registry kRegistry = [] {
    Registry ops;
    register_activation_gradient_ops(ops);
    register_audio_ops(ops);
    register_cast_ops(ops);
    register_color_ops(ops);
    register_complex_ops(ops);
    register_control_flow_ops(ops);
    register_convolution_ops(ops);
    register_cross_entropy_ops(ops);
    register_ctc_ops(ops);
    register_cudnn_ops(ops);
    register_cross_ops(ops);
    register_cumulative_ops(ops);
    register_decoder_ops(ops);
    register_diagonal_ops(ops);
    register_einsum_ops(ops);
    register_elementwise_ops(ops);
    register_example_ops(ops);
    register_fake_quantization_ops(ops);
    register_fourier_ops(ops);
    register_fused_ops(ops);
    register_gather_ops(ops);
    register_graph_ops(ops);
    register_inplace_ops(ops);
    register_linear_algebra_ops(ops);
    register_list_ops(ops);
    register_matmul_ops(ops);
    register_normalization_ops(ops);
    register_optimizer_ops(ops);
    register_optional_ops(ops);
    register_pooling_ops(ops);
    register_ragged_ops(ops);
    register_ragged_variant_ops(ops);
    register_random_ops(ops);
    register_recurrent_ops(ops);
    register_recurrent_gradient_ops(ops);
    register_reduction_ops(ops);
    register_resize_ops(ops);
    register_search_ops(ops);
    register_segment_ops(ops);
    register_sequence_ops(ops);
    register_set_ops(ops);
    register_shape_ops(ops);
    register_slicing_ops(ops);
    register_sparse_ops(ops);
    register_sparse_math_ops(ops);
    register_spatial_ops(ops);
    register_special_function_ops(ops);
    register_stateless_random_ops(ops);
    register_stack_ops(ops);
    register_string_ops(ops);
    register_suppression_ops(ops);
    register_table_ops(ops);
    register_token_ops(ops);
    register_unicode_ops(ops);
    register_variable_ops(ops);
    register_warping_ops(ops);
    register_xla_call_module_ops(ops);
    register_xla_product_ops(ops);
    register_xla_reduction_ops(ops);
    register_xla_slice_ops(ops);
    ops.check_attributes();
    return ops;
  }();
  return kRegistry;
}

Operands OpEntry::apply(Builder& b, const SourceNode& node) const {
  const bool is_complex = any_is_complex(node.operands());
  const auto on_reals = [&](Operands reals) {
    return translate(b, {node, node.def(), std::move(reals)});
  };
  Operands results = is_complex && translate_complex ? translate_complex(b, node)
                     : is_complex && traits.partwise ? for_each_part(node.operands(), on_reals)
                                                     : translate(b, node);
  if (checks_attributes) require_attributes_read(node);
  return results;
}

void Registry::add(std::string_view op, Translator translate, OpTraits traits) {
  OpEntry& entry = entries_[op];
  if (entry.translate) throw std::logic_error(std::string(op) + " is registered twice");
  entry.translate = std::move(translate);
  entry.traits = traits;
}

void Registry::add(std::initializer_list<std::string_view> ops, const Translator& translate,
                   OpTraits traits) {
  for (const std::string_view op : ops) add(op, translate, traits);
}

void Registry::add_complex(std::initializer_list<std::string_view> ops,
                           const Translator& translate) {
  for (const std::string_view op : ops) entries_[op].translate_complex = translate;
}

void Registry::check_attributes() {
  for (auto& [op, entry] : entries_) entry.checks_attributes = true;
}

const OpEntry* Registry::find(std::string_view op) const {
  const auto found = entries_.find(op);
  return found == entries_.end() || !found->second.translate ? nullptr : &found->second;
}

}  // namespace tensorferry::tf
