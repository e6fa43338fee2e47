// TFLite Micro plans all memory ahead, and has about half of LiteRT's kernels, at few dtypes.
#include <algorithm>

#include "export/common/narrowing.h"
#include "export/tflite/model_passes.h"
#include "export/tflite/profiles/fixed_forms.h"
#include "export/tflite/profiles/micro/parts.h"
#include "export/tflite/rules.h"
#include "ir/axes.h"
#include "ir/families/quantization.h"
#include "ir/op_info.h"

namespace tensorferry::tflite {
namespace {

using micro::kForeign;

constexpr int64_t kAnyRank = INT64_MAX;
/// The emitter stores float64 and uint64 by a BITCAST, which Micro lacks.
constexpr DTypes kPlainBytes = ~dtypes(DType::kString, DType::kF64, DType::kU64);

constexpr Kernel kMicroKernels[] = {
#include "export/tflite/profiles/micro/kernels.inc"
    // These only copy bytes.
    {Builtin::kAssignVariable, kPlainBytes, kAnyRank},
    {Builtin::kCallOnce, kPlainBytes, kAnyRank},
    {Builtin::kIf, kPlainBytes, kAnyRank},
    {Builtin::kReadVariable, kPlainBytes, kAnyRank},
    {Builtin::kReshape, kPlainBytes, kAnyRank},
    {Builtin::kVarHandle, kPlainBytes, kAnyRank},
    {Builtin::kWhile, kPlainBytes, kAnyRank},
};

/// Float32 has the most kernels, so it is preferred to the dtypes that the legalizer tries first.
bool is_own_dtype_or_best_carrier(const Node& node, DType dtype) {
  const DType own = data_dtype(node);
  if (dtype == own || dtype == DType::kF32) return true;
  return (dtypes(dtype) & kForeign) == 0 &&
         !(node.is(Trait::kKeepsData) && holds_all(DType::kF32, own));
}

void require_fixed_sizes(const Builder& b, const Node& node) {
  if (has_fixed_sizes(node)) return;
  const bool is_looped = b.depth() > 0 || node.op == Op::kWhile;
  throw Refusal("a size here depends on the data, and TFLite Micro takes only fixed ones",
                fmt::format("{}cut it away with --inputs or --outputs",
                            is_looped ? "try --unroll, or else " : ""));
}

Values adapt_any_op(Builder& b, const Node& node) {
  // A constant may yet be folded into one of another dtype.
  if (node.is(Trait::kLiteral) || is_weights({&node})) return {};
  if (Values narrow = narrowed(b, node); !narrow.empty()) return narrow;
  const DType dtype = data_dtype(node);
  for (const DType used : {dtype, node.type().dtype}) {
    if ((dtypes(used) & kForeign) != 0) throw micro::missing_dtype(used);
  }
  require_fixed_sizes(b, node);
  // These stand between narrowed values and the ops that want int64 indices, and are not written.
  const bool may_vanish = node.op == Op::kCast || node.op == Op::kIota;
  if (dtype == DType::kI64 && !may_vanish &&
      !has_kernel(kMicro, find_rule(node.op)->builtin, dtype)) {
    throw Refusal("TFLite Micro cannot compute in int64, and these numbers may not fit int32",
                  advice_on(dtype));
  }
  // Micro takes a computed tensor with no elements for one of unknown size.
  return without_empty_tensors(b, node);
}

void add_micro_restrictions(Restrictions& restrictions) {
  std::vector<Op> written;
  for (const int64_t number : axis_range(0, static_cast<int64_t>(Op::kCount))) {
    if (find_rule(static_cast<Op>(number)) != nullptr) written.push_back(static_cast<Op>(number));
  }
  for (const Op op : written) {
    const Kernel* kernel = find_kernel(kMicro, find_rule(op)->builtin);
    restrictions[op].dtypes = kernel != nullptr ? kernel->dtypes : 0;
    if (kernel != nullptr) restrictions[op].ranks.most = kernel->most_axes;
  }
  // It is written with an exclusive or, which Micro lacks, and which would decompose into it.
  restrictions[Op::kBitAnd].dtypes = 0;
  micro::add_arithmetic_forms(restrictions);
  micro::add_movement_forms(restrictions);
  micro::add_reduction_forms(restrictions);
  for (const Op op : written) {
    DTypes& taken = restrictions[op].dtypes;
    if ((taken & dtypes(DType::kI8)) != 0) taken |= dtypes(DType::kU8);  // See sign_bytes.
    // These are narrowed, or else refused at once and not in each part of a decomposition.
    if ((taken & dtypes(DType::kI32)) != 0) taken |= dtypes(DType::kI64);
    taken |= kForeign;
  }
}

void check_and_advise(const Model& model, std::vector<std::string>& notes) {
  micro::check_model(model);
  micro::advise(model, notes);
}

}  // namespace

constexpr Profile kMicro{
    .common = {.name = "micro",
               .title = "TFLite Micro",
               .every_op = {.supports = is_own_dtype_or_best_carrier, .adapt = adapt_any_op},
               .add_restrictions = add_micro_restrictions,
               .needs_fixed_sizes = true,
               .narrows_integers = true},
    .kernels = kMicroKernels,
    .check = micro::check_operator,
    .before_fusing = sign_bytes,  // Micro only converts uint8.
    .after_fusing = micro::substitute_operators,
    .advise = check_and_advise};

}  // namespace tensorferry::tflite
