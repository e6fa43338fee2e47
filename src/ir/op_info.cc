#include "ir/op_info.h"

#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry {

// One for each file in ir/ops/, in an order in which a later one may add to an earlier one's ops.
void define_leaf_ops(OpTable& table);
void define_elementwise_ops(OpTable& table);
void define_bitcast_op(OpTable& table);
void define_math_decompositions(OpTable& table);
void define_integer_decompositions(OpTable& table);
void define_transcendental_decompositions(OpTable& table);
void define_movement_ops(OpTable& table);
void define_indexing_ops(OpTable& table);
void define_update_slice_op(OpTable& table);
void define_block_ops(OpTable& table);
void define_reduction_ops(OpTable& table);
void define_transformer_ops(OpTable& table);
void define_lookup_op(OpTable& table);
void define_text_ops(OpTable& table);
void define_recurrent_ops(OpTable& table);
void define_matmul_op(OpTable& table);
void define_fourier_op(OpTable& table);
void define_suppression_op(OpTable& table);
void define_resize_op(OpTable& table);
void define_convolution_ops(OpTable& table);
void define_patch_ops(OpTable& table);
void define_quantization_ops(OpTable& table);

namespace {

/// Of a list such as "x, bias?" or "parts...".
Arity arity_of(std::string_view list) {
  const size_t count = list.empty() ? 0 : std::ranges::count(list, ',') + 1;
  const bool is_open = list.find("...") != std::string_view::npos;
  return {count - std::ranges::count(list, '?'), is_open ? SIZE_MAX : count};
}

}  // namespace

void OpTable::define(Op op, std::string_view signature, Trait traits, std::string_view meaning,
                     const Behaviour& behaviour) {
  const size_t open = signature.find('(');
  const size_t close = signature.find(')');
  const std::string_view operands = signature.substr(open + 1, close - open - 1);
  const std::string_view results = close + 1 < signature.size() ? signature.substr(close + 1) : "y";
  OpInfo& info = (*this)[op] = {behaviour, signature, meaning, traits};
  info.name = signature.substr(0, open);
  info.operands = arity_of(operands);
  info.results = arity_of(results);
  for (uint32_t position = 0; const char letter : operands) {
    if (letter == ',') ++position;
    if (letter == ':') info.other_operands |= 1U << position;
    if (letter == '.' && !info.is_data(position)) info.other_operands |= ~0U << position;
  }
}

const OpInfo& info_of(Op op) {
  static OpTable table = [] {
    OpTable ops;
    for (const auto define : {define_leaf_ops,
                              define_elementwise_ops,
                              define_bitcast_op,
                              define_math_decompositions,
                              define_integer_decompositions,
                              define_transcendental_decompositions,
                              define_movement_ops,
                              define_indexing_ops,
                              define_update_slice_op,
                              define_block_ops,
                              define_reduction_ops,
                              define_transformer_ops,
                              define_lookup_op,
                              define_text_ops,
                              define_recurrent_ops,
                              define_matmul_op,
                              define_fourier_op,
                              define_suppression_op,
                              define_resize_op,
                              define_convolution_ops,
                              define_patch_ops,
                              define_quantization_ops}) {
      define(ops);
    }
    return ops;
  }();
  return table[op];
}

std::string_view name_of(Op op) { return info_of(op).name; }

bool has_trait(Op op, Trait traits) {
  return (static_cast<uint32_t>(info_of(op).traits) & static_cast<uint32_t>(traits)) != 0;
}

void check_signature(const Node& node) {
  const OpInfo& info = info_of(node.op);
  require(info.operands.allows(node.inputs.size()), "{} takes {} operands, not {}", info.name,
          std::clamp(node.inputs.size(), info.operands.least, info.operands.most),
          node.inputs.size());
  if (node.attrs.type() != info.attrs) {
    throw std::logic_error(
        fmt::format("{} is given the wrong attributes:{}", info.name, node.attrs.str()));
  }
}

void check_dtypes(const Node& node) {
  const OpInfo& info = info_of(node.op);
  const DType dtype = data_dtype(node);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!info.is_data(i) || node.input(i).dtype() == dtype) continue;
    refuse("the operands of {} are {} and {}", info.name, name_of(dtype),
           name_of(node.input(i).dtype()));
  }
}

DType data_dtype(const Node& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (info_of(node.op).is_data(i)) return node.input(i).dtype();
  }
  return node.type().dtype;
}

Dim reduced_count(const Node& node) {
  return product(pick(node.input(0).shape(), node.as<AxesAttrs>().axes));
}

}  // namespace tensorferry
