// Running totals along an axis.
#include <cmath>

#include "import/tf/registry.h"
#include "import/tf/runtime_axis.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

/// An associative operation and its neutral element.
struct Monoid {
  Value (*combine)(Builder&, Value, Value);
  double neutral;
};

Value multiply(Builder& /*b*/, Value x, Value y) { return x * y; }

Value log_add_exp(Builder& b, Value x, Value y) {
  const Value larger = b.max(x, y);
  const Value gain = b.apply(Op::kLog1p, b.apply(Op::kExp, b.min(x, y) - larger));
  return b.select(b.equal(larger, -HUGE_VAL), larger, larger + gain);
}

Value scan(Builder& b, const SourceNode& node, Value x, int64_t axis, const Monoid& monoid) {
  const bool reverse = node.flag("reverse");
  if (node.flag("exclusive")) {
    const Dim start = reverse ? 1 : 0;
    x = b.slice_axis(b.pad_axis(x, axis, 1 - start, start, monoid.neutral), axis, start,
                     x.dim(axis));
  }
  const auto join = [&](Value earlier, Value later) { return monoid.combine(b, earlier, later); };
  return running_totals(b, x, axis, join, reverse);
}

/// Floats are combined in float64: a part of the sequence can overflow where no prefix does.
Translator cumulative(Monoid monoid) {
  return [monoid](Builder& b, const SourceNode& node) {
    const DType dtype = node.input(0).dtype();
    const Value x = b.cast(node.input(0), is_float(dtype) ? DType::kF64 : dtype);
    const auto totals = [&](int64_t axis) { return Values{scan(b, node, x, axis, monoid)}; };
    return b.cast(along_axis(b, node.dim(1), x.rank(), totals).front(), dtype);
  };
}

Values cumsum(Builder& b, const SourceNode& node) {
  return along_axis(b, node.dim(1), node.input(0).rank(), [&](int64_t axis) {
    return Values{b.cumsum(node.input(0), axis, node.flag("exclusive"), node.flag("reverse"))};
  });
}

}  // namespace

void register_cumulative_ops(Registry& ops) {
  ops.add("Cumsum", cumsum, {.partwise = true});
  ops.add("Cumprod", cumulative({multiply, 1}));
  ops.add("CumulativeLogsumexp", cumulative({log_add_exp, -HUGE_VAL}));
}

}  // namespace tensorferry::tf
