#include "export/tflite/profiles/fixed_forms.h"

#include <algorithm>

#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry::tflite {

bool has_fixed_sizes(const Node& node) {
  return std::ranges::all_of(node.types, [](const Type& type) { return is_static(type.shape); }) &&
         std::ranges::all_of(node.inputs, [](Value x) { return is_static(x.shape()); });
}

Values without_empty_tensors(Builder& b, const Node& node) {
  if (node.is(Trait::kLiteral) || !node.regions.empty()) return {};
  const auto as_constant = [&](const Type& type) {
    return b.constant(Tensor::of_ints(type.dtype, to_ints(type.shape), {}));
  };
  if (node.types.size() == 1 && product(node.type().shape) == 0) return {as_constant(node.type())};
  Values inputs = node.inputs;
  for (Value& x : inputs) {
    if (x.size() == 0 && x.constant() == nullptr) x = as_constant(x.type());
  }
  return inputs == node.inputs ? Values() : b.make_all(node.op, inputs, node.attrs);
}

Values iota_as_constant(Builder& b, const Node& node) {
  const int64_t count = node.type().shape.front().value();
  return {b.constant(Tensor::of_ints(DType::kI64, {count}, axis_range(0, count)))};
}

Value replace_known_rows(Builder& b, const RowScatter& scatter) {
  const int64_t count = scatter.x.dim(0).value();
  Ints sources = axis_range(0, count);
  int64_t update = count;
  for (const int64_t row : scatter.rows.constant()->ints()) {
    require(0 <= row && row < count, "index {} is out of range for size {}", row, count);
    sources[row] = update++;
  }
  return b.gather(b.concat({scatter.x, scatter.updates}, 0),
                  b.constant(Tensor::of_ints(DType::kI64, {count}, sources)), 0);
}

Values add_up_integers(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (is_float(x.dtype())) return {};
  const auto [axis, exclusive, reverse] = node.as<CumSumAttrs>();
  const int64_t size = x.dim(axis).value();
  Value totals = x;
  for (int64_t step = 1; step < size; step *= 2) {
    const Value earlier = b.slice_axis(totals, axis, reverse ? step : 0, size - step);
    totals = totals + b.pad_axis(earlier, axis, reverse ? 0 : step, reverse ? step : 0);
  }
  return {exclusive ? totals - x : totals};
}

}  // namespace tensorferry::tflite
