#include "passes/lower.h"

#include "ir/verify.h"
#include "passes/passes.h"
#include "passes/quantize/quantize.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

/// The model's own loops are unrolled at import. These are the loops that stand in for an op.
void refuse_loops(const Graph& graph) {
  ObstacleList obstacles;
  for_each_node(graph.main, [&](const Node& node) {
    if (node.op != Op::kWhile) return;
    obstacles.add(node.origin->op, node.origin->name,
                  Refusal("it needs a loop that --unroll cannot unroll",
                          "leave --unroll out, or cut it away with --inputs or --outputs"));
  });
  obstacles.throw_if_any();
}

}  // namespace

// Each pass copies the graph, so those with nothing to work on are left out.
Graph optimize(Graph graph, bool assume_finite, const Target* target) {
  const IsWanted has_kernel = [&](Value x) {
    return target == nullptr || target->has_kernel(*x.node, x.dtype());
  };
  const auto has = [&](Op op) { return uses_op(graph.main, op); };
  if (has(Op::kWhile) && has(Op::kMin)) graph = verified("bound_counters", bound_counters(graph));
  if (has(Op::kWhile)) graph = verified("raise_recurrent_layers", raise_recurrent_layers(graph));
  if (has(Op::kWhile)) graph = verified("split_loop_state", split_loop_state(std::move(graph)));
  if (has(Op::kBind)) graph = verified("slice_early", slice_early(std::move(graph)));
  if (has(Op::kLstm) || has(Op::kGru)) graph = verified("pair_directions", pair_directions(graph));
  graph = verified("mark_precision", mark_precision(std::move(graph)));
  graph = verified("raise_composites", raise_composites(graph, assume_finite, has_kernel));
  graph = verified("raise_attention", raise_attention(std::move(graph), has_kernel));
  if (has(Op::kReshape) || has(Op::kPad)) graph = verified("move_reshapes", move_reshapes(graph));
  return verified("fuse_into_weights", fuse_into_weights(graph));
}

Graph prepare_for_integers(Graph graph, const Target& target) {
  graph = verified("share_weights", share_weights(std::move(graph)));
  graph = optimize(verified("standardize", quantizer::standardize(graph)), /*assume_finite=*/true);
  if (uses_op(graph.main, Op::kTranspose)) {
    graph = verified("place_transposes", place_transposes(graph));
  }
  graph = verified("spell_for_kernels", quantizer::spell_for_kernels(std::move(graph), target));
  return verified("fuse_into_weights", fuse_into_weights(graph));
}

Graph lower(Graph graph, const Target& target, const Lowering& how,
            std::vector<std::string>& notes) {
  graph = verified(how.is_quantized ? "quantize_graph" : "the import", std::move(graph));
  if (how.optimize && !how.is_quantized) {
    graph = verified("share_weights", share_weights(std::move(graph)));
    graph = optimize(std::move(graph), how.assume_finite, &target);
  } else if (!how.is_quantized) {
    graph = verified("mark_precision", mark_precision(std::move(graph)));
  }
  if (how.weights) graph = verified("shrink_weights", shrink_weights(graph, *how.weights, notes));
  graph = legalize(std::move(graph), target, how.narrows_integers);
  if (how.optimize && uses_op(graph.main, Op::kTranspose)) {
    graph = verified("place_transposes", place_transposes(graph));
    graph = legalize(std::move(graph), target, how.narrows_integers);
  }
  if (how.needs_early_shapes) {
    graph = legalize(verified("pad_to_bounds", pad_to_bounds(graph)), target);
  }
  if (how.optimize) {
    graph = verified("join_slices", join_slices(std::move(graph), target));
    // A weight that is used twice has been transformed twice.
    graph = verified("share_weights", share_weights(std::move(graph)));
  }
  if (how.unroll) refuse_loops(graph);
  return graph;
}

}  // namespace tensorferry
