#include "import/onnx/quantized.h"

#include <algorithm>
#include <cmath>

#include "import/onnx/axes.h"
#include "ir/axes.h"
#include "ir/families/quantization.h"

namespace tensorferry::onnx {
namespace {

/// None if the IR's ops cannot say it.
std::optional<Quantization> as_quantization(const LinearScale& linear) {
  const auto is_known = [](Value x) { return x.constant() != nullptr && x.rank() <= 1; };
  if (linear.block != 0 || !is_known(linear.scale)) return std::nullopt;
  if (linear.zero_point && !is_known(linear.zero_point)) return std::nullopt;
  Quantization q{linear.scale.constant()->reals(), {}, linear.axis};
  if (linear.zero_point) q.zero_points = linear.zero_point.constant()->ints();
  if (q.scales.size() == 1 && q.zero_points.size() > 1) {
    q.scales.resize(q.zero_points.size(), double{q.scales.front()});
  }
  const auto is_usable = [](double scale) { return std::isfinite(scale) && scale > 0; };
  return std::ranges::all_of(q.scales, is_usable) ? std::optional(q) : std::nullopt;
}

/// The scale or the zero point, shaped to broadcast against `x`.
Value spread_over(Builder& b, const LinearScale& linear, Value parameter, Value x) {
  parameter = b.cast(parameter, x.dtype());
  if (parameter.size() == 1) return b.reshape(parameter, {});
  if (linear.block == 0) {
    return parameter.rank() == 1 ? along(b, parameter, linear.axis, x.rank()) : parameter;
  }
  require(linear.block > 0, "the block_size is {}", linear.block);
  const int64_t axis = normalize_axis(linear.axis, parameter.rank());
  return b.gather(parameter, b.iota(x.dim(axis)) / linear.block, axis);
}

}  // namespace

LinearScale LinearScale::at(const SourceNode& node, int64_t position, int64_t axis) {
  const LinearScale linear{node.input(position), node.optional_input(position + 1), axis};
  require(is_float(linear.scale.dtype()), "a scale is {}", name_of(linear.scale.dtype()));
  require(!linear.zero_point || is_integer(linear.zero_point.dtype()),
          "a zero point is not an integer");
  return linear;
}

Value LinearScale::reals(Builder& b, Value integers) const {
  require(is_integer(integers.dtype()), "cannot dequantize {}", name_of(integers.dtype()));
  if (const auto q = as_quantization(*this)) return dequantize(b, integers, *q);
  Value x = b.cast(integers, DType::kF32);
  if (zero_point) x = x - spread_over(b, *this, zero_point, x);
  return x * spread_over(b, *this, scale, x);
}

Value LinearScale::integers(Builder& b, Value reals, DType dtype) const {
  require(is_integer(dtype) && size_of(dtype) <= 2, "cannot quantize to {}", name_of(dtype));
  // Weights that the model quantizes itself fold only as arithmetic.
  const auto q = as_quantization(*this);
  if (q && reals.dtype() == DType::kF32 && !reals.constant()) return quantize(b, reals, *q, dtype);
  const auto [lowest, highest] = integer_range(dtype);
  return b.cast(steps(b, reals, lowest, highest), dtype);
}

Value LinearScale::steps(Builder& b, Value reals, int64_t lowest, int64_t highest) const {
  Value x = b.apply(Op::kRound, b.cast(reals / spread_over(b, *this, scale, reals), DType::kF32));
  if (zero_point) x = x + spread_over(b, *this, zero_point, x);
  return b.min(b.max(x, lowest), highest);
}

Value dequantized_input(const SourceNode& node, int64_t position, int64_t axis) {
  return LinearScale::at(node, position + 1, axis)
      .reals(node.import().builder(), node.input(position));
}

LinearScale fitted_scale(Builder& b, Value x) {
  constexpr int64_t kHighest = 255;
  const Ints axes = axis_range(0, x.rank());
  const Value lowest = b.min(b.reduce(Op::kReduceMin, x, axes), 0);
  const Value span = b.max(b.reduce(Op::kReduceMax, x, axes), 0) - lowest;
  const Value scale = b.select(b.equal(span, 0), 1, span / kHighest);
  const Value zero = b.apply(Op::kRound, b.clamp(-lowest / scale, 0, kHighest));
  return {scale, b.cast(zero, DType::kU8)};
}

}  // namespace tensorferry::onnx
