// The ops whose result is as long as what they find.
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/indexing.h"
#include "passes/padding/padded.h"

namespace tensorferry {
namespace {

/// The places of the true elements of a vector, followed by those of the false ones.
Padded true_places_first(const Padder& p, Value mask) {
  Builder& b = p.b;
  const Value count = b.reduce(Op::kReduceSum, b.cast(mask, DType::kI64), {0});
  return p.settled(stable_order(b, b.cast(~mask, DType::kI32)), {p.late_size(count, mask.dim(0))});
}

/// For each element of a vector, where it first appears. A stable sort brings that place to the
/// front of each run of equals.
Value first_equal_elements(const Padder& p, const Padded& x) {
  Builder& b = p.b;
  const Value places = b.iota(x.data.dim(0));
  const Value keys = p.masked(x, {0}, b.constant(highest_of(x.data.dtype())));
  const Value order = stable_order(b, keys);
  const Value sorted = b.gather(keys, order, 0);
  const Value starts_run = b.not_equal(sorted, b.gather(sorted, b.max(places - 1, 0), 0));
  const Value run = b.cumsum(b.cast(starts_run & b.less(0, places), DType::kI64), 0);
  const Value none = b.full(DType::kI64, places.shape(), x.data.dim(0));
  const Value firsts = scatter_rows(b, none, run, order, Combine::kMin);
  return scatter_rows(b, none, order, b.gather(firsts, run, 0), Combine::kReplace);
}

/// The same for the rows of a matrix of integers, each of which meets all others.
Value first_equal_rows(const Padder& p, const Padded& x) {
  Builder& b = p.b;
  const Value rows = p.masked(x, {1}, 0);
  const Value same = b.reduce(Op::kReduceMin, b.equal(b.unsqueeze(rows, 1), rows), {2});
  return b.reduce(Op::kReduceMin, b.select(same, b.iota(rows.dim(0)), rows.dim(0)), {1});
}

}  // namespace

Paddeds find_nonzero(const Padder& p, const Padded& mask) {
  const Value flags = p.masked(mask, axis_range(0, mask.data.rank()), 0);
  const auto [places, count] = true_places_first(p, p.b.flatten(flags));
  return {{unravel(p.b, places, flags.shape()), {count.front(), flags.rank()}}};
}

Paddeds find_unique(const Padder& p, const Padded& x) {
  Builder& b = p.b;
  const Value first_of = (x.data.rank() == 1 ? first_equal_elements : first_equal_rows)(p, x);
  const Padded places{b.iota(x.data.dim(0)), {x.shape.front()}};
  const Value is_valid = p.validity(places, {0});
  const Value is_first = is_valid & b.equal(first_of, places.data);
  const Padded firsts = true_places_first(p, is_first);
  const Value group_of = b.gather(b.cumsum(b.cast(is_first, DType::kI64), 0, true), first_of, 0);
  const Dims& room = places.data.shape();
  const Value sizes = scatter_valid_rows(b, b.full(DType::kI64, room, 0), group_of, is_valid,
                                         b.full(DType::kI64, room, 1), Combine::kAdd);
  return {firsts, {group_of, places.shape}, p.settled(sizes, firsts.shape)};
}

}  // namespace tensorferry
