// Equal nodes are one node. So a spelling is recognised by building it again from its operand.
#include "import/stablehlo/raising.h"

#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/families/spatial.h"
#include "ir/numbers.h"
#include "ir/op_info.h"

namespace tensorferry::stablehlo {
namespace {

constexpr double kSeluAlpha = 1.6732632423543772;
constexpr double kSeluScale = 1.0507009873554805;

/// The other operand of a commutative `op`, if one is this number and does not widen the result.
Value beside_number(Value y, Op op, double number) {
  if (!y.is(op)) return {};
  for (const size_t side : {0, 1}) {
    const Value x = y.input(side);
    const auto other = uniform_number(y.input(1 - side));
    const bool is_it = other == number || other == double{static_cast<float>(number)};
    if (is_it && x.shape() == y.shape()) return x;
  }
  return {};
}

Value operand_of(Value y, Op op) { return y && y.is(op) ? y.input(0) : Value(); }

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
  if (divisor.is(Op::kHlo1)) {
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
  if (!pool.is(Op::kHlo1)) return {};
  Value divisor = y.input(1).is(Op::kBroadcast) ? y.input(1).input(0) : y.input(1);
  divisor = b.reshape(divisor, left_padded(divisor.shape(), y.rank()));
  divisor = b.transpose(divisor, inverse_permutation(order));
  if (pool != sums && divisor.size() != 1) return {};
  if (pool != sums) divisor = b.reshape(divisor, Dims(pool.rank(), 1));
  if (!counts_taps(b, divisor, *pool.node)) return {};
  return b.transpose(b.reshape(b.make(Op::kAvgPool, pool.node->inputs, pool.attrs()), sums.shape()),
                     order);
}

Value raised_quotient(Builder& b, Value y) {
  const Value rest = beside_number(y.input(1), Op::kAdd, 1);
  const Value x = operand_of(operand_of(rest, Op::kExp), Op::kNeg);
  if (x && uniform_number(y.input(0)) == 1.0 && x.shape() == y.shape()) {
    return b.apply(Op::kSigmoid, x);
  }
  if (operand_of(rest, Op::kAbs) == y.input(0)) return b.apply(Op::kSoftsign, y.input(0));
  const Value mean = as_mean(b, y);
  return mean ? mean : as_average_pool(b, y);
}

/// The x of `x > 0 ? x : alpha * expm1(x > 0 ? 0 : x)`.
Value operand_of_elu(Builder& b, Value y, double alpha) {
  if (!y.is(Op::kSelect)) return {};
  const Value x = y.input(1);
  const Value curve = alpha == 1 ? y.input(2) : beside_number(y.input(2), Op::kMul, alpha);
  const Value negative = operand_of(curve, Op::kExpm1);
  const bool is_elu =
      negative && y.input(0) == b.less(0, x) && negative == b.select(y.input(0), 0, x);
  return is_elu ? x : Value();
}

/// logaddexp(x, 0), which passes a NaN on by itself.
Value as_softplus(Builder& b, Value y) {
  if (!y.input(0).is(Op::kEqual) || !y.input(1).is(Op::kAdd)) return {};
  const Value x = operand_of(y.input(1).input(0), Op::kRelu);
  if (!x || y.input(0) != b.equal(x, x) || beside_number(y.input(2), Op::kAdd, 0) != x) return {};
  const Value tail = b.apply(Op::kLog1p, b.apply(Op::kExp, -b.apply(Op::kAbs, x)));
  return y.input(1).input(1) == tail ? b.apply(Op::kSoftplus, x) : Value();
}

/// jnp.take fills the rows of a bad index with NaN. Runtimes add to rows much faster than they
/// choose among them, and adding -0 changes nothing.
Value as_spoilt_rows(Builder& b, Value y) {
  const Value rows = y.input(1);
  const auto filler = uniform_number(y.input(2));
  if (!filler || !std::isnan(*filler) || rows.shape() != y.shape() || y.input(0).rank() == 0 ||
      y.input(0).shape() == y.shape()) {
    return {};
  }
  return rows + b.select(y.input(0), b.scalar(y.dtype(), -0.0), *filler);
}

Value raised_choice(Builder& b, Value y) {
  if (const Value x = operand_of_elu(b, y, 1)) return b.apply(Op::kElu, x);
  const Value softplus = as_softplus(b, y);
  return softplus ? softplus : as_spoilt_rows(b, y);
}

Value raised_float(Builder& b, Value y) {
  switch (y.node->op) {
    case Op::kMax:
      return beside_number(y, Op::kMax, -HUGE_VAL);
    case Op::kMin: {
      const Value x = operand_of(y.input(0), Op::kRelu);
      const double top = uniform_number(y.input(1)).value_or(0);
      return x && top > 0 && x.shape() == y.shape() ? b.clamp(x, 0, top) : Value();
    }
    case Op::kMul: {
      const Value elu = y.dtype() == DType::kF32 ? beside_number(y, Op::kMul, kSeluScale) : Value();
      const Value x = elu ? operand_of_elu(b, elu, kSeluAlpha) : Value();
      return x ? b.apply(Op::kSelu, x) : Value();
    }
    case Op::kDiv:
      return raised_quotient(b, y);
    case Op::kSelect:
      return raised_choice(b, y);
    default:
      return {};
  }
}

}  // namespace

Value raised(Builder& b, Value y) {
  const Value found = is_float(y.dtype()) ? raised_float(b, y) : Value();
  return found ? found : y;
}

}  // namespace tensorferry::stablehlo
