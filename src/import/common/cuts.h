#pragma once

#include "import/common/obstacles.h"

namespace tensorferry {

/// Places to cut a model so that the refused nodes with no advice of their own fall away, as the
/// user would name them. None has been tried, and any may be empty.
struct Cuts {
  using Names = std::vector<std::string>;
  /// For --inputs: the first tensors after all such nodes, and the first that are not strings.
  Names after;
  Names after_strings;
  /// For --outputs: the tensors before all such nodes, and those before just the last of them.
  Names before;
  Names before_last;
};

/// The end of a path, behind the calls that TensorFlow wraps a function in.
std::string without_calls(const std::string& path);

/// `sound_outputs` are the names of the outputs that did not fail.
Cuts find_cuts(const Operands& failed, const Cuts::Names& sound_outputs, const Tensors& tensors);

}  // namespace tensorferry
