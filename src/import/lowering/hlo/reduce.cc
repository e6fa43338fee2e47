#include "import/lowering/hlo/reduce.h"

#include <algorithm>

#include "import/lowering/hlo/slices.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::lowering::hlo {
namespace {

/// Whether the function joins values and their places as JAX's argmax or argmin does.
bool finds_first_extreme(Builder& b, const ScalarFunction& function, Combine combine) {
  return function.holds([&](const Values& left, const Values& right) {
    const Value beats =
        combine == Combine::kMax ? b.less(right[0], left[0]) : b.less(left[0], right[0]);
    const Value wins = beats | b.not_equal(left[0], left[0]);
    const Value ties = b.equal(left[0], right[0]) & b.less(left[1], right[1]);
    const Value best = b.select(wins, left[0], right[0]);
    return function(left, right) == Values{best, b.select(wins | ties, left[1], right[1])};
  });
}

/// The extreme and its first place. Unlike in the IR, NaN beats all numbers.
Values first_extreme(Builder& b, Value x, int64_t axis, Combine combine, DType index) {
  const Value extreme = b.reduce(reduction_for(combine), x, {axis});
  if (!always_lt(0, x.dim(axis))) x = b.pad_axis(x, axis, 0, 1, identity_of(b, combine, x.dtype()));
  if (is_float(x.dtype())) {
    const Value is_nan = b.apply(Op::kIsNan, x);
    const Value marks = b.cast(combine == Combine::kMax ? is_nan : ~is_nan, x.dtype());
    x = b.select(b.reduce(Op::kReduceMax, is_nan, {axis}, true), marks, x);
  }
  const Value place = b.reduce(combine == Combine::kMax ? Op::kArgMax : Op::kArgMin, x, {axis});
  return {extreme, b.cast(place, index)};
}

/// Nothing unless the reduction is an argmax or an argmin.
Values as_search(Builder& b, const Values& inputs, const Values& initial, const Ints& axes,
                 const ScalarFunction& function) {
  if (inputs.size() != 2 || axes.size() != 1 || initial[1].single_number() != 0.0) return {};
  for (const Combine combine : {Combine::kMax, Combine::kMin}) {
    if (is_identity(initial[0], combine) && finds_first_extreme(b, function, combine) &&
        counts_along(inputs[1], axes[0])) {
      return first_extreme(b, inputs[0], axes[0], combine, inputs[1].dtype());
    }
  }
  return {};
}

/// Joins each pair of neighbours along the first axis. An odd element stays as it is.
Values join_neighbours(Builder& b, const Values& rows, const Join& join) {
  const Dim count = rows.front().dim(0);
  const Dim pairs = floor_div(count, 2);
  Values even;
  Values odd;
  for (const Value x : rows) {
    even.push_back(b.slice_axis(x, 0, 0, pairs, 2));
    odd.push_back(b.slice_axis(x, 0, 1, pairs, 2));
  }
  Values joined = join(even, odd);
  for (size_t i = 0; i < rows.size(); ++i) {
    joined[i] = b.concat({joined[i], b.slice_axis(rows[i], 0, pairs * 2, count - pairs * 2)}, 0);
  }
  return joined;
}

Values row_of_each(Builder& b, Values tensors, int64_t row) {
  for (Value& x : tensors) x = b.take(x, 0, row);
  return tensors;
}

}  // namespace

Values fold_axes(Builder& b, Values inputs, const Values& initial, const Ints& axes,
                 const Join& join) {
  const Dims shape = inputs.front().shape();
  const Ints others = other_axes(axes, std::ssize(shape));
  const Dims left = pick(shape, others);
  const Dim count = product(pick(shape, axes));
  for (Value& x : inputs) x = b.reshape(b.transpose(x, chain(axes, others)), chain({count}, left));

  if (count.is_constant() && count.value() <= kLongestChain) {
    Values totals = initial;
    for (int64_t row = 0; row < count.value(); ++row) {
      totals = join(totals, row_of_each(b, inputs, row));
    }
    for (Value& total : totals) total = b.broadcast_to(total, left);
    return totals;
  }
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = b.pad_axis(inputs[i], 0, 1, 0, initial[i]);
  const auto halve = [&](Value /*step*/, const Values& rows) {
    Values same_length = rows;
    for (Value& x : same_length) x = b.assume(x, chain({rows.front().dim(0)}, left));
    return join_neighbours(b, same_length, join);
  };
  return row_of_each(b, for_doubling_steps(b, count + 1, inputs, halve), 0);
}

Values initial_scalars(Builder& b, const Values& inputs, const Operands& initial) {
  Values scalars = parts_of(initial);
  require(std::ranges::equal(inputs, scalars, {}, &Value::dtype, &Value::dtype),
          "the initial values do not have the types of the operands");
  for (Value& scalar : scalars) scalar = b.reshape(scalar, {});
  return scalars;
}

Value after_initial(Builder& b, Value initial, Value total, Combine combine) {
  if (is_identity(initial, combine)) return total;
  return b.apply(combining_op(combine, total.dtype()), initial, total);
}

std::optional<std::vector<Combine>> reductions_in(const ScalarFunction& function) {
  function.require_closed();
  const auto combines = function.combines();
  return combines && std::ranges::count(*combines, Combine::kReplace) == 0 ? combines
                                                                           : std::nullopt;
}

Operands reduce(Builder& b, const Operands& inputs, const Operands& initial, const Ints& axes,
                const Computation& computation) {
  const ScalarFunction function(b, inputs, computation);
  Values tensors = parts_of(inputs);
  const Values scalars = initial_scalars(b, tensors, initial);
  const Dims shape = tensors.front().shape();
  const Ints sorted = other_axes(other_axes(axes, std::ssize(shape)), std::ssize(shape));
  require(sorted.size() == axes.size(), "the axes do not fit {}", to_string(shape));

  if (const auto combines = reductions_in(function)) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Value total = b.reduce(reduction_for((*combines)[i]), tensors[i], sorted);
      tensors[i] = after_initial(b, scalars[i], total, (*combines)[i]);
    }
    return grouped_like(inputs, tensors);
  }
  const Values found = as_search(b, tensors, scalars, sorted, function);
  return grouped_like(
      inputs, found.empty() ? fold_axes(b, tensors, scalars, sorted, std::cref(function)) : found);
}

}  // namespace tensorferry::lowering::hlo
