#pragma once

#include "ir/graph.h"
#include "ir/target.h"

namespace tensorferry {

/// Keeps one of each set of large constants that are equal.
Graph share_weights(Graph graph);

/// Moves reshapes out from between ops that can fuse, and to where they cancel.
Graph move_reshapes(const Graph& graph);

/// Folds scales, biases and padding into convolutions, matrix products and layer normalizations.
Graph fuse_into_weights(const Graph& graph);

/// Whether a composite is better than its spelling. Some are only for a target with their kernel.
using IsWanted = std::function<bool(Value composite)>;

/// Finds composite ops that the source spelt out.
Graph raise_composites(const Graph& graph, bool assume_finite, const IsWanted& is_wanted);

/// Finds attention, once its softmax is one op.
Graph raise_attention(Graph graph, const IsWanted& is_wanted);

/// Makes a loop carry the parts of a variable that it only takes apart and puts together.
Graph split_loop_state(Graph graph);

/// Computes only those rows of a mask that are read.
Graph slice_early(Graph graph);

/// Works out what reads each value, and gives nodes the flags for precision. Passes
/// and targets then know where "equal up to rounding" is not enough.
Graph mark_precision(Graph graph);

/// Drops the clamps and the tests on a loop's counter that its range decides.
Graph bound_counters(const Graph& graph);

/// Replaces loops around LSTM and GRU cells with whole layers.
Graph raise_recurrent_layers(const Graph& graph);

/// Joins a forward and a backward layer over the same sequence.
Graph pair_directions(const Graph& graph);

/// Adapts, widens and decomposes until the target accepts every node. Throws ConversionError.
/// With `narrows`, the target is asked about no int64 that narrow_integers can do without.
Graph legalize(Graph graph, const Target& target, bool narrows = false);

/// Computes in int32 whatever int64 gives the same results so. Outputs that are known to fit become
/// int32 too, and so do inputs that are indices.
Graph narrow_integers(const Graph& graph);

/// Makes every shape follow from those of the inputs, for a target that must know them before it
/// runs. The graph has only basic ops. Throws ConversionError.
Graph pad_to_bounds(const Graph& graph);

/// Moves transposes through the ops that do not mind, to where they cancel or cost least.
Graph place_transposes(const Graph& graph);

/// Turns slices that share out an axis among them into one split, if the target has that.
Graph join_slices(Graph graph, const Target& target);

}  // namespace tensorferry
