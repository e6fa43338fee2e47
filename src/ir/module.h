#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"

namespace tensorferry {

/// A model with several ways to call it.
///
/// A weight that two graphs use is one Tensor in both, or two views of the same bytes. A variable
/// that any of them changes is, under one `Port::variable`, an input of each that uses it, and an
/// output of each that changes it.
struct Module {
  struct Function {
    /// Empty for a model that names none.
    std::string signature;
    Graph graph;
  };
  std::vector<Function> functions;
};

}  // namespace tensorferry
