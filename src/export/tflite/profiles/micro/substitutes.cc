#include "export/tflite/operator_list.h"
#include "export/tflite/profiles/micro/parts.h"
#include "export/tflite/small_weights.h"
#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry::tflite::micro {
namespace {

using enum Builtin;

/// Micro has no hybrid kernels, and DEQUANTIZE takes neither float16 nor a scale for each channel.
/// Floats in the file cost no RAM and no time, so only --weights keeps weights small.
Id widen_weights(OperatorList& list, Model& model, Id id, bool stay_small) {
  const TensorInfo weights = list.info(id);
  const Quantization& q = weights.quantization;
  if (!stay_small || !are_symmetric_bytes(weights, q.axis)) {
    widen(model.tensors[id]);
    return id;
  }
  Ints scales_shape{std::ssize(q.scales)};
  if (q.is_per_axis()) scales_shape.resize(weights.shape.size() - q.axis, 1);
  if (weights.shape.empty()) scales_shape.clear();
  const Id steps = list.compute(kCast, {list.constant(weights.data.value())}, DType::kF32);
  return list.compute(kMul,
                      {steps, list.constant(Tensor::of_reals(DType::kF32, scales_shape, q.scales))},
                      DType::kF32);
}

/// The kernel would transpose its second operand into memory that it keeps for itself.
void transpose_second_operand(OperatorList& list, Operator& op) {
  TensorInfo swapped = list.info(op.inputs[1]);
  const int64_t rank = std::ssize(swapped.shape);
  const Ints perm = chain(axis_range(0, rank - 2), {rank - 1, rank - 2});
  swapped.shape = pick(swapped.shape, perm);
  swapped.data.reset();
  const Id result = list.tensor(std::move(swapped));
  list.add({kTranspose, {op.inputs[1], list.integers(perm)}, {result}});
  op.inputs[1] = result;
  op.options[BatchMatMulSlot::kTransposesY] = true;
}

/// The emitter gathers int32 to pick one size of several, and from a lone 0 to make a run fail.
Operator gather_sizes(OperatorList& list, const Operator& op) {
  const TensorInfo sizes = list.info(op.inputs[0]);
  const Id index = op.inputs[1];
  if (list.info(index).shape == Ints{1} && list.info(index).data && sizes.shape.size() == 1) {
    return {kSlice, {op.inputs[0], index, list.integers({1})}, op.outputs};
  }
  if (!sizes.data || sizes.data->ints() != Ints{0}) return op;
  const Id zero = list.constant(Tensor::of_reals(DType::kF32, {1}, {0}));
  const Id zeros = list.tensor({list.info(index).name, DType::kF32, list.info(index).shape});
  list.add({kGather, {zero, index}, {zeros}});
  return {kCast, {zeros}, op.outputs};
}

bool divides_by_positive_size(const OperatorList& list, const Operator& op) {
  const TensorInfo divisor = list.info(op.inputs[1]);
  return divisor.dtype == DType::kI32 && divisor.data && divisor.data->size() == 1 &&
         divisor.data->ints().front() > 0;
}

/// DIV truncates, so a negative dividend first goes down by the divisor less one.
Operator floor_quotient_of_sizes(OperatorList& list, const Operator& op) {
  const auto compute = [&](Builtin builtin, Id x, Id y) {
    return list.compute(builtin, {x, y}, DType::kI32);
  };
  const Id x = op.inputs[0];
  const Id sign = compute(kMinimum, compute(kMaximum, x, list.integers({-1})), list.integers({0}));
  const Id step =
      compute(kMul, sign, list.integers({list.info(op.inputs[1]).data->ints().front() - 1}));
  return {kDiv, {compute(kAdd, x, step), op.inputs[1]}, op.outputs};
}

}  // namespace

void substitute_operators(Model& model, const Options& options) {
  if (options.weights == "fp16") {
    throw UsageError("TFLite Micro cannot read float16; pass --weights int8, or leave it out");
  }
  for (Subgraph& subgraph : model.subgraphs) {
    OperatorList list(model, subgraph);
    for (Operator& op : std::exchange(subgraph.operators, {})) {
      if (op.builtin == kReshape && element_count(list.info(op.outputs[0]).shape) == 0) {
        continue;  // Micro would turn it down, and an empty output needs nothing to write it.
      }
      for (Id& input : op.inputs) {
        if (input == kAbsent || !is_small_weights(model.tensors[input])) continue;
        input = widen_weights(list, model, input, !options.weights.empty());
      }
      if (op.builtin == kBatchMatMul && op.option(BatchMatMulSlot::kTransposesY) == 0) {
        transpose_second_operand(list, op);
      } else if (op.builtin == kGather && list.info(op.inputs[0]).dtype == DType::kI32) {
        op = gather_sizes(list, op);
      } else if (op.builtin == kFloorDiv && divides_by_positive_size(list, op)) {
        op = floor_quotient_of_sizes(list, op);
      }
      list.add(std::move(op));
    }
  }
}

}  // namespace tensorferry::tflite::micro
