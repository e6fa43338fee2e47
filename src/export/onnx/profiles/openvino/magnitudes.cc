#include <algorithm>

#include "export/onnx/profiles/openvino/parts.h"
#include "ir/rewriter.h"

namespace tensorferry::onnx::openvino {
namespace {

class MagnitudeKeeper : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Node& node, const Node& old) override {
    const auto is_data = [&](Value x) { return x.is(Op::kParameter) || is_data_.get(x); };
    const bool reads_data = !old.regions.empty() || std::ranges::any_of(old.inputs, is_data);
    for (const Value result : old.results()) is_data_[result] = reads_data;
    if (node.op != Op::kAbs || reads_data || is_unsigned(node.type().dtype)) return {};
    return {b.max(0 - node.input(0), node.input(0))};
  }

  ValueMap<bool> is_data_;
};

}  // namespace

Graph keep_magnitudes(const Graph& graph) { return MagnitudeKeeper(graph).run(); }

}  // namespace tensorferry::onnx::openvino
