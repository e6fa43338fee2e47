// LiteRT's GPU back end holds every tensor as a batch of images, and is sound only where it need
// not guess which axis is which. So between the endpoints, all have four axes.
#include "export/common/branches.h"
#include "export/tflite/gpu_faults.h"
#include "export/tflite/profiles/fixed_forms.h"
#include "export/tflite/profiles/gpu/parts.h"
#include "ir/axes.h"
#include "ir/op_info.h"

namespace tensorferry::tflite {
namespace {

constexpr const char* kGpuTitle = "LiteRT's GPU back end";
constexpr DTypes kOnGpu = kNarrowNumbers | kBool | gpu::kBytes | dtypes(DType::kF16);
constexpr DTypes kMovedOnGpu = kOnGpu & ~dtypes(DType::kF16);
/// Those that stand for reals are reals there. Others travel as floats; see respell_operators.
constexpr DTypes kRealsOnGpu = kFloat | gpu::kBytes;

/// Those that it gets right, in the forms that gpu/ gives them.
constexpr Kernel kGpuKernels[] = {
    // clang-format off
    {Builtin::kAbs, kNarrowNumbers, 4}, {Builtin::kAdd, kNarrowNumbers, 4},
    {Builtin::kAveragePool2d, kFloat, 4}, {Builtin::kBatchMatMul, kFloat, 4},
    {Builtin::kCast, kOnGpu, 4},
    {Builtin::kCeil, kFloat, 4}, {Builtin::kConcatenation, kMovedOnGpu, 4},
    {Builtin::kConv2d, kFloat, 4}, {Builtin::kCumSum, kFloat, 4},
    {Builtin::kDepthToSpace, kRealsOnGpu, 4}, {Builtin::kDepthwiseConv2d, kFloat, 4},
    {Builtin::kDequantize, gpu::kBytes | dtypes(DType::kF16), 4},
    {Builtin::kDiv, kNarrowNumbers, 4}, {Builtin::kElu, kFloat, 4},
    {Builtin::kEqual, kNarrowNumbers | kBool, 4}, {Builtin::kExp, kFloat, 4},
    {Builtin::kFloor, kFloat, 4}, {Builtin::kFloorDiv, kNarrowNumbers, 4},
    {Builtin::kFloorMod, kNarrowNumbers, 4}, {Builtin::kFullyConnected, kFloat, 4},
    {Builtin::kGather, kMovedOnGpu, 4}, {Builtin::kGelu, kFloat, 4},
    {Builtin::kHardSwish, kFloat, 4}, {Builtin::kLeakyRelu, kFloat, 4},
    {Builtin::kLess, kNarrowNumbers, 4}, {Builtin::kLessEqual, kNarrowNumbers, 4},
    {Builtin::kLog, kFloat, 4}, {Builtin::kLogicalAnd, kBool, 4},
    {Builtin::kLogicalNot, kBool, 4}, {Builtin::kLogicalOr, kBool, 4},
    {Builtin::kLogistic, kFloat, 4}, {Builtin::kMaximum, kNarrowNumbers, 4},
    {Builtin::kMaxPool2d, kFloat, 4}, {Builtin::kMean, kFloat, 4},
    {Builtin::kMinimum, kNarrowNumbers, 4}, {Builtin::kMirrorPad, kRealsOnGpu, 4},
    {Builtin::kMul, kNarrowNumbers, 4}, {Builtin::kNeg, kNarrowNumbers, 4},
    {Builtin::kNotEqual, kNarrowNumbers | kBool, 4}, {Builtin::kPad, kRealsOnGpu, 4},
    {Builtin::kPadV2, kFloat, 4}, {Builtin::kPow, kFloat, 4}, {Builtin::kPrelu, kFloat, 4},
    {Builtin::kQuantize, kRealsOnGpu, 4}, {Builtin::kReduceAll, kBool, 4},
    {Builtin::kReduceAny, kBool, 4}, {Builtin::kReduceMax, kNarrowNumbers, 4},
    {Builtin::kReduceMin, kNarrowNumbers, 4}, {Builtin::kReduceProd, kNarrowNumbers, 4},
    {Builtin::kRelu, kFloat, 4}, {Builtin::kRelu6, kFloat, 4}, {Builtin::kReluN1To1, kFloat, 4},
    {Builtin::kReshape, kOnGpu, INT64_MAX},  // check_gpu_operator has better words for its ranks.
    {Builtin::kResizeBilinear, kFloat, 4}, {Builtin::kResizeNearestNeighbor, kFloat, 4},
    {Builtin::kReverse, kMovedOnGpu, 4}, {Builtin::kRightShift, dtypes(DType::kI32), 4},
    {Builtin::kRound, kFloat, 4}, {Builtin::kRsqrt, kFloat, 4},
    {Builtin::kSelect, kNarrowNumbers, 4}, {Builtin::kSign, kNarrowNumbers, 4},
    {Builtin::kSlice, kMovedOnGpu, 4}, {Builtin::kSoftmax, kFloat, 4},
    {Builtin::kSpaceToDepth, kRealsOnGpu, 4}, {Builtin::kSqrt, kFloat, 4},
    {Builtin::kStridedSlice, kMovedOnGpu, 4}, {Builtin::kSub, kNarrowNumbers, 4},
    {Builtin::kSum, kNarrowNumbers, 4}, {Builtin::kTanh, kFloat, 4},
    {Builtin::kTile, kNarrowNumbers | gpu::kBytes, 4}, {Builtin::kTranspose, kMovedOnGpu, 4},
    {Builtin::kTransposeConv, kFloat, 4},
    // clang-format on
};

Refusal missing_on_gpu(DType dtype) {
  return Refusal(fmt::format("{} has no {}", kGpuTitle, name_of(dtype)), advice_on(dtype));
}

Values adapt_for_gpu(Builder& b, const Node& node) {
  if (!has_fixed_sizes(node)) {
    throw Refusal(
        fmt::format("a size here depends on the data, and {} takes only fixed ones", kGpuTitle),
        "cut it away with --inputs or --outputs");
  }
  const DType dtype = data_dtype(node);
  if (dtype == DType::kString) throw missing_on_gpu(dtype);
  const bool is_written = !node.is(Trait::kLiteral | Trait::kHasRegions) && node.op != Op::kCast &&
                          node.op != Op::kIota && node.op != Op::kBind && node.op != Op::kAssume;
  if (dtype == DType::kI64 && is_written) {
    throw Refusal(fmt::format("{} has no int64, and these numbers may not fit int32", kGpuTitle),
                  advice_on(dtype));
  }
  if (Values folded = without_empty_tensors(b, node); !folded.empty()) return folded;
  return avoid_gpu_faults(b, node);
}

void add_gpu_restrictions(Restrictions& restrictions) {
  gpu::add_arithmetic_forms(restrictions);
  gpu::add_cast_forms(restrictions);
  gpu::add_layer_forms(restrictions);
  gpu::add_movement_forms(restrictions);
  gpu::add_ordering_forms(restrictions);
  restrictions[Op::kIf].adapt = select_branches;
  for (const int64_t number : axis_range(0, static_cast<int64_t>(Op::kCount))) {
    const auto op = static_cast<Op>(number);
    if (op != Op::kCast) restrictions[op].ranks = gpu::kFourAxes;
  }
}

/// Endpoints are copied by one workgroup for each few lanes, and the GPU starts only so many.
bool is_too_wide(const Ints& shape) {
  constexpr int64_t kMostWorkgroups = 65535;
  constexpr int64_t kLargestWorkgroup = 8;
  const int64_t slices = shape.size() < 2 ? 0 : (shape.back() + kGpuLanes - 1) / kGpuLanes;
  return slices > kMostWorkgroups * (slices % kLargestWorkgroup == 0 ? kLargestWorkgroup : 1);
}

Refusal unfit_shape(const TensorInfo& tensor, std::string_view what) {
  return Refusal(fmt::format("{} takes no {}, and '{}' has the shape {}", kGpuTitle, what,
                             tensor.name, to_string(to_dims(tensor.shape))),
                 "give the model's inputs and outputs other shapes, and reshape them inside it; or "
                 "cut it away with --inputs or --outputs");
}

void check_gpu_tensor(const TensorInfo& tensor) {
  if ((kOnGpu & dtypes(tensor.dtype)) == 0) throw missing_on_gpu(tensor.dtype);
  if (element_count(tensor.shape) == 0) {
    throw Refusal(fmt::format("{} takes no empty tensors", kGpuTitle),
                  "cut it away with --inputs or --outputs");
  }
  if (tensor.shape.size() > 4) throw unfit_shape(tensor, "tensor of more than 4 axes");
}

void check_gpu_operator(const Model& model, const Operator& op) {
  for (const Id id : chain(op.inputs, op.outputs)) {
    if (id != kAbsent) check_gpu_tensor(model.tensors[id]);
  }
}

/// Even an input that nothing reads needs a buffer.
void check_gpu_endpoints(const Model& model, std::vector<std::string>& /*notes*/) {
  const Subgraph& main = model.subgraphs.front();
  for (const Id id : chain(main.inputs, main.outputs)) {
    const TensorInfo& tensor = model.tensors[id];
    check_gpu_tensor(tensor);
    if (is_too_wide(tensor.shape)) throw unfit_shape(tensor, "endpoint with so long a last axis");
  }
}

void finish_for_gpu(Model& model, const Options& options) {
  gpu::respell_operators(model);
  gpu::place_constants(model);
  gpu::clear_spare_lanes(model);
  avoid_gpu_faults_in_operators(model, options);
}

}  // namespace

constexpr Profile kGpu{.common = {.name = "litert-gpu",
                                  .title = kGpuTitle,
                                  .every_op = {.adapt = adapt_for_gpu},
                                  .add_restrictions = add_gpu_restrictions,
                                  .needs_fixed_sizes = true,
                                  .assumes_finite = true,
                                  .narrows_integers = true,
                                  .has_loops = false},
                       .kernels = kGpuKernels,
                       .check = check_gpu_operator,
                       .after_fusing = finish_for_gpu,
                       .advise = check_gpu_endpoints};

}  // namespace tensorferry::tflite
