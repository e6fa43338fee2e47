#pragma once

#include "import/common/destination.h"
#include "import/common/source.h"

namespace tensorferry {

/// The nodes of a source on the way to its outputs, for people to look at. Calls are inlined, and
/// what only makes a constant is left out.
struct Picture {
  static constexpr int kNoNode = -1;

  struct Edge {
    /// Its name is as --inputs and --outputs spell it.
    Endpoint tensor;
    /// None for a constant, or for what a loop carries.
    int producer = kNoNode;
    /// Whether --inputs takes it, and whether --outputs does.
    bool can_start = false;
    bool can_stop = false;
  };

  struct Node {
    enum class Kind { kInput, kOp, kOutput };
    Kind kind;
    /// As an obstacle names it.
    Origin origin;
    /// Its name behind those of the calls that it is in.
    std::string path;
    /// Places among the edges.
    std::vector<int> inputs;
    std::vector<int> outputs;
    /// Whether it was refused, or lies behind a node that was.
    bool has_failed = false;
    /// Places among the report's obstacles.
    std::vector<int> obstacles;
  };

  /// Each comes after those that it reads, but for the turns of a loop.
  std::vector<Node> nodes;
  std::vector<Edge> edges;
};

/// Of the signature that `options` choose, with these `obstacles` marked. Throws UsageError.
Picture draw_signature(const Source& source, const Options& options, const Destination& destination,
                       const std::vector<Obstacle>& obstacles);

}  // namespace tensorferry
