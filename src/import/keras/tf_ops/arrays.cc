// TensorFlow's functions that make, reshape, cut and index tensors.
#include "import/keras/functions/arrays.h"

#include <algorithm>
#include <functional>

#include "import/keras/functions/subscripts.h"
#include "import/keras/tf_ops/functions.h"
#include "import/lowering/arithmetic.h"
#include "import/lowering/indexing.h"
#include "import/lowering/slicing.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Value get_item(Builder& b, const Invocation& call) { return subscript(b, call.input(), call[1]); }

Value apply_mask(Builder& b, const Invocation& call) {
  const int64_t axis = call["axis"].is_none() ? 0 : call["axis"].integer();
  return boolean_mask(b, call.input(), call["mask"].tensor(), axis);
}

Value gather(Builder& b, const Invocation& call) {
  const auto axis = call["axis"].is_none() ? std::nullopt : std::optional(call["axis"].dim());
  return lowering::gather(b, call.input(), call["indices"].tensor(), axis,
                          call["batch_dims"].integer());
}

Value embedding_lookup(Builder& b, const Invocation& call) {
  require(call[0].is_tensor() || call[0].is_constant(),
          "a table in several parts is not supported");
  const Value table = call.input();
  return b.gather(table, call["ids"].tensor(), 0);
}

Value gather_nd(Builder& b, const Invocation& call) {
  require(call["bad_indices_policy"].is_none() || call["bad_indices_policy"].text() != "IGNORE",
          "the bad_indices_policy IGNORE is not supported");
  const Value x = call.input();
  return b.gather_nd(x, call["indices"].as(DType::kI64), call["batch_dims"].integer());
}

Operands strided_slice(Builder& b, const Invocation& call) {
  const Value begin = call["begin"].as(DType::kI64);
  const Value strides =
      call["strides"].is_none() ? b.full(DType::kI64, begin.shape(), 1) : call["strides"].tensor();
  Attributes masks;
  for (const char* name :
       {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"}) {
    masks.emplace(name, call[name].constant());
  }
  return tensorflow_op(call.layer(), "StridedSlice",
                       {call[0].operand(), begin, call["end"].operand(), strides}, masks);
}

Values split_value(Builder& b, const Invocation& call) {
  const Parameter& parts = call["num_or_size_splits"];
  const Dim axis = call["axis"].dim();
  if (parts.is_number()) return lowering::split_evenly(b, call.input(), axis, parts.integer());
  return lowering::split_unevenly(b, call.input(), axis, parts.dims({.lower = -1}));
}

Values unstack(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const int64_t axis = call["axis"].integer();
  return lowering::unstack(b, x, axis,
                           call["num"].is_none() ? x.dim(axis).value() : call["num"].integer());
}

Operands transpose(Builder& b, const Invocation& call) {
  const Operand x = call[0].operand();
  const Value order =
      call["perm"].is_none() ? b.reverse(b.iota(x.any_part().rank()), {0}) : call["perm"].tensor();
  return tensorflow_op(call.layer(), call["conjugate"].flag() ? "ConjugateTranspose" : "Transpose",
                       {x, order});
}

Value pad(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const auto [low, high] = lowering::low_and_high(call["paddings"].sizes());
  const std::string mode = in_capitals(call["mode"].text());
  if (mode == "CONSTANT") return b.pad(x, low, high, call["constant_values"].as(x.dtype()));
  require(mode == "REFLECT" || mode == "SYMMETRIC", "there is no mode '{}'", mode);
  return lowering::mirror_pad(b, x, low, high, mode == "SYMMETRIC");
}

Value repeat_input(Builder& b, const Invocation& call) {
  return repeat_elements(b, along(b, call.input(), call["axis"]), call["repeats"]);
}

/// `op` chooses between x and y. Without those, it gives the places where the condition holds.
Implementation where_by(std::string_view op) {
  return [=](Builder& b, const Invocation& call) {
    const Operands condition{call[0].operand()};
    if (call["x"].is_none()) return tensorflow_op(call.layer(), "Where", condition);
    return tensorflow_op(call.layer(), op, chain(condition, alike(b, {call["x"], call["y"]})));
  };
}

Implementation filled(int number) {
  return [=](Builder& b, const Invocation& call) {
    return b.full(call["dtype"].dtype(), call["shape"].sizes(), number);
  };
}

Implementation filled_as_input(int number) {
  return [=](Builder& b, const Invocation& call) {
    return b.full(call["dtype"].dtype_or(call.input().dtype()), call.input().shape(), number);
  };
}

Value eye(Builder& b, const Invocation& call) {
  const Dim rows = call["num_rows"].size();
  const Dim columns = call["num_columns"].is_none() ? rows : call["num_columns"].size();
  const Dims batch = call["batch_shape"].is_none() ? Dims() : call["batch_shape"].sizes();
  return b.broadcast_to(identity_matrix(b, call["dtype"].dtype(), rows, columns),
                        chain(batch, {rows, columns}));
}

Value range(Builder& b, const Invocation& call) {
  Parameters given = call.first(3);
  std::erase_if(given, std::mem_fn(&Parameter::is_none));
  // DType lists the integers before the floats, and each from narrow to wide, as tf.range does.
  DType dtype = DType::kBool;
  for (const Parameter& each : given) dtype = std::max(dtype, each.tensor().dtype());
  dtype = call["dtype"].dtype_or(dtype);
  const Value first = call["start"].as(dtype);
  const Value step = call["delta"].as(dtype);
  return call["limit"].is_none() ? lowering::range(b, b.scalar(dtype, 0), first, step)
                                 : lowering::range(b, first, call["limit"].as(dtype), step);
}

Value linspace(Builder& b, const Invocation& call) {
  Values ends = reals_of(alike(b, call.first(2)));
  for (Value& end : ends) end = is_float(end.dtype()) ? end : b.cast(end, DType::kF64);
  return evenly_spaced(b, ends[0], ends[1], call["num"].size(), call["axis"].integer());
}

Value one_hot(Builder& b, const Invocation& call) {
  const Parameter& given = call[call["on_value"].is_none() ? "off_value" : "on_value"];
  const DType dtype =
      call["dtype"].dtype_or(given.is_none() ? DType::kF32 : given.tensor().dtype());
  const auto value_or = [&](std::string_view name, int fallback) {
    return call[name].is_none() ? b.scalar(dtype, fallback) : call[name].as(dtype);
  };
  const Value on = value_or("on_value", 1);
  return lowering::one_hot(b, call.input(), call["depth"].size(), on, value_or("off_value", 0),
                           call["axis"].is_none() ? -1 : call["axis"].integer());
}

Value sequence_mask(Builder& b, const Invocation& call) {
  const Value lengths = call[0].as(DType::kI64);
  const Value longest = call["maxlen"].is_none()
                            ? b.max(b.reduce(Op::kReduceMax, b.flatten(lengths), {0}), 0)
                            : call["maxlen"].as(DType::kI64);
  const Value places = b.iota(b.dims_of(b.reshape(longest, {}), {.lower = 0}).front());
  return b.cast(b.less(places, b.unsqueeze(lengths, -1)), call["dtype"].dtype());
}

Value ensure_shape(Builder& b, const Invocation& call) {
  const Value x = call.input();
  if (call["shape"].is_none()) return x;
  Dims shape;
  for (const Parameter& size : call["shape"].items()) {
    shape.push_back(size.is_none() ? x.dim(std::ssize(shape)) : size.size());
  }
  return b.assume(x, shape);
}

void register_indexing_functions(Registry& tf) {
  define(tf, "__operators__.getitem", "tensor, slice_spec", partwise(get_item));
  define(tf, "boolean_mask compat.v1.boolean_mask", "tensor, mask, axis=None",
         partwise(apply_mask));
  define(tf, "gather compat.v1.gather",
         "params, indices, validate_indices=None, axis=None, batch_dims=0", partwise(gather));
  define(tf, "gather_nd compat.v1.gather_nd",
         "params, indices, batch_dims=0, bad_indices_policy=None", partwise(gather_nd));
  // The strategy is only for a table in several parts.
  define(tf, "nn.embedding_lookup compat.v1.nn.embedding_lookup",
         "params, ids, partition_strategy=None, validate_indices=None", embedding_lookup,
         "one table, and no max_norm");
  define_op(tf, "slice", "Slice", "input_, begin:own, size:own");
  define(tf, "strided_slice",
         "input_, begin, end, strides=None, begin_mask=0, end_mask=0, ellipsis_mask=0, "
         "new_axis_mask=0, shrink_axis_mask=0",
         strided_slice);
  define(tf, "where", "condition, x=None, y=None", where_by("SelectV2"));
  define(tf, "compat.v1.where", "condition, x=None, y=None", where_by("Select"));
  define_op(tf, "scatter_nd", "ScatterNd",
            "indices:own, updates, shape:own, *, bad_indices_policy=None");
  constexpr std::string_view kUpdate = "tensor, indices:own, updates, *, bad_indices_policy=None";
  define_op(tf, "tensor_scatter_nd_add", "TensorScatterAdd", kUpdate);
  define_op(tf, "tensor_scatter_nd_max", "TensorScatterMax", kUpdate);
  define_op(tf, "tensor_scatter_nd_min", "TensorScatterMin", kUpdate);
  define_op(tf, "tensor_scatter_nd_sub", "TensorScatterSub", kUpdate);
  define_op(tf, "tensor_scatter_nd_update", "TensorScatterUpdate", kUpdate);
}

void register_making_functions(Registry& tf) {
  define(tf, "zeros", "shape, dtype=float32", filled(0));
  define(tf, "ones", "shape, dtype=float32", filled(1));
  constexpr std::string_view kLike = "input|tensor, dtype=None, optimize=True";
  define(tf, "zeros_like compat.v1.zeros_like", kLike, filled_as_input(0));
  define(tf, "ones_like compat.v1.ones_like", kLike, filled_as_input(1));
  define_op(tf, "fill", "Fill", "dims:own, value");
  define(tf, "eye", "num_rows, num_columns=None, batch_shape=None, dtype=float32", eye);
  define(tf, "range", "start, limit=None, delta=1, dtype=None", range);
  define(tf, "linspace", "start, stop, num, axis=0", linspace);
  define(tf, "one_hot", "indices, depth, on_value=None, off_value=None, axis=None, dtype=None",
         one_hot);
  define(tf, "sequence_mask", "lengths, maxlen=None, dtype=bool", sequence_mask);
}

}  // namespace

void register_array_functions(Registry& tf) {
  register_indexing_functions(tf);
  register_making_functions(tf);
  define_op(tf, "identity stop_gradient", "Identity", "input");
  define_op(tf, "debugging.check_numerics", "CheckNumerics", "tensor, *, message");
  define(tf, "ensure_shape", "x, shape", partwise(ensure_shape), "the check is dropped");
  define_op(tf, "shape compat.v1.shape", "Shape", "input, *, out_type=int32");
  define_op(tf, "size compat.v1.size", "Size", "input, *, out_type=int32");
  define_op(tf, "rank", "Rank", "input");

  define_op(tf, "broadcast_to", "BroadcastTo", "input, shape:own");
  define_op(tf, "expand_dims compat.v1.expand_dims", "ExpandDims", "input, axis|dim:own");
  define_op(tf, "reshape", "Reshape", "tensor, shape:own");
  define_op(tf, "squeeze compat.v1.squeeze", "Squeeze", "input, *, squeeze_dims|axis=None");
  define(tf, "transpose compat.v1.transpose", "a, perm=None, conjugate=False", transpose);
  define_op(tf, "reverse", "ReverseV2", "tensor, axis:own");
  define_op(tf, "reverse_sequence", "ReverseSequence",
            "input, seq_lengths:own, *, seq_dim|seq_axis, batch_dim|batch_axis=None");
  define_op(tf, "roll", "Roll", "input, shift:own, axis:own");
  define_op(tf, "tile", "Tile", "input, multiples:own");
  define(tf, "repeat", "input, repeats, axis=None", partwise(repeat_input));
  define(tf, "pad compat.v1.pad", "tensor, paddings, mode=CONSTANT, constant_values=0", pad);

  define_op(tf, "concat", "ConcatV2", "values:list, axis:own");
  define_op(tf, "stack", "Pack", "values:list, *, axis=0");
  define(tf, "split", "value, num_or_size_splits, axis=0, num=None", partwise(split_value));
  define(tf, "unstack", "value, num=None, axis=0", partwise(unstack));
  define_op(tf, "batch_to_space compat.v1.batch_to_space_nd", "BatchToSpaceND",
            "input, block_shape:own, crops:own");
  define_op(tf, "space_to_batch space_to_batch_nd", "SpaceToBatchND",
            "input, block_shape:own, paddings:own");
}

}  // namespace tensorferry::keras
