#pragma once

#include "ir/builder.h"
#include "ir/value_map.h"
#include "support/errors.h"

namespace tensorferry {

/// Builds a new graph from an old one, node by node. A pass overrides `rewrite`.
class Rewriter {
 public:
  explicit Rewriter(const Graph& source);
  virtual ~Rewriter() = default;

  /// Throws a ConversionError with every refusal met on the way.
  Graph run();
  /// Keeps refused nodes as they are.
  Graph run_despite_refusals();
  [[nodiscard]] const ObstacleList& obstacles() const { return obstacles_; }

 protected:
  /// `node` is `old` with its operands already in the new graph, so patterns see the rewrites
  /// before it. Return its results, or nothing to keep it.
  virtual Values rewrite(const Node& node, const Node& old) = 0;

  /// The dtype that an input of the graph is to have.
  virtual DType input_dtype(const Port& /*port*/, Value old) { return old.dtype(); }
  /// What stands for an input of the graph, which was `old` and now is `input`.
  virtual Value rewrite_input(Value input, Value /*old*/) { return input; }
  /// What the graph is to give for a result, which was `old` and now is `result`.
  virtual Value rewrite_output(const Port& /*port*/, Value result, Value /*old*/) { return result; }

  /// How many consumers the old values that became `value` have.
  [[nodiscard]] int uses(Value value) const;
  /// What an old value became, or a null Value if its turn has not come.
  [[nodiscard]] Value replacement(Value old) const;

  Builder b;

 private:
  Values copy_region(const Region& region, const Values& params);
  Values copy_node(const Node& old);

  const Graph& source_;
  ValueMap<Value> replacements_;
  ValueMap<int> old_uses_;
  ValueMap<int> new_uses_;
  ObstacleList obstacles_;
};

}  // namespace tensorferry
