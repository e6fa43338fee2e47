#include "ir/axes.h"
#include "ir/families/spatial.h"
#include "ir/rewriter.h"
#include "passes/composites/composites.h"
#include "passes/passes.h"

namespace tensorferry {
namespace {

/// Whether `image` is `sequence` with a height of 1, as a convolution in one dimension takes it.
bool is_one_row_of(Value image, Value sequence) {
  return sequence.rank() == 3 &&
         image.shape() == chain({sequence.dim(0), 1}, part(sequence.shape(), 1, 3));
}

class Raiser : public Rewriter {
 public:
  Raiser(const Graph& graph, bool assume_finite, const IsWanted& is_wanted)
      : Rewriter(graph), assume_finite_(assume_finite), is_wanted_(is_wanted) {}

 private:
  Values rewrite(const Node& node, const Node& /*old*/) override {
    Value raised;
    if (node.op == Op::kBatchToSpace) {
      raised = dilated_conv(node);
    } else if (node.op == Op::kConcat || node.op == Op::kReshape) {
      if (is_float(node.type().dtype)) raised = as_rotary(b, {&node}, is_wanted_);
    } else if (node.is(Trait::kElementwise) && is_float(node.type().dtype)) {
      raised = composite(node);
      if (raised) raised = b.broadcast_to(raised, node.type().shape);
    }
    return raised ? Values{raised} : Values();
  }

  Value composite(const Node& node) {
    const Value clamp = as_clamp(b, {&node});
    if (node.has(NodeFlag::kExact)) return clamp;
    const Value y = clamp ? clamp : Value{&node};
    Value found;
    if (!must_stay_as_written(node)) {
      found = as_activation(b, y, assume_finite_);
      if (!found) found = as_normalization(b, y);
      if (!found && y.is(Op::kAdd)) found = as_rotary(b, y, is_wanted_);
    }
    // This one keeps the sign of a zero.
    if (!found) found = as_rms_norm(b, y, is_wanted_);
    return found ? found : clamp;
  }

  /// batch_to_space(conv(space_to_batch(x))) is one convolution with the block as its rate.
  Value dilated_conv(const Node& node) {
    const Value result = node.input(0);
    const bool is_1d = result.is(Op::kReshape) && is_one_row_of(result.input(0), result);
    const Value conv = is_1d ? result.input(0) : result;
    if (!conv.is(Op::kConv) || uses(conv) != 1 || uses(result) != 1) return {};
    const Value image = conv.input(0);
    if (is_1d && !(image.is(Op::kReshape) && is_one_row_of(image, image.input(0)))) return {};
    const Value blocks = is_1d ? image.input(0) : image;
    const Dims rates = chain(Dims(is_1d ? 1 : 0, 1), node.as<BlockAttrs>().block);
    Window window = window_of(*conv.node);
    if (!blocks.is(Op::kSpaceToBatch) || blocks.attrs() != node.attrs || !is_static(rates) ||
        rates.size() != window.size()) {
      return {};
    }
    for (size_t i = 0; i < window.size(); ++i) {
      if (window[i] != WindowAxis{window[i].kernel}) return {};
      window[i].rate = rates[i].value();
    }
    Values inputs = conv.node->inputs;
    inputs[0] = is_1d ? b.unsqueeze(blocks.input(0), 1) : blocks.input(0);
    b.set_origin(conv.node->origin);
    const Value dilated = b.make(Op::kConv, inputs, with_window(*conv.node, window));
    return is_1d ? b.squeeze(dilated, {1}) : dilated;
  }

  bool assume_finite_;
  const IsWanted& is_wanted_;
};

}  // namespace

Graph raise_composites(const Graph& graph, bool assume_finite, const IsWanted& is_wanted) {
  return Raiser(graph, assume_finite, is_wanted).run();
}

}  // namespace tensorferry
