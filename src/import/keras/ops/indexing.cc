// Operations that read or write at indices.
#include "ir/families/indexing.h"
#include "import/keras/functions/arrays.h"
#include "import/keras/functions/invocation.h"
#include "import/keras/functions/subscripts.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/reductions.h"
#include "import/lowering/slicing.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Value get_item(Builder& b, const Invocation& call) {
  return subscript(b, call.input(), call["key"]);
}

/// Negative indices count from the end of the axis.
Value indices_along(Builder& b, const Along& line, const Parameter& given) {
  const Value indices = given.as(DType::kI64);
  return b.select(b.less(indices, 0), indices + line.x.dim(line.axis), indices);
}

Value take(Builder& b, const Invocation& call) {
  const Along line = along(b, call.input(), call["axis"]);
  return b.gather(line.x, indices_along(b, line, call["indices"]), line.axis);
}

Value take_along_axis(Builder& b, const Invocation& call) {
  const Along line = along(b, call.input(), call["axis"]);
  const Value indices = indices_along(b, line, call["indices"]);
  require(indices.rank() == line.x.rank(), "its indices have rank {}, not {}", indices.rank(),
          line.x.rank());
  const auto with_size = [&](Dims shape, Dim size) {
    shape[line.axis] = size;
    return shape;
  };
  const Dims common = broadcast_shapes(with_size(line.x.shape(), 1), with_size(indices.shape(), 1));
  const auto widened = [&](Value x) {
    return b.broadcast_to(x, with_size(common, x.dim(line.axis)));
  };
  const Value source = widened(line.x);
  return b.gather_elements(source, widened(indices), line.axis);
}

Value slice(Builder& b, const Invocation& call) {
  const Dims start = call["start_indices"].sizes();
  return lowering::slice(b, call.input(), start, call["shape"].dims({.lower = -1}));
}

Operands update_slice(Builder& b, const Invocation& call) {
  const Operands data = alike(b, {call["inputs"], call["updates"]});
  return tensorflow_op(call.layer(), "XlaDynamicUpdateSlice",
                       chain(data, {call["start_indices"].operand()}));
}

Operands scatter(Builder& b, const Invocation& call) {
  return tensorflow_op(call.layer(), "ScatterNd",
                       {call[0].operand(), call[1].operand(), b.vector(call["shape"].sizes())});
}

Value scatter_update(Builder& b, const Invocation& call) {
  static const std::map<std::string, Combine> kReductions{{"add", Combine::kAdd},
                                                          {"mul", Combine::kMul},
                                                          {"min", Combine::kMin},
                                                          {"max", Combine::kMax}};
  const Parameter& reduction = call["reduction"];
  require(reduction.is_none() || kReductions.contains(reduction.text()),
          "its reduction is not known");
  const Value x = call.input();
  const Value indices = call["indices"].as(DType::kI64);
  return b.scatter_nd(x, indices, call["updates"].as(x.dtype()),
                      reduction.is_none() ? Combine::kReplace : kReductions.at(reduction.text()));
}

/// Without a number of segments, Keras counts the distinct ids for a sum, but not for the others.
Dim number_of_segments(Builder& b, const Invocation& call, Combine combine) {
  if (!call["num_segments"].is_none()) return call["num_segments"].size();
  const Value ids = b.flatten(call.input(1));
  if (combine == Combine::kAdd) return group_equals(b, ids).first.dim(0);
  return b.dims_of(b.reduce(Op::kReduceMax, ids, {0}) + 1, {.lower = 0}).front();
}

Implementation segment_reduction(Combine combine) {
  return [=](Builder& b, const Invocation& call) {
    const Value data = call.input(0);
    const Value ids = call.input(1);
    if (call["sorted"].flag()) {
      return lowering::reduce_segments(b, data, ids, lowering::segment_count(b, ids), combine,
                                       lowering::Scale::kNone);
    }
    return lowering::reduce_unsorted_segments(b, data, ids, number_of_segments(b, call, combine),
                                              combine);
  };
}

/// A vector of coordinates for each axis.
Values nonzero(Builder& b, const Invocation& call) {
  const Value places = b.cast(b.nonzero(call[0].as(DType::kBool)), DType::kI32);
  return lowering::unstack(b, places, 1, places.dim(1).value());
}

Operands where(Builder& b, const Invocation& call) {
  if (call["x1"].is_none() && call["x2"].is_none()) return as_operands(nonzero(b, call));
  const Operands condition{call[0].as(DType::kBool)};
  return tensorflow_op(call.layer(), "SelectV2",
                       chain(condition, promote(b, {call["x1"], call["x2"]}, kYielding)));
}

Values unravel_index(Builder& b, const Invocation& call) {
  const Dims shape = call["shape"].sizes();
  Value rest = call.input();
  Values coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = b.apply(Op::kFloorMod, rest, shape[axis]);
    rest = b.apply(Op::kFloorDiv, rest, shape[axis]);
  }
  return coordinates;
}

}  // namespace

void register_indexing_operations(Registry& ops) {
  define(ops, "GetItem", "x, key", partwise(get_item));
  define(ops, "Nonzero", "x", nonzero);
  define(ops, "Scatter", "indices, values, shape", scatter);
  define(ops, "ScatterUpdate", "inputs, indices, updates, reduction=None", scatter_update);
  define(ops, "Slice", "inputs, start_indices, shape", partwise(slice));
  define(ops, "SliceUpdate", "inputs, start_indices, updates", update_slice);
  define(ops, "Take", "x, indices, axis=None", partwise(take));
  define(ops, "TakeAlongAxis", "x, indices, axis=None", partwise(take_along_axis));
  define(ops, "UnravelIndex", "indices, shape", unravel_index);
  define(ops, "Where", "condition, x1=None, x2=None", where);
  constexpr std::string_view kSegments = "data, segment_ids, num_segments=None, sorted=False";
  define(ops, "SegmentMax", kSegments, segment_reduction(Combine::kMax));
  define(ops, "SegmentMin", kSegments, segment_reduction(Combine::kMin));
  define(ops, "SegmentProd", kSegments, segment_reduction(Combine::kMul));
  define(ops, "SegmentSum", kSegments, segment_reduction(Combine::kAdd));
}

}  // namespace tensorferry::keras
