#pragma once

#include "ir/uses.h"

namespace tensorferry::onnx {

/// A loop variable to which each turn only adds a row. Carried through a Loop, it would be copied
/// whole on each turn; as a scan output, each row is copied once.
struct ScanOutput {
  int64_t variable = 0;
  Value row;
  /// Where the row goes, never the same place twice; null if it is appended.
  Value index;
  /// What fills the gap when the index lies past the end; null if it never does.
  Value filler;
  /// The nodes of the body that the scan output replaces.
  std::vector<const Node*> replaced;
};

std::vector<ScanOutput> find_scan_outputs(const Node& loop, const UseCounts& uses);

}  // namespace tensorferry::onnx
