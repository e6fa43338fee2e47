#include "ir/families/indexing.h"

#include <set>

#include "export/onnx/rules.h"
#include "export/onnx/rules/indexing.h"
#include "ir/axes.h"
#include "ir/families/guarded.h"

namespace tensorferry::onnx {
namespace {

constexpr int kOpsetOfScatteredExtremes = 18;

Names emit_gather(Emitter& e, const Node& node) {
  return {e.node(find_rule(node.op)->kernel, e.names(node.inputs),
                 {{"axis", node.as<AxisAttrs>().axis}})};
}

/// Of each slice of strings, ONNX Runtime's Gather copies only the first.
Values adapt_gather(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const int64_t axis = node.as<AxisAttrs>().axis;
  if (x.dtype() != DType::kString || axis == x.rank() - 1) return {};
  return {gather_batched(b, x, node.input(1), axis, 0)};
}

Names emit_gather_nd(Emitter& e, const Node& node) {
  return {e.node("GatherND", e.names(node.inputs),
                 {{"batch_dims", node.as<GatherNdAttrs>().batch_dims}})};
}

/// The standard asks for at least one.
bool has_coordinates(const Node& node, DType /*dtype*/, int /*opset*/) {
  return node.input(1).dim(-1) != 0;
}

/// ONNX Runtime's ScatterND shares the updates among threads, which race wherever two go to one
/// place. Its ScatterElements takes them in order.
bool suits_scatter_nd(const Node& node) {
  const Value indices = node.input(1);
  const int64_t depth = indices.dim(-1).value();
  if (depth == 0) return false;
  if (indices.size() == depth || node.has(NodeFlag::kDistinctPlaces)) return true;
  if (indices.constant() == nullptr) return false;
  const Ints coordinates = indices.constant()->ints();
  std::set<Ints> places;
  for (int64_t at = 0; at < std::ssize(coordinates); at += depth) {
    if (!places.insert(part(coordinates, at, at + depth)).second) return false;
  }
  return true;
}

/// The standard forbids two replacements of one place, of which the last must win. So each row
/// finds the greatest number among its own and those of its updates, and fetches that one.
Values replace_by_gathering(Builder& b, const Node& node, int opset) {
  if (node.as<ScatterAttrs>().combine != Combine::kReplace || opset < kOpsetOfScatteredExtremes ||
      node.has(NodeFlag::kGuarded) || suits_scatter_nd(node)) {
    return {};
  }
  const auto [x, rows, updates] = as_row_scatter(b, node);
  const Values numbered{b.iota(x.dim(0)), b.unsqueeze(rows, -1), b.iota(rows.dim(0)) + x.dim(0)};
  const Value latest =
      make_guarded(b, node.op, numbered, ScatterAttrs{.combine = Combine::kMax}).front();
  return {b.reshape(b.gather(b.concat({x, updates}, 0), latest, 0), node.type().shape)};
}

Values adapt_scatter(Builder& b, const Node& node) {
  const Value indices = node.input(1);
  if (suits_scatter_nd(node)) return {};
  if (const Value summed = scatter_by_gathering(b, node)) return {summed};
  if (indices.rank() == 2 && indices.dim(1) == 1) return {};
  return {scatter_by_rows(b, node)};
}

Names emit_scatter(Emitter& e, const Node& node) {
  const Attributes attributes = scatter_attributes(node);
  Names inputs = e.names(node.inputs);
  if (suits_scatter_nd(node)) return {e.node("ScatterND", inputs, attributes)};
  const Value updates = node.input(2);
  const Dims column = chain({-1}, Dims(updates.rank() - 1, 1));
  if (updates.rank() != 2) inputs[1] = e.node("Reshape", {inputs[1], e.vector(column)});
  if (updates.rank() > 1) inputs[1] = e.node("Expand", {inputs[1], e.vector(updates.shape())});
  return {e.node("ScatterElements", inputs, attributes)};
}

/// The axes up to the last that the update does not fill become rows, so that only those which
/// change need an index.
Values update_by_scattering(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Value update = node.input(1);
  int64_t end = x.rank();
  while (end > 0 && update.dim(end - 1) == x.dim(end - 1)) --end;
  Value first = b.scalar(DType::kI64, 0);
  Value steps = first;
  for (int64_t axis = 0; axis < end; ++axis) {
    const Dim stride = product(part(x.shape(), axis + 1, end));
    first = first + b.cast(b.take(node.input(2), 0, axis), DType::kI64) * stride;
    steps = b.unsqueeze(steps, -1) + b.iota(update.dim(axis)) * stride;
  }
  const Values operands{b.reshape_axes(x, 0, end, {product(part(x.shape(), 0, end))}),
                        b.unsqueeze(steps, -1) + first, update};
  const Attrs distinct =
      Attrs(ScatterAttrs{.combine = Combine::kReplace}).with(NodeFlag::kDistinctPlaces);
  return {b.reshape(b.make(Op::kScatterNd, operands, distinct), x.shape())};
}

bool can_scatter(const Node& node, DType dtype, int opset) {
  const Combine combine = node.as<ScatterAttrs>().combine;
  if (combine == Combine::kReplace) return true;
  if (is_float(dtype) && size_of(dtype) == 2) return false;
  return combine == Combine::kAdd || combine == Combine::kMul
             ? opset >= 16
             : opset >= kOpsetOfScatteredExtremes && dtype != DType::kBool;
}

Names emit_nonzero(Emitter& e, const Node& node) {
  return {e.node("Transpose", {e.node("NonZero", e.names(node.inputs))}, {{"perm", Ints{1, 0}}})};
}

Names emit_unique(Emitter& e, const Node& node) {
  Attributes attributes{{"sorted", 0}};
  if (node.input(0).rank() > 1) attributes.push_back({"axis", 0});
  return part(e.node_with_outputs(4, "Unique", e.names(node.inputs), attributes), 1, 4);
}

/// ONNX Runtime's Unique aborts on empty rows, and takes a NaN to equal whatever it meets first.
Values adapt_unique(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (x.rank() == 2 && !always_lt(0, x.dim(1))) {
    return b.make_all(Op::kUnique, {b.pad_axis(x, 1, 0, 1)}, node.attrs);
  }
  return unique_without_nan(b, node);
}

}  // namespace

Attributes scatter_attributes(const Node& node) {
  static const Names kReductions{"none", "add", "mul", "min", "max"};
  const Combine combine = node.as<ScatterAttrs>().combine;
  if (combine == Combine::kReplace) return {};
  return {{"reduction", kReductions.at(static_cast<size_t>(combine))}};
}

void add_indexing_rules(Rules& rules) {
  rules[Op::kGather] = {.kernel = "Gather", .emit = emit_gather, .adapt = adapt_gather};
  rules[Op::kGatherElements] = {"GatherElements", emit_gather};
  rules[Op::kGatherNd] = {"GatherND", emit_gather_nd, has_coordinates};
  rules[Op::kScatterNd] = {"ScatterND", emit_scatter, can_scatter, adapt_scatter};
  rules[Op::kScatterNd].standardize = replace_by_gathering;
  rules[Op::kUpdateSlice] = {.kernel = "ScatterND", .adapt = update_by_scattering};
  rules[Op::kNonZero] = {"NonZero", emit_nonzero};
  rules[Op::kUnique] = {.kernel = "Unique", .emit = emit_unique, .adapt = adapt_unique};
}

}  // namespace tensorferry::onnx
