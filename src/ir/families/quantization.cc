#include "ir/families/quantization.h"

#include <fmt/core.h>

#include <cmath>

#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/op_info.h"

namespace tensorferry {
namespace {

/// Equal quantizations get equal attributes, however they were spelt.
QuantizationAttrs attrs_of(const Quantization& q, Value x, std::optional<DType> dtype = {}) {
  Ints zero_points = q.zero_points;
  if (zero_points.size() <= 1) {
    zero_points.assign(q.scales.size(), q.zero_points.empty() ? 0 : q.zero_points.front());
  }
  return {.scales = Tensor::of_reals(DType::kF32, {std::ssize(q.scales)}, q.scales),
          .zero_points = std::move(zero_points),
          .axis = q.is_per_axis() ? normalize_axis(q.axis, x.rank()) : 0,
          .hybrid = q.hybrid,
          .dtype = dtype};
}

/// The axis of `to` that holds what `axis` of `from` does.
std::optional<int64_t> axis_after_reshape(const Dims& from, const Dims& to, int64_t axis) {
  const Dim before = product(part(from, 0, axis));
  for (int64_t found = 0; found < std::ssize(to); ++found) {
    if (to[found] == from[axis] && product(part(to, 0, found)) == before) return found;
  }
  return std::nullopt;
}

/// What `q`, which is that of the node's operand, is for its result. None if no one axis can say.
std::optional<Quantization> after_move(const Node& node, Quantization q) {
  if (!q.is_per_axis()) return q;
  if (node.op == Op::kTranspose) {
    q.axis = inverse_permutation(node.as<TransposeAttrs>().perm)[q.axis];
  } else if (node.op == Op::kReshape) {
    const auto axis = axis_after_reshape(node.input(0).shape(), node.type().shape, q.axis);
    if (!axis) return std::nullopt;
    q.axis = *axis;
  } else if (node.op == Op::kSlice && node.attrs.symbolic_dims().empty()) {
    Ints kept = axis_range(0, node.type().shape[q.axis].value());
    const int64_t start = node.as<SliceAttrs>().start[q.axis].value();
    for (int64_t& index : kept) index = start + index * node.as<SliceAttrs>().step[q.axis];
    q.scales = pick(q.scales, kept);
    q.zero_points = pick(q.zero_points, kept);
  } else {
    return std::nullopt;
  }
  return q;
}

/// The integers that give `x` when they are dequantized as `like` is, or a null Value.
Value integers_of(Builder& b, Value x, Value like) {
  const DType dtype = like.input(0).dtype();
  const Quantization q = quantization_of(*like.node);
  if (x.is(Op::kDequantize)) {
    return x.input(0).dtype() == dtype && quantization_of(*x.node) == q ? x.input(0) : Value();
  }
  // The zeros of padding.
  if (x.single_number() != 0.0 || q.scales.size() != 1) return {};
  return b.full(dtype, x.shape(), q.zero_points.front());
}

}  // namespace

bool is_symmetric(const Quantization& q) {
  return std::ranges::count(q.zero_points, 0) == q.zero_points.size();
}

Quantization as_signed(Quantization q) {
  for (int64_t& zero_point : q.zero_points) zero_point += INT8_MIN;
  return q;
}

Quantization as_unsigned(Quantization q) {
  for (int64_t& zero_point : q.zero_points) zero_point -= INT8_MIN;
  return q;
}

Value quantize(Builder& b, Value x, const Quantization& q, DType dtype) {
  return b.make(Op::kQuantize, {x}, attrs_of(q, x, dtype));
}

Value dequantize(Builder& b, Value x, const Quantization& q) {
  return b.make(Op::kDequantize, {x}, attrs_of(q, x));
}

Quantization quantization_of(const Node& node) {
  const auto& attrs = node.as<QuantizationAttrs>();
  return {attrs.scales.reals(), attrs.zero_points, attrs.axis, attrs.hybrid};
}

std::string meaning_of(const Quantization& q, DType dtype) {
  const int64_t zero = q.zero_points.front();
  return fmt::format("its {} q stands for {} * (q {} {})", name_of(dtype),
                     static_cast<float>(q.scales.front()), zero < 0 ? '+' : '-', std::abs(zero));
}

std::pair<int64_t, int64_t> integer_range(DType dtype) {
  return {lowest_of(dtype).ints().front(), highest_of(dtype).ints().front()};
}

int64_t quantized_number(double real, const Quantization& q, DType dtype) {
  const auto [lowest, highest] = integer_range(dtype);
  const double steps = std::nearbyint(static_cast<float>(real / q.scales.front()));
  return static_cast<int64_t>(std::fmin(std::fmax(steps + q.zero_points.front(), lowest), highest));
}

Ints parameter_shape(const Quantization& q, Value x) {
  if (!q.is_per_axis()) return {};
  return chain({std::ssize(q.scales)}, Ints(x.rank() - 1 - q.axis, 1));
}

bool is_weights(Value x) { return (x.is(Op::kDequantize) ? x.input(0) : x).constant() != nullptr; }

Value as_float_weights(Builder& b, Value x) {
  if (!x.is(Op::kDequantize) || !is_weights(x)) return x;
  return info_of(Op::kDequantize).decompose(b, *x.node).front();
}

Value tabulated(Builder& b, Op op, Value reals, const Attrs& attrs) {
  const Value integers = reals.input(0);
  const Quantization q = quantization_of(*reals.node);
  const auto [lowest, highest] = integer_range(integers.dtype());
  const Value steps = b.iota(highest - lowest + 1, DType::kF32) + (lowest - q.zero_points.front());
  const Value table = b.make(op, {steps * q.scales.front()}, attrs);
  return b.gather(table, b.cast(integers, DType::kI32) - lowest, 0);
}

bool only_copies(const Node& node) {
  // Patches also make up zeros.
  return node.is(Trait::kMovesData) && node.op != Op::kPatches;
}

Values move_integers(Builder& b, const Node& node) {
  if (node.inputs.empty() || !node.input(0).is(Op::kDequantize) || !only_copies(node)) return {};
  const Value first = node.input(0);
  // Few kernels take float16, so it moves only where the result is a constant again.
  const bool rearranges = node.op == Op::kReshape || node.op == Op::kTranspose ||
                          node.op == Op::kSlice || node.op == Op::kConcat;
  const bool folds =
      rearranges && is_static(node.type().shape) && node.attrs.symbolic_dims().empty();
  if (is_float(first.input(0).dtype()) && !folds) return {};
  const auto q = after_move(node, quantization_of(*first.node));
  if (!q) return {};
  Values inputs = node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (info_of(node.op).is_data(i)) inputs[i] = integers_of(b, inputs[i], first);
    if (!inputs[i]) return {};
  }
  Values results = b.make_all(node.op, inputs, node.attrs);
  for (Value& result : results) result = dequantize(b, result, *q);
  return results;
}

}  // namespace tensorferry
