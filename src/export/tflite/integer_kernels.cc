
#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "export/tflite/model_passes.h"
#include "export/tflite/rules.h"

namespace tensorferry::tflite {
namespace {

using enum Builtin;

constexpr DTypes kI8 = dtypes(DType::kI8);
constexpr DTypes kBytes = kI8 | dtypes(DType::kU8);
constexpr DTypes kSigned = kI8 | dtypes(DType::kI16);
constexpr DTypes kAll = kBytes | kSigned;

struct IntegerKernel {
  Builtin builtin;
  DTypes dtypes;
  IntegerForm scaling = IntegerForm::kFree;
};

// clang-format off
constexpr IntegerKernel kKernels[] = {
    {kConv2d, kAll}, {kDepthwiseConv2d, kAll}, {kTransposeConv, kAll}, {kFullyConnected, kAll},
    {kBatchMatMul, kSigned}, {kAdd, kAll}, {kSub, kAll}, {kMul, kAll}, {kMean, kAll}, {kSum, kBytes},
    {kRelu, kAll}, {kRelu6, kAll}, {kReluN1To1, kBytes}, {kLeakyRelu, kAll},
    {kPrelu, kBytes}, {kSquaredDifference, kI8},
    {kHardSwish, kBytes}, {kGelu, kBytes}, {kElu, kI8}, {kAbs, kSigned}, {kExp, kSigned},
    {kLog, kI8}, {kRsqrt, kI8}, {kConcatenation, dtypes(DType::kU8)},
    {kMaxPool2d, kAll, IntegerForm::kAsOperands}, {kAveragePool2d, kAll, IntegerForm::kAsOperands},
    {kResizeBilinear, kAll, IntegerForm::kAsOperands},
    {kResizeNearestNeighbor, kAll, IntegerForm::kAsOperands},
    {kReduceMin, kAll, IntegerForm::kAsOperands}, {kReduceMax, kAll, IntegerForm::kAsOperands},
    {kMinimum, kAll, IntegerForm::kAsOperands}, {kMaximum, kAll, IntegerForm::kAsOperands},
    {kSoftmax, kAll, IntegerForm::kUnit}, {kLogistic, kAll, IntegerForm::kUnit},
    {kTanh, kAll, IntegerForm::kSignedUnit}, {kLogSoftmax, kBytes, IntegerForm::kLogarithms}};
// clang-format on

/// Kernels rescale in fixed point, and end the process if a factor is beyond that.
constexpr double kLargestRescaling = 0x1p13;
/// The share of one step of the result by which a bias may be rounded.
constexpr double kNegligibleSteps = 0.01;

bool has_label_for(IntegerForm scaling, const TensorInfo& result) {
  const auto [lowest, highest] = integer_range(result.dtype);
  const auto is = [&](double scale, int64_t zero_point) {
    return result.quantization.scales == Reals{scale} &&
           result.quantization.zero_points == Ints{zero_point};
  };
  if (scaling == IntegerForm::kFree || scaling == IntegerForm::kAsOperands) return true;
  if (result.dtype == DType::kI16) return is(0x1p-15, 0);
  if (scaling == IntegerForm::kUnit) return is(0x1p-8, lowest);
  return scaling == IntegerForm::kSignedUnit ? is(0x1p-7, lowest + 128) : is(0x1p-4, highest);
}

class Fuser {
 public:
  Fuser(Subgraph& subgraph, Model& model, StoredForms& stored, const Profile& profile)
      : subgraph_(subgraph), model_(model), stored_(stored), profile_(profile) {}

  /// Whether it fused any.
  bool run() {
    const ReaderCounts readers = count_readers(subgraph_);
    std::unordered_map<Id, Id> quantized;
    for (const Operator& op : subgraph_.operators) {
      if (op.builtin == kSub && op.option(ArithmeticSlot::kActivation) == kNoActivation) {
        differences_[op.outputs[0]] = op.inputs;
      }
      if (op.builtin == kDequantize) integers_[op.outputs[0]] = op.inputs[0];
      if (op.builtin == kQuantize && readers.at(op.inputs[0]) == 1 &&
          is_float(tensors_[op.inputs[0]].dtype)) {
        quantized[op.inputs[0]] = op.outputs[0];
      }
    }
    std::unordered_set<Id> absorbed;
    for (Operator& op : subgraph_.operators) {
      const auto result = quantized.find(op.outputs.front());
      if (Operator whole = as_one(op); result != quantized.end() && fuse(whole, result->second)) {
        op = std::move(whole);
        absorbed.insert(result->first);
      }
      if (op.builtin == kQuantize) requantize_directly(op);
    }
    std::erase_if(subgraph_.operators, [&](const Operator& op) {
      return op.builtin == kQuantize && absorbed.contains(op.inputs[0]);
    });
    drop_unread(kSub);
    drop_unread(kDequantize);
    return !absorbed.empty();
  }

 private:
  void drop_unread(Builtin builtin) {
    const ReaderCounts readers = count_readers(subgraph_);
    std::erase_if(subgraph_.operators, [&](const Operator& op) {
      return op.builtin == builtin && !readers.contains(op.outputs[0]);
    });
  }

  /// The IR has no squared difference, which is at the heart of every layer normalization.
  [[nodiscard]] Operator as_one(const Operator& op) const {
    const bool squares = op.builtin == kMul && op.inputs[0] == op.inputs[1] &&
                         op.option(ArithmeticSlot::kActivation) == kNoActivation;
    if (!squares || !differences_.contains(op.inputs[0])) return op;
    return {kSquaredDifference, differences_.at(op.inputs[0]), op.outputs};
  }

  /// The tensor whose integers a float tensor is made from, or kAbsent.
  Id integers_of(Id x) {
    if (is_small_weights(tensors_[x]) && is_integer(tensors_[x].data.value().dtype())) {
      return stored_.of(x);
    }
    const auto found = integers_.find(x);
    return found == integers_.end() ? kAbsent : found->second;
  }

  /// QUANTIZE also rescales integers, though not int16 to uint8.
  void requantize_directly(Operator& op) {
    const auto found = integers_.find(op.inputs[0]);
    if (found == integers_.end()) return;
    if (tensors_[found->second].dtype != DType::kI16 ||
        tensors_[op.outputs[0]].dtype != DType::kU8) {
      op.inputs[0] = found->second;
    }
  }

  /// Whether the operator now reads integers, and writes those of `result`. If not, it is spoilt.
  bool fuse(Operator& op, Id result) {
    const auto* kernel = std::ranges::find(kKernels, op.builtin, &IntegerKernel::builtin);
    if (kernel == std::end(kKernels) || (kernel->dtypes & dtypes(tensors_[result].dtype)) == 0 ||
        !has_label_for(kernel->scaling, tensors_[result])) {
      return false;
    }
    const auto slots = layer_slots_of(op.builtin);
    Ids inputs = op.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] == kAbsent || tensors_[inputs[i]].dtype != DType::kF32) continue;
      if (slots && i == slots->bias) {
        inputs[i] = integer_bias(inputs, *slots, result);
      } else if (slots && i == slots->weights) {
        inputs[i] = integer_weights(inputs[i], *slots, result);
      } else {
        inputs[i] = integer_operand(inputs[i], *kernel, result);
      }
      if (inputs[i] == kAbsent) return false;
    }
    op.inputs = inputs;
    op.outputs = {result};
    if ((op.builtin == kAdd || op.builtin == kSub) && tensors_[result].dtype == DType::kI16) {
      op.options[ArithmeticSlot::kScalesArePowersOfTwo] = false;
    }
    return can_run(profile_, model_, op);
  }

  // Each gives kAbsent if the kernel cannot take that operand.

  Id integer_operand(Id floats, const IntegerKernel& kernel, Id result) {
    const Id x = integers_of(floats);
    if (x == kAbsent || tensors_[x].dtype != tensors_[result].dtype) return kAbsent;
    const Quantization& q = tensors_[x].quantization;
    const Quantization& wanted = tensors_[result].quantization;
    if (q.is_per_axis() || q.scales.front() == 0) return kAbsent;
    if (tensors_[x].dtype == DType::kI16 && !is_symmetric(q)) return kAbsent;
    const bool adds = kernel.builtin == kAdd || kernel.builtin == kSub;
    if (adds && q.scales.front() > kLargestRescaling * wanted.scales.front()) return kAbsent;
    return kernel.scaling != IntegerForm::kAsOperands || q == wanted ? x : kAbsent;
  }

  Id integer_weights(Id floats, const LayerSlots& slots, Id result) {
    const Id found = tensors_[floats].data ? integers_of(floats) : kAbsent;
    if (found == kAbsent) return kAbsent;
    const TensorInfo& weights = tensors_[found];
    const bool fits = tensors_[result].dtype == DType::kU8
                          ? weights.dtype == DType::kU8 && !weights.quantization.is_per_axis()
                          : are_symmetric_bytes(weights, slots.channel_axis);
    return fits ? found : kAbsent;
  }

  /// A bias is added to the sums of integers, so it must be in their scale.
  Id integer_bias(const Ids& inputs, const LayerSlots& slots, Id result) {
    TensorInfo bias = tensors_[inputs[slots.bias]];
    if (!bias.data) return kAbsent;
    Reals scales = tensors_[inputs[slots.weights]].quantization.scales;
    for (double& scale : scales) {
      scale = static_cast<float>(scale * tensors_[inputs[slots.data]].quantization.scales.front());
    }
    bias.dtype = tensors_[result].dtype == DType::kI16 ? DType::kI64 : DType::kI32;
    const auto highest = static_cast<double>(integer_range(bias.dtype).second);
    const double slack = kNegligibleSteps * tensors_[result].quantization.scales.front();
    Reals steps = reals_of(bias);
    for (size_t i = 0; i < steps.size(); ++i) {
      const double real = steps[i];
      const double scale = scales[i % scales.size()];
      steps[i] = real == 0 ? 0 : std::nearbyint(real / scale);
      const bool fits =
          std::fabs(steps[i]) <= highest && std::fabs(steps[i] * scale - real) <= slack;
      if (!fits) return kAbsent;
    }
    bias.data = Tensor::of_reals(bias.dtype, bias.shape, steps);
    bias.quantization = {scales, Ints(scales.size())};
    bias.name += "/for/" + std::to_string(result);
    tensors_.push_back(std::move(bias));
    return static_cast<Id>(tensors_.size() - 1);
  }

  Subgraph& subgraph_;
  Model& model_;
  std::vector<TensorInfo>& tensors_ = model_.tensors;
  StoredForms& stored_;
  const Profile& profile_;
  std::unordered_map<Id, Id> integers_;      // By the result of each DEQUANTIZE.
  std::unordered_map<Id, Ids> differences_;  // The operands, by the result of each SUB.
};

}  // namespace

IntegerForm integer_form(const Node& node, DType dtype, const Profile& profile) {
  constexpr Op kSpeltOut[] = {Op::kLayerNorm, Op::kRmsNorm, Op::kAttention,  Op::kRotary,
                              Op::kFold,      Op::kSumPool, Op::kHardSigmoid};
  if (std::ranges::count(kSpeltOut, node.op) > 0) return IntegerForm::kInParts;
  const Rule* rule = find_rule(node.op);
  if (node.is(Trait::kMovesData)) {
    const bool moves_only_bytes = rule != nullptr &&
                                  has_kernel(profile, rule->builtin, DType::kI8) &&
                                  !has_kernel(profile, rule->builtin, dtype);
    return moves_only_bytes ? IntegerForm::kNone : IntegerForm::kAsOperands;
  }
  const bool is_written =
      rule != nullptr && (rule->supports == nullptr || rule->supports(node, DType::kF32));
  constexpr Op kSometimesSpeltOut[] = {Op::kClamp,   Op::kConvTranspose, Op::kMaxPool,
                                       Op::kAvgPool, Op::kSoftmax,       Op::kLogSoftmax};
  if (std::ranges::count(kSometimesSpeltOut, node.op) > 0 &&
      (!is_written || (node.op == Op::kConvTranspose && needs_cropping(node)))) {
    return IntegerForm::kInParts;
  }
  // Their grids imply them.
  if (node.op == Op::kRelu || node.op == Op::kClamp) return IntegerForm::kAsOperands;
  Builtin builtin = rule != nullptr ? rule->builtin : kReshape;
  if (node.op == Op::kLeakyRelu && node.inputs.size() > 1) builtin = kPrelu;
  const auto* kernel = std::ranges::find(kKernels, builtin, &IntegerKernel::builtin);
  // Small values make up a logarithm, and 8 bits lose those.
  if (node.op == Op::kLog || node.op == Op::kLog1p) return IntegerForm::kNone;
  // One that is not written as it is, such as a mean of an open number, may yet be in parts.
  if (kernel != std::end(kKernels) && (kernel->dtypes & dtypes(dtype)) != 0 &&
      (profile.is_litert() || has_kernel(profile, builtin, dtype))) {
    return kernel->scaling;
  }
  const bool is_curve = node.is(Trait::kElementwise) && node.inputs.size() == 1;
  // LiteRT's one float kernel is faster than a table.
  const bool is_left = profile.is_litert() && builtin != kReshape;
  return is_curve && dtype == DType::kI8 && !is_left ? IntegerForm::kByTable : IntegerForm::kNone;
}

void use_integer_kernels(Model& model, StoredForms& stored, const Profile& profile) {
  for (Subgraph& subgraph : model.subgraphs) {
    // A SUB that a squared difference shared has one reader fewer the second time.
    if (Fuser(subgraph, model, stored, profile).run())
      Fuser(subgraph, model, stored, profile).run();
  }
}

}  // namespace tensorferry::tflite
