#pragma once

#include "import/common/import.h"

namespace tensorferry {

class Trace;

/// Puts one run of a source node into the picture, and does nothing unless one is being drawn.
/// What runs before `finish` lies inside that node.
class TracedNode {
 public:
  /// `node` is its address in the model, and `names` are the paths of its operands.
  TracedNode(const Import& import, const void* node, const Origin& origin, const std::string& path,
             const Operands& operands, const std::vector<std::string>& names);
  ~TracedNode();
  TracedNode(const TracedNode&) = delete;
  TracedNode& operator=(const TracedNode&) = delete;

  explicit operator bool() const { return trace_ != nullptr; }
  /// `names` are the paths of the results, if they are not "path:0" and so on.
  void finish(const Operands& results, const std::vector<std::string>& names = {});

 private:
  Trace* trace_;
};

}  // namespace tensorferry
