#include "formats/mlir/bytecode/vhlo.h"

#include <algorithm>

#include "support/text.h"

namespace tensorferry::mlir {
namespace {

/// An op has the attributes of every row that names it.
struct VhloRow {
  std::string_view ops;
  std::string_view attributes;
};

// clang-format off
constexpr VhloRow kVhloRows[] = {
    {"batch_norm_grad_v1 batch_norm_inference_v1 batch_norm_training_v1", "epsilon feature_index"},
    {"broadcast_in_dim_v1 dynamic_broadcast_in_dim_v1", "broadcast_dimensions"},
    {"broadcast_v1", "broadcast_sizes"},
    {"call_v1", "callee"},
    {"cbrt_v2 cosine_v2 exponential_v2 exponential_minus_one_v2 log_v2 log_plus_one_v2 logistic_v2 "
     "rsqrt_v2 sine_v2 sqrt_v2 tan_v2 tanh_v2", "result_accuracy"},
    {"cholesky_v1", "lower"},
    {"compare_v1", "compare_type comparison_direction"},
    {"composite_v1 composite_v2", "name composite_attributes decomposition version"},
    {"concatenate_v1 get_dimension_size_v1 set_dimension_size_v1", "dimension"},
    {"constant_v1", "value"},
    {"convolution_v1 dynamic_conv_v1 dynamic_conv_v2",
     "window_strides lhs_dilation rhs_dilation window_reversal feature_group_count "
     "batch_group_count precision_config input_batch_dimension input_feature_dimension "
     "input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension "
     "kernel_spatial_dimensions output_batch_dimension output_feature_dimension "
     "output_spatial_dimensions"},
    {"convolution_v1 dynamic_conv_v1", "padding"},
    {"custom_call_v1 custom_call_v2",
     "call_target_name has_side_effect backend_config api_version called_computations "
     "operand_layouts result_layouts output_operand_aliases"},
    {"custom_call_v2", "result_tilings"},
    {"dot_v1 dot_general_v1 dot_general_v2", "precision_config"},
    {"dot_general_v1 dot_general_v2",
     "lhs_batching_dimensions rhs_batching_dimensions lhs_contracting_dimensions "
     "rhs_contracting_dimensions"},
    {"dot_general_v2",
     "lhs_precision_type rhs_precision_type accumulation_type lhs_component_count "
     "rhs_component_count num_primitive_operations allow_imprecise_accumulation"},
    {"dynamic_broadcast_in_dim_v1", "known_expanding_dimensions known_nonexpanding_dimensions"},
    {"dynamic_iota_v1 iota_v1", "iota_dimension"},
    {"dynamic_slice_v1 gather_v1 gather_v2", "slice_sizes"},
    {"einsum_v1 unary_einsum_v1", "einsum_config"},
    {"fft_v1", "fft_type fft_length"},
    {"func_v1", "sym_name sym_visibility function_type arg_attrs res_attrs"},
    {"gather_v1 gather_v2 dynamic_gather_v1 dynamic_gather_v2",
     "offset_dims collapsed_slice_dims start_index_map index_vector_dim indices_are_sorted"},
    {"gather_v2 dynamic_gather_v2", "operand_batching_dims start_indices_batching_dims"},
    {"get_tuple_element_v1", "index"},
    {"map_v1 reduce_v1 reverse_v1", "dimensions"},
    {"pad_v1", "edge_padding_low edge_padding_high interior_padding"},
    {"reduce_precision_v1", "exponent_bits mantissa_bits"},
    {"reduce_window_v1 select_and_scatter_v1", "window_dimensions window_strides padding"},
    {"reduce_window_v1", "base_dilations window_dilations"},
    {"rng_bit_generator_v1", "rng_algorithm"},
    {"rng_v1", "rng_distribution"},
    {"scatter_v1 scatter_v2",
     "update_window_dims inserted_window_dims scatter_dims_to_operand_dims index_vector_dim "
     "indices_are_sorted unique_indices"},
    {"scatter_v2", "input_batching_dims scatter_indices_batching_dims"},
    {"slice_v1", "start_indices limit_indices strides"},
    {"sort_v1", "dimension is_stable"},
    {"torch_index_select_v1", "dim batch_dims"},
    {"transpose_v1", "permutation"},
    {"triangular_solve_v1", "left_side lower unit_diagonal transpose_a"},
};
// clang-format on

}  // namespace

std::string name_without_version(std::string_view vhlo_op) {
  const std::string name(vhlo_op.substr(0, vhlo_op.rfind("_v")));
  return (name == "func" || name == "call" ? "func." : "stablehlo.") + name;
}

std::vector<std::string_view> vhlo_attribute_names(std::string_view vhlo_op) {
  std::vector<std::string_view> names;
  for (const auto& [ops, attributes] : kVhloRows) {
    if (ops.find(vhlo_op) == ops.npos || std::ranges::count(split(ops, ' '), vhlo_op) == 0)
      continue;
    std::ranges::copy(split(attributes, ' '), std::back_inserter(names));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace tensorferry::mlir
