// The activations, normalizations and losses of tf.nn.
#include "import/keras/activations.h"
#include "import/keras/functions/arrays.h"
#include "import/keras/normalization.h"
#include "import/keras/tf_ops/functions.h"

namespace tensorferry::keras {
namespace {

int64_t axis_or_last(const Invocation& call) {
  return call["axis"].is_none() ? -1 : call["axis"].integer();
}

Implementation softmax_as(Op op) {
  return [=](Builder& b, const Invocation& call) {
    return b.softmax(call.input(), axis_or_last(call), op);
  };
}

Value leaky_rectifier(Builder& b, const Invocation& call) {
  const Value x = call.input();
  return leaky_relu(b, is_float(x.dtype()) ? x : b.cast(x, DType::kF32), call["alpha"].real());
}

Value gaussian_unit(Builder& b, const Invocation& call) {
  return gelu(b, call.input(), call["approximate"].flag());
}

Value swish(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Value beta = call["beta"].as(x.dtype());
  return x * b.apply(Op::kSigmoid, beta.single_number() == 1 ? x : beta * x);
}

Value both_rectified(Builder& b, const Invocation& call) {
  return b.apply(Op::kRelu, b.concat({call.input(), -call.input()}, axis_or_last(call)));
}

Value batch_normalization(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Values given{call["mean"].as(x.dtype()), call["variance"].as(x.dtype()),
                     call["scale"].optional(x.dtype()), call["offset"].optional(x.dtype())};
  return batch_norm(b, x, given[0], given[1], given[2], given[3], call["variance_epsilon"].real());
}

Value sigmoid_loss(Builder& b, const Invocation& call) {
  const Values given = reals_of(alike(b, call.first(2)));
  return sigmoid_cross_entropy(b, given[0], given[1]);
}

Value softmax_loss(Builder& b, const Invocation& call) {
  const Value logits = call["logits"].tensor();
  return softmax_cross_entropy(b, call["labels"].as(logits.dtype()), logits, axis_or_last(call));
}

}  // namespace

void register_nn_functions(Registry& tf) {
  define_op(tf, "nn.elu", "Elu", "features");
  define_op(tf, "nn.relu", "Relu", "features");
  define_op(tf, "nn.relu6", "Relu6", "features");
  define_op(tf, "nn.selu", "Selu", "features");
  define_op(tf, "nn.softsign", "Softsign", "features");
  define(tf, "nn.crelu compat.v1.nn.crelu", "features, axis=-1", both_rectified);
  define(tf, "nn.gelu", "features, approximate=False", gaussian_unit);
  define(tf, "nn.leaky_relu", "features, alpha=0.2", leaky_rectifier);
  define(tf, "nn.silu", "features, beta=1.0", swish);
  define(tf, "nn.softmax compat.v1.nn.softmax", "logits, axis|dim=None", softmax_as(Op::kSoftmax));
  define(tf, "nn.log_softmax compat.v1.nn.log_softmax", "logits, axis|dim=None",
         softmax_as(Op::kLogSoftmax));

  define_op(tf, "nn.bias_add", "BiasAdd", "value, bias, *, data_format=None");
  define(tf, "nn.batch_normalization", "x, mean, variance, offset, scale, variance_epsilon",
         batch_normalization);
  define_op(tf, "nn.local_response_normalization", "LRN",
            "input, *, depth_radius=5, bias=1, alpha=1, beta=0.5");
  define_op(tf, "nn.l2_loss", "L2Loss", "t");
  define(tf, "nn.sigmoid_cross_entropy_with_logits compat.v1.nn.sigmoid_cross_entropy_with_logits",
         "labels, logits", sigmoid_loss);
  define(tf,
         "nn.softmax_cross_entropy_with_logits compat.v1.nn.softmax_cross_entropy_with_logits_v2",
         "labels, logits, axis|dim=None", softmax_loss);
}

}  // namespace tensorferry::keras
