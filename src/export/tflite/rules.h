#pragma once

#include "export/common/dtype_set.h"
#include "export/common/rule_table.h"
#include "export/tflite/emitter.h"
#include "ir/builder.h"
#include "support/errors.h"

namespace tensorferry::tflite {

// Kernels take 8-bit and 16-bit integers to be quantized, so those are computed in int32.
constexpr DTypes kFloat = dtypes(DType::kF32);
constexpr DTypes kNarrowNumbers = kFloat | dtypes(DType::kI32);
constexpr DTypes kNumbers = kNarrowNumbers | dtypes(DType::kI64);
constexpr DTypes kBool = dtypes(DType::kBool);
/// For ops that give the same bits for uint64 as for int64, or are adapted to.
constexpr DTypes kWrapping = kNumbers | dtypes(DType::kU64);
constexpr DTypes kMovable = kWrapping | kBool | dtypes(DType::kU8, DType::kF64);
/// For the moving kernels that also take the signed integers of quantized models.
constexpr DTypes kMovableBytes = kMovable | dtypes(DType::kI8);
constexpr DTypes kMovableQuantized = kMovableBytes | dtypes(DType::kI16);

/// How one IR op becomes TFLite. An op with no rule is decomposed.
struct Rule {
  Builtin builtin = Builtin::kReshape;
  DTypes dtypes = kAnyDType;
  /// Writes the node. Without it, the node becomes `builtin` on the same operands.
  Ids (*emit)(Emitter&, const Node&) = nullptr;
  /// Rules out nodes that the kernel cannot compute, or gets wrong. They are widened or decomposed.
  bool (*supports)(const Node&, DType) = nullptr;
  /// See Target::adapt.
  Values (*adapt)(Builder&, const Node&) = nullptr;
};
using Rules = RuleTable<Rule>;

/// Null if the op has none.
const Rule* find_rule(Op op);

Refusal missing_arithmetic();

/// Whether a kPow node is written as products.
bool is_multiplied_out(const Node& power);

/// Whether TRANSPOSE_CONV cannot leave out what the node does.
bool needs_cropping(const Node& conv_transpose);

/// A size or setting as a field of an options table.
inline int32_t field(int64_t number) {
  require(std::in_range<int32_t>(number), "the setting {} is beyond TFLite's 32 bits", number);
  return static_cast<int32_t>(number);
}

}  // namespace tensorferry::tflite
