// Connectionist temporal classification. Its labels are sparse matrices with a row for each
// sequence.
#include "import/lowering/ctc.h"

#include "import/tf/registry.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

/// Whether each label along the last axis differs from the one before it.
Value starts_run(Builder& b, Value labels) {
  return b.not_equal(labels, b.slice_axis(b.pad_axis(labels, -1, 1, 0, -1), -1, 0, labels.dim(-1)));
}

/// The indices, values and shape of a sparse matrix, in whose rows those `labels` that it `emits`
/// have moved to the front.
Values sparse_labels(Builder& b, Value labels, Value emits) {
  const Value places = b.nonzero(emits);
  const Value columns = b.gather_nd(b.cumsum(b.cast(emits, DType::kI64), 1, true), places);
  const Value width = b.reduce(Op::kReduceMax, b.pad_axis(columns + 1, 0, 1, 0), {0});
  return {b.stack({b.take(places, 1, 0), columns}, 1),
          b.cast(b.gather_nd(labels, places), DType::kI64),
          b.stack({b.scalar(DType::kI64, labels.dim(0)), width}, 0)};
}

Values greedy_decoder(Builder& b, const SourceNode& node) {
  const Value logits = b.transpose(node.input(0), {1, 0, 2});
  const int64_t blank = node.integer("blank_index", -1);
  const Value best = b.reduce(Op::kArgMax, logits, {2});
  const Value runs = b.less(b.iota(logits.dim(1), DType::kI32), b.unsqueeze(node.input(1), 1));
  Value emits = runs & b.not_equal(best, blank < 0 ? logits.dim(2) + blank : blank);
  if (node.flag("merge_repeated")) emits = emits & starts_run(b, best);
  const Value costs = b.select(runs, -b.reduce(Op::kReduceMax, logits, {2}), 0);
  return chain(sparse_labels(b, best, emits), {b.reduce(Op::kReduceSum, costs, {1}, true)});
}

Values beam_search_decoder(Builder& b, const SourceNode& node) {
  const int64_t paths = node.integer("top_paths");
  const auto [labels, log_probabilities] =
      lowering::ctc_beam_search(b, node.input(0), node.input(1), node.integer("beam_width"), paths);
  Value emits = b.less_equal(0, labels);
  if (node.flag("merge_repeated", true)) emits = emits & starts_run(b, labels);
  std::vector<Values> lists(3);
  for (int64_t path = 0; path < paths; ++path) {
    const Values sparse = sparse_labels(b, b.take(labels, 1, path), b.take(emits, 1, path));
    for (size_t i = 0; i < lists.size(); ++i) lists[i].push_back(sparse[i]);
  }
  return chain(chain(lists[0], lists[1], lists[2]), {log_probabilities});
}

/// The `labels` that it `keeps`, in their `rows`, which are sorted. A row that has more than there
/// are steps fits no alignment, and its surplus is left out.
lowering::CtcTargets dense_targets(Builder& b, Value logits, Value rows, Value labels,
                                   Value keeps) {
  const Dim batch = logits.dim(1);
  const Dim width = min(labels.dim(0), logits.dim(0));
  const Value ones = b.cast(keeps, DType::kI64);
  const Value counts = scatter_rows(b, b.full(DType::kI64, {batch}, 0), rows, ones, Combine::kAdd);
  const Value columns = b.cumsum(ones, 0, true) - b.gather(b.cumsum(counts, 0, true), rows, 0);
  const Value dense =
      scatter_valid_rows(b, b.full(labels.dtype(), {batch * width}, 0), rows * width + columns,
                         keeps & b.less(columns, width), labels, Combine::kAdd);
  return {.labels = b.reshape(dense, {batch, width}), .counts = counts};
}

/// The first version has the blank last, and takes it for padding among the labels. The second is
/// cuDNN's, which has it first.
Values loss_and_gradient(Builder& b, const SourceNode& node) {
  const bool is_v2 = node.op() == "CTCLossV2";
  const Value logits = node.input(0);
  const Value labels = node.input(2);
  const Value rows = b.assume(b.take(node.input(1), 1, 0), labels.shape());
  const Value lengths = b.reshape(node.input(3), {logits.dim(1)});
  const Dim blank = is_v2 ? 0 : logits.dim(2) - 1;
  Value keeps = b.less(labels, is_v2 ? logits.dim(2) : blank);
  if (node.flag("preprocess_collapse_repeated")) {
    keeps = keeps & (starts_run(b, labels) | starts_run(b, rows));
  }
  lowering::CtcTargets targets = dense_targets(b, logits, rows, labels, keeps);
  targets.blank = blank;
  targets.merges_repeats = node.flag("ctc_merge_repeated", true);
  targets.underflows = !is_v2;
  const Values found = lowering::ctc_loss(b, logits, lengths, targets);
  Value is_skipped = b.equal(lengths, 0);
  if (node.flag("ignore_longer_outputs_than_inputs")) {
    const Value given = count_occurrences(b, rows, logits.dim(1));
    is_skipped = is_skipped | b.less(b.cast(lengths, given.dtype()), given);
  }
  return {b.select(is_skipped, 0, found[0]), b.select(b.unsqueeze(is_skipped, 1), 0, found[1])};
}

}  // namespace

void register_ctc_ops(Registry& ops) {
  ops.add("CTCGreedyDecoder", greedy_decoder,
          {.outputs = "decoded_indices decoded_values decoded_shape log_probability"});
  ops.add("CTCBeamSearchDecoder", beam_search_decoder,
          {.outputs = "decoded_indices* decoded_values* decoded_shape* log_probability"});
  ops.add({"CTCLoss", "CTCLossV2"}, loss_and_gradient, {.outputs = "loss gradient"});
}

}  // namespace tensorferry::tf
