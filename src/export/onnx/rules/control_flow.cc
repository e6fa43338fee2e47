// Branches and loops, and the ops that only tell the emitter about sizes.
#include "export/onnx/rules.h"
#include "export/onnx/scan_outputs.h"
#include "export/onnx/trip_count.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

Names emit_assume(Emitter& e, const Node& node) { return e.names(node.inputs); }

Names emit_bind(Emitter& e, const Node& node) {
  const Name x = e.name(node.input(0));
  e.bind(node.as<BindAttrs>().symbols,
         node.input(0).rank() == 1 ? x : e.node("Reshape", {x, e.vector({-1})}));
  return {x};
}

Names emit_if(Emitter& e, const Node& node) {
  const Names condition = e.names(node.inputs);
  return e.node_with_outputs(
      node.types.size(), "If", condition,
      {{"then_branch", e.subgraph(node.regions[0])}, {"else_branch", e.subgraph(node.regions[1])}});
}

/// The body with the variables in `carried`, and then the rows and indices of the scans as results.
Region scanning_body(const Region& body, const Ints& carried,
                     const std::vector<ScanOutput>& scans) {
  Region turn{pick(body.params, carried), body.nodes, {body.results.front()}};
  for (const int64_t variable : carried) turn.results.push_back(body.results[variable + 1]);
  for (const ScanOutput& scan : scans) {
    for (const Node* replaced : scan.replaced) std::erase(turn.nodes, replaced);
    turn.results.push_back(scan.row);
    if (scan.index) turn.results.push_back(scan.index);
  }
  return turn;
}

/// `rows` padded until each of `indices` lies inside.
Name grown_to_hold(Emitter& e, Value rows, const Name& indices, Value filler) {
  const Name length = e.vector({rows.dim(0)});
  const Name ends = e.node("Add", {e.node("Reshape", {indices, e.vector({-1})}), e.scalar(1)});
  const Name needed = e.node("ReduceMax", {e.node("Concat", {ends, length}, {{"axis", 0}})});
  const Name pads = e.node("Concat",
                           {e.vector(Dims(rows.rank(), 0)), e.node("Sub", {needed, length}),
                            e.vector(Dims(rows.rank() - 1, 0))},
                           {{"axis", 0}});
  return e.node("Pad", {e.name(rows), pads, e.name(filler)});
}

/// A scan output as rows of this shape, which it should have anyway. But after no turns at all,
/// ONNX Runtime gives 0 for every size that is not a constant, and onnx.reference joins rows
/// instead of stacking them. `counted` is a scan output whose length is right in both.
Name as_rows(Emitter& e, const Name& scanned, const Name& counted, const Dims& row) {
  if (is_static(row) && product(row) != 0) {
    return e.node("Reshape", {scanned, e.vector(chain({-1}, row))});
  }
  // ONNX Runtime's optimizer turns a shape's only computed size into -1, which no rows cannot
  // settle.
  const Name count = e.node("Gather", {e.node("Shape", {counted}), e.vector({0})});
  return e.node("Reshape", {scanned, e.node("Concat", {count, e.vector(row)}, {{"axis", 0}})},
                e.opset() >= 14 ? Attributes{{"allowzero", 1}} : Attributes());
}

/// What the variable that started as `initial` has become. `outputs` is at its scan outputs.
Name gather_scan(Emitter& e, const ScanOutput& scan, Value initial,
                 Names::const_iterator& outputs) {
  const Dims row = part(initial.shape(), 1, initial.rank());
  const Name scanned = *outputs++;
  if (!scan.index) {
    const Name stacked = as_rows(e, scanned, scanned, chain({1}, row));
    const Name rows = e.node("Squeeze", {stacked, e.vector({1})});
    return initial.dim(0) == 0 ? rows : e.node("Concat", {e.name(initial), rows}, {{"axis", 0}});
  }
  const Name indices = *outputs++;
  const Name all = scan.filler ? grown_to_hold(e, initial, indices, scan.filler) : e.name(initial);
  return e.node("ScatterND", {all, indices, as_rows(e, scanned, indices, row)});
}

/// At least 1, since the loop's own condition decides on the first turn.
Name turns_of(Emitter& e, const TripCount& count) {
  std::optional<Dim> known;
  Names spans;
  for (const auto& [start, limit] : count.counters) {
    const auto from = known_dims(start);
    const auto to = known_dims(limit);
    if (from && to) {
      const Dim span = to->front() - from->front();
      known = known ? min(*known, span) : span;
    } else {
      const auto wide = [&](Value x) { return e.cast(e.name(x), DType::kI64); };
      spans.push_back(e.node("Sub", {wide(limit), wide(start)}));
    }
  }
  if (spans.empty()) return e.scalar(max(known.value(), 1));
  if (known) spans.push_back(e.scalar(*known));
  return e.node("Max", {spans.size() == 1 ? spans.front() : e.node("Min", spans), e.scalar(1)});
}

Names emit_while(Emitter& e, const Node& node) {
  const std::vector<ScanOutput> scans = find_scan_outputs(node, e.uses());
  Ints carried = axis_range(0, std::ssize(node.types));
  for (const ScanOutput& scan : scans) std::erase(carried, scan.variable);
  Names inputs{"", e.name(node.input(0))};
  for (const int64_t variable : carried) inputs.push_back(e.name(node.input(variable + 1)));
  Region turn = scanning_body(node.regions[0], carried, scans);
  if (const auto count = find_trip_count(node, e.uses())) {
    inputs.front() = turns_of(e, *count);
    for (const Node* replaced : count->replaced) std::erase(turn.nodes, replaced);
    // It is true wherever the body runs.
    turn.results.front() = node.input(0);
  }
  const Names outputs =
      e.node_with_outputs(turn.results.size() - 1, "Loop", inputs,
                          {{"body", e.subgraph(turn, {DType::kI64, DType::kBool})}});
  Names results(node.types.size());
  auto output = outputs.begin();
  for (const int64_t variable : carried) results[variable] = *output++;
  for (const ScanOutput& scan : scans) {
    results[scan.variable] = gather_scan(e, scan, node.input(scan.variable + 1), output);
  }
  return results;
}

bool can_pass_results(const Node& node, DType /*dtype*/, int opset) {
  return opset >= 16 || std::ranges::count(node.types, DType::kBF16, &Type::dtype) == 0;
}

}  // namespace

void add_control_flow_rules(Rules& rules) {
  rules[Op::kConstant] = {};
  rules[Op::kDims] = {};
  rules[Op::kAssume] = {.emit = emit_assume};
  rules[Op::kBind] = {.emit = emit_bind};
  rules[Op::kIf] = {.emit = emit_if, .supports = can_pass_results};
  rules[Op::kWhile] = {.emit = emit_while, .supports = can_pass_results};
}

}  // namespace tensorferry::onnx
