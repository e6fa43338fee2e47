#include "export/onnx/text.h"

#include "export/onnx/onnx.h"
#include "ir/families/text.h"
#include "ir/op_info.h"
#include "support/errors.h"

namespace tensorferry::onnx {

void raise_opset_for_text(const Graph& graph, Options& options, std::vector<std::string>& notes) {
  if (options.opset != Options().opset || options.opset >= kOpsetForText) return;
  const std::unique_ptr<Target> target = make_target(options);
  bool lacks_op = false;
  for_each_node(graph.main, [&](const Node& node) {
    lacks_op = lacks_op || (works_on_text(node.op) && !target->has_kernel(node, data_dtype(node)));
  });
  if (!lacks_op) return;
  notes.push_back(fmt::format("the file has opset {}, since {} lacks the ops on text that it needs",
                              kOpsetForText, options.opset));
  options.opset = kOpsetForText;
}

}  // namespace tensorferry::onnx
