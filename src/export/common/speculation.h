#pragma once

#include "ir/builder.h"

// Computing a region whether or not the source would, for runtimes that have no control flow.
namespace tensorferry {

/// The first node whose sizes may not fit together where the source would not run it, or null.
const Node* find_unsafe_node(const Region& region);

/// The results of a region that has no such node. Unless it `is_taken` they mean nothing, but no
/// index is out of range and no integer is divided by zero.
Values speculate(Builder& b, const Region& region, const Values& arguments, Value is_taken);

}  // namespace tensorferry
