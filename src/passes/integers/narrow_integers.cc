// Each int64 value gets a twin: its low 32 bits, as an int32. Sums, products and moves need only
// the twins of their operands, and so do indices, which are in range. Any other op takes twins if
// their ranges show that those are the whole numbers. What nothing reads then is pruned.
#include <algorithm>
#include <array>
#include <ranges>

#include "ir/axes.h"
#include "ir/op_info.h"
#include "ir/ranges.h"
#include "passes/passes.h"

namespace tensorferry {
namespace {

bool is_wide(Value x) { return x.dtype() == DType::kI64; }

/// Whether the low bits of its results follow from those of its data.
bool works_on_low_bits(const Node& node) {
  using enum Op;
  if (node.op == kScatterNd) {
    const Combine combine = node.as<ScatterAttrs>().combine;
    return combine != Combine::kMin && combine != Combine::kMax;
  }
  constexpr std::array kOps{kAdd,    kSub,    kMul,   kNeg,    kReduceSum, kReduceProd,
                            kCumSum, kBitAnd, kBitOr, kBitXor, kBitNot,    kFold};
  return node.is(Trait::kMovesData | Trait::kProduct) || std::ranges::count(kOps, node.op) > 0;
}

/// The int64 inputs that are indices, perhaps after an offset. Others may well be larger.
Values index_inputs(const Graph& graph) {
  std::vector<const Node*> nodes;
  for_each_node(graph.main, [&](const Node& node) { nodes.push_back(&node); });
  ValueMap<bool> is_index;
  for (const Node* node : std::views::reverse(nodes)) {
    const bool passes_on = is_index.get({node}) && (node->is(Trait::kMovesData) ||
                                                    node->op == Op::kAdd || node->op == Op::kCast);
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const bool reads_index = node->regions.empty() && !info_of(node->op).is_data(i);
      if (is_integer(node->input(i).dtype()) && (passes_on || reads_index)) {
        is_index[node->input(i)] = true;
      }
    }
  }
  Values inputs;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Value input = graph.main.params[i];
    if (is_wide(input) && is_index.get(input) && graph.inputs[i].variable.empty()) {
      inputs.push_back(input);
    }
  }
  return inputs;
}

class Narrower {
 public:
  explicit Narrower(const Graph& graph)
      : graph_(graph), b_(graph.symbols), ranges_(graph, index_inputs(graph)) {}

  Graph run() {
    for (size_t i = 0; i < graph_.inputs.size(); ++i)
      add_input(graph_.inputs[i], graph_.main.params[i]);
    copy_nodes(graph_.main);
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      const Value result = graph_.main.results[i];
      const bool narrows =
          fits(result) && !whole(result).is(Op::kConstant) && graph_.outputs[i].variable.empty();
      b_.add_output(graph_.outputs[i], narrows ? twins_.at(result) : whole(result));
    }
    return b_.finish();
  }

 private:
  [[nodiscard]] bool fits(Value old) const { return is_wide(old) && ranges_.fits_int32(old); }
  [[nodiscard]] Value whole(Value old) const { return wholes_.at(old); }

  /// Without a `twin`, it is cut from the whole.
  void define(Value old, Value whole, Value twin = {}) {
    wholes_[old] = whole = b_.assume(whole, old.shape());
    if (!is_wide(old)) return;
    twins_[old] = twin = b_.assume(twin ? twin : b_.cast(whole, DType::kI32), old.shape());
    if (fits(old) && !whole.is(Trait::kLiteral)) wholes_[old] = b_.cast(twin, DType::kI64);
  }

  void add_input(Port port, Value old) {
    b_.set_origin(old.node->origin);
    if (!fits(old)) return define(old, b_.add_input(std::move(port), old.type()));
    if (const auto& given = port.default_value) {
      port.default_value = Tensor::of_ints(DType::kI32, given->shape(), given->ints());
    }
    const Value twin = b_.add_input(std::move(port), {DType::kI32, old.shape()});
    define(old, b_.cast(twin, DType::kI64), twin);
  }

  void copy_nodes(const Region& region) {
    for (const Node* node : region.nodes) {
      b_.set_origin(node->origin);
      if (!node->regions.empty()) {
        copy_with_regions(*node);
      } else if (node->op == Op::kCast) {
        copy_cast(*node);
      } else {
        copy_op(*node);
      }
    }
  }

  void copy_cast(const Node& node) {
    const Value x = node.input(0);
    const DType to = node.type().dtype;
    const bool cuts = is_wide(x) && is_integer(to) && size_of(to) <= sizeof(int32_t);
    const Value result = b_.make(Op::kCast, {cuts ? twins_.at(x) : whole(x)}, node.attrs);
    if (to == DType::kI64 && x.dtype() == DType::kF32)
      saturated_[{&node}] = nearest_int32(whole(x));
    define({&node}, result, to == DType::kI64 ? low_bits_of(whole(x), fits({&node})) : Value());
  }

  /// Of the integer that `x` is cast to. A float does not wrap as it is cast, so it is made to.
  Value low_bits_of(Value x, bool is_small) {
    if (is_small || !is_float(x.dtype())) return b_.cast(x, DType::kI32);
    if (x.dtype() != DType::kF32) return {};
    const Value rest = x - b_.apply(Op::kRound, x * 0x1p-32) * 0x1p32;
    return b_.cast(b_.select(b_.less(rest, 0x1p31), rest, -0x1p31), DType::kI32);
  }

  Value nearest_int32(Value real) {
    constexpr double kLargestFloat = 0x1p31 - 128;
    return b_.cast(b_.clamp(real, -0x1p31, kLargestFloat), DType::kI32) +
           b_.cast(b_.less(kLargestFloat, real), DType::kI32) * 127;
  }

  /// Floats are often cast first and bounded afterwards, and bounds see the nearest int32 as they
  /// see the whole. A null Value for a node that does no such thing.
  Value bounded_floats(const Node& node) {
    if (node.op != Op::kMin && node.op != Op::kMax && node.op != Op::kClamp) return {};
    if (data_dtype(node) != DType::kI64 || can_take_twins(node)) return {};
    Values inputs;
    for (const Value x : node.inputs) inputs.push_back(fits(x) ? twins_.at(x) : saturated_.get(x));
    return std::ranges::count(inputs, Value()) > 0 ? Value() : b_.make(node.op, inputs);
  }

  [[nodiscard]] bool can_take_twins(const Node& node) const {
    using enum Op;
    constexpr std::array kMindTheWidth{kBind, kBitcast, kLookup, kShiftLeft, kShiftRight};
    if (node.inputs.empty() || data_dtype(node) != DType::kI64 ||
        std::ranges::count(kMindTheWidth, node.op) > 0) {
      return false;
    }
    const auto is_small = [&](Value x) { return !is_wide(x) || fits(x); };
    return works_on_low_bits(node) ||
           std::ranges::all_of(chain(node.inputs, node.results()), is_small);
  }

  Values make_like(const Node& node, bool on_twins) {
    Values inputs;
    for (const Value x : node.inputs) {
      const bool is_data = info_of(node.op).is_data(inputs.size());
      if (!is_wide(x) || (is_data && !on_twins)) {
        inputs.push_back(whole(x));
      } else {
        inputs.push_back(is_data ? twins_.at(x) : b_.cast(twins_.at(x), DType::kI64));
      }
    }
    return b_.make_all(node.op, inputs, node.attrs);
  }

  void copy_op(const Node& node) {
    const Values wide = make_like(node, false);
    if (const Value nearest = bounded_floats(node)) {
      saturated_[{&node}] = nearest;
      return define({&node}, wide.front(), fits({&node}) ? nearest : Value());
    }
    const Values narrow = can_take_twins(node) ? make_like(node, true) : Values();
    for (const Value old : node.results()) {
      if (narrow.empty()) {
        define(old, wide[old.index]);
      } else if (is_wide(old)) {
        define(old, wide[old.index], b_.cast(narrow[old.index], DType::kI32));
      } else {
        define(old, narrow[old.index]);
      }
    }
  }

  // Branches and loops pass the twins on as further values, after the wholes.

  [[nodiscard]] Values with_twins(const Values& olds) const {
    Values all;
    for (const Value old : olds) all.push_back(whole(old));
    for (const Value old : olds | std::views::filter(is_wide)) all.push_back(twins_.at(old));
    return all;
  }

  static Types types_with_twins(const Values& olds) {
    Types all;
    for (const Value old : olds) all.push_back(old.type());
    for (const Value old : olds | std::views::filter(is_wide))
      all.push_back({DType::kI32, old.shape()});
    return all;
  }

  void define_with_twins(const Values& olds, const Values& all) {
    auto twin = all.begin() + std::ssize(olds);
    for (size_t i = 0; i < olds.size(); ++i)
      define(olds[i], all[i], is_wide(olds[i]) ? *twin++ : Value());
  }

  void copy_with_regions(const Node& old) {
    Node node{.op = old.op,
              .inputs = with_twins(old.inputs),
              .attrs = old.attrs,
              .types = types_with_twins(old.results())};
    for (const Region& region : old.regions) {
      node.regions.push_back(b_.region(types_with_twins(region.params), [&](const Values& params) {
        define_with_twins(region.params, params);
        copy_nodes(region);
        return with_twins(region.results);
      }));
    }
    define_with_twins(old.results(), b_.append(std::move(node)));
  }

  const Graph& graph_;
  Builder b_;
  Ranges ranges_;
  // By old value.
  ValueMap<Value> wholes_;
  ValueMap<Value> twins_;
  ValueMap<Value> saturated_;  // The nearest int32, of some.
};

}  // namespace

Graph narrow_integers(const Graph& graph) { return Narrower(graph).run(); }

}  // namespace tensorferry
