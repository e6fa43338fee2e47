#include "export/common/speculation.h"

#include <algorithm>
#include <unordered_map>

#include "ir/axes.h"
#include "ir/op_info.h"

namespace tensorferry {
namespace {

bool always_broadcasts(const Dims& from, const Dims& to) {
  return std::ranges::equal(left_padded(from, std::ssize(to)), to,
                            [](Dim own, Dim wanted) { return own == 1 || own == wanted; });
}

bool always_lies_inside(const Node& slice) {
  const auto& [start, size, step] = slice.as<SliceAttrs>();
  return std::ranges::all_of(axis_range(0, std::ssize(start)), [&](int64_t axis) {
    const Dim last = start[axis] + (size[axis] - 1) * step[axis];
    return always_le(0, start[axis]) && always_lt(last, slice.input(0).dim(axis));
  });
}

bool always_joins(const Node& concat) {
  const Dims& shape = concat.type().shape;
  const Ints others = other_axes({concat.as<AxisAttrs>().axis}, std::ssize(shape));
  return std::ranges::all_of(concat.inputs, [&](Value piece) {
    return pick(piece.shape(), others) == pick(shape, others);
  });
}

/// Whether the node's sizes fit together whatever they are.
bool fits_every_size(const Node& node) {
  if (!node.regions.empty() || node.op == Op::kBind || node.op == Op::kAssume) return false;
  const Dims& shape = node.type().shape;
  if (!std::ranges::all_of(shape, [](Dim size) { return always_le(0, size); })) return false;
  if (node.is(Trait::kElementwise) || node.op == Op::kBroadcast) {
    return std::ranges::all_of(node.inputs,
                               [&](Value x) { return always_broadcasts(x.shape(), shape); });
  }
  switch (node.op) {
    case Op::kSlice:
      return always_lies_inside(node);
    case Op::kConcat:
      return always_joins(node);
    case Op::kReshape:
      return node.input(0).size() == product(shape);
    case Op::kMatMul:
      return node.input(0).dim(-1) == node.input(1).dim(-2);
    case Op::kTopK:
      return always_le(shape.back(), node.input(0).dim(-1));
    case Op::kScatterNd:
      return is_static(node.input(0).shape()) || node.input(1).dim(-1) == 1;
    case Op::kMirrorPad:
    case Op::kGatherElements:
    case Op::kGatherNd:
      return is_static(node.input(0).shape());
    default:
      return true;
  }
}

bool is_one_of(const Node& node, std::initializer_list<Op> ops) {
  return std::ranges::count(ops, node.op) > 0;
}

/// A gather or scatter that goes to index 0 unless it `is_taken`. An axis that may be empty gets a
/// spare element for that.
Value index_harmlessly(Builder& b, const Node& node, Values inputs, Value is_taken) {
  const Value x = inputs[0];
  if (inputs[1].constant() == nullptr || !is_static(x.shape())) {
    inputs[1] = b.select(is_taken, inputs[1], 0);
  }
  const int64_t axis = node.op == Op::kGather ? node.as<AxisAttrs>().axis : 0;
  if (x.rank() == 0 || always_lt(0, x.dim(axis))) return b.make(node.op, inputs, node.attrs);
  inputs[0] = b.pad_axis(x, axis, 0, 1);
  const Value result = b.make(node.op, inputs, node.attrs);
  return node.op == Op::kScatterNd ? b.slice_axis(result, axis, 0, x.dim(axis)) : result;
}

Values make_harmlessly(Builder& b, const Node& node, Values inputs, Value is_taken) {
  if (is_one_of(node, {Op::kGather, Op::kGatherElements, Op::kGatherNd, Op::kScatterNd})) {
    return {index_harmlessly(b, node, std::move(inputs), is_taken)};
  }
  if (is_one_of(node, {Op::kDiv, Op::kRem, Op::kFloorDiv, Op::kFloorMod}) &&
      is_integer(data_dtype(node)) && node.input(1).constant() == nullptr) {
    inputs[1] = b.select(is_taken, inputs[1], 1);
  }
  return b.make_all(node.op, std::move(inputs), node.attrs);
}

}  // namespace

const Node* find_unsafe_node(const Region& region) {
  const auto found =
      std::ranges::find_if(region.nodes, [](const Node* node) { return !fits_every_size(*node); });
  return found == region.nodes.end() ? nullptr : *found;
}

Values speculate(Builder& b, const Region& region, const Values& arguments, Value is_taken) {
  std::unordered_map<Value, Value, ValueHash> copies;
  for (size_t i = 0; i < arguments.size(); ++i) copies[region.params[i]] = arguments[i];
  const auto copies_of = [&](Values values) {
    for (Value& value : values) {
      if (const auto found = copies.find(value); found != copies.end()) value = found->second;
    }
    return values;
  };
  for (const Node* node : region.nodes) {
    const Values results = make_harmlessly(b, *node, copies_of(node->inputs), is_taken);
    for (const Value result : node->results()) copies[result] = results[result.index];
  }
  return copies_of(region.results);
}

}  // namespace tensorferry
