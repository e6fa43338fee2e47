#include "import/lowering/arithmetic.h"

#include "ir/arithmetic.h"
#include "ir/axes.h"
#include "ir/families/float_format.h"
#include "ir/families/quantization.h"
#include "ir/families/sampling.h"
#include "support/errors.h"

namespace tensorferry::lowering {

Value sum_of_operands(Builder& /*b*/, const SourceOp& node) {
  Value total = node.input(0);
  for (const Value term : node.inputs(1, node.input_count())) total = total + term;
  return total;
}

Value round_to_even(Builder& b, Value x) {
  return is_float(x.dtype()) ? b.apply(Op::kRound, x) : x;
}

Value round_half_up(Builder& b, Value x) { return b.apply(Op::kFloor, x + 0.5); }

Value floor_divide(Builder& b, Value x, Value y) {
  return is_float(x.dtype()) ? b.apply(Op::kFloor, x / y) : b.apply(Op::kFloorDiv, x, y);
}

Value shift(Builder& b, Op op, Value x, Value amount) {
  return b.apply(op, x, b.clamp(amount, 0, bit_width_of(x.dtype()) - 1));
}

Value select_rows(Builder& b, Value condition, Value then, Value otherwise) {
  if (condition.rank() == 1) {
    const Dims ones(std::max<int64_t>(then.rank() - 1, 0), 1);
    condition = b.reshape(condition, chain(condition.shape(), ones));
  }
  return b.select(condition, then, otherwise);
}

Value step_count(Builder& b, Value start, Value limit, Value delta) {
  if (is_float(start.dtype())) {
    return b.cast(b.apply(Op::kCeil, (limit - start) / delta), DType::kI64);
  }
  const auto wide = [&](Value x) { return b.cast(x, DType::kI64); };
  return -b.apply(Op::kFloorDiv, wide(start) - wide(limit), wide(delta));
}

Value range(Builder& b, Value start, Value limit, Value delta) {
  const auto scalar = [&](Value x) { return b.reshape(x, {}); };
  const auto number = [&](Value x, Bounds bounds = {}) { return b.dims_of(scalar(x), bounds)[0]; };
  const Dim count =
      is_float(start.dtype())
          ? number(step_count(b, scalar(start), scalar(limit), scalar(delta)), {.lower = 0})
          : ceil_div(number(limit) - number(start), number(delta));
  return b.iota(max(count, 0), start.dtype()) * scalar(delta) + scalar(start);
}

Value fake_quantize(Builder& b, Value x, const Grid& grid) {
  const auto [low, high, bits, is_narrow, divides, becomes_int8] = grid;
  require(2 <= bits && bits <= 16, "num_bits is {}, not from 2 to 16", bits);
  const int64_t first = is_narrow ? 1 : 0;
  const int64_t last = (int64_t{1} << bits) - 1;
  const Value step = (high - low) / (last - first);
  const Value inverse_step = (last - first) / (high - low);
  const Value unrounded_zero = b.clamp(first - low / step, first, last);
  // Adding a half would round the number just below a half up.
  const Value zero = round_half_away(b, unrounded_zero);
  const Value lowest = (first - zero) * step;
  if (becomes_int8) {
    if (const Value reals = through_int8(b, x, step, lowest, last - first + 1)) return reals;
  }

  const Value offset = b.max(b.min(x, (last - zero) * step), lowest) - lowest;
  const Value steps = divides ? offset / step : offset * inverse_step;
  return round_half_up(b, steps - round_half_up(b, -lowest * inverse_step)) * step;
}

Value through_int8(Builder& b, Value x, Value step, Value lowest, int64_t count) {
  constexpr int64_t kMostSteps = 256;
  const double scale = step.single_number().value_or(0);
  const double low = lowest.single_number().value_or(NAN);
  if (x.constant() != nullptr || x.dtype() != DType::kF32 || count > kMostSteps ||
      !std::isnormal(scale) || scale < 0 || !std::isfinite(low)) {
    return {};
  }
  const int64_t first = count == kMostSteps - 1 ? INT8_MIN + 1 : INT8_MIN;
  const Quantization q{{scale}, {first - std::llround(low / scale)}};
  // The one integer that a narrow range leaves out is not worth an op.
  if (count < kMostSteps - 1) x = b.min(x, low + static_cast<double>(count - 1) * scale);
  return dequantize(b, quantize(b, x, q, DType::kI8), q);
}

Value largest_part(Builder& b, Complex z) {
  return b.max(b.apply(Op::kAbs, z.real), b.apply(Op::kAbs, z.imaginary));
}

/// Squaring the parts themselves would overflow and underflow.
Value magnitude(Builder& b, Complex z) {
  const Value large = largest_part(b, z);
  const Value small = b.min(b.apply(Op::kAbs, z.real), b.apply(Op::kAbs, z.imaginary));
  const Value ratio = b.select(b.equal(small, large), 1, small / large);
  return large * b.apply(Op::kSqrt, 1 + ratio * ratio);
}

Operand cast(Builder& b, const Operand& x, const ElementType& type) {
  const Value real = b.cast(x.any_part(), type.dtype());
  if (!type.is_complex()) return real;
  return Operand::complex(real, x.kind == Operand::Kind::kComplex
                                    ? b.cast(x.parts[1], type.dtype())
                                    : b.full(real.dtype(), real.shape(), 0));
}

Value bitcast(Import& import, Value x, DType to) {
  Builder& b = import.builder();
  const int64_t from_width = bit_width_of(x.dtype());
  const int64_t to_width = bit_width_of(to);
  require(from_width > 0 && to_width > 0, "strings have no bit pattern");
  if (x.dtype() == to) return x;
  Dims shape = x.shape();
  if (from_width > to_width) shape.emplace_back(from_width / to_width);
  if (from_width < to_width) {
    require(!never_equal(x.dim(-1), to_width / from_width), "the last axis of {} is not one {}",
            to_string(x.type()), name_of(to));
    shape.pop_back();
  }
  if (x.constant() != nullptr) return b.constant({to, to_ints(shape), x.constant()->bytes()});

  if (is_float(x.dtype()) || is_float(to)) {
    import.note(fmt::format(
        "in Bitcast, {}, nor a subnormal number in a runtime that flushes those to 0", kNanBits));
  }
  Value bits = is_float(x.dtype()) ? same_bits_as(b, x, FloatFormat(x.dtype()).integers()) : x;
  if (from_width > to_width) bits = split_bits(b, bits, from_width, to_width);
  if (from_width < to_width) {
    const Value groups =
        b.apply(Op::kFloorMod, b.cast(bits, DType::kI64), int64_t{1} << from_width);
    bits = join_bits(b, groups, to_width, from_width);
  }
  if (!is_float(to)) return b.cast(bits, to);
  return same_bits_as(b, b.cast(bits, FloatFormat(to).integers()), to);
}

}  // namespace tensorferry::lowering
