#include <algorithm>

#include "export/tflite/operator_list.h"
#include "export/tflite/profiles/gpu/parts.h"

namespace tensorferry::tflite::gpu {
namespace {

void broadcast_by_tiling(OperatorList& list, Operator& op) {
  Ints multiples = list.info(op.outputs.front()).shape;
  const Ints from = list.info(op.inputs.front()).shape;
  if (from.size() != multiples.size() || element_count(from) == 0) return;
  std::ranges::transform(multiples, from, multiples.begin(), std::divides());
  op = {Builtin::kTile, {op.inputs.front(), list.integers(multiples)}, op.outputs};
}

/// Adds the operator without its fused activation, and makes `op` that activation.
void activate_apart(OperatorList& list, Operator& op) {
  const int slot = activation_slot_of(op.builtin);
  const int activation = op.option(slot);
  if (activation == kNoActivation) return;
  const Ids outputs = std::exchange(op.outputs, {list.tensor(list.info(op.outputs.front()))});
  op.options.erase(slot);
  list.add(op);
  const Builtin limit = activation == kFusedRelu6 ? Builtin::kRelu6 : Builtin::kReluN1To1;
  op = {activation == kFusedRelu ? Builtin::kRelu : limit, op.outputs, outputs};
}

/// Few kernels take bytes that stand for themselves, and none a constant of those or of float16.
bool needs_floats(const OperatorList& list, const Operator& op) {
  if (op.builtin == Builtin::kCast || op.inputs.empty()) return false;
  const TensorInfo data = list.info(op.inputs.front());
  if (op.builtin == Builtin::kReshape && !data.data) return false;
  return data.quantization.scales.empty() &&
         (dtypes(data.dtype) & (kBytes | dtypes(DType::kF16))) != 0;
}

/// Adds the operator on float32, and makes `op` the cast of its result.
void move_as_floats(OperatorList& list, Operator& op) {
  const DType dtype = list.info(op.inputs.front()).dtype;
  for (Id& input : op.inputs) {
    const TensorInfo operand = list.info(input);
    if (operand.dtype != dtype) continue;
    input = operand.data
                ? list.constant(Tensor::of_reals(DType::kF32, operand.shape, operand.data->reals()))
                : list.compute(Builtin::kCast, {input}, DType::kF32);
  }
  const TensorInfo result = list.info(op.outputs.front());
  const Ids outputs =
      std::exchange(op.outputs, {list.tensor({result.name, DType::kF32, result.shape})});
  list.add(op);
  op = {Builtin::kCast, op.outputs, outputs};
}

/// The GPU holds a quantized tensor as the reals that it stands for, so its integers must be worked
/// out. Adds all but the last step of the cast, and makes `op` that step.
void cast_through_reals(OperatorList& list, Operator& op) {
  using enum Builtin;
  const Quantization from = list.info(op.inputs.front()).quantization;
  const Quantization to = list.info(op.outputs.front()).quantization;
  if (from.scales.empty() && to.scales.empty()) return;
  Id x = op.inputs.front();
  const auto apply = [&](Builtin builtin, double number) {
    const Id operand = list.constant(Tensor::of_reals(DType::kF32, {}, {number}));
    x = list.compute(builtin, {x, operand}, DType::kF32);
  };
  x = list.compute(from.scales.empty() ? kCast : kDequantize, {x}, DType::kF32);
  if (!from.scales.empty()) {
    apply(kDiv, from.scales.front());
    x = list.compute(kRound, {x}, DType::kF32);
    apply(kAdd, static_cast<double>(from.zero_points.front()));
  }
  if (!to.scales.empty()) {
    apply(kSub, static_cast<double>(to.zero_points.front()));
    apply(kMul, to.scales.front());
  }
  op = {to.scales.empty() ? kCast : kQuantize, {x}, op.outputs};
}

/// Only ADD, MUL and CONCATENATION can read one tensor twice. The GPU would see through a reshape,
/// so the copy is negated there and back.
void copy_repeated_operands(OperatorList& list, Operator& op) {
  using enum Builtin;
  if (op.builtin == kAdd || op.builtin == kMul || op.builtin == kConcatenation) return;
  for (auto input = op.inputs.begin(); input != op.inputs.end(); ++input) {
    if (*input == kAbsent || std::find(op.inputs.begin(), input, *input) == input) continue;
    const TensorInfo operand = list.info(*input);
    if (operand.data) continue;
    const Builtin negation = operand.dtype == DType::kBool ? kLogicalNot : kNeg;
    *input =
        list.compute(negation, {list.compute(negation, {*input}, operand.dtype)}, operand.dtype);
  }
}

}  // namespace

void respell_operators(Model& model) {
  Subgraph& main = model.subgraphs.front();
  OperatorList list(model, main);
  for (Operator& op : std::exchange(main.operators, {})) {
    if (op.builtin == Builtin::kBroadcastTo) broadcast_by_tiling(list, op);
    copy_repeated_operands(list, op);
    if (op.builtin == Builtin::kTransposeConv) activate_apart(list, op);
    if (needs_floats(list, op)) move_as_floats(list, op);
    if (op.builtin == Builtin::kCast) cast_through_reals(list, op);
    list.add(std::move(op));
  }
}

}  // namespace tensorferry::tflite::gpu
