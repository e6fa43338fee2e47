#include "import/keras/activations.h"

#include "import/keras/dispatch.h"
#include "import/keras/foreign_code.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

using Function = Value (*)(Builder&, Value);

template <Op kOp>
Value one_op(Builder& b, Value x) {
  return b.apply(kOp, x);
}

Value silu(Builder& b, Value x) { return x * b.apply(Op::kSigmoid, x); }

Value hard_sigmoid(Builder& b, Value x, double slope) {
  return b.make(Op::kHardSigmoid, {x}, HardSigmoidAttrs{.alpha = slope, .beta = 0.5});
}

Value sparse_plus(Builder& b, Value x) {
  const Value bend = b.max(x + 1, 0);
  return b.select(b.less(x, 1), 0.25 * (bend * bend), x);
}

const std::map<std::string_view, Function>& functions_of_both() {
  static const std::map<std::string_view, Function> kFunctions{
      {"elu", one_op<Op::kElu>},
      {"exponential", one_op<Op::kExp>},
      {"gelu", [](Builder& b, Value x) { return gelu(b, x, false); }},
      {"leaky_relu", [](Builder& b, Value x) { return leaky_relu(b, x, 0.2); }},
      {"linear", [](Builder& /*b*/, Value x) { return x; }},
      {"log_softmax", [](Builder& b, Value x) { return b.softmax(x, -1, Op::kLogSoftmax); }},
      {"mish",
       [](Builder& b, Value x) { return x * b.apply(Op::kTanh, b.apply(Op::kSoftplus, x)); }},
      {"relu", one_op<Op::kRelu>},
      {"relu6", [](Builder& b, Value x) { return b.clamp(x, 0, 6); }},
      {"selu", one_op<Op::kSelu>},
      {"sigmoid", one_op<Op::kSigmoid>},
      {"silu", silu},
      {"softmax", [](Builder& b, Value x) { return b.softmax(x, -1); }},
      {"softplus", one_op<Op::kSoftplus>},
      {"softsign", one_op<Op::kSoftsign>},
      {"swish", silu},
      {"tanh", one_op<Op::kTanh>}};
  return kFunctions;
}

const std::map<std::string_view, Function>& functions_of_keras3() {
  static const std::map<std::string_view, Function> kFunctions{
      {"celu", one_op<Op::kElu>},
      {"glu", [](Builder& b, Value x) { return glu(b, x, -1); }},
      {"hard_shrink", [](Builder& b, Value x) { return hard_shrink(b, x, 0.5); }},
      {"hard_silu", one_op<Op::kHardSwish>},
      {"hard_swish", one_op<Op::kHardSwish>},
      {"hard_tanh", [](Builder& b, Value x) { return b.clamp(x, -1, 1); }},
      {"log_sigmoid", [](Builder& b, Value x) { return -b.apply(Op::kSoftplus, -x); }},
      {"soft_shrink", [](Builder& b, Value x) { return soft_shrink(b, x, 0.5); }},
      {"sparse_plus", sparse_plus},
      {"sparse_sigmoid", [](Builder& b, Value x) { return hard_sigmoid(b, x, 0.5); }},
      {"sparsemax", [](Builder& b, Value x) { return sparsemax(b, x, -1); }},
      {"squareplus", [](Builder& b, Value x) { return squareplus(b, x, 4); }},
      {"tanh_shrink", [](Builder& b, Value x) { return x - b.apply(Op::kTanh, x); }}};
  return kFunctions;
}

/// Whether an object that a config spells out is Keras's or TensorFlow's, as far as it tells.
bool is_built_in(const Config& object) {
  const std::string module = object.text("module", "keras");
  const std::string package = module.substr(0, module.find('.'));
  return package == "keras" || package == "tf_keras" || package == "tensorflow";
}

Value activate_by_layer(Value x, const LayerCall& owner, const Config& object) {
  Layer layer{.class_name = object.text("class_name"),
              .is_custom = !is_built_in(object),
              .name = "activation",
              .config = object.setting("config")};
  require(layer.config.is_object(), "its activation has no config");
  layer.config["trainable"] = true;
  if (layer.class_name == "PReLU") layer.weights.push_back(*owner.next_raw_weight().constant());
  const Nesting nesting = owner.import().enter_call();
  return Argument::of(call_layer(owner.site_of(layer), layer, {{Masked(x)}})).tensor();
}

}  // namespace

double hard_sigmoid_slope(Version version) { return version.major >= 3 ? 1.0 / 6 : 0.2; }

Value activate(Builder& b, Value x, const std::string& name, Version version) {
  if (name == "hard_sigmoid") return hard_sigmoid(b, x, hard_sigmoid_slope(version));
  if (version.major >= 3 && functions_of_keras3().contains(name)) {
    return functions_of_keras3().at(name)(b, x);
  }
  if (!functions_of_both().contains(name)) throw refusal_of_function("activation", name);
  return functions_of_both().at(name)(b, x);
}

std::string activation_name(const LayerCall& layer, std::string_view key) {
  if (!layer.setting(key).is_object()) return layer.text(key, "linear");
  const Config object(layer.setting(key));
  if (object.text("class_name") != "function") return {};
  const std::string name = object.text("config");
  if (!is_built_in(object)) throw refusal_of_function("activation", name);
  // TensorFlow's own functions, as in activation=tf.nn.softmax.
  return name.ends_with("_v2") ? name.substr(0, name.rfind('_')) : name;
}

Value activate(Builder& b, Value x, const LayerCall& layer, std::string_view key) {
  const std::string name = activation_name(layer, key);
  return name.empty() ? activate_by_layer(x, layer, Config(layer.setting(key)))
                      : activate(b, x, name, layer.version());
}

Value rectify(Builder& b, Value x, const Rectifier& settings) {
  const auto& [slope, most, threshold] = settings;
  if (slope != 0 && !most && threshold == 0) return leaky_relu(b, x, slope);
  Value y = threshold == 0 ? x : b.select(b.less(threshold, x), x, 0);
  if (most) {
    y = b.clamp(y, 0, *most);
  } else if (threshold == 0) {
    y = b.apply(Op::kRelu, y);
  }
  return slope == 0 ? y : y - slope * b.apply(Op::kRelu, threshold - x);
}

Value leaky_relu(Builder& b, Value x, double slope) {
  return b.make(Op::kLeakyRelu, {x}, LeakyReluAttrs{.alpha = slope});
}

Value elu(Builder& b, Value x, double alpha) {
  const Value y = b.apply(Op::kElu, x);
  return alpha == 1 ? y : b.select(b.less(0, x), y, alpha * y);
}

Value celu(Builder& b, Value x, double alpha) {
  return b.max(x, 0) + alpha * b.apply(Op::kExpm1, b.min(x, 0) / alpha);
}

Value gelu(Builder& b, Value x, bool approximate) {
  return b.make(Op::kGelu, {x}, GeluAttrs{.tanh = approximate});
}

Value soft_shrink(Builder& b, Value x, double threshold) {
  return b.select(b.less(threshold, x), x - threshold,
                  b.select(b.less(x, -threshold), x + threshold, 0));
}

Value hard_shrink(Builder& b, Value x, double threshold) {
  return b.select(b.less(threshold, b.apply(Op::kAbs, x)), x, 0);
}

Value squareplus(Builder& b, Value x, double smoothness) {
  return (x + b.apply(Op::kSqrt, x * x + smoothness)) / 2;
}

Value glu(Builder& b, Value x, int64_t axis) {
  const Dim half = floor_div(x.dim(axis), 2);
  require(!never_equal(half * 2, x.dim(axis)), "glu cannot halve {}", to_string(x.type()));
  return b.slice_axis(x, axis, 0, half) * b.apply(Op::kSigmoid, b.slice_axis(x, axis, half, half));
}

Value sparsemax(Builder& b, Value x, int64_t axis) {
  const Value rows = b.move_axis(x, axis, -1);
  const Value sorted = b.top_k(rows, rows.dim(-1)).front();
  // Of the thresholds at which the first k would sum to 1, the highest is the one that holds.
  const Value thresholds = (b.cumsum(sorted, -1) - 1) / (b.iota(rows.dim(-1), x.dtype()) + 1);
  const Value threshold = b.reduce(Op::kReduceMax, thresholds, {-1}, true);
  return b.move_axis(b.max(rows - threshold, 0), -1, axis);
}

Value joint_softmax(Builder& b, Value x, const Ints& axes, Op op) {
  if (axes.size() == 1) return b.softmax(x, axes.front(), op);
  Ints joined;
  for (const int64_t axis : axes) joined.push_back(normalize_axis(axis, x.rank()));
  const Ints others = other_axes(joined, x.rank());
  const Ints order = chain(others, joined);
  const Value moved = b.transpose(x, order);
  const Value rows =
      b.reshape(moved, chain(pick(x.shape(), others), {product(pick(x.shape(), joined))}));
  return b.transpose(b.reshape(b.softmax(rows, -1, op), moved.shape()), inverse_permutation(order));
}

Value masked_softmax(Builder& b, Value x, const Ints& axes, Value mask, Exclusion exclusion) {
  if (!mask) return joint_softmax(b, x, axes);
  const double low = x.dtype() == DType::kF16 ? -3e4 : -1e9;
  if (exclusion == Exclusion::kLowered) {
    return joint_softmax(b, x + (1 - b.cast(mask, x.dtype())) * low, axes);
  }
  const Value kept = is_float(mask.dtype()) ? b.less(0.5, mask) : b.cast(mask, DType::kBool);
  const Value y = joint_softmax(b, b.select(kept, x, low), axes);
  return exclusion == Exclusion::kZeroed ? b.select(kept, y, 0) : y;
}

}  // namespace tensorferry::keras
