#include "import/stablehlo/raising/raising.h"

#include <cmath>

#include "import/stablehlo/raising/spellings.h"
#include "ir/numbers.h"

namespace tensorferry::stablehlo {
namespace {

/// jnp.take fills the rows of a bad index with NaN. Runtimes add to rows much faster than they
/// choose among them, and adding -0 changes nothing.
Value as_spoilt_rows(Builder& b, Value y) {
  if (!y.is(Op::kSelect)) return {};
  const Value rows = y.input(1);
  const auto filler = uniform_number(y.input(2));
  if (!filler || !std::isnan(*filler) || rows.shape() != y.shape() || y.input(0).rank() == 0 ||
      y.input(0).shape() == y.shape()) {
    return {};
  }
  return rows + b.select(y.input(0), b.scalar(y.dtype(), -0.0), *filler);
}

/// JAX's maximum over axes starts from minus infinity.
Value without_idle_maximum(Builder& /*b*/, Value y) {
  return beside_number(y, Op::kMax, -HUGE_VAL);
}

/// With open sizes, JAX clamps all starts of a slice at once. Apart, those that are known stay so,
/// and a loop's counter can be followed.
Value clamped_one_by_one(Builder& b, Value y) {
  const Value starts = operand_of(y, Op::kClamp);
  if (!starts || y.rank() != 1 || !starts.is(Op::kConcat) ||
      y.dim(0) != std::ssize(starts.node->inputs)) {
    return {};
  }
  Values scalars;
  for (int64_t i = 0; i < y.dim(0).value(); ++i) {
    const auto element = [&](size_t operand) {
      return b.take(b.broadcast_to(y.input(operand), y.shape()), 0, i);
    };
    const Value start = element(0);
    const Value high_enough = b.max(start, element(1));
    scalars.push_back(b.min(high_enough, element(2)));
  }
  return b.stack(scalars, 0);
}

Value respelt(Builder& b, Value y) {
  for (const auto spelling :
       {as_plain_activation, as_average, as_spoilt_rows, without_idle_maximum}) {
    if (const Value plain = spelling(b, y)) return plain;
  }
  return y;
}

}  // namespace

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

Value raised(Builder& b, Value y) {
  if (is_float(y.dtype())) {
    const Value compact = without_unit_axes(b, y);
    return b.reshape(respelt(b, compact ? compact : y), y.shape());
  }
  const Value apart = is_index(y.dtype()) ? clamped_one_by_one(b, y) : Value();
  return apart ? apart : y;
}

}  // namespace tensorferry::stablehlo
