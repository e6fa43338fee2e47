#include "export/common/branches.h"

#include <algorithm>
#include <unordered_map>

#include "ir/axes.h"
#include "ir/op_info.h"
#include "support/errors.h"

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

/// Whether the node's sizes fit together even where the condition of its branch is false.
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
    case Op::kGather:
      return always_lt(0, node.input(0).dim(node.as<AxisAttrs>().axis));
    case Op::kMirrorPad:
    case Op::kGatherElements:
    case Op::kGatherNd:
    case Op::kScatterNd:
      return is_static(node.input(0).shape());
    default:
      return true;
  }
}

/// What the node's second operand can be without harm, if it holds indices or integer divisors.
std::optional<int64_t> harmless_operand(const Node& node) {
  if (node.inputs.size() < 2 || node.input(1).constant() != nullptr) return std::nullopt;
  switch (node.op) {
    case Op::kGather:
    case Op::kGatherElements:
    case Op::kGatherNd:
    case Op::kScatterNd:
      return 0;
    case Op::kDiv:
    case Op::kRem:
    case Op::kFloorDiv:
    case Op::kFloorMod:
      return is_integer(data_dtype(node)) ? std::optional(1) : std::nullopt;
    default:
      return std::nullopt;
  }
}

/// The results of the branch, computed whether or not it `is_taken`.
Values speculate(Builder& b, const Region& branch, Value is_taken) {
  std::unordered_map<Value, Value, ValueHash> copies;
  const auto copies_of = [&](Values values) {
    for (Value& value : values) {
      if (const auto found = copies.find(value); found != copies.end()) value = found->second;
    }
    return values;
  };
  for (const Node* node : branch.nodes) {
    if (!fits_every_size(*node)) {
      throw Refusal(fmt::format("the runtime computes both branches, and '{}' could fail in the "
                                "one that is not taken",
                                node->origin->name),
                    "if that is for an open size, fix it with --shape; or cut the branch away "
                    "with --inputs or --outputs");
    }
    Values inputs = copies_of(node->inputs);
    if (const auto harmless = harmless_operand(*node)) {
      inputs[1] = b.select(is_taken, inputs[1], *harmless);
    }
    const Values results = b.make_all(node->op, inputs, node->attrs);
    for (const Value result : node->results()) copies[result] = results[result.index];
  }
  return copies_of(branch.results);
}

Value choose(Builder& b, Value condition, Value yes, Value no) {
  if (yes.shape() == no.shape()) return b.select(condition, yes, no);
  const Dim is_no = b.dims_of(b.cast(~condition, DType::kI64), {0, 1}).front();
  Dims shape;
  for (int64_t axis = 0; axis < yes.rank(); ++axis) {
    shape.push_back(b.opaque_size(yes.dim(axis) + is_no * (no.dim(axis) - yes.dim(axis))));
  }
  const Value both = b.concat({b.flatten(yes), b.flatten(no)}, 0);
  return b.reshape(b.slice_axis(both, 0, is_no * yes.size(), product(shape)), shape);
}

}  // namespace

Values select_branches(Builder& b, const Node& node) {
  const Value condition = node.input(0);
  Values results = speculate(b, node.regions[0], condition);
  const Values others = speculate(b, node.regions[1], ~condition);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = choose(b, condition, results[i], others[i]);
  }
  return results;
}

}  // namespace tensorferry
