#pragma once

#include "import/lowering/hlo/computation.h"
#include "import/tf/importer.h"
#include "import/tf/source_node.h"

namespace tensorferry::tf {

/// The function of scalars that this attribute of one of XLA's ops names.
inline lowering::hlo::Computation computation_in(const SourceNode& node, std::string_view attr) {
  return [&node, function = node.text(attr)](const Operands& arguments) {
    return node.importer().call(function, arguments, node.path());
  };
}

}  // namespace tensorferry::tf
