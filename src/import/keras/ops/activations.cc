// Activations, normalizations and attention, as operations.
#include "import/keras/activations.h"

#include <cmath>

#include "import/keras/functions/arrays.h"
#include "import/keras/functions/invocation.h"
#include "import/keras/images.h"
#include "import/keras/normalization.h"
#include "import/keras/ops/promotion.h"
#include "import/lowering/arithmetic.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

/// Keras's own, unless the user has changed it.
constexpr double kEpsilon = 1e-7;

Implementation activation_named(const char* name) {
  return [=](Builder& b, const Invocation& call) {
    return activate(b, to_float(b, call.input()), name, call.layer().version());
  };
}

/// The second parameter is its setting.
Implementation activation_with(Value (*function)(Builder&, Value, double)) {
  return [=](Builder& b, const Invocation& call) {
    return function(b, to_float(b, call.input()), call[1].real());
  };
}

Implementation activation_along(Value (*function)(Builder&, Value, int64_t)) {
  return [=](Builder& b, const Invocation& call) {
    return function(b, call.input(), call["axis"].integer());
  };
}

Implementation rectifier(std::optional<double> most) {
  return [=](Builder& b, const Invocation& call) {
    return rectify(b, call.input(), {.max_value = most});
  };
}

Value rectifier_with_settings(Builder& b, const Invocation& call) {
  Rectifier settings{.negative_slope = call["negative_slope"].real(),
                     .threshold = call["threshold"].real()};
  if (!call["max_value"].is_none()) settings.max_value = call["max_value"].real();
  return rectify(b, call.input(), settings);
}

Value gaussian_unit(Builder& b, const Invocation& call) {
  return gelu(b, call.input(), call["approximate"].flag());
}

Value threshold(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Value passes = b.less(call["threshold"].as(x.dtype()), x);
  return b.select(passes, x, call["default_value"].as(x.dtype()));
}

Implementation softmax_over_axes(Op op) {
  return [=](Builder& b, const Invocation& call) {
    const Value x = to_float(b, call.input());
    return joint_softmax(b, x, call["axis"].axes_of(x), op);
  };
}

double epsilon_of(const Invocation& call) {
  return call["epsilon"].is_none() ? kEpsilon : call["epsilon"].real();
}

Value normalize(Builder& b, const Invocation& call) {
  const Value x = to_float(b, call.input());
  const Ints axes = call["axis"].axes_of(x);
  const Parameter& order = call["order"];
  if (order.real() == 2) return l2_normalize(b, x, axes, std::pow(epsilon_of(call), 2));
  const Value length = axes.size() == 2 ? matrix_norm(b, x, order, axes[0], axes[1])
                                        : vector_norm(b, x, order, axes);
  return x / b.max(length, epsilon_of(call));
}

Value batch_normalization(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const int64_t axis = call["axis"].integer();
  const auto statistic = [&](std::string_view name) {
    const Value given = call[name].optional(x.dtype());
    return given && axis != -1 ? along_axes(b, given, x, sorted_axes(x, {axis})) : given;
  };
  const Values all{statistic("mean"), statistic("variance"), statistic("scale"),
                   statistic("offset")};
  require(all[0] && all[1], "it has no mean or no variance");
  return batch_norm(b, x, all[0], all[1], all[2], all[3], call["epsilon"].real());
}

Value rms_normalization(Builder& b, const Invocation& call) {
  const Value x = lowering::widened(b, to_float(b, call.input()));
  const Value y = rms_norm(b, x, call["axis"].axes_of(x), epsilon_of(call));
  return b.cast(scale_and_offset(y, call["scale"].optional(x.dtype()), {}), call.input().dtype());
}

Value layer_normalization(Builder& b, const Invocation& call) {
  const Value x = lowering::widened(b, to_float(b, call.input()));
  const Ints axes = sorted_axes(x, call["axis"].integers());
  const auto weight = [&](std::string_view name) {
    const Value given = call[name].optional(x.dtype());
    return given && given.rank() == std::ssize(axes) ? along_axes(b, given, x, axes) : given;
  };
  const bool only_scales = call["rms_scaling"].flag();
  const Value y = only_scales
                      ? x * b.apply(Op::kRsqrt, variance_over(b, x, axes) + epsilon_of(call))
                      : layer_norm(b, x, axes, {}, {}, epsilon_of(call));
  const Value scale = weight("gamma");
  return b.cast(scale_and_offset(y, scale, only_scales ? Value() : weight("beta")),
                call.input().dtype());
}

/// [batch, heads, queries, keys], in at least float32.
Value attention_logits(Builder& b, const Invocation& call, Value query, Value key) {
  Value logits = lowering::widened(b, b.matmul(query, b.move_axis(key, -1, -2)));
  const DType dtype = logits.dtype();
  const Value scale = call["scale"].optional(dtype);
  logits = logits * (scale ? scale : b.apply(Op::kRsqrt, b.scalar(dtype, key.dim(-1))));
  if (const Value bias = call["bias"].optional(dtype)) logits = logits + bias;
  Value mask = call["mask"].optional(DType::kBool);
  if (call["is_causal"].flag()) {
    const Value places = b.unsqueeze(b.iota(query.dim(2)), 1);
    const Value is_past = b.less_equal(b.iota(key.dim(2)), places);
    mask = mask ? mask & is_past : is_past;
  }
  constexpr double kLeftOut = -0.7 * 3.38953e38;
  return mask ? b.select(mask, logits, kLeftOut) : logits;
}

Value dot_product_attention(Builder& b, const Invocation& call) {
  require(call["attn_logits_soft_cap"].is_none(),
          "Keras applies attn_logits_soft_cap on some backends, and not on others");
  Values heads = promote_reals(b, call.first(3), kCommon);
  for (Value& x : heads) {
    x = b.transpose(x, {0, 2, 1, 3});
    // Several heads of queries may share one of keys and values.
    if (x.dim(1) != 1) x = repeat_elements(b, x, 1, missing_factor(heads[0].dim(1), x.dim(1)));
  }
  const Value weights = b.softmax(attention_logits(b, call, heads[0], heads[1]), -1);
  return b.transpose(b.matmul(b.cast(weights, heads[2].dtype()), heads[2]), {0, 2, 1, 3});
}

}  // namespace

void register_activation_operations(Registry& ops) {
  // clang-format off
  for (const auto& [names, function] : std::initializer_list<std::pair<const char*, const char*>>{
      {"HardSigmoid", "hard_sigmoid"}, {"HardSilu", "hard_silu"}, {"HardTanh", "hard_tanh"},
      {"LogSigmoid", "log_sigmoid"}, {"Selu", "selu"}, {"Sigmoid", "sigmoid"},
      {"Silu", "silu"}, {"Softplus", "softplus"}, {"Softsign", "softsign"},
      {"SparsePlus", "sparse_plus"}, {"SparseSigmoid", "sparse_sigmoid"},
      {"TanhShrink", "tanh_shrink"}}) {
    define(ops, names, "x", activation_named(function));
  }
  // clang-format on
  define(ops, "Celu", "x, alpha=1.0", activation_with(celu));
  define(ops, "Elu", "x, alpha=1.0", activation_with(elu));
  define(ops, "HardShrink", "x, threshold=0.5", activation_with(hard_shrink));
  define(ops, "LeakyRelu", "x, negative_slope=0.2", activation_with(leaky_relu));
  define(ops, "SoftShrink", "x, threshold=0.5", activation_with(soft_shrink));
  define(ops, "Squareplus", "x, b=4", activation_with(squareplus));
  define(ops, "Glu", "x, axis=-1", activation_along(glu));
  define(ops, "Sparsemax", "x, axis=-1", activation_along(sparsemax));
  define(ops, "Gelu", "x, approximate=True", gaussian_unit);
  define(ops, "Relu", "x", rectifier(std::nullopt));
  define(ops, "Relu6", "x", rectifier(6));
  define(ops, "ReLU", "x, negative_slope=0.0, max_value=None, threshold=0.0",
         rectifier_with_settings);
  define(ops, "Threshold", "x, threshold|threshold_value, default_value|value", threshold);
  define(ops, "Softmax", "x, axis=-1", softmax_over_axes(Op::kSoftmax));
  define(ops, "LogSoftmax", "x, axis=-1", softmax_over_axes(Op::kLogSoftmax));

  define(ops, "BatchNorm", "x, mean, variance, offset=None, scale=None, axis, epsilon=1e-3",
         batch_normalization);
  define(ops, "LayerNorm", "x, gamma=None, beta=None, axis=-1, epsilon=None, rms_scaling=False",
         layer_normalization);
  define(ops, "Normalize", "x, axis=-1, order=2, epsilon=None", normalize);
  define(ops, "RMSNorm", "x, scale=None, axis=-1, epsilon=None", rms_normalization);
  define(ops, "DotProductAttention",
         "query, key, value, bias=None, mask=None, scale=None, is_causal=False, "
         "flash_attention=None, attn_logits_soft_cap=None",
         dot_product_attention, "no attn_logits_soft_cap");
}

}  // namespace tensorferry::keras
