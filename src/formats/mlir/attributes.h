#pragma once

#include "formats/mlir/stored_module.h"

namespace tensorferry::mlir {

/// Null if there is no such attribute, or it holds something else.
template <typename Content>
const Content* find_as(const Attributes& attributes, std::string_view name) {
  const auto found = attributes.find(name);
  return found == attributes.end() ? nullptr : found->second->as<Content>();
}

/// Null unless `op` calls a function that the module has, with the right number of arguments.
const StoredFunction* callee_of(const StoredModule& module, const StoredOp& op);

/// The elements of a list or a tensor of integers or booleans, unless they are thousands.
std::optional<Ints> integers_in(const Attribute& attribute);

/// Whether it is how VHLO spells an attribute that was left out: a string, a list or a dictionary
/// with nothing in it, or the type `none`.
bool is_empty(const Attribute& attribute);

}  // namespace tensorferry::mlir
