#include "ir/axes.h"
#include "ir/families/spatial.h"
#include "ir/op_info.h"
#include "ir/rewriter.h"
#include "ir/verify.h"
#include "passes/passes.h"
#include "support/limits.h"

namespace tensorferry {
namespace {

constexpr int kMostRounds = 32;

/// Whether the node gives the same result if its data travels as `carrier`.
bool can_carry(const Node& node, DType carrier) {
  const DType dtype = data_dtype(node);
  // Wrapping to the signed type of the same width keeps every bit.
  if (node.is(Trait::kMovesData) && dtype == DType::kU64) return carrier == DType::kI64;
  if (!holds_all(carrier, dtype)) return false;
  return node.is(Trait::kKeepsData) || is_float(carrier) == is_float(dtype);
}

class Legalizer : public Rewriter {
 public:
  Legalizer(const Graph& graph, const Target& target) : Rewriter(graph), target_(target) {}

  /// That of a node which this round changed, or null.
  [[nodiscard]] const auto& changed() const { return changed_; }

 private:
  Values rewrite(const Node& node, const Node& /*old*/) override {
    Values results = node.has(NodeFlag::kExact) ? round_as_written(node) : Values();
    if (results.empty()) {
      results = target_.has_kernel(node, data_dtype(node)) ? target_.adapt(b, node) : lower(node);
    }
    if (!results.empty()) changed_ = node.origin;
    return results;
  }

  /// Runtimes skip the rounding between two ops in half precision, and average by multiplying.
  Values round_as_written(const Node& node) {
    const Value x = node.input(0);
    if (size_of(data_dtype(node)) == 2 && !node.is(Trait::kKeepsData) &&
        is_float(node.type().dtype) && node.op != Op::kCast) {
      return carry(node, DType::kF32);
    }
    if (node.op == Op::kReduceMean) return info_of(node.op).decompose(b, node);
    if (node.op != Op::kAvgPool) return {};
    const Window& window = window_of(node);
    const auto sums = [&](Value image) {
      const Dims taps{tap_count(window), image.dim(-1)};
      return b.reduce(Op::kReduceSum, b.reshape_axes(b.patches(image, window), -1, 1, taps), {-2});
    };
    if (window == without_padding(window)) return {sums(x) / tap_count(window)};
    return {sums(x) / sums(b.full(x.dtype(), chain({1}, spatial_sizes(x), {1}), 1))};
  }

  Values lower(const Node& node) {
    for (const DType carrier : {DType::kU8, DType::kI32, DType::kI64, DType::kU64, DType::kF32}) {
      if (can_carry(node, carrier) && target_.has_kernel(node, carrier))
        return carry(node, carrier);
    }
    const OpInfo& info = info_of(node.op);
    const DType dtype = data_dtype(node);
    if (info.decompose == nullptr) {
      throw Refusal(fmt::format("{} has no {} for {}", target_.name(), info.name, name_of(dtype)),
                    target_.advice(node));
    }
    // Several steps in half precision would round several times.
    const bool is_half = is_float(dtype) && size_of(dtype) == 2;
    return is_half && !node.is(Trait::kKeepsData) ? carry(node, DType::kF32)
                                                  : info.decompose(b, node);
  }

  Values carry(const Node& node, DType carrier) {
    Values inputs = node.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (info_of(node.op).is_data(i)) inputs[i] = b.cast(inputs[i], carrier);
    }
    Values results = b.make_all(
        node.op, inputs,
        node.op == Op::kRandom ? node.attrs.with(&RandomAttrs::dtype, carrier) : node.attrs);
    for (size_t i = 0; i < results.size(); ++i)
      results[i] = b.cast(results[i], node.types[i].dtype);
    return results;
  }

  const Target& target_;
  std::shared_ptr<const Origin> changed_;
};

}  // namespace

Graph legalize(Graph graph, const Target& target, bool narrows) {
  for (int round = 1;; ++round) {
    // Decompositions count in int64, so each round may bring more.
    if (narrows) graph = verified("narrow_integers", narrow_integers(graph));
    Legalizer legalizer(graph, target);
    Graph next = legalizer.run_despite_refusals();
    if (!legalizer.changed()) {
      legalizer.obstacles().throw_if_any();
      return graph;
    }
    if (round == kMostRounds) {
      stop_at_limit(
          legalizer.changed()->op, legalizer.changed()->name,
          fmt::format("{} rounds of rewriting give no form that {} takes", round, target.name()),
          "please report this, with the model if you can");
    }
    graph = verified("legalize", std::move(next));
  }
}

}  // namespace tensorferry
