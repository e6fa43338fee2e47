// TensorFlow's functions that draw random numbers, as they do at inference too.
#include "import/lowering/random.h"

#include "import/keras/tf_ops/functions.h"

namespace tensorferry::keras {
namespace {

Value draw_normal(Builder& /*b*/, const Invocation& call) {
  const DType dtype = call["dtype"].dtype();
  const Value draws = lowering::random_normal(call.layer().import(), dtype, call["shape"].sizes());
  const Value spread = draws * call["stddev"].as(dtype);
  return spread + call["mean"].as(dtype);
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

}  // namespace

void register_random_functions(Registry& tf) {
  constexpr std::string_view kUnseeded =
      "seeds are ignored, so the numbers differ from TensorFlow's";
  define(tf, "random.normal", "shape, mean=0.0, stddev=1.0, dtype=float32, seed=None", draw_normal,
         kUnseeded);
  define(tf, "random.uniform", "shape, minval=0, maxval=None, dtype=float32, seed=None",
         draw_uniform, kUnseeded);
}

}  // namespace tensorferry::keras
