#pragma once

#include "import/keras/layer_call.h"

// Keras's activation functions.
namespace tensorferry::keras {

/// With the default of each of its arguments. Refuses a name that this version of Keras lacks.
Value activate(Builder& b, Value x, const std::string& name, Version version);
/// By the argument `key` of a layer, which names a function or spells out another layer.
Value activate(Builder& b, Value x, const LayerCall& layer, std::string_view key = "activation");
/// The name of that function, or "" for a layer. None is "linear".
std::string activation_name(const LayerCall& layer, std::string_view key);

double hard_sigmoid_slope(Version version);

struct Rectifier {
  double negative_slope = 0;
  std::optional<double> max_value;
  double threshold = 0;
};
Value rectify(Builder& b, Value x, const Rectifier& settings);

Value leaky_relu(Builder& b, Value x, double slope);
Value elu(Builder& b, Value x, double alpha);
Value celu(Builder& b, Value x, double alpha);
Value gelu(Builder& b, Value x, bool approximate);
Value soft_shrink(Builder& b, Value x, double threshold);
Value hard_shrink(Builder& b, Value x, double threshold);
Value squareplus(Builder& b, Value x, double smoothness);
Value glu(Builder& b, Value x, int64_t axis);
Value sparsemax(Builder& b, Value x, int64_t axis);
/// Over all of these axes at once. `op` is kSoftmax or kLogSoftmax.
Value joint_softmax(Builder& b, Value x, const Ints& axes, Op op = Op::kSoftmax);

/// What becomes of the elements that a mask leaves out of a softmax.
enum class Exclusion {
  kLowered,   // A large number is subtracted from them.
  kReplaced,  // A large negative number takes their place, so a row of nothing else is uniform.
  kZeroed,    // The same, and then their results are 0.
};
/// The `mask` may be a null Value.
Value masked_softmax(Builder& b, Value x, const Ints& axes, Value mask, Exclusion exclusion);

}  // namespace tensorferry::keras
