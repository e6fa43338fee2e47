#pragma once

#include <unordered_map>

#include "formats/tflite/model.h"

namespace tensorferry::tflite {

using ReaderCounts = std::unordered_map<Id, int>;

/// How often each tensor is an operand or an output. One that is neither is left out.
inline ReaderCounts count_readers(const Subgraph& subgraph) {
  ReaderCounts readers;
  for (const Id output : subgraph.outputs) ++readers[output];
  for (const Operator& op : subgraph.operators) {
    for (const Id input : op.inputs) ++readers[input];
  }
  return readers;
}

}  // namespace tensorferry::tflite
