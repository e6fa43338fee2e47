#pragma once

#include <functional>

#include "ir/graph.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry {

/// The little that a report needs to know of where a model is going.
struct Destination {
  /// Takes a graph the rest of the way, short of writing it. Throws ConversionError. It is empty if
  /// there is no target.
  std::function<void(Graph, Report&, const Options&)> rehearse;
  /// Whether the file keeps the state of this input to itself. Null if it never does.
  bool (*keeps_inside)(const Port& input, const Options&) = nullptr;
  /// Whether the file's inputs can have defaults.
  bool has_defaults = true;
  /// The runtime, if it takes no open sizes.
  std::string_view fixes_sizes;
  /// Whether a loop that is not unrolled stays in the graph, for the target to write or refuse.
  bool loops_may_remain = true;
  /// Whether inputs that hold files or records give way to what is decoded from them.
  bool starts_behind_decoders = false;
  /// Whether it has the ops that look inside strings.
  bool works_on_text = true;
};

}  // namespace tensorferry
