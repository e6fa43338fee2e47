#include <algorithm>

#include "import/stablehlo/raising/spellings.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"
#include "ir/numbers.h"
#include "ir/op_info.h"

namespace tensorferry::stablehlo {
namespace {

Value without_spreading(Value x) {
  while (x.is(Op::kBroadcast) || x.is(Op::kReshape)) x = x.input(0);
  return x;
}

/// Whether each element of the floats `x` is this count.
bool is_count(Value x, Dim count) {
  if (count.is_constant()) return uniform_number(x) == static_cast<double>(count.value());
  const Value integer = operand_of(without_spreading(x), Op::kCast);
  return integer && known_dims(integer) == Dims{count};
}

Value as_mean(Builder& b, Value y) {
  const Value sum = y.input(0).is(Op::kReshape) ? y.input(0).input(0) : y.input(0);
  if (!sum.is(Op::kReduceSum) || y.input(0).shape() != y.shape() ||
      !is_count(y.input(1), reduced_count(*sum.node))) {
    return {};
  }
  return b.reshape(b.make(Op::kReduceMean, sum.node->inputs, sum.attrs()), y.shape());
}

/// How many taps of the window are no padding, at each position, for fixed sizes.
Reals counts_of_taps(const Node& pool) {
  const Window& window = window_of(pool);
  Reals counts{1};
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    const int64_t size = pool.input(0).dim(i + 1).value();
    Reals longer;
    for (const double count : counts) {
      for (int64_t position = 0; position < pool.type().shape[i + 1].value(); ++position) {
        const int64_t first = position * axis.stride - axis.low.value();
        const int64_t inside = std::min(first + axis.kernel, size) - std::max<int64_t>(first, 0);
        longer.push_back(count * static_cast<double>(inside));
      }
    }
    counts = std::move(longer);
  }
  return counts;
}

/// `divisor` has the axes of the pool's result. It may be the same pool of ones.
bool counts_taps(Builder& b, Value divisor, const Node& pool) {
  const Window& window = window_of(pool);
  if (window == without_padding(window)) return is_count(divisor, tap_count(window));
  const auto always_touches = [](const WindowAxis& axis) {
    return axis.rate == 1 && always_lt(max(axis.low, axis.high), axis.kernel);
  };
  if (!std::ranges::all_of(window, always_touches)) return false;
  const Dims sizes = spatial_sizes(pool.input(0));
  if (divisor.is(Op::kSumPool)) {
    return window_of(*divisor.node) == window && spatial_sizes(divisor.input(0)) == sizes &&
           uniform_number(divisor.input(0)) == 1.0;
  }
  if (divisor.constant() == nullptr || !is_static(sizes) || !has_static_padding(window))
    return false;
  const Ints positions = to_ints(part(pool.type().shape, 1, divisor.rank() - 1));
  if (spatial_sizes(divisor) != to_dims(positions)) return false;
  const Value counts =
      b.constant(Tensor::of_reals(divisor.dtype(), chain(positions, {1}), counts_of_taps(pool)));
  const Value same = b.equal(divisor, counts);
  return b.reduce(Op::kReduceMin, same, axis_range(0, same.rank())).single_number() == 1.0;
}

/// The sums may have been given another layout, or have lost an axis of size 1, since.
Value as_average_pool(Builder& b, Value y) {
  Value sums = y.input(0);
  if (sums.shape() != y.shape()) return {};
  Ints order = axis_range(0, y.rank());
  if (sums.is(Op::kTranspose)) {
    order = sums.as<TransposeAttrs>().perm;
    sums = sums.input(0);
  }
  const Value pool = sums.is(Op::kReshape) ? sums.input(0) : sums;
  if (!pool.is(Op::kSumPool)) return {};
  Value divisor = y.input(1).is(Op::kBroadcast) ? y.input(1).input(0) : y.input(1);
  divisor = b.reshape(divisor, left_padded(divisor.shape(), y.rank()));
  divisor = b.transpose(divisor, inverse_permutation(order));
  if (pool != sums && divisor.size() != 1) return {};
  if (pool != sums) divisor = b.reshape(divisor, Dims(pool.rank(), 1));
  if (!counts_taps(b, divisor, *pool.node)) return {};
  return b.transpose(b.reshape(b.make(Op::kAvgPool, pool.node->inputs, pool.attrs()), sums.shape()),
                     order);
}

}  // namespace

Value as_average(Builder& b, Value y) {
  if (!y.is(Op::kDiv)) return {};
  const Value mean = as_mean(b, y);
  return mean ? mean : as_average_pool(b, y);
}

}  // namespace tensorferry::stablehlo
