#include "import/lowering/random.h"

#include <cmath>
#include <numbers>

#include "import/lowering/quantiles.h"
#include "ir/axes.h"
#include "ir/extremes.h"

namespace tensorferry::lowering {
namespace {

Value draw(Import& import, DType dtype, const Dims& shape, bool is_normal = false) {
  import.note(
      "the model draws random numbers: they have the source's distribution but not its values, "
      "and each session of the runtime starts the same sequence");
  return import.builder().make(Op::kRandom, {},
                               RandomAttrs{.dtype = dtype == DType::kF64 ? dtype : DType::kF32,
                                           .shape = shape,
                                           .normal = is_normal});
}

}  // namespace

Value random_normal(Import& import, DType dtype, const Dims& shape) {
  return import.builder().cast(draw(import, dtype, shape, true), dtype);
}

Value random_uniform(Import& import, DType dtype, const Dims& shape) {
  Builder& b = import.builder();
  const Value drawn = draw(import, dtype, shape);
  if (drawn.dtype() == dtype) return drawn;
  // Rounding to the nearest half-precision number could give 1.
  const double levels = dtype == DType::kF16 ? 1024 : 128;
  return b.cast(b.apply(Op::kFloor, drawn * levels) / levels, dtype);
}

Value random_truncated_normal(Import& import, DType dtype, const Dims& shape) {
  Builder& b = import.builder();
  return b.cast(as_truncated_normal(b, draw(import, dtype, shape)), dtype);
}

Value random_bits(Import& import, const Dims& shape, int64_t count) {
  Builder& b = import.builder();
  constexpr int64_t kWidth = 16;
  const Value drawn = draw(import, DType::kF32, chain(shape, {count / kWidth}));
  const Value digits = b.cast(b.apply(Op::kFloor, drawn * (1 << kWidth)), DType::kI64);
  Value bits = b.take(digits, -1, 0);
  for (int64_t i = 1; i < count / kWidth; ++i) bits = bits * (1 << kWidth) + b.take(digits, -1, i);
  return bits;
}

/// A sample is the number of classes whose running total of weights a uniform draw has passed.
Value sample_classes(Import& import, Value logits, Value count) {
  Builder& b = import.builder();
  const Value totals = b.unsqueeze(running_weights(b, logits, 0x1p32), 1);
  const Value total = b.slice_axis(totals, 2, logits.dim(1) - 1, 1);
  const Dim samples = b.dims_of(b.reshape(count, {}), {.lower = 0}).front();
  const Value bits = random_bits(import, {logits.dim(0), samples, 1}, 64);
  const Value drawn = b.apply(Op::kFloorMod, bits, b.select(b.equal(total, 0), 1, total));
  return b.reduce(Op::kReduceSum, b.cast(b.less_equal(totals, drawn), DType::kI32), {2});
}

Value as_truncated_normal(Builder& b, Value uniform) {
  const double reach = std::erf(kTruncation / std::numbers::sqrt2);
  const Value normal = inverse_erf(b, (uniform * 2 - 1) * reach) * std::numbers::sqrt2;
  return b.clamp(normal, -kTruncation, kTruncation);
}

/// A span of int64 can be beyond that type.
Value into_range(Builder& b, Value bits, Value low, Value high) {
  const DType carrier = size_of(low.dtype()) == sizeof(int64_t) ? DType::kU64 : DType::kI64;
  const Value start = b.cast(low, DType::kI64);
  const Value span = b.cast(b.cast(high, DType::kI64) - start, carrier);
  // TensorFlow allows an empty range if it draws nothing.
  const Value divisor = b.select(b.equal(span, 0), 1, span);
  const Value offset = b.apply(Op::kFloorMod, b.cast(bits, carrier), divisor);
  return b.cast(start + b.cast(offset, DType::kI64), low.dtype());
}

Value running_weights(Builder& b, Value logits, double unit) {
  require(logits.rank() == 2, "the logits are {}, not a matrix", to_string(logits.type()));
  if (logits.dtype() != DType::kF64) logits = b.cast(logits, DType::kF32);
  // TensorFlow gives no weight to a logit that is not finite.
  const Value is_finite = b.less(b.apply(Op::kAbs, logits), HUGE_VAL);
  const Value usable = b.select(is_finite, logits, lowest_finite_value(b, logits.dtype()));
  const Value weights = b.apply(Op::kExp, usable - b.reduce(Op::kReduceMax, usable, {1}, true));
  return b.cumsum(b.cast(b.select(is_finite, weights * unit, 0), DType::kI64), 1);
}

}  // namespace tensorferry::lowering
