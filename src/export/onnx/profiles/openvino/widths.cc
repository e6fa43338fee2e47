// OpenVINO keeps 32 bits of every value. The low bits of a sum or a product are right all the same,
// and an index is in range, so only the int64 values that something reads whole need a check.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <ranges>

#include "export/onnx/profiles/openvino/parts.h"
#include "ir/axes.h"
#include "ir/op_info.h"
#include "ir/ranges.h"
#include "ir/rewriter.h"

namespace tensorferry::onnx::openvino {
namespace {

/// The largest float32 that is an int32.
constexpr double kCheckedLimit = 0x1.fffffep30;

/// How much of an int64 its consumers read.
enum class Demand { kIndex, kLowBits, kWhole };

bool is_wide(Value x) { return x.dtype() == DType::kI64; }

/// Whether the low bits of its result follow from those of its data, though it may outgrow them.
bool wraps(const Node& node) {
  using enum Op;
  if (node.op == kScatterNd) {
    const Combine combine = node.as<ScatterAttrs>().combine;
    return combine == Combine::kAdd || combine == Combine::kMul;
  }
  constexpr std::array kOps{kAdd, kSub, kMul, kNeg, kCumSum};
  return std::ranges::count(kOps, node.op) > 0;
}

bool is_input(Value x, const Graph& graph) {
  return x.is(Op::kParameter) && std::ranges::count(graph.main.params, x) > 0;
}

Demand demand_on(const Node& node, size_t operand, Demand on_results, const Graph& graph) {
  if (!node.regions.empty()) return Demand::kWhole;
  if (!info_of(node.op).is_data(operand)) return Demand::kIndex;
  if (node.op == Op::kCast) {
    if (is_integer(node.type().dtype)) return Demand::kLowBits;
    // This cast is the one op that sees all the bits of an input.
    if (node.type().dtype == DType::kF32 && is_input(node.input(0), graph)) return Demand::kIndex;
  }
  const bool passes_on = node.is(Trait::kMovesData) || node.op == Op::kBind || wraps(node);
  return passes_on ? on_results : Demand::kWhole;
}

ValueMap<Demand> find_demands(const Graph& graph) {
  ValueMap<Demand> demands;
  std::vector<const Node*> nodes;
  for (const Value result : graph.main.results) demands[result] = Demand::kWhole;
  for_each_node(graph.main, [&](const Node& node) {
    nodes.push_back(&node);
    for (const Region& region : node.regions) {
      for (const Value result : region.results) demands[result] = Demand::kWhole;
    }
  });
  for (const Node* node : std::views::reverse(nodes)) {
    Demand on_results = Demand::kIndex;
    for (const Value result : node->results())
      on_results = std::max(on_results, demands.get(result));
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      Demand& demand = demands[node->input(i)];
      demand = std::max(demand, demand_on(*node, i, on_results, graph));
    }
  }
  return demands;
}

/// A float64 may only be an input on its way to float32, or a float32 on its way out.
void require_narrow_dtypes(const Node& node) {
  if (node.op == Op::kCast) {
    const DType from = node.input(0).dtype();
    const DType to = node.type().dtype;
    if (from == DType::kF64
            ? to == DType::kF32
            : to == DType::kF64 && !is_float(from) && holds_all(DType::kF32, from)) {
      return;
    }
  }
  for (const Value x : chain(node.inputs, node.results())) {
    const DType dtype = x.dtype();
    // Its kernels that move strings corrupt the heap.
    require(dtype != DType::kString, "OpenVINO cannot work on strings");
    if (dtype == DType::kF64 || dtype == DType::kU32 || dtype == DType::kU64) {
      throw needs_64_bits(dtype);
    }
  }
}

bool is_extreme(int64_t number) { return number == INT64_MIN || number == INT64_MAX; }

class WidthKeeper : public Rewriter {
 public:
  explicit WidthKeeper(const Graph& graph)
      : Rewriter(graph), graph_(graph), ranges_(graph, wide_inputs(graph)) {}

 private:
  static Values wide_inputs(const Graph& graph) {
    Values inputs = graph.main.params;
    std::erase_if(inputs, std::not_fn(is_wide));
    return inputs;
  }

  Value rewrite_input(Value input, Value old) override {
    if (!is_wide(old) || demands_.get(old) != Demand::kWhole) return input;
    return checked(input, b.cast(input, DType::kF32));
  }

  Values rewrite(const Node& node, const Node& old) override {
    require_narrow_dtypes(node);
    if (node.types.empty() || !is_wide({&old}) || ranges_.fits_int32({&old})) return {};
    const Demand demand = demands_.get({&old});
    if (node.op == Op::kConstant) return rewrite_constant(node.as<ConstantAttrs>().value, demand);
    if (!node.regions.empty()) return {};
    const Value result = b.make(node.op, node.inputs, node.attrs);
    if (node.op == Op::kCast && is_float(data_dtype(node)) && demand != Demand::kIndex) {
      return {checked(result, b.cast(node.input(0), DType::kF32))};
    }
    if (demand != Demand::kWhole) return {};
    if (note_scale(old) > kCheckedLimit) throw needs_64_bits(DType::kI64);
    if (wraps(node) || node.op == Op::kAbs) return {checked(result, in_float32(node))};
    const bool is_output = std::ranges::count(graph_.main.results, Value{&old}) > 0;
    if (has_extremes_ && is_output) return {checked(result, b.cast(result, DType::kF32))};
    return {};
  }

  /// OpenVINO saturates a constant. That serves for the extremes, which stand for "no limit".
  Values rewrite_constant(const Tensor& tensor, Demand demand) {
    const Ints numbers = tensor.ints();
    const auto is_large = [](int64_t number) { return number != static_cast<int32_t>(number); };
    if (std::ranges::none_of(numbers, is_large)) return {};
    if (demand != Demand::kWhole) {
      return {b.cast(b.cast(b.constant(tensor), DType::kI32), DType::kI64)};
    }
    for (const int64_t number : numbers) {
      if (is_large(number) && !is_extreme(number)) throw needs_64_bits(DType::kI64);
    }
    has_extremes_ = true;
    return {};
  }

  /// The constants that a value has been multiplied by, all together. Past the limit, only 0 fits.
  double note_scale(const Node& old) {
    double scale = 1;
    if (old.op != Op::kAdd && old.op != Op::kMul) return scale;
    for (const Value x : old.inputs) scale = std::max(scale, scales_.get(x));
    if (old.op == Op::kMul) scale *= std::fabs(old.input(1).single_number().value_or(1));
    return scales_[{&old}] = scale;
  }

  Value in_float32(const Node& node) {
    Values inputs = node.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (info_of(node.op).is_data(i)) inputs[i] = b.cast(inputs[i], DType::kF32);
    }
    return b.make(node.op, inputs, node.attrs);
  }

  /// `x` again, unless `roughly`, the same numbers in float32, shows that they do not fit.
  Value checked(Value x, Value roughly) {
    const Value is_over = b.less(kCheckedLimit, b.apply(Op::kAbs, roughly));
    const Value count =
        b.reduce(Op::kReduceSum, b.cast(is_over, DType::kF32), axis_range(0, roughly.rank()));
    const Value breach = b.cast(b.reshape(b.min(count, 1), {1}), DType::kI64);
    const Value zero =
        b.make(Op::kBind, {breach},
               BindAttrs{.symbols = {b.fresh_size()},
                         .last_must_be_zero = fmt::format(
                             "the int64 values of {} must fit in 32 bits", b.origin()->name)});
    return x + b.reshape(zero, {});
  }

  const Graph& graph_;
  Ranges ranges_;
  ValueMap<Demand> demands_ = find_demands(graph_);
  ValueMap<double> scales_;
  bool has_extremes_ = false;
};

}  // namespace

Refusal needs_64_bits(DType dtype) {
  const std::string_view narrow = is_float(dtype) ? "float32" : "int32";
  return Refusal(fmt::format("it needs {}, which OpenVINO computes in {}", name_of(dtype), narrow),
                 fmt::format("compute it in {} in the model, or cut it away with --inputs or "
                             "--outputs",
                             narrow));
}

Graph keep_to_32_bits(const Graph& graph) { return WidthKeeper(graph).run(); }

}  // namespace tensorferry::onnx::openvino
