// Each op asks something of its float operands, and passes on what is asked of its result.
#include <algorithm>
#include <utility>

#include "ir/numbers.h"
#include "passes/passes.h"
#include "passes/precision/magnitudes.h"

namespace tensorferry {
namespace {

/// What becomes of a value's tiny elements. A fast kernel is right to about 1e-7, which leaves no
/// correct digit in sigmoid(-20).
enum class Tails {
  kIgnored,
  kShown,           // They are an output.
  kMagnifiedInSum,  // A sum of them goes into a logarithm, a ratio or a ranking.
  kMagnified,       // Each of them does.
};

struct Demand {
  Tails tails = Tails::kIgnored;
  bool last_bit = false;
  bool sign_of_zero = false;

  bool operator==(const Demand&) const = default;
  Demand operator|(const Demand& other) const {
    return {std::max(tails, other.tails), last_bit || other.last_bit,
            sign_of_zero || other.sign_of_zero};
  }
};

Tails summed(Tails tails) { return std::min(tails, Tails::kMagnifiedInSum); }

/// Whether the op jumps: its result can change by a whole step with the last bit of an operand.
bool is_discrete(const Node& node) {
  switch (node.op) {
    case Op::kSign:
    case Op::kRem:
    case Op::kFloorMod:
    case Op::kTopK:
      return true;
    case Op::kIsNan:
    case Op::kIsInf:
    case Op::kQuantize:
      return false;
    default:
      return node.is(Trait::kRounding) || !is_float(node.type().dtype);
  }
}

/// Past a trained layer, tiny inputs count only if all are tiny and no bias follows.
Tails tails_before_product(Value product, Tails tails) {
  constexpr int64_t kLargestHandMade = 4096;
  const Tensor* weights = product.input(1).constant();
  if (tails == Tails::kIgnored || (tails == Tails::kShown && weights != nullptr)) {
    return Tails::kIgnored;
  }
  const bool is_trained =
      (weights != nullptr && weights->size() > kLargestHandMade) || has_trained_weights(product);
  return is_trained && tails != Tails::kMagnified ? Tails::kIgnored : summed(tails);
}

class Demands {
 public:
  explicit Demands(const Region& main) : large_(find_large_values(main)) {
    for (const Value result : main.results) ask(result, {Tails::kShown});
    for_each_node(main, [&](const Node& node) {
      pending_.push_back(&node);
      if (node.op != Op::kWhile) return;
      for (const Value state : node.results()) loops_[node.regions[0].params[state.index]] = state;
    });
    // Last first, so that only a loop's body is seen more than once.
    while (!pending_.empty()) {
      const Node& node = *pending_.back();
      pending_.pop_back();
      is_settled_[{&node}] = true;
      pass_on(node);
    }
  }

  void mark(Region& region) const {
    for (Node* node : region.nodes) {
      for (Region& inner : node->regions) mark(inner);
      const Value x{node};
      const bool is_elementwise = node->is(Trait::kElementwise);
      if (!is_elementwise && !x.is(Trait::kProduct) && !x.is(Op::kReduceMean) &&
          !x.is(Op::kAvgPool))
        continue;
      const Demand demand = demands_.get(x);
      const auto set = [&](NodeFlag flag) { node->attrs = node->attrs.with(flag); };
      if (demand.last_bit || stays_apart_.get(x)) set(NodeFlag::kExact);
      if (demand.sign_of_zero && is_elementwise) set(NodeFlag::kSignedZero);
      if (x.is(Op::kSigmoid) && demand.tails == Tails::kIgnored) set(NodeFlag::kGate);
      if ((x.is(Op::kSqrt) || x.is(Op::kRsqrt)) && large_.get(x.input(0))) set(NodeFlag::kAnySize);
      // The signals of a trained layer are never all tiny at once.
      const Tails least = large_.get(x) ? Tails::kMagnifiedInSum : Tails::kMagnified;
      if ((x.is(Op::kMul) || x.is(Op::kDiv)) && demand.tails >= least) set(NodeFlag::kMagnified);
    }
  }

 private:
  void ask(Value x, Demand demand) {
    if (!is_float(x.dtype()) || x.constant() != nullptr) return;
    Demand& known = demands_[x];
    if (demand.last_bit && !known.last_bit && is_noisy(x)) demand.last_bit = false;
    if ((known | demand) == known) return;
    known = known | demand;
    if (const Value state = loops_.get(x)) ask(state, known);
    if (std::exchange(is_settled_[{x.node}], false)) pending_.push_back(x.node);
  }

  void pass_on(const Node& node) {
    if (!node.regions.empty()) {
      const size_t skipped = node.op == Op::kWhile ? 1 : 0;
      for (const Value x : node.results()) {
        for (const Region& inner : node.regions) {
          ask(inner.results[x.index + skipped], demands_.get(x));
        }
        if (node.op == Op::kWhile) ask(node.input(x.index + 1), demands_.get(x));
      }
      return;
    }
    Demand of_results;
    for (const Value x : node.results()) of_results = of_results | demands_.get(x);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (is_float(node.input(i).dtype())) ask(node.input(i), of_operand(node, i, of_results));
    }
    if (node.op != Op::kMul && node.op != Op::kDiv) return;
    if (const Value product = product_scaled_too_far(node)) stays_apart_[product] = true;
  }

  [[nodiscard]] Demand of_operand(const Node& node, size_t position, Demand demand) const {
    if (is_discrete(node)) return {Tails::kMagnified, true, node.op == Op::kBitcast};
    if (node.is(Trait::kProduct))
      return {tails_before_product({&node}, demand.tails), demand.last_bit};
    const Value other = node.inputs.size() == 2 ? node.input(1 - position) : Value();
    switch (node.op) {
      case Op::kPow: {
        // A square, as in a variance, divides by nothing.
        const bool may_divide = !(uniform_number(node.input(1)) > 0.0);
        return {Tails::kMagnified, demand.last_bit, may_divide || demand.sign_of_zero};
      }
      case Op::kReciprocal:
      case Op::kRsqrt:
      case Op::kAtan2:
        return {Tails::kMagnified, demand.last_bit, true};
      case Op::kLog:
      case Op::kSqrt:
        return {Tails::kMagnified, demand.last_bit};
      case Op::kDiv:
        if (position == 1) return {Tails::kMagnified, demand.last_bit, true};
        return of_factor(demand, is_tiny(other), /*is_other_signal=*/false);
      case Op::kMul: {
        // In x * sigmoid(x), the kernel gives 0 before x grows large.
        const Value x = node.input(position);
        const bool is_own_gate = x == other || (x.is(Op::kSigmoid) && x.input(0) == other);
        return of_factor(demand, large_.get(other) && !is_own_gate, other.constant() == nullptr);
      }
      case Op::kAdd:
      case Op::kSub: {
        constexpr double kLeastOffset = 1.0 / 256;
        const auto range = magnitude_range(other);
        if (range && range->first >= kLeastOffset) return {Tails::kIgnored, demand.last_bit};
        // An epsilon leaves each element its own.
        const bool is_epsilon = range && other.size() == 1;
        return {is_epsilon ? demand.tails : summed(demand.tails), demand.last_bit,
                demand.sign_of_zero};
      }
      case Op::kExp:
      case Op::kSigmoid:
      case Op::kSoftplus:
      case Op::kErfc:
      case Op::kCos:
      case Op::kCosh:
      case Op::kSoftmax:
      case Op::kLogSoftmax:
        return {Tails::kIgnored, demand.last_bit};
      case Op::kReduceSum:
      case Op::kReduceMean:
      case Op::kAvgPool:
      case Op::kCumSum:
        return {summed(demand.tails), demand.last_bit};
      case Op::kAbs:
        return {demand.tails, demand.last_bit};
      case Op::kLstm:
      case Op::kGru:
      case Op::kQuantize:
        return {};
      default:
        return demand;
    }
  }

  static bool is_tiny(Value divisor) {
    const auto range = magnitude_range(divisor);
    return !range || range->first < 1.0 / 1024;
  }

  static Demand of_factor(Demand demand, bool is_other_large, bool is_other_signal) {
    if (is_other_large) {
      demand.tails = std::max(demand.tails, Tails::kMagnifiedInSum);
    } else if (is_other_signal && demand.tails == Tails::kShown) {
      demand.tails = Tails::kIgnored;
    }
    return demand;
  }

  ValueMap<bool> large_;
  ValueMap<Demand> demands_;
  ValueMap<Value> loops_;  // The result of a loop, by the parameter of its body.
  ValueMap<bool> stays_apart_;
  ValueMap<bool> is_settled_;  // By first result.
  std::vector<const Node*> pending_;
};

}  // namespace

Graph mark_precision(Graph graph) {
  Demands(graph.main).mark(graph.main);
  return graph;
}

}  // namespace tensorferry
