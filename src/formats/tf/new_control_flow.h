#pragma once

#include "formats/tf/new_node.h"

// Branches and loops over new functions, in the form that TensorFlow can differentiate.
namespace tensorferry::tf {

/// Gives names that no function of a library has.
class FunctionNamer {
 public:
  explicit FunctionNamer(const FunctionLibrary& library) : library_(library) {}
  std::string next();

 private:
  const FunctionLibrary& library_;
  int64_t count_ = 0;
};

/// The name of a new function's argument.
std::string argument_name(size_t position);

/// Makes `node` run the branch that its first input numbers; a boolean numbers two. Its other data
/// inputs are the arguments of each. `shapes` are those of the results.
NewNode choice_node(NewNode node, DataType selector, const std::vector<NewFunction>& branches,
                    const std::vector<PartialShape>& shapes);

/// The gradient of a loop expects two variables before the others: a count of turns, and its limit.
inline constexpr int64_t kLoopCounters = 2;

/// Makes `node` a loop whose variables start as its data inputs, and have these `shapes`. Both
/// functions take the variables, and get the counters added. The loop is the last of the nodes.
std::vector<NewNode> loop_nodes(NewNode node, NewFunction& test, NewFunction& turn,
                                std::vector<PartialShape> shapes, bool in_function);

}  // namespace tensorferry::tf
