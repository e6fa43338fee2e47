#pragma once

#include "ir/op.h"
#include "ir/tensor.h"

// Parts of constants. A part of an op's result needs only parts of its operands, so a weight of any
// size passes through all its transforms in tiles that fit the processor's cache.
namespace tensorferry {

/// The elements whose index is from `start` up to `start + shape`.
struct Box {
  Ints start;
  Ints shape;
};

/// The largest box of at most `most` elements that is a run of the row-major order from `first`.
Box run_from(const Ints& shape, int64_t first, int64_t most);

/// How many elements to read as one run. Each run of a transposed weight reads across all of its
/// source, so it has few.
int64_t run_size_for(const Tensor& tensor);

/// Whether the op can be the recipe of a deferred tensor.
bool evaluates_by_box(Op op);

/// The same tensor, with all that can only be computed whole computed. Reading a checkpoint is such
/// a step, but it takes no memory: its result is a view of the file.
Tensor with_sources_loaded(const Tensor& tensor);

/// `tensor` should have its sources loaded, or else each tile loads them anew.
Tensor read_box(const Tensor& tensor, const Box& box);

/// Hands over the elements in order, some at a time, so that a huge weight is never in memory
/// whole.
void read_in_runs(const Tensor& tensor, const std::function<void(std::string_view)>& visit);

/// As the op's evaluator, but with no memory for the whole of a deferred operand.
Tensor evaluate_in_tiles(const Evaluation& call);

}  // namespace tensorferry
