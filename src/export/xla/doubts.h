#pragma once

#include <string_view>
#include <vector>

#include "formats/tf/graph_def.h"
#include "ir/axes.h"

// What XLA does wrong or refuses in nodes that stay as they are.
namespace tensorferry::xla {

/// How the result may differ from TensorFlow's, for an op that is too common to replace for that,
/// or whose gradient a replacement would lose. Empty for most.
std::string_view deviation_of(const tf::NodeDef& node);

/// Why XLA may refuse the node at some shapes. Empty for most.
std::string_view doubt_about(const tf::NodeDef& node);

/// What goes wrong if certain open sizes of these operands are bounded. Empty for most.
std::string_view doubt_if_bounded(const tf::NodeDef& node,
                                  const std::vector<tf::PartialShape>& operands);

/// The operands whose elements XLA must know when it compiles; -1 is the last.
Ints constant_operands(std::string_view op);

/// Whether a strided slice, or its gradient, takes an index such as x[i].
bool picks_one_row(const tf::NodeDef& slice);

/// The operand with the lengths of a list, if they cannot come from a bounded size.
std::optional<int64_t> unbounded_operand(std::string_view op);

}  // namespace tensorferry::xla
