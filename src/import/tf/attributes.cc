#include "import/tf/attributes.h"

#include <algorithm>

#include "formats/tf/op_defs.h"

namespace tensorferry::tf {
namespace {

struct HarmlessAttr {
  std::string_view attr;
  /// A part of the name of the ops that it holds for; empty for all.
  std::string_view op = {};
};

// clang-format off
constexpr HarmlessAttr kHarmlessAttrs[] = {
    // Operands carry their own types. Tools that change a node's op leave these behind.
    {"T"}, {"U"}, {"dtype"}, {"element_dtype"}, {"elem_type"}, {"internal_type", "SparseCross"},
    // They choose a device, a kernel or a schedule.
    {"allowed_devices"}, {"config"}, {"config_proto"}, {"device"}, {"executor_type"},
    {"parallel_iterations"}, {"preferred_shard"}, {"use_cudnn_on_gpu"}, {"use_locking"},
    {"a_is_sparse"}, {"b_is_sparse"}, {"swap_memory"},
    // They size the memory of a table.
    {"initial_num_buckets"}, {"max_load_factor"},
    // It allows less precision than we use.
    {"precision_config"},
    // They matter only to gradients.
    {"grad_a"}, {"grad_b"}, {"grad_x"}, {"grad_y"}, {"sparse_gradient"},
    // They add checks, which change no result that TensorFlow gives.
    {"validate_indices"}, {"validate_shape"}, {"clear_after_read"}, {"identical_element_shapes"},
    // Promises about shapes that the operands settle.
    {"output_shapes"}, {"shape", "Placeholder"},
    {"element_shape_except0"},
    // Names and text for logs.
    {"debug_name"}, {"tensor_array_name"}, {"stack_name"}, {"message"}, {"summarize"},
    {"first_n", "Print"}, {"end", "Print"}, {"output_stream", "Print"},
    // The edges tell which loop a node is in, and whether it changes there.
    {"frame_name", "Enter"}, {"is_constant", "Enter"},
    // The indices say all that the window would.
    {"ksize", "GradWithArgmax"}, {"strides", "GradWithArgmax"}, {"padding", "GradWithArgmax"},
    // Each gradient of an array travels in a flow of its own.
    {"source", "TensorArrayGrad"},
    // Random numbers follow TensorFlow's distributions, but not its streams.
    {"seed"}, {"seed2"},
    // Sorted is one of the orders that `sorted=False` allows.
    {"sorted", "TopK"},
    // The operands are counted, and a fused batch normalization is refused.
    {"num_args", "Fused"}, {"epsilon", "FusedConv"}, {"epsilon", "FusedDepthwise"},
    {"epsilon", "FusedMatMul"},
    // A feature list that is missing is fed as one of no steps.
    {"feature_list_dense_missing_assumed_empty"},
    // They apply to only some types, or some columns, and are read for those.
    {"Truncate", "Cast"}, {"offset", "FromTextFile"},
};
// clang-format on

}  // namespace

bool is_harmless(std::string_view op, std::string_view attr) {
  // An underscore marks the annotations of TensorFlow's passes, which are no part of an op.
  return attr.starts_with('_') || describes_tensors(op, attr) ||
         std::ranges::any_of(kHarmlessAttrs, [&](const HarmlessAttr& harmless) {
           return harmless.attr == attr && op.find(harmless.op) != std::string_view::npos;
         });
}

void require_attributes_read(const SourceNode& node) {
  for (const auto& [name, value] : node.def().attrs) {
    if (node.was_read(name) || is_harmless(node.op(), name)) continue;
    const std::string given = spelling_of(value);
    const auto usual = default_spelling(node.op(), name);
    // Python adds an empty attribute to a node whenever a script looks for one that is not there.
    if (given == usual || (given.empty() && value.types.empty() && value.strings.empty())) continue;
    if (usual)
      refuse("its attribute '{}' is supported only as '{}', not '{}'", name, *usual, given);
    refuse("its attribute '{}' is unknown to this version of tensorferry", name);
  }
}

}  // namespace tensorferry::tf
