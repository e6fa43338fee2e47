#include "import/onnx/cells.h"

#include <algorithm>
#include <cctype>

#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

struct FunctionDefaults {
  std::optional<double> alpha;
  std::optional<double> beta;
};

/// Each function takes its alpha and beta off the node's lists, if it has any.
std::vector<CellFunction> functions_of(const SourceNode& node, std::vector<std::string> names) {
  static const std::map<std::string_view, FunctionDefaults> kDefaults{
      {"affine", {1, 0}},     {"leakyrelu", {0.01}},       {"thresholdedrelu", {1}},
      {"scaledtanh", {1, 1}}, {"hardsigmoid", {0.2, 0.5}}, {"elu", {1}}};
  Reals alphas = node.reals("activation_alpha");
  Reals betas = node.reals("activation_beta");
  const auto next = [](Reals& list, std::optional<double> usual) {
    if (!usual || list.empty()) return usual.value_or(0);
    const double value = list.front();
    list.erase(list.begin());
    return value;
  };
  std::vector<CellFunction> functions;
  for (std::string& name : names) {
    for (char& letter : name)
      letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
    const FunctionDefaults usual =
        kDefaults.contains(name) ? kDefaults.at(name) : FunctionDefaults();
    functions.push_back({name, next(alphas, usual.alpha), next(betas, usual.beta)});
  }
  return functions;
}

}  // namespace

Value CellFunction::apply(Builder& b, Value x) const {
  static const std::map<std::string_view, Op> kPlain{{"sigmoid", Op::kSigmoid},
                                                     {"tanh", Op::kTanh},
                                                     {"relu", Op::kRelu},
                                                     {"softsign", Op::kSoftsign},
                                                     {"softplus", Op::kSoftplus}};
  if (kPlain.contains(name)) return b.apply(kPlain.at(name), x);
  if (name == "affine") return x * alpha + beta;
  if (name == "leakyrelu") return b.make(Op::kLeakyRelu, {x}, LeakyReluAttrs{alpha});
  if (name == "thresholdedrelu") return b.select(b.less(alpha, x), x, 0);
  if (name == "scaledtanh") return b.apply(Op::kTanh, x * beta) * alpha;
  if (name == "hardsigmoid") return b.make(Op::kHardSigmoid, {x}, HardSigmoidAttrs{alpha, beta});
  require(name == "elu", "the activation '{}' is not supported", name);
  return b.select(b.less(0, x), x, b.apply(Op::kExpm1, x) * alpha);
}

std::optional<Activation> CellFunction::as_activation() const {
  if (name == "sigmoid") return Activation::kSigmoid;
  if (name == "tanh") return Activation::kTanh;
  if (name == "relu") return Activation::kRelu;
  if (name == "softsign") return Activation::kSoftsign;
  if (name == "hardsigmoid" && alpha == 1 && beta == 0) return Activation::kUnitClamp;
  return std::nullopt;
}

std::vector<CellSettings> CellSettings::of(const SourceNode& node, CellKind kind,
                                           int64_t directions) {
  std::vector<std::string> usual{"Sigmoid", "Tanh", "Tanh"};
  usual = kind == CellKind::kLstm ? usual : part(usual, kind == CellKind::kGru ? 0 : 1, 2);
  const int64_t count = std::ssize(usual);
  std::vector<std::string> names = node.texts("activations");
  if (names.empty()) names = chain(usual, usual);
  require(directions * count <= std::ssize(names) && std::ssize(names) <= 2 * count,
          "it has {} activations", names.size());
  const std::vector<CellFunction> functions = functions_of(node, names);
  std::vector<CellSettings> all;
  for (int64_t direction = 0; direction < directions; ++direction) {
    all.push_back({kind, part(functions, direction * count, (direction + 1) * count),
                   node.has("clip") ? std::optional(node.real("clip")) : std::nullopt,
                   kind == CellKind::kLstm && node.flag("input_forget")});
  }
  return all;
}

std::optional<std::vector<Activation>> CellSettings::activations() const {
  if (kind == CellKind::kSimple || clip || couples_gates) return std::nullopt;
  std::vector<Activation> all;
  for (const CellFunction& function : functions) {
    const auto activation = function.as_activation();
    if (!activation) return std::nullopt;
    all.push_back(*activation);
  }
  return all;
}

Values CellSettings::step(Builder& b, const Recurrent& layer, Value fed,
                          const Values& state) const {
  const Value h = state.front();
  const Dim units = layer.state_weights.dim(2);
  const Value weights = b.transpose(b.take(layer.state_weights, 0, 0), {1, 0});
  const Value biases = b.reshape(layer.bias, {2, weights.dim(1)});
  const Value bias = b.take(biases, 0, 1);
  const auto gate = [&](Value all, int64_t index) {
    return b.slice_axis(all, -1, units * index, units);
  };
  const auto activate = [&](size_t role, Value x) {
    return functions[role].apply(b, clip ? b.clamp(x, -*clip, *clip) : x);
  };
  const Value given = fed + b.take(biases, 0, 0);
  const Value recurred = b.matmul(h, weights) + bias;
  const Value sums = given + recurred;
  if (kind == CellKind::kSimple) return {activate(0, sums)};
  if (kind == CellKind::kGru) {
    const Value update = activate(0, gate(sums, 0));
    const Value reset = activate(0, gate(sums, 1));
    const Value kept = layer.resets_product ? reset * gate(recurred, 2)
                                            : b.matmul(reset * h, gate(weights, 2)) + gate(bias, 2);
    const Value candidate = activate(1, gate(given, 2) + kept);
    return {candidate + update * (h - candidate)};
  }
  const auto opening = [&](int64_t index, Value cell) {
    const Value sum = gate(sums, index);
    return activate(0,
                    layer.peepholes.rank() == 0 ? sum : sum + cell * gate(layer.peepholes, index));
  };
  const Value input = opening(0, state[1]);
  const Value remembered = (couples_gates ? 1 - input : opening(2, state[1])) * state[1];
  const Value cell = remembered + input * activate(1, gate(sums, 3));
  const Value output = opening(1, cell);
  return {output * functions[2].apply(b, cell), cell};
}

}  // namespace tensorferry::onnx
