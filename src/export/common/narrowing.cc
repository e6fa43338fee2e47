#include "export/common/narrowing.h"

#include <algorithm>
#include <cmath>

#include "ir/op_info.h"

namespace tensorferry {
namespace {

constexpr int64_t kLargestNarrowed = 1 << 16;

enum class Rounding { kNone, kDown, kUp };

/// `x < bound` holds just if `x` is below the bound rounded up, and so on.
Rounding rounding_for(Op op, size_t operand) {
  if (op != Op::kLess && op != Op::kLessEqual) return Rounding::kNone;
  return (op == Op::kLess) == (operand == 1) ? Rounding::kUp : Rounding::kDown;
}

std::optional<double> as_float32(double number, Rounding rounding) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  if (!std::isfinite(number)) return number;
  const auto near = static_cast<float>(std::clamp(number, -kLargest, kLargest));
  const float towards = rounding == Rounding::kUp ? HUGE_VALF : -HUGE_VALF;
  const bool serves = rounding == Rounding::kUp ? near >= number : near <= number;
  const float rounded = serves ? near : std::nextafter(near, towards);
  // Runtimes flush subnormal numbers to 0.
  if (std::fpclassify(rounded) == FP_SUBNORMAL) return std::nullopt;
  return rounding != Rounding::kNone || rounded == number ? std::optional<double>(rounded)
                                                          : std::nullopt;
}

std::optional<double> as_integer(double number, Rounding rounding, DType carrier) {
  constexpr double kBeyondAll = 0x1p53;
  if (std::isnan(number)) return std::nullopt;
  const double whole = std::clamp(
      rounding == Rounding::kUp ? std::ceil(number) : std::floor(number), -kBeyondAll, kBeyondAll);
  if (carrier == DType::kI32 && std::fabs(whole) >= 0x1p31) return std::nullopt;
  const bool is_same = whole == number && !(number == 0 && std::signbit(number));
  return rounding != Rounding::kNone || is_same ? std::optional(whole) : std::nullopt;
}

/// A null Value if `carrier` does not hold it.
Value narrow_operand(Builder& b, Value x, DType carrier, Rounding rounding) {
  if (x.is(Op::kCast)) {
    const DType from = x.input(0).dtype();
    const bool fits = holds_all(DType::kF64, from) && holds_all(carrier, from);
    return fits ? b.cast(x.input(0), carrier) : Value();
  }
  const Tensor* tensor = x.constant();
  if (tensor == nullptr || tensor->size() > kLargestNarrowed) return {};
  Reals numbers = tensor->reals();
  for (double& number : numbers) {
    const auto narrow =
        is_float(carrier) ? as_float32(number, rounding) : as_integer(number, rounding, carrier);
    if (!narrow) return {};
    number = *narrow;
  }
  return b.constant(Tensor::of_reals(carrier, tensor->shape(), numbers));
}

bool is_same_in(const Node& node, DType carrier) {
  if (node.is(Trait::kSignOnly | Trait::kRounding)) return is_float(carrier);
  switch (node.op) {
    case Op::kIsInf:
    case Op::kIsNan:
    case Op::kSign:
      return is_float(carrier);
    case Op::kMaxPool:
    case Op::kReduceMax:
    case Op::kReduceMin:  // The extreme of no elements is infinite.
      return is_float(carrier) || (node.op != Op::kMaxPool && always_lt(0, reduced_count(node)));
    case Op::kBitcast:
      return false;
    default:
      return node.is(Trait::kKeepsData);
  }
}

}  // namespace

Values narrowed(Builder& b, const Node& node) {
  if (data_dtype(node) != DType::kF64) return {};
  for (const DType carrier : {DType::kF32, DType::kI32, DType::kI64}) {
    if (!is_same_in(node, carrier)) continue;
    Values inputs = node.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].dtype() != DType::kF64) continue;
      inputs[i] = narrow_operand(b, inputs[i], carrier, rounding_for(node.op, i));
    }
    if (std::ranges::count(inputs, Value()) > 0) continue;
    Values results = b.make_all(node.op, inputs, node.attrs);
    for (size_t i = 0; i < results.size(); ++i)
      results[i] = b.cast(results[i], node.types[i].dtype);
    return results;
  }
  return {};
}

}  // namespace tensorferry
