// Operations that measure a prediction, or decode it.
#include "import/keras/functions/arrays.h"
#include "import/keras/functions/invocation.h"
#include "import/keras/functions/pictures.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/arithmetic.h"
#include "import/lowering/ctc.h"
#include "import/lowering/indexing.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Value clipped_probabilities(Builder& b, Value x) {
  constexpr double kLeast = 1e-7;
  return b.clamp(x, kLeast, 1 - kLeast);
}

/// A null Value if the output is probabilities. Keras looks behind the `activation` that made them.
Value logits_behind(const Invocation& call, Value output, Op activation) {
  if (output.is(activation)) return output.input(0);
  return call["from_logits"].flag() ? output : Value();
}

Value binary_crossentropy(Builder& b, const Invocation& call) {
  const Value output = to_float(b, call.input(1));
  const Value target = call["target"].as(output.dtype());
  if (const Value logits = logits_behind(call, output, Op::kSigmoid)) {
    return sigmoid_cross_entropy(b, target, logits);
  }
  const Value chance = clipped_probabilities(b, output);
  const Value if_true = target * b.apply(Op::kLog, chance);
  return -(if_true + (1 - target) * b.apply(Op::kLog, 1 - chance));
}

Value categorical_crossentropy(Builder& b, const Invocation& call) {
  const Value output = call.input(1);
  const Value target = call["target"].as(output.dtype());
  const int64_t axis = call["axis"].integer();
  if (const Value logits = logits_behind(call, output, Op::kSoftmax)) {
    return softmax_cross_entropy(b, target, logits, axis);
  }
  const Value shares = output / b.reduce(Op::kReduceSum, output, {axis}, true);
  return -b.reduce(Op::kReduceSum, target * b.apply(Op::kLog, clipped_probabilities(b, shares)),
                   {axis});
}

Value sparse_categorical_crossentropy(Builder& b, const Invocation& call) {
  const Value output = call.input(1);
  require(call["axis"].axes_of(output) == Ints{output.rank() - 1}, "its axis is not the last");
  Value logits = logits_behind(call, output, Op::kSoftmax);
  if (!logits) logits = b.apply(Op::kLog, clipped_probabilities(b, output));
  const Dims rows = part(output.shape(), 0, output.rank() - 1);
  const Value target = b.reshape(call["target"].as(DType::kI64), chain(rows, {1}));
  return -b.squeeze(b.gather_elements(b.softmax(logits, -1, Op::kLogSoftmax), target, -1), {-1});
}

Value signal_to_noise(Builder& b, const Invocation& call) {
  const Values pair = promote_reals(b, call.first(2), kCommonFloat);
  return peak_signal_to_noise(b, pair[0], pair[1], call["max_val"].as(pair[0].dtype()),
                              axis_range(0, pair[0].rank()));
}

Value ctc_loss(Builder& b, const Invocation& call) {
  const Value logits = b.transpose(lowering::widened(b, call.input(1)), {1, 0, 2});
  const Dim blank = floor_mod(call["mask_index"].dim(), max(logits.dim(2), 1));
  return lowering::ctc_loss(b, logits, call["output_length"].as(DType::kI32),
                            {.labels = call["target"].as(DType::kI32),
                             .counts = call["target_length"].as(DType::kI32),
                             .blank = blank})
      .front();
}

/// The search has the blank last, and never merges repeats.
Values decode_by_beam(Builder& b, const Invocation& call) {
  const Value logits = b.transpose(lowering::widened(b, call.input()), {1, 0, 2});
  const Dim last = logits.dim(2) - 1;
  const Dim blank =
      call["mask_index"].is_none() ? last : floor_mod(call["mask_index"].dim(), max(last + 1, 1));
  const auto past_blank = [&](Value label) {
    return b.select(b.less(label, blank), label, label + 1);
  };
  const Value order = b.pad_axis(past_blank(b.iota(last)), 0, 0, 1, blank);
  const lowering::Beams beams = lowering::ctc_beam_search(
      b, b.gather(logits, order, 2), call["sequence_lengths"].as(DType::kI32),
      call["beam_width"].integer(), call["top_paths"].integer());
  return {past_blank(b.transpose(beams.labels, {1, 0, 2})), beams.log_probabilities};
}

Values ctc_decode(Builder& b, const Invocation& call) {
  const std::string strategy = call["strategy"].text();
  if (strategy == "beam_search") return decode_by_beam(b, call);
  require(strategy == "greedy", "the strategy '{}' is unknown", strategy);
  const Value logits = call.input();
  const Operands operands{b.transpose(logits, {1, 0, 2}), call["sequence_lengths"].as(DType::kI32)};
  const Values sparse = reals_of(tensorflow_op(call.layer(), "CTCGreedyDecoder", operands,
                                               {{"merge_repeated", call["merge_repeated"].flag()},
                                                {"blank_index", call["mask_index"].constant()}}));
  const Value labels = lowering::sparse_to_dense(b, sparse[0], {logits.dim(0), logits.dim(1)},
                                                 sparse[1], b.scalar(DType::kI64, -1));
  return {b.unsqueeze(b.cast(labels, DType::kI32), 0), sparse[3]};
}

}  // namespace

void register_loss_operations(Registry& ops) {
  constexpr std::string_view kClasses = "target, output, from_logits=False, axis=-1";
  define(ops, "BinaryCrossentropy", "target, output, from_logits=False", binary_crossentropy);
  define(ops, "CategoricalCrossentropy", kClasses, categorical_crossentropy);
  define(ops, "SparseCategoricalCrossentropy", kClasses, sparse_categorical_crossentropy);
  define(ops, "PSNR", "x1, x2, max_val", signal_to_noise);
  define(ops, "CTCDecode",
         "inputs, sequence_lengths, strategy=greedy, beam_width=100, top_paths=1, "
         "merge_repeated=True, mask_index=0",
         ctc_decode);
  define(ops, "CTCLoss", "target, output, target_length, output_length, mask_index=0", ctc_loss);
}

}  // namespace tensorferry::keras
