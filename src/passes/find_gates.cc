// Fast sigmoid kernels are right to about 1e-7, which leaves no correct digit in sigmoid(-20). That
// is enough where the result only scales a signal or joins a sum, and this pass finds those places.
#include <algorithm>
#include <ranges>

#include "ir/op_info.h"
#include "ir/rewriter.h"
#include "passes/passes.h"

namespace tensorferry {
namespace {

/// What becomes of the digits of a tiny value.
enum class Fate { kDrowned, kSeen, kMagnified };

bool has_constant_operand(const Node& node) {
  return std::ranges::any_of(node.inputs, [](Value x) { return x.constant() != nullptr; });
}

Fate fate_of_operand(const Node& node, size_t position, Fate of_result) {
  const bool is_magnified = of_result == Fate::kMagnified;
  switch (node.op) {
    case Op::kLog:
    case Op::kPow:
    case Op::kReciprocal:
    case Op::kRsqrt:
    case Op::kSqrt:
      return Fate::kMagnified;
    case Op::kDiv:
      return position == 1 ? Fate::kMagnified : of_result;
    case Op::kMul:
      // A square under a root is a norm, in which tiny elements count for nothing.
      if (node.input(0) == node.input(1)) return Fate::kDrowned;
      return is_magnified || has_constant_operand(node) ? of_result : Fate::kDrowned;
    case Op::kAdd:
    case Op::kSub:
      return is_magnified && has_constant_operand(node) ? of_result : Fate::kDrowned;
    case Op::kMatMul:
    case Op::kConv:
    case Op::kConvTranspose:
    case Op::kQuantize:
      return Fate::kDrowned;
    default:
      return node.types.size() == 1 && is_float(node.type().dtype) ? of_result : Fate::kSeen;
  }
}

class GateFinder : public Rewriter {
 public:
  explicit GateFinder(const Graph& graph) : Rewriter(graph) { trace(graph.main); }

 private:
  void trace(const Region& region) {
    const auto meets = [&](Value value, Fate fate) {
      fates_[value] = std::max(fates_[value], fate);
    };
    for (const Value result : region.results) meets(result, Fate::kSeen);
    for (const Node* node : std::views::reverse(region.nodes)) {
      for (const Region& inner : node->regions) trace(inner);
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        meets(node->input(i), fate_of_operand(*node, i, fates_[{node}]));
      }
    }
  }

  Values rewrite(const Node& node, const Node& old) override {
    if (node.op != Op::kSigmoid || fates_[{&old}] != Fate::kDrowned) return {};
    return b.make_all(node.op, node.inputs, {{"is_gate", true}});
  }

  ValueMap<Fate> fates_;
};

}  // namespace

Graph find_gates(const Graph& graph) { return GateFinder(graph).run(); }

}  // namespace tensorferry
