#include <algorithm>
#include <cmath>

#include "ir/op_info.h"
#include "ir/rewriter.h"
#include "passes/quantize/precisions.h"
#include "passes/quantize/quantize.h"
#include "passes/quantize/ranges.h"
#include "passes/quantize/weights.h"

namespace tensorferry::quantizer {
namespace {

/// A bias leaves room in its accumulator for the sums.
constexpr double kLargestBias = 0x1p30;
/// XNNPACK refuses to load a layer whose sums have a step 256 times that of its result.
constexpr double kLargestRescaling = 128;

/// Integers round anyway, and targets would keep the node from its kernel to honour these flags.
Attrs without_flags(const Attrs& attrs) {
  if (attrs.holds<ConvAttrs>()) return attrs.as<ConvAttrs>();
  if (attrs.holds<WindowAttrs>()) return attrs.as<WindowAttrs>();
  if (attrs.holds<AxesAttrs>()) return attrs.as<AxesAttrs>();
  return attrs.type() == nullptr ? Attrs() : attrs;
}

Range extent_of(const Tensor& constant) {
  if (constant.size() == 0) return {};
  const auto [low, high] = std::ranges::minmax(constant.reals());
  return {low, high};
}

class GraphQuantizer : public Rewriter {
 public:
  GraphQuantizer(const Graph& graph, const Target& target, const Scheme& scheme)
      : Rewriter(graph),
        target_(target),
        scheme_(scheme),
        placement_(place(graph, target)),
        ranges_(placement_, scheme.calibration),
        precisions_(choose_precisions(graph, target, placement_, scheme)) {}

  QuantizedGraph finish() {
    result_.graph = run();
    return std::move(result_);
  }

 private:
  Values rewrite(const Node& node, const Node& old) override {
    if (b.depth() > 0) return {};
    const Role role = placement_.role_of(old);
    if (role == Role::kFloat) return rewrite_float(node, old);
    if (role == Role::kBias) return {replacement(variable_operands(old).front())};
    const Precision precision = precisions_.at({&old});
    const DType dtype = precision == Precision::kInt16 ? DType::kI16 : DType::kI8;
    if (role == Role::kLayer) {
      const Layer& layer = placement_.layer_of(old);
      return {precision == Precision::kFloat ? float_layer(node, layer)
                                             : integer_layer(node, layer, dtype)};
    }
    Values inputs = node.inputs;
    if (role == Role::kLooksUp || node.op == Op::kAdd || node.op == Op::kSub) {
      for (Value& x : inputs) {
        if (x.constant() != nullptr && x.dtype() == DType::kF32) x = equalized(x, {&old});
      }
    }
    if (precision == Precision::kFloat) return b.make_all(node.op, inputs, node.attrs);
    if (role == Role::kComputes) return {compute(inputs, old, dtype)};
    // All of a table must fit, and not just the rows that the samples have read.
    const Grid grid = role == Role::kLooksUp ? grid_over(extent_of(*inputs[0].constant()), dtype)
                                             : grid_of({&old}, dtype);
    if (role == Role::kLooksUp) own_grids_[{placement_.activation_of({&old}), dtype}] = grid;
    return pass_on(inputs, node, grid);
  }

  Values rewrite_float(const Node& node, const Node& old) {
    if (node.is(Trait::kFindsIndex) && node.input(0).is(Op::kDequantize)) {
      const Value integers = node.input(0).input(0);
      const bool is_ordered = !quantization_of(*node.input(0).node).is_per_axis();
      if (is_ordered) return b.make_all(node.op, {integers}, node.attrs);
    }
    if (!undoes_equalization(old)) return {};
    Values inputs = node.inputs;
    if (const Value scales = channel_scales(old.input(0))) inputs[0] = inputs[0] * scales;
    for (size_t i = 1; i < inputs.size(); ++i) inputs[i] = equalized(inputs[i], {&old});
    return b.make_all(node.op, inputs, node.attrs);
  }

  // Grids and scales. All take values of the old graph.

  [[nodiscard]] Grid grid_of(Value old, DType dtype) const {
    const int index = placement_.activation_of(old);
    const auto own = own_grids_.find({index, dtype});
    const bool is_trained = placement_.activations.at(index).trained != nullptr;
    return own != own_grids_.end() && !is_trained ? own->second : ranges_.grid_of(old, dtype);
  }

  Value vector_of(const Reals& numbers) {
    return b.constant(Tensor::of_reals(DType::kF32, {std::ssize(numbers)}, numbers));
  }

  /// A null Value if there are none.
  Value channel_scales(Value old) {
    const Reals& scales = ranges_.channel_scales(old);
    return scales.empty() ? Value() : vector_of(scales);
  }

  /// A constant that is a term of `old`, in the same scales. The builder does not fold a quotient
  /// that is much larger than its operands.
  Value equalized(Value constant, Value old) {
    const Value scales = channel_scales(old);
    if (!scales) return constant;
    const Value quotient = constant / scales;
    require(quotient.constant() != nullptr, "a constant is too large to equalize");
    return quotient;
  }

  /// The builder folds the op itself only for small constants.
  Value integers_of(Value x, const Grid& grid) {
    const Value integers = quantize(b, x, grid.q, grid.dtype);
    if (x.constant() == nullptr || !integers.is(Op::kQuantize)) return integers;
    const auto [lowest, highest] = integer_range(grid.dtype);
    Reals steps = x.constant()->reals();
    for (double& each : steps) {
      each = std::nearbyint(each / grid.step()) + static_cast<double>(grid.q.zero_points.front());
      each = std::clamp<double>(each, lowest, highest);
    }
    return b.constant(Tensor::of_reals(grid.dtype, x.constant()->shape(), steps));
  }

  Value on_grid(Value x, const Grid& grid) { return dequantize(b, integers_of(x, grid), grid.q); }

  // Nodes without weights.

  Values pass_on(Values inputs, const Node& node, const Grid& grid) {
    // The guards round an extreme of no elements would part it from its kernel.
    const bool moves = node.is(Trait::kMovesData) ||
                       (node.is(Trait::kReduction) && !reduced_count(node).is_constant());
    for (Value& x : inputs) {
      // Limits stay numbers, so that a range which implies them is seen to.
      const bool is_limit = node.op == Op::kClamp && x.constant() != nullptr;
      if (x.dtype() != DType::kF32 || is_limit || is_implied(node, x, grid)) continue;
      x = moves ? integers_of(x, grid) : on_grid(x, grid);
    }
    Values results = b.make_all(node.op, inputs, without_flags(node.attrs));
    for (Value& x : results) x = moves ? dequantize(b, x, grid.q) : on_grid(x, grid);
    return results;
  }

  /// Whether `x` is a bound of the node's that the grid keeps to anyway.
  static bool is_implied(const Node& node, Value x, const Grid& grid) {
    const auto bound = x.single_number();
    if (!bound || (node.op != Op::kMin && node.op != Op::kMax) || x != node.input(1)) return false;
    const auto [lowest, highest] = integer_range(grid.dtype);
    return quantized_number(*bound, grid.q, grid.dtype) == (node.op == Op::kMax ? lowest : highest);
  }

  Value compute(Values inputs, const Node& old, DType dtype) {
    const Grid result = grid_of({&old}, dtype);
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = on_grid(inputs[i], operand_grid(inputs[i], old, i, dtype));
    }
    Attrs attrs = without_flags(old.attrs);
    if (old.op == Op::kSigmoid) attrs = attrs.with(NodeFlag::kGate);
    const bool is_tabulated = target_.integer_form(old, dtype) == IntegerForm::kByTable;
    return on_grid(
        is_tabulated ? tabulated(b, old.op, inputs.front(), attrs) : b.make(old.op, inputs, attrs),
        result);
  }

  /// A term need only be low enough to push a sum out of range. A mask must be able to, even if
  /// no sample had anything to hide.
  [[nodiscard]] Grid operand_grid(Value operand, const Node& old, size_t place, DType dtype) const {
    const Value x = old.input(place);
    const Tensor* constant = operand.constant();
    const Activation& result = placement_.activations[placement_.activation_of({&old})];
    const bool is_mask =
        result.is_masked && result.reader == Op::kSoftmax && placement_.is_auxiliary.get(x);
    const bool may_mask = old.op == Op::kAdd && (constant != nullptr || is_mask) &&
                          old.input(1 - place).constant() == nullptr;
    if (!may_mask) {
      return constant != nullptr ? grid_over(extent_of(*constant), dtype) : grid_of(x, dtype);
    }
    const double enough =
        grid_of({&old}, dtype).range().low - grid_of(old.input(1 - place), dtype).range().high;
    if (constant == nullptr) return grid_over({enough, ranges_.range_of(x, dtype).high}, dtype);
    const Range extent = extent_of(*constant);
    return grid_over({std::max(extent.low, enough), extent.high}, dtype);
  }

  // Layers.

  /// With `shift`, and divided by the scales of the layer's result.
  [[nodiscard]] Reals bias_of(const Layer& layer, const Reals& shift = {}) const {
    Reals bias(layer.weights().shape()[layer.channel_axis()]);
    const Reals own = layer.bias ? layer.bias.constant()->reals() : Reals{0};
    const Reals& scales = ranges_.channel_scales(layer.result);
    for (size_t i = 0; i < bias.size(); ++i) {
      bias[i] = own[i % own.size()] + (shift.empty() ? 0 : shift[i]);
      if (!scales.empty()) bias[i] /= scales[i];
    }
    return bias;
  }

  Value apply(const Node& node, Value x, Value weights, Value bias) {
    const Attrs attrs = without_flags(node.attrs);
    if (node.op != Op::kMatMul) return b.make(node.op, {x, weights, bias}, attrs);
    const Value sums = b.make(node.op, {x, weights}, attrs);
    return bias ? sums + bias : sums;
  }

  Value float_layer(const Node& node, const Layer& layer) {
    const Reals& inputs = ranges_.channel_scales(layer.node->input(0));
    const Reals& outputs = ranges_.channel_scales(layer.result);
    Value weights = node.input(1);
    if (!inputs.empty() || !outputs.empty()) {
      weights = b.constant(Tensor::of_reals(DType::kF32, layer.weights().shape(),
                                            equalized_weights(layer, inputs, outputs)));
    }
    const bool has_bias = layer.bias || node.op != Op::kMatMul;
    return apply(node, node.input(0), weights, has_bias ? vector_of(bias_of(layer)) : Value());
  }

  /// For the equalized input, and the output as it was.
  RoundedWeights rounded_weights(const Layer& layer) {
    const Calibration::Layer* given = ranges_.rounding_of(layer);
    if (given != nullptr && !given->scales.empty()) {
      return {given->scales, {DType::kI8, layer.weights().shape(), Bytes(given->integers)}};
    }
    std::optional<RoundedWeights>& known = rounded_[layer.node->input(1)];
    if (known) return *known;
    const Reals weights =
        equalized_weights(layer, ranges_.channel_scales(layer.node->input(0)), {});
    if (placement_.is_trained(layer)) known = as_trained(layer, weights);
    if (!known) known = rounded_to_nearest(layer, weights, target_.largest_weight(*layer.node));
    return *known;
  }

  Value integer_layer(const Node& node, const Layer& layer, DType dtype) {
    const Grid input = grid_of(layer.node->input(0), dtype);
    const Calibration::Layer* given = ranges_.rounding_of(layer);
    Reals bias = bias_of(layer, given != nullptr ? given->bias_shift : Reals());
    RoundedWeights rounded = rounded_weights(layer);
    const Reals& divisors = ranges_.channel_scales(layer.result);
    Reals least(bias.size());
    for (size_t i = 0; i < bias.size(); ++i) {
      if (!divisors.empty())
        rounded.scales[i] = static_cast<float>(rounded.scales[i] / divisors[i]);
      least[i] = std::fabs(bias[i]) / input.step() / kLargestBias;
    }
    rounded = coarsened(layer, std::move(rounded), least);

    Reals steps = rounded.scales;
    for (size_t i = 0; i < bias.size(); ++i) {
      steps[i] = static_cast<float>(steps[i] * input.step());
      bias[i] = std::nearbyint(bias[i] / steps[i]);
    }
    Value biases;
    if (node.op != Op::kMatMul || std::ranges::count(bias, 0) < std::ssize(bias)) {
      const Tensor integers = Tensor::of_reals(DType::kI32, {std::ssize(bias)}, bias);
      biases = dequantize(b, b.constant(integers), {.scales = steps});
    }
    const Value weights = dequantize(b, b.constant(rounded.integers),
                                     {.scales = rounded.scales, .axis = layer.channel_axis()});
    Grid result = grid_of(layer.result, dtype);
    if (const double finest = std::ranges::max(steps) / kLargestRescaling; result.step() < finest) {
      result.q.scales = {static_cast<float>(finest)};
    }
    return on_grid(apply(node, on_grid(node.input(0), input), weights, biases), result);
  }

  // Endpoints.

  /// None if the endpoint stays as it is.
  [[nodiscard]] std::optional<Grid> endpoint_grid(const Port& port, Value old) const {
    if (!scheme_.io || !port.variable.empty() || port.default_value ||
        placement_.activation_of(old) == kNoIndex) {
      return std::nullopt;
    }
    Grid grid = grid_of(old, *scheme_.io == DType::kI16 ? DType::kI16 : DType::kI8);
    if (*scheme_.io == DType::kU8) grid = {as_unsigned(grid.q), DType::kU8};
    return grid;
  }

  DType input_dtype(const Port& port, Value old) override {
    const std::optional<Grid> grid = endpoint_grid(port, old);
    if (!grid) return old.dtype();
    result_.inputs[port.name] = grid->q;
    input_grids_[old] = *grid;
    return grid->dtype;
  }

  Value rewrite_input(Value input, Value old) override {
    const Grid* grid = input_grids_.find(old);
    return grid != nullptr ? dequantize(b, input, grid->q) : input;
  }

  Value rewrite_output(const Port& port, Value result, Value old) override {
    const std::optional<Grid> grid = endpoint_grid(port, old);
    if (!grid) return result;
    result_.outputs[port.name] = grid->q;
    b.set_origin(old.node->origin);
    return quantize(b, result, grid->q, grid->dtype);
  }

  const Target& target_;
  const Scheme& scheme_;
  QuantizedGraph result_;
  Placement placement_;
  Ranges ranges_;
  ValueMap<Precision> precisions_;
  /// Those of tables, by activation.
  std::map<std::pair<int, DType>, Grid> own_grids_;
  ValueMap<Grid> input_grids_;
  ValueMap<std::optional<RoundedWeights>> rounded_;  // By the float weights.
};

}  // namespace

QuantizedGraph quantize_graph(const Graph& graph, const Target& target, const Scheme& scheme) {
  return GraphQuantizer(graph, target, scheme).finish();
}

}  // namespace tensorferry::quantizer
