#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/common/element_type.h"
#include "shape/dim.h"
#include "support/bytes.h"

namespace tensorferry::mlir {

/// What `jax.export.Exported.serialize` writes round a module.
struct Exported {
  /// A leaf of the function's arguments.
  struct Argument {
    /// The way to it through the pytree, as Python spells it: "args[0]['x']" or "kwargs['y']".
    std::string path;
    ElementType type;
    /// -1 for a symbolic size.
    Ints shape;
    /// The module leaves out those that it does not use.
    bool is_kept = false;
  };

  Bytes module;
  std::vector<std::string> platforms;
  std::vector<Argument> arguments;
};

/// The format has no mark of its own, so this looks for the module in it.
bool is_exported(std::string_view content);

/// Throws Damage, or a Refusal for a version that is newer than we know.
Exported read_exported(const Bytes& content);

}  // namespace tensorferry::mlir
