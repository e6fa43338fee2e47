// The part of the emitter that keeps the shapes of tensors in a form that TVM can compare.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "export/onnx/profiles/tvm/emitter.h"
#include "export/onnx/profiles/tvm/rules.h"
#include "ir/axes.h"

namespace tensorferry::onnx::tvm {
namespace {

bool has_open_shape(Value x) { return !is_static(x.shape()); }

/// TVM asks of each copy whether it is a reshape, and may fail an assertion on a result whose first
/// open size is a sum and follows a fixed one above 1. This is that first size, whatever its form.
std::optional<Dim> fragile_size(const Dims& shape) {
  bool follows_fixed = false;
  for (const Dim size : shape) {
    if (!size.is_constant()) return follows_fixed ? std::optional(size) : std::nullopt;
    follows_fixed = follows_fixed || size != 1;
  }
  return std::nullopt;
}

/// A minimum or a maximum is spelt as one.
bool may_be_sum(Dim size) {
  const Atom* atom = size.as_atom();
  return atom == nullptr || atom->kind == Atom::Kind::kMin || atom->kind == Atom::Kind::kMax;
}

bool is_symbol(Dim size) {
  return size.as_atom() != nullptr && size.as_atom()->kind == Atom::Kind::kSymbol;
}

bool needs_our_spelling(const Node& node) {
  if (node.op == Op::kBroadcast) return true;
  if (node.is(Trait::kMovesData) && node.op != Op::kReshape && fragile_size(node.type().shape))
    return true;
  return node.op != Op::kGather && std::ranges::count_if(node.inputs, has_open_shape) > 1;
}

/// Whether the op keeps the axes of its first operand, and computes new sizes for some.
bool resizes_axes(Op op) {
  constexpr std::array kOps{Op::kAssume,  Op::kAvgPool,   Op::kConcat, Op::kConv,
                            Op::kMaxPool, Op::kMirrorPad, Op::kPad,    Op::kConvTranspose,
                            Op::kSlice,   Op::kTile};
  return std::ranges::count(kOps, op) > 0;
}

/// Whether TVM works out this size of the node's result from open ones.
bool is_worked_out(const Node& node, int64_t axis) {
  const Dim size = node.type().shape[axis];
  if (size == node.input(0).dim(axis)) return false;
  if (node.op == Op::kSlice && !node.as<SliceAttrs>().start[axis].is_constant()) return true;
  const auto is_open = [&](Value x) { return !x.dim(axis).is_constant(); };
  return !size.is_constant() || is_open(node.input(0)) ||
         (node.op == Op::kConcat && std::ranges::any_of(node.inputs, is_open));
}

}  // namespace

SymbolicEmitter::SymbolicEmitter(const Graph& graph, int opset, const Profile& profile,
                                 const RuleTable<Rule>& rules)
    : Emitter(graph, opset, profile, rules) {
  bool has_multiple = false;
  for (const Value input : graph.main.params) {
    for (const Dim size : input.shape()) {
      symbols_.insert(size.symbols().begin(), size.symbols().end());
      has_multiple = has_multiple || (!size.is_constant() && size.as_atom() == nullptr);
    }
  }
  for_each_node(graph.main, [&](const Node& op) {
    for (const Type& type : op.types) {
      const auto fragile = fragile_size(type.shape);
      if (fragile && may_be_sum(*fragile)) variables_.try_emplace(*fragile);
    }
  });
  // TVM cannot know that a size is 32 times its own 32nd part.
  for (const Value input : graph.main.params) {
    misspelt_[input] = has_multiple && has_open_shape(input);
  }
}

/// TVM cannot load an empty constant unless its first size is 0. Any other is cut from a full one.
Name SymbolicEmitter::own_constant(const Tensor& tensor) {
  const Ints& shape = tensor.shape();
  if (tensor.size() > 0 || shape.front() == 0) return Emitter::own_constant(tensor);
  const auto list = [&](const Ints& values) {
    return Emitter::own_constant(Tensor::of_ints(DType::kI64, {std::ssize(values)}, values));
  };
  const Name full = Emitter::own_constant(Tensor::of_ints(DType::kU8, Ints(shape.size(), 1), {0}));
  Ints ends;
  for (const int64_t length : shape) ends.push_back(std::min<int64_t>(length, 1));
  const Name empty = node("Slice", {full, list(Ints(shape.size(), 0)), list(ends)});
  return cast(node("Expand", {empty, list(shape)}), tensor.dtype());
}

void SymbolicEmitter::emit_node(const Node& op, Emit emit) {
  if (needs_our_spelling(op)) {
    for (const Value operand : op.inputs) {
      if (misspelt_.get(operand)) restate(operand);
    }
  }
  if (op.op == Op::kReshape) return emit_reshape(op);
  if (op.op == Op::kBroadcast) return emit_broadcast(op);
  if (op.op == Op::kBind) return emit_bind(op);
  if (op.op == Op::kSlice) {
    emit_slice(op);
  } else {
    Emitter::emit_node(op, emit);
  }
  if (op.op == Op::kAssume) check_assumption(op);
  for (const Value result : op.results()) {
    note_spelling(result);
    for (const Dim size : result.shape()) symbols_.insert(size.as_atom());
  }
}

void SymbolicEmitter::note_spelling(Value result) {
  const Node& op = *result.node;
  // The size of this one is a new variable to TVM, though it is that of the operand.
  if (op.op == Op::kUnique && result.index == 1) return restate(result);
  bool is_misspelt = op.op == Op::kIota || op.op == Op::kUnique ||
                     std::ranges::any_of(op.inputs, [&](Value x) { return misspelt_.get(x); });
  for (int64_t axis = 0; resizes_axes(op.op) && axis < result.rank(); ++axis) {
    if (!is_worked_out(op, axis)) continue;
    // Many ops need a fixed size as a number.
    if (result.dim(axis).is_constant()) return restate(result);
    is_misspelt = true;
  }
  misspelt_[result] = is_misspelt && has_open_shape(result);
}

void SymbolicEmitter::restate(Value value) {
  define(value, reshaped(name(value), value.shape()));
  misspelt_[value] = false;
}

/// TVM would spell a size of 0 or -1 in its own way, so each is given.
Name SymbolicEmitter::reshaped(const Name& x, const Dims& shape) {
  const bool may_be_empty = !is_static(shape) && opset() >= 14;
  return node("Reshape", {x, vector(shape)},
              may_be_empty ? Attributes{{"allowzero", 1}} : Attributes());
}

/// TVM's Reshape takes any number of elements, and reads them round and round.
void SymbolicEmitter::emit_reshape(const Node& op) {
  const Value x = op.input(0);
  if (const Dim excess = x.size() - product(op.type().shape); excess != 0) {
    require_zero(size(excess), fmt::format("{} must keep the number of elements", op.origin->name));
  }
  define({&op}, reshaped(name(x), op.type().shape));
}

/// With any open bound, TVM neither clamps the bounds nor counts negative ones from the end. For
/// a fragile size, an end is spelt from its start, so that their difference is the variable.
void SymbolicEmitter::emit_slice(const Node& op) {
  const auto& [start, length, step] = op.as<SliceAttrs>();
  Ints axes;
  Dims ends;
  for (int64_t axis = 0; axis < op.input(0).rank(); ++axis) {
    if (length[axis] == op.input(0).dim(axis)) continue;
    axes.push_back(axis);
    ends.push_back(start[axis] + length[axis] * step[axis]);
  }
  const auto end_from_start = [&](int64_t axis) {
    const Name span = combine_sizes(SizeOp::kMul, size(length[axis]), size(step[axis]));
    return as_vector(combine_sizes(SizeOp::kAdd, size(start[axis]), span));
  };
  Names spelt;
  if (fragile_size(length)) std::ranges::transform(axes, std::back_inserter(spelt), end_from_start);
  define({&op}, node("Slice", {name(op.input(0)), vector(pick(start, axes)),
                               spelt.empty() ? vector(ends) : join_sizes(spelt), fixed_sizes(axes),
                               fixed_sizes(pick(step, axes))}));
}

void SymbolicEmitter::check_assumption(const Node& op) {
  for (int64_t axis = 0; axis < op.input(0).rank(); ++axis) {
    const Dim assumed = op.type().shape[axis];
    if (is_symbol(assumed) && symbols_.insert(assumed.as_atom()).second) continue;
    if (const Dim actual = op.input(0).dim(axis); !is_same_size(actual, assumed)) {
      require_zero(size(actual - assumed),
                   fmt::format("axis {} of {} must be {}", axis, op.origin->name, assumed.str()));
    }
  }
}

/// TVM stretches only a size that it knows to be 1. One that may turn out so is gathered from.
void SymbolicEmitter::emit_broadcast(const Node& op) {
  const Dims& to = op.type().shape;
  Dims shape = op.input(0).shape();
  const int64_t added = std::ssize(to) - std::ssize(shape);
  Name x = name(op.input(0));
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Dim own = shape[axis];
    const Dim wanted = to[added + axis];
    if (own == 1 || own == wanted) continue;
    require_zero(combine_sizes(SizeOp::kMul, size(own - 1), size(own - wanted)),
                 fmt::format("axis {} of {} must broadcast", added + axis, op.origin->name));
    const Name places = node("Range", {size(0), size(wanted), size(1)});
    const Name count = own.is_constant() ? size(own) : as_tensor(size(own));
    x = node("Gather", {x, node("Mod", {places, count})}, {{"axis", axis}});
    shape[axis] = wanted;
  }
  if (shape != op.input(0).shape()) x = reshaped(x, shape);
  define({&op}, shape == to ? x : node("Expand", {x, vector(to)}));
}

}  // namespace tensorferry::onnx::tvm
