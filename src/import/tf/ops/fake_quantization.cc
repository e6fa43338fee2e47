// Rounding floats to a grid. The order of the steps is TensorFlow's, since it decides the ties.
#include <cmath>
#include <limits>

#include "import/lowering/arithmetic.h"
#include "import/tf/registry.h"
#include "ir/axes.h"
#include "ir/extremes.h"

namespace tensorferry::tf {
namespace {

/// The range is in its attributes, or else in its last two operands.
lowering::Grid grid_of(Builder& b, const SourceNode& node) {
  const bool is_fixed = node.op().starts_with("FakeQuantWithMinMaxArgs");
  const int64_t last = node.input_count() - 1;
  return {is_fixed ? b.scalar(DType::kF32, node.real("min", -6)) : node.input(last - 1),
          is_fixed ? b.scalar(DType::kF32, node.real("max", 6)) : node.input(last),
          node.integer("num_bits", 8), node.flag("narrow_range"),
          node.op() == "FakeQuantWithMinMaxVars"};
}

bool is_to_quantize(const SourceNode& node) { return !node.import().options().quantize.empty(); }

Value has_no_range(Builder& b, const lowering::Grid& grid) {
  return b.equal(grid.low, 0) & b.equal(grid.high, 0);
}

Value fake_quantize(Builder& b, const SourceNode& node) {
  lowering::Grid grid = grid_of(b, node);
  grid.becomes_int8 = is_to_quantize(node);
  return b.select(has_no_range(b, grid), 0, lowering::fake_quantize(b, node.input(0), grid));
}

/// What lies inside the grid passes the gradient on, and the rest gives it to the nearer end.
Values fake_quantize_gradient(Builder& b, const SourceNode& node) {
  const lowering::Grid grid = grid_of(b, node);
  const Value dy = node.input(0);
  const Value x = node.input(1);
  const Value far = lowest_finite_value(b, DType::kF32);
  const Value low = lowering::fake_quantize(b, far, grid);
  const Value high = lowering::fake_quantize(b, -far, grid);
  const Value is_empty = has_no_range(b, grid);
  const auto where = [&](Value mask) { return dy * b.cast(mask, DType::kF32); };
  const Value dx = where(is_empty | (b.less_equal(low, x) & b.less_equal(x, high)));
  if (node.input_count() == 2) return {dx};
  const auto total = [&](Value mask) {
    const Ints axes = axis_range(0, x.rank() - grid.low.rank());
    return b.select(is_empty, 0, b.reduce(Op::kReduceSum, where(mask), axes));
  };
  return {dx, total(b.less(x, low)), total(b.less(high, x))};
}

/// The end of the range that `extreme` finds, lined up with the operand at `position`. If the ends
/// are given, they follow that operand.
Value range_end(Builder& b, const SourceNode& node, int64_t position, bool is_given, Op extreme) {
  const Value x = node.input(position);
  const int64_t axis = node.integer("axis", -1);
  require(-1 <= axis && axis < x.rank(), "axis {} does not fit {}", axis, to_string(x.type()));
  if (!is_given) return b.reduce(extreme, x, other_axes({axis}, x.rank()), true);
  const Value end = node.input(position + (extreme == Op::kReduceMin ? 1 : 2));
  return b.reshape(end, axis < 0 ? Dims() : chain({end.size()}, Dims(x.rank() - 1 - axis, 1)));
}

/// The lowest and the highest integer of the grid, as floats.
std::pair<Value, Value> grid_ends(Builder& b, const SourceNode& node) {
  const bool is_signed = node.flag("signed_input", true);
  const Value bits = node.input_count() > 3 ? b.cast(node.input(3), DType::kI64)
                                            : b.scalar(DType::kI64, node.integer("num_bits", 8));
  const Value count = b.apply(Op::kShiftLeft, 1, bits - (is_signed ? 1 : 0));
  const DType dtype = node.input(0).dtype();
  const bool is_narrow = node.flag("narrow_range");
  const Value first = is_signed ? (is_narrow ? 1 : 0) - count : count * 0;
  return {b.cast(first, dtype), b.cast(count - 1, dtype)};
}

/// The grid is symmetric about 0, and as fine as the end of the range that needs more room allows.
Value quantize_and_dequantize(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const bool is_given = node.flag("range_given", node.op() == "QuantizeAndDequantizeV3");
  const Value low = range_end(b, node, 0, is_given, Op::kReduceMin);
  const Value high = range_end(b, node, 0, is_given, Op::kReduceMax);
  const auto [first, last] = grid_ends(b, node);
  const double unlimited = x.dtype() == DType::kF64 ? std::numeric_limits<double>::max()
                                                    : std::numeric_limits<float>::max();
  const auto scale_for = [&](Value grid_end, Value end) {
    return b.select(b.less(0, grid_end * end), grid_end / end, unlimited);
  };
  const Value low_decides = b.less(scale_for(first, low), scale_for(last, high));
  const Value scale = b.min(scale_for(first, low), scale_for(last, high));
  const Value step = b.select(low_decides, low / first, high / last);
  const bool to_even = node.text("round_mode", "HALF_TO_EVEN") == "HALF_TO_EVEN";
  if (const auto span = (last - first).single_number(); span && is_given && is_to_quantize(node)) {
    const int64_t count = std::llround(*span) + 1;
    if (const Value reals = lowering::through_int8(b, x, step, first * step, count)) return reals;
  }

  const Value clamped = b.max(b.min(x, b.select(low_decides, last * step, high)),
                              b.select(low_decides, low, first * step));
  const Value steps = (is_given ? clamped : x) * scale;
  return (to_even ? b.apply(Op::kRound, steps) : lowering::round_half_up(b, steps)) * step;
}

Values quantize_and_dequantize_gradient(Builder& b, const SourceNode& node) {
  const Value x = node.input(1);
  const Value inside = b.less_equal(range_end(b, node, 1, true, Op::kReduceMin), x) &
                       b.less_equal(x, range_end(b, node, 1, true, Op::kReduceMax));
  const Value zeros = lowering::zeros_like(b, node.input(2));
  return {node.input(0) * b.cast(inside, x.dtype()), zeros, zeros};
}

}  // namespace

void register_fake_quantization_ops(Registry& ops) {
  ops.add(
      {"FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"},
      fake_quantize);
  ops.add("FakeQuantWithMinMaxArgsGradient", fake_quantize_gradient);
  ops.add({"FakeQuantWithMinMaxVarsGradient", "FakeQuantWithMinMaxVarsPerChannelGradient"},
          fake_quantize_gradient,
          {.outputs = "backprops_wrt_input backprop_wrt_min backprop_wrt_max"});
  ops.add("QuantizeAndDequantizeV4Grad", quantize_and_dequantize_gradient,
          {.outputs = "input_backprop input_min_backprop input_max_backprop"});
  ops.add({"QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4"},
          quantize_and_dequantize);
}

}  // namespace tensorferry::tf
