// TensorFlow's functions that draw random numbers, as they do at inference too.
#include "import/lowering/random.h"

#include "import/keras/tf_ops/functions.h"

namespace tensorferry::keras {
namespace {

Implementation bell_shaped(Value (*draw)(Import&, DType, const Dims&)) {
  return [draw](Builder& /*b*/, const Invocation& call) {
    const DType dtype = call["dtype"].dtype();
    const Value draws = draw(call.layer().import(), dtype, call["shape"].sizes());
    const Value spread = draws * call["stddev"].as(dtype);
    return spread + call["mean"].as(dtype);
  };
}

Value draw_uniform(Builder& b, const Invocation& call) {
  const DType dtype = call["dtype"].dtype();
  const Value low = call["minval"].as(dtype);
  const Value high = call["maxval"].is_none() ? b.scalar(dtype, 1) : call["maxval"].as(dtype);
  const Dims shape = call["shape"].sizes();
  if (!is_float(dtype)) {
    return tensorflow_value(call.layer(), "RandomUniformInt", {b.vector(shape), low, high});
  }
  const Value draws = lowering::random_uniform(call.layer().import(), dtype, shape);
  return draws * (high - low) + low;
}

Value drop_out(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Value rate = call["rate"].as(x.dtype());
  if (rate.single_number() == 0) return x;
  Dims shape = x.shape();
  if (!call["noise_shape"].is_none()) shape = call["noise_shape"].sizes();
  const Value draws = lowering::random_uniform(call.layer().import(), x.dtype(), shape);
  return b.select(b.less_equal(rate, draws), x / (1 - rate), 0);
}

Value draw_classes(Builder& b, const Invocation& call) {
  const Value classes =
      lowering::sample_classes(call.layer().import(), call.input(), call["num_samples"].tensor());
  return b.cast(classes, call["dtype"].dtype_or(DType::kI64));
}

}  // namespace

void register_random_functions(Registry& tf) {
  constexpr std::string_view kUnseeded =
      "seeds are ignored, so the numbers differ from TensorFlow's";
  define(tf, "nn.dropout", "x, rate, noise_shape=None, seed=None", drop_out, kUnseeded);
  define(tf, "random.categorical", "logits, num_samples, dtype=None, seed=None", draw_classes,
         kUnseeded);
  constexpr std::string_view kMoments = "shape, mean=0.0, stddev=1.0, dtype=float32, seed=None";
  define(tf, "random.normal", kMoments, bell_shaped(lowering::random_normal), kUnseeded);
  define(tf, "random.truncated_normal", kMoments, bell_shaped(lowering::random_truncated_normal),
         kUnseeded);
  define(tf, "random.uniform", "shape, minval=0, maxval=None, dtype=float32, seed=None",
         draw_uniform, kUnseeded);
}

}  // namespace tensorferry::keras
