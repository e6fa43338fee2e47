#include "import/common/traced_node.h"

#include <utility>

#include "import/common/trace.h"

namespace tensorferry {

TracedNode::TracedNode(const Import& import, const void* node, const Origin& origin,
                       const std::string& path, const Operands& operands,
                       const std::vector<std::string>& names)
    : trace_(Trace::of(import)) {
  if (trace_ != nullptr) trace_->begin(node, origin, path, operands, names);
}

TracedNode::~TracedNode() {
  if (trace_ != nullptr) trace_->abandon();
}

void TracedNode::finish(const Operands& results, const std::vector<std::string>& names) {
  if (trace_ != nullptr) std::exchange(trace_, nullptr)->end(results, names);
}

}  // namespace tensorferry
