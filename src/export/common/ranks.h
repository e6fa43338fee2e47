#pragma once

#include <cstdint>

#include "ir/builder.h"

// Fits nodes to kernels that take only so many axes.
namespace tensorferry {

struct Ranks {
  int64_t least = 0;
  /// At least 4.
  int64_t most = INT64_MAX;

  [[nodiscard]] bool allows(int64_t rank) const { return least <= rank && rank <= most; }
};

/// The node between reshapes, on tensors of these ranks. Neighbouring axes that it treats alike
/// become one, and where that is not enough it works in several steps. The builder joins the
/// reshapes between two such nodes, so only a graph's endpoints keep other ranks.
///
/// It gives nothing if the node fits, or is of an op with a rank of its own, such as a convolution.
Values fit_rank(Builder& b, const Node& node, Ranks ranks);

/// For an elementwise kernel that takes any rank unless it has to broadcast.
Values fit_elementwise(Builder& b, const Node& node, int64_t most_axes);

}  // namespace tensorferry
