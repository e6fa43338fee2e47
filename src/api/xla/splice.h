#pragma once

#include "formats/tf/edit.h"
#include "import/tf/lifting/lift.h"

namespace tensorferry {

/// Puts lifted graphs in the place of nodes of one body. Each takes over its node's name, device,
/// annotations and control edges, so the rest of the model cannot tell.
class Splicer {
 public:
  explicit Splicer(const tf::Surroundings& around);

  /// `lifted` is legal for the XLA target. Throws Refusal, and then changes nothing.
  void replace(const tf::NodeDef& node, const tf::Lifted& lifted);
  /// Removes the producers of a replaced node that nothing reads any more, as far as they are of
  /// ops that `is_pure` names.
  void sweep_behind(const tf::NodeDef& node, bool (*is_pure)(std::string_view op));

  [[nodiscard]] bool is_gone(const tf::NodeDef& node) const {
    return edit_.removed.contains(node.name);
  }
  /// The edges from the old graph that a node reads now.
  [[nodiscard]] const std::vector<std::string>& inputs_of(const tf::NodeDef& node) const;
  [[nodiscard]] tf::BodyEdit edit() const;

 private:
  void count_reads(const std::vector<std::string>& edges, int change);

  const tf::Surroundings& around_;
  bool has_frames_;
  tf::BodyEdit edit_;
  std::map<const tf::NodeDef*, std::vector<std::string>> new_inputs_;
  std::map<const tf::NodeDef*, int> reads_;
};

}  // namespace tensorferry
