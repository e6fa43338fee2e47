#pragma once

#include <string_view>
#include <vector>

#include "formats/tf/graph_def.h"
#include "ir/graph.h"

// Where XLA has a kernel and still fails, as found by running the ops with bounded sizes.
//
// A size that the graph leaves open is usually fixed by the time XLA compiles. But it can also be
// bounded: dynamic inside XLA, which computes on the bound and masks the rest. A graph does not
// tell which it will be, so each open size is taken to be bounded.
namespace tensorferry::xla {

struct Fault {
  enum class When {
    kAlways,
    kAnySizeIsOpen,
    kAlongOpenSize,  // It cuts, joins or slides along an axis of open size.
    kComputesSize,
    kBeyondRepair,  // Any size is open, and no replacement is known to do better.
  };
  When when;
  std::string_view why;
  /// The rank of its first operand, if the op fixes that.
  std::optional<int64_t> rank;
};

/// Null for a node that has no known fault.
const Fault* fault_of(const tf::NodeDef& node);

/// Whether a node with this fault, lifted into a graph of its own, meets it.
bool meets(const Fault& fault, const Graph& lifted);

/// The operands whose elements XLA must know when it compiles; -1 is the last.
Ints constant_operands(std::string_view op);

}  // namespace tensorferry::xla
