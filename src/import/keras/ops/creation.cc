// Operations that make tensors, or give one another dtype.
#include "import/keras/functions/arrays.h"
#include "import/keras/functions/casts.h"
#include "import/keras/functions/invocation.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/arithmetic.h"
#include "import/lowering/indexing.h"

namespace tensorferry::keras {
namespace {

Operand unchanged(Builder& /*b*/, const Invocation& call) { return call[0].operand(); }

/// The last axis takes up the difference between the sizes of the two dtypes.
Value view(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const DType dtype = call["dtype"].dtype_or(x.dtype());
  require(x.dtype() != DType::kString && dtype != DType::kString, "strings have no bits to view");
  const auto ratio = static_cast<int64_t>(size_of(dtype) / size_of(x.dtype()));
  const Value groups =
      ratio > 1 ? b.reshape_axes(x, -1, 1, {floor_div(x.dim(-1), ratio), ratio}) : x;
  const Value y = lowering::bitcast(call.layer().import(), groups, dtype);
  return ratio == 0 ? b.reshape_axes(y, -2, 2, {y.dim(-2) * y.dim(-1)}) : y;
}

Implementation filled_like(int number) {
  return [=](Builder& b, const Invocation& call) {
    const Value x = call.input();
    return b.full(call["dtype"].dtype_or(x.dtype()), x.shape(), number);
  };
}

Value full_like(Builder& b, const Invocation& call) {
  const Value x = call.input();
  return b.broadcast_to(call["fill_value"].as(call["dtype"].dtype_or(x.dtype())), x.shape());
}

Value full(Builder& b, const Invocation& call) {
  const Value filler = call["fill_value"].as(call["dtype"].dtype_or(DType::kF32));
  return b.broadcast_to(filler, call["shape"].sizes());
}

/// The start and the stop of a sequence, as floats.
Values ends_of(Builder& b, const Invocation& call) {
  const DType common = promote_reals(b, call.first(2), kYielding).front().dtype();
  const DType dtype = call["dtype"].dtype_or(is_float(common) ? common : DType::kF32);
  require(is_float(dtype), "it is not supported for {}", name_of(dtype));
  return {call["start"].as(dtype), call["stop"].as(dtype)};
}

Value spaced_points(Builder& b, const Invocation& call, Value start, Value stop) {
  const Dim count = call["num"].integer();
  const Value last = call["endpoint"].flag() ? stop : stop - (stop - start) / count;
  return evenly_spaced(b, start, last, count, call["axis"].integer());
}

Value linspace(Builder& b, const Invocation& call) {
  require(!call["retstep"].flag(), "retstep is not supported");
  const Values ends = ends_of(b, call);
  return spaced_points(b, call, ends[0], ends[1]);
}

Value logspace(Builder& b, const Invocation& call) {
  const Values ends = ends_of(b, call);
  return b.apply(Op::kPow, call["base"].real(), spaced_points(b, call, ends[0], ends[1]));
}

Value geomspace(Builder& b, const Invocation& call) {
  const Values ends = ends_of(b, call);
  const auto exponent = [&](Value end) { return logarithm(b, b.apply(Op::kAbs, end), 10); };
  const Value first = exponent(ends[0]);
  const Value powers = b.apply(Op::kPow, 10, spaced_points(b, call, first, exponent(ends[1])));
  return powers * b.apply(Op::kSign, ends[0]);
}

Values meshgrid(Builder& b, const Invocation& call) {
  Values vectors;
  for (const Parameter& each : call[0].items()) vectors.push_back(each.tensor());
  return mesh_grid(b, vectors, call["indexing"]);
}

Value vandermonde(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Dim count = call["N"].is_none() ? x.dim(0) : call["N"].size();
  const Value bases = x.dtype() == DType::kF64 ? x : b.cast(x, DType::kF32);
  const Value powers = b.iota(count, bases.dtype());
  const Value y = b.apply(Op::kPow, b.unsqueeze(bases, -1),
                          call["increasing"].flag() ? powers : b.reverse(powers, {0}));
  return b.cast(is_float(x.dtype()) ? y : b.apply(Op::kRound, y), x.dtype());
}

Value one_hot(Builder& b, const Invocation& call) {
  const DType dtype = call["dtype"].dtype_or(DType::kF32);
  const Value on = b.scalar(dtype, 1);
  return lowering::one_hot(b, call.input(), call["num_classes"].size(), on, b.scalar(dtype, 0),
                           call["axis"].integer());
}

Value multi_hot(Builder& b, const Invocation& call) {
  return b.reduce(Op::kReduceMax, one_hot(b, call), {call.input().rank() > 1 ? 1 : 0});
}

}  // namespace

void register_creating_operations(Registry& ops) {
  define(ops, "Copy StopGradient", "x|variable", unchanged);
  define(ops, "Array Cast ConvertToTensor", "x, dtype=None, sparse=None, ragged=None",
         cast_parameter);
  define(ops, "SaturateCast", "x, dtype", saturate_parameter);
  define(ops, "View", "x, dtype=None", view, lowering::kNanBits);
  define(ops, "EmptyLike ZerosLike", "x, dtype=None", filled_like(0));
  define(ops, "OnesLike", "x, dtype=None", filled_like(1));
  define(ops, "FullLike", "x, fill_value, dtype=None", full_like);
  define(ops, "Full", "fill_value, shape, dtype=None", full);
  define(ops, "Linspace", "start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0",
         linspace, "floats");
  define(ops, "Logspace", "start, stop, num=50, endpoint=True, base=10, dtype=None, axis=0",
         logspace, "floats");
  define(ops, "Geomspace", "start, stop, num=50, endpoint=True, dtype=None, axis=0", geomspace,
         "floats");
  define(ops, "Meshgrid", "*x, indexing=xy", meshgrid);
  define(ops, "Vander", "x, N=None, increasing=False", vandermonde);
  constexpr std::string_view kClasses =
      "x|inputs, num_classes|num_tokens, axis=-1, dtype=None, sparse=False";
  define(ops, "OneHot", kClasses, one_hot, "the result is dense");
  define(ops, "MultiHot", kClasses, multi_hot, "the result is dense");
}

}  // namespace tensorferry::keras
