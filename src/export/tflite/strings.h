#pragma once

#include "ir/builder.h"

// Kernels can reshape strings and gather them from a vector, and do little else. So other ops move
// the strings' places in one table, which is read at the end.
namespace tensorferry::tflite {

/// Whether the node moves strings that come from one tensor, or from constants.
bool moves_strings(const Node& node);

/// Such a node in terms of places, or nothing if it is a gather from a vector.
Values move_places(Builder& b, const Node& node);

}  // namespace tensorferry::tflite
