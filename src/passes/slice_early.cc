// A mask is often made for all pairs of places, from a row and a column of them, and then cut to
// the rows at hand. To cut the column instead keeps a step of generation linear in its cache.
#include "ir/axes.h"
#include "ir/rewriter.h"
#include "passes/passes.h"

namespace tensorferry {
namespace {

constexpr int kDeepestMask = 6;

bool starts_at_run_time(const Node& node) {
  return node.op == Op::kSlice && !is_static(node.as<SliceAttrs>().start);
}

/// Whether `x` is smaller than `whole`, or computed element by element from such tensors.
bool is_spread(Value x, const Dims& whole, int levels = kDeepestMask) {
  const Dims own = left_padded(x.shape(), std::ssize(whole));
  if (own != whole) {
    return std::ranges::equal(own, whole,
                              [](Dim size, Dim all) { return size == 1 || size == all; });
  }
  return levels > 0 && x.is(Trait::kElementwise) &&
         std::ranges::all_of(x.node->inputs,
                             [&](Value operand) { return is_spread(operand, whole, levels - 1); });
}

bool cuts_spread_tensor(const Node& node) {
  return starts_at_run_time(node) && is_spread(node.input(0), node.input(0).shape());
}

class EarlySlicer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Node& node, const Node& /*old*/) override {
    if (!cuts_spread_tensor(node)) return {};
    return {b.broadcast_to(sliced(node.input(0), node), node.type().shape)};
  }

  Value sliced(Value x, const Node& slice) {
    const Dims& whole = slice.input(0).shape();
    const Dims own = left_padded(x.shape(), std::ssize(whole));
    if (own == whole) {
      Values operands;
      for (const Value operand : x.node->inputs) operands.push_back(sliced(operand, slice));
      return b.make(x.node->op, operands, x.attrs());
    }
    auto [start, size, step] = slice.as<SliceAttrs>();
    for (const int64_t axis : other_axes(long_axes(own), std::ssize(own))) {
      start[axis] = 0;
      size[axis] = 1;
    }
    return size == own ? x : b.slice(b.reshape(x, own), start, size, step);
  }
};

}  // namespace

Graph slice_early(Graph graph) {
  bool has_work = false;
  for_each_node(graph.main, [&](const Node& node) { has_work |= cuts_spread_tensor(node); });
  if (!has_work) return graph;
  return EarlySlicer(graph).run();
}

}  // namespace tensorferry
