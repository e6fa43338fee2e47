// Ops that move data, and scatters.
#include <algorithm>

#include "export/tflite/profiles/fixed_forms.h"
#include "export/tflite/profiles/micro/parts.h"
#include "export/tflite/rules.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"
#include "ir/families/recurrent.h"

namespace tensorferry::tflite::micro {
namespace {

constexpr int64_t kHalfWord = 1 << 16;
constexpr int64_t kLargestWholeFloat = 1 << 24;

bool is_table_of_whole_floats(Value x) {
  return x.constant() != nullptr && std::ranges::all_of(x.constant()->ints(), [](int64_t number) {
           return std::abs(number) <= kLargestWholeFloat;
         });
}

/// GATHER and TRANSPOSE take no int32, but a float holds half of one.
Values move_as_floats(Builder& b, const Node& node) {
  const Value x = node.input(0);
  if (x.dtype() != DType::kI32) return {};
  const auto moved = [&](Value integers) {
    Values inputs = node.inputs;
    inputs[0] = b.cast(integers, DType::kF32);
    return b.cast(b.make(node.op, inputs, node.attrs), DType::kI32);
  };
  if (is_table_of_whole_floats(x)) return {moved(x)};
  const Value high = x / kHalfWord;
  return {moved(high) * kHalfWord + moved(x - high * kHalfWord)};
}

/// STRIDED_SLICE takes fewer axes than SLICE, and only a constant start.
Values fit_strided_slice(Builder& b, const Node& node) {
  const auto& [start, size, step] = node.as<SliceAttrs>();
  if (step == Ints(step.size(), 1)) return {};
  if (is_static(start))
    return fit_rank(b, node, {.most = find_kernel(kMicro, Builtin::kStridedSlice)->most_axes});
  Dims extents;
  for (size_t axis = 0; axis < size.size(); ++axis)
    extents.push_back((size[axis] - 1) * step[axis] + 1);
  return {b.slice(b.slice(node.input(0), start, extents), Dims(size.size(), 0), size, step)};
}

Values concat_in_groups(Builder& b, const Node& node) {
  const int64_t count = std::ssize(node.inputs);
  if (count <= kMostParts) return {};
  const int64_t axis = node.as<AxisAttrs>().axis;
  Values groups;
  for (int64_t first = 0; first < count; first += kMostParts) {
    groups.push_back(b.concat(part(node.inputs, first, std::min(first + kMostParts, count)), axis));
  }
  return {b.concat(groups, axis)};
}

Value scatter_in_turn(Builder& b, const RowScatter& scatter, Combine combine) {
  const auto update_row = [&](Value turn, const Values& now) -> Values {
    const Value row = b.gather(scatter.rows, turn, 0);
    Value update = b.gather(scatter.updates, turn, 0);
    if (combine != Combine::kReplace) {
      update =
          b.apply(combining_op(combine, update.dtype()), b.gather(now.front(), row, 0), update);
    }
    return {with_row(b, now.front(), row, update)};
  };
  return b.for_loop(scatter.rows.dim(0), {scatter.x}, update_row).front();
}

/// The only kernel is DYNAMIC_UPDATE_SLICE, which replaces one row.
Values scatter_without_kernel(Builder& b, const Node& node) {
  const Combine combine = node.as<ScatterAttrs>().combine;
  const Value indices = node.input(1);
  const bool replaces = combine == Combine::kReplace;
  if (replaces && indices.size() == indices.dim(-1)) return {};
  if (const Value summed = scatter_by_gathering(b, node)) return {summed};
  const RowScatter scatter = as_row_scatter(b, node);
  const bool is_known = replaces && scatter.rows.constant() != nullptr;
  return {
      b.reshape(is_known ? replace_known_rows(b, scatter) : scatter_in_turn(b, scatter, combine),
                node.type().shape)};
}

}  // namespace

void add_movement_forms(Restrictions& restrictions) {
  for (const Op op : {Op::kGather, Op::kTranspose}) {
    restrictions[op].dtypes |= dtypes(DType::kI32);
    restrictions[op].adapt = move_as_floats;
  }
  restrictions[Op::kSlice].adapt = fit_strided_slice;
  restrictions[Op::kConcat].adapt = concat_in_groups;
  restrictions[Op::kIota] = {.adapt = iota_as_constant};
  restrictions[Op::kScatterNd] = {.dtypes = kNarrowNumbers, .adapt = scatter_without_kernel};
}

}  // namespace tensorferry::tflite::micro
