// Finding elements: the true ones, the distinct ones, and their places in sorted lists.
#include "import/tf/complex_operand.h"
#include "import/tf/registry.h"
#include "import/tf/runtime_axis.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

/// Up to this length, comparing with a whole list takes less than bisecting it.
constexpr int64_t kLongestScanned = 32;

Value where(Builder& b, const SourceNode& node) {
  return b.nonzero(b.cast(node.input(0), DType::kBool));
}

Value complex_where(Builder& b, const SourceNode& node) {
  const Complex z = complex_input(node, 0);
  return b.nonzero(b.cast(z.real, DType::kBool) | b.cast(z.imaginary, DType::kBool));
}

Values unique(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const DType index = node.dtype("out_idx", DataType::kInt32);
  const auto along = [&](int64_t axis) {
    Value items = b.move_axis(x, axis, 0);
    if (x.rank() > 1) {
      items = b.reshape(items, {items.dim(0), product(part(items.shape(), 1, x.rank()))});
    }
    const Groups groups = group_equals(b, items);
    Values results{b.gather(x, groups.first, axis), b.cast(groups.group_of, index)};
    if (node.op().starts_with("UniqueWithCounts")) results.push_back(b.cast(groups.size, index));
    return results;
  };
  return along_axis(b, x.rank() > 1 ? node.dim(1) : 0, x.rank(), along);
}

Values list_diff(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value unwanted = node.input(1);
  // With the unwanted ones in front, an element stays if its group starts after them.
  const Groups groups = group_equals(b, b.concat({unwanted, x}, 0));
  const Value group_of = b.slice_axis(groups.group_of, 0, unwanted.dim(0), x.dim(0));
  const Value kept =
      true_places(b, b.less_equal(unwanted.dim(0), b.gather(groups.first, group_of, 0)));
  return {b.gather(x, kept, 0), b.cast(kept, node.dtype("out_idx", DataType::kInt32))};
}

/// For each of `values`, how many elements of the same row of `sorted` come before it.
Value count_before(Builder& b, Value sorted, Value values, bool with_equals) {
  const auto comes_before = [&](Value element, Value value) {
    return with_equals ? ~b.less(value, element) : b.less(element, value);
  };
  const Dim length = sorted.dim(1);
  if (always_le(length, kLongestScanned)) {
    const Value before = comes_before(b.unsqueeze(sorted, 1), b.unsqueeze(values, 2));
    return b.reduce(Op::kReduceSum, b.cast(before, DType::kI32), {2});
  }
  // A search that has ended past the last element still reads one.
  const Value padded = b.pad_axis(sorted, 1, 0, 1);
  const auto bisect = [&](Value /*step*/, const Values& ends) -> Values {
    const Value middle = (ends[0] + ends[1]) / 2;
    const Value goes_up =
        b.less(middle, ends[1]) & comes_before(b.gather_elements(padded, middle, 1), values);
    return {b.select(goes_up, middle + 1, ends[0]), b.select(goes_up, ends[1], middle)};
  };
  const Values ends{b.full(DType::kI64, values.shape(), 0),
                    b.full(DType::kI64, values.shape(), length)};
  return for_doubling_steps(b, length + 1, ends, bisect).front();
}

Value search_sorted(Builder& b, const SourceNode& node) {
  const Value sorted = node.input(0);
  const Value values = b.assume(node.input(1), {sorted.dim(0), node.input(1).dim(1)});
  return b.cast(count_before(b, sorted, values, node.op() == "UpperBound"),
                node.dtype("out_type", DataType::kInt32));
}

Value bucketize(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const std::vector<float>& boundaries = node.list("boundaries").floats;
  // The boundaries are floats, and C++ compares an integer with a float as a float.
  const DType dtype = x.dtype() == DType::kF64 ? DType::kF64 : DType::kF32;
  const Value sorted = b.constant(
      Tensor::of_reals(dtype, {1, std::ssize(boundaries)}, {boundaries.begin(), boundaries.end()}));
  const Value buckets = count_before(b, sorted, b.reshape(b.cast(x, dtype), {1, x.size()}), true);
  return b.reshape(b.cast(buckets, DType::kI32), x.shape());
}

}  // namespace

void register_search_ops(Registry& ops) {
  ops.add("Where", where);
  ops.add_complex({"Where"}, complex_where);
  ops.add({"Unique", "UniqueV2"}, unique, {.outputs = "y idx"});
  ops.add({"UniqueWithCounts", "UniqueWithCountsV2"}, unique, {.outputs = "y idx count"});
  ops.add("ListDiff", list_diff, {.outputs = "out idx"});
  ops.add({"LowerBound", "UpperBound"}, search_sorted);
  ops.add("Bucketize", bucketize);
}

}  // namespace tensorferry::tf
