// TensorLists, and TF1's TensorArrays. The content of an array travels in its flow, and its handle
// says only whether it may grow, or is a gradient. Complex elements are stored as pairs.
#include "import/common/variants.h"
#include "import/tf/constants.h"
#include "import/tf/ragged_variants.h"
#include "import/tf/registry.h"
#include "ir/axes.h"

namespace tensorferry::tf {
namespace {

bool is_array(const SourceNode& node) { return node.op().starts_with("TensorArray"); }

List list_in(Builder& b, const SourceNode& node) {
  return as_list(b, node.operand(is_array(node) ? node.input_count() - 1 : 0));
}

/// Such a handle is a number, where that of an array is a boolean.
bool is_array_gradient(const SourceNode& node) {
  return is_array(node) && node.input(0).dtype() != DType::kBool;
}

/// A write to a gradient is given the flow of the array itself. It starts from zeros, and the
/// graph adds up the flows of all such writes.
List writable_list(Builder& b, const SourceNode& node) {
  const List list = list_in(b, node);
  return is_array_gradient(node) ? list.zeroed() : list;
}

DataType element_type(const SourceNode& node) {
  return node.type(is_array(node) ? "dtype" : "element_dtype");
}

List readable_list(Builder& b, const SourceNode& node, const List::Hint& hint) {
  const DataType type = element_type(node);
  return list_in(b, node).filled(element_dtype(type), hint, is_complex(type) ? Dims{2} : Dims());
}

Operand as_read(Builder& b, const SourceNode& node, Value stored) {
  return is_complex(element_type(node)) ? from_pairs(b, stored) : stored;
}

List::Hint hint_in_attribute(const SourceNode& node, std::string_view attr) {
  const auto& shapes = node.list(attr).shapes;
  if (shapes.empty() || !shapes.front()) return {};
  return to_dims(*shapes.front());
}

/// The element shape that an op is told, in this operand if it has one.
List::Hint hint_of(Builder& b, const SourceNode& node, int64_t position) {
  if (is_array(node) || position >= node.input_count()) {
    return hint_in_attribute(node, "element_shape");
  }
  return List::hint_from(b, node.input(position));
}

Value index_in(Builder& b, const SourceNode& node) { return b.reshape(node.input(1), {}); }

bool may_grow(const SourceNode& node) {
  if (!is_array(node)) return node.flag("resize_if_index_out_of_bounds");
  return node.input(0).single_number() != 0.0;
}

// Making lists.

Operand reserve(Builder& b, const SourceNode& node) {
  const Dim length = node.op() == "EmptyTensorList" ? 0 : node.dim(1, {.lower = 0});
  const bool holds_rows = node.op() == "TensorListReserve" && lists_variants(node);
  return List::blank(b, holds_rows ? b.scalar(DType::kI32, -1) : node.input(0), length).operand();
}

Operands new_array(Builder& b, const SourceNode& node) {
  const List::Hint hint = hint_in_attribute(node, "element_shape");
  const Value declared = hint ? b.vector(*hint) : b.scalar(DType::kI32, -1);
  return {b.scalar(DType::kBool, node.flag("dynamic_size") ? 1 : 0),
          List::blank(b, declared, node.dim(0, {.lower = 0})).operand()};
}

Operands array_gradient(Builder& b, const SourceNode& node) {
  return {b.scalar(DType::kI32, 0), node.operand(1)};
}

Operand from_tensor(Builder& b, const SourceNode& node) {
  if (shape_of_packed_rows(b, node.operand(0))) return node.operand(0);
  const Value rows = to_pairs(b, node.operand(0));
  return List::blank(b, node.input(1), 0).written(b.iota(rows.dim(0)), rows, true).operand();
}

Operand scatter_into_new(Builder& b, const SourceNode& node) {
  const Dim length = node.input_count() > 3 ? max(node.dim(3), 0) : 0;
  return List::blank(b, node.input(2), length)
      .written(node.input(1), to_pairs(b, node.operand(0)), true)
      .operand();
}

Operand list_split(Builder& b, const SourceNode& node) {
  const List list = is_array(node) ? list_in(b, node) : List::blank(b, node.input(1), 0);
  return list.split_from(to_pairs(b, node.operand(is_array(node) ? 1 : 0)), node.input(2))
      .operand();
}

// Changing them.

Operand set_item(Builder& b, const SourceNode& node) {
  const Value item = to_pairs(b, node.operand(2));
  return writable_list(b, node).written(index_in(b, node), item, may_grow(node)).operand();
}

Operand scatter_into_list(Builder& b, const SourceNode& node) {
  return list_in(b, node).written(node.input(2), to_pairs(b, node.operand(1)), true).operand();
}

Operand scatter_into_array(Builder& b, const SourceNode& node) {
  const Value items = to_pairs(b, node.operand(2));
  const Combine combine = is_array_gradient(node) ? Combine::kAdd : Combine::kReplace;
  return writable_list(b, node).written(node.input(1), items, may_grow(node), combine).operand();
}

Operand push_back(Builder& b, const SourceNode& node) {
  const Operand& item = node.operand(1);
  return pushed(b, node.operand(0), item.is_data() ? to_pairs(b, item) : item);
}

Operands pop_back(Builder& b, const SourceNode& node) {
  const List::Hint hint = hint_of(b, node, 1);
  const Operand& list = node.operand(0);
  const bool is_ready = is_bundle(list) || element_type(node) == DataType::kVariant;
  const auto [rest, item] =
      popped(b, is_ready ? list : readable_list(b, node, hint).operand(), hint);
  return {rest, item.is_data() ? as_read(b, node, item.tensor()) : item};
}

Operand list_resize(Builder& b, const SourceNode& node) {
  return list_in(b, node).resized(node.dim(1, {.lower = 0})).operand();
}

// Reading them.

Operand get_item(Builder& b, const SourceNode& node) {
  if (shape_of_packed_rows(b, node.operand(0)))
    return list_in(b, node).element(index_in(b, node), {});
  const List::Hint hint = hint_of(b, node, 2);
  return as_read(b, node, readable_list(b, node, hint).element(index_in(b, node), hint));
}

Operand list_gather(Builder& b, const SourceNode& node) {
  const List::Hint hint = hint_of(b, node, 2);
  return as_read(b, node, readable_list(b, node, hint).selected(node.input(1)).stacked(hint));
}

Operand stack(Builder& b, const SourceNode& node) {
  const int64_t count = node.integer("num_elements", -1);
  if (lists_variants(node)) return node.operand(0);
  const List::Hint hint = hint_of(b, node, 1);
  const Value rows = readable_list(b, node, hint).stacked(hint);
  Dims shape = rows.shape();
  if (count >= 0) shape.front() = count;
  return as_read(b, node, b.assume(rows, shape));
}

Operands list_concat(Builder& b, const SourceNode& node) {
  List::Hint hint = hint_of(b, node, 1);
  if (const List::Hint rest = hint_in_attribute(node, "element_shape_except0")) {
    hint = chain({-1}, *rest);
  }
  const bool has_sizes = node.op() == "TensorListConcatV2" && node.input(2).size() != 0;
  // With those, or without elements, their first size does not matter.
  if (hint && !hint->empty() && (has_sizes || list_in(b, node).length() == 0)) hint->front() = 0;
  const List list = readable_list(b, node, hint);
  const Values results =
      (has_sizes ? list.with_leading_sizes(node.input(2)) : list).concatenated(hint);
  return {as_read(b, node, results[0]), results[1]};
}

Value length(Builder& b, const SourceNode& node) {
  return b.scalar(DType::kI32, list_length(b, node.operand(is_array(node) ? 1 : 0)));
}

Value element_shape(Builder& b, const SourceNode& node) {
  return b.cast(list_in(b, node).declared(), node.dtype("shape_type"));
}

Operands close_array(Builder& /*b*/, const SourceNode& /*node*/) { return {}; }

}  // namespace

void register_list_ops(Registry& ops) {
  const OpTraits stores{.limits = "the elements are tensors of one rank"};
  ops.add({"EmptyTensorList", "TensorListReserve"}, reserve);
  ops.add("TensorArrayV3", new_array, {.outputs = "handle flow"});
  ops.add("TensorArrayGradV3", array_gradient, {.outputs = "grad_handle flow_out"});
  ops.add("TensorListFromTensor", from_tensor);
  ops.add({"TensorListScatter", "TensorListScatterV2"}, scatter_into_new);
  ops.add({"TensorListSplit", "TensorArraySplitV3"}, list_split);
  ops.add({"TensorListSetItem", "TensorArrayWriteV3"}, set_item, stores);
  ops.add("TensorListScatterIntoExistingList", scatter_into_list, stores);
  ops.add("TensorArrayScatterV3", scatter_into_array, stores);
  ops.add("TensorListPushBack", push_back,
          {.limits = "the elements have one rank; lists and optionals can only be popped again"});
  ops.add("TensorListPopBack", pop_back, {.outputs = "output_handle tensor"});
  ops.add("TensorListResize", list_resize);
  ops.add({"TensorListGetItem", "TensorArrayReadV3"}, get_item);
  ops.add({"TensorListGather", "TensorArrayGatherV3"}, list_gather);
  ops.add("TensorListStack", stack);
  ops.add({"TensorListConcat", "TensorListConcatV2"}, list_concat, {.outputs = "tensor lengths"});
  ops.add("TensorArrayConcatV3", list_concat, {.outputs = "value lengths"});
  ops.add({"TensorListLength", "TensorArraySizeV3"}, length);
  ops.add("TensorListElementShape", element_shape);
  ops.add("TensorArrayCloseV3", close_array);
}

}  // namespace tensorferry::tf
