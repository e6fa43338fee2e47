#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ir/builder.h"
#include "shape/substitution.h"
#include "support/limits.h"

namespace tensorferry {

using SymbolTest = std::function<bool(const Atom*)>;

/// `x` without what only informs the compiler.
Value without_hints(Value x);

/// A kWhile node whose number of turns is known before it starts. It builds outside the loop.
class CountedLoop {
 public:
  /// Refuses a loop whose condition is anything but counters compared with fixed limits.
  /// `is_outer` tells the symbols that are defined ahead of it.
  CountedLoop(Builder& builder, const Node& loop, SymbolTest is_outer);

  [[nodiscard]] Builder& builder() const { return b_; }
  [[nodiscard]] const Region& body() const { return loop_.regions.front(); }
  [[nodiscard]] Dim turns() const { return turns_; }

  [[nodiscard]] bool is_variable(Value x) const;
  /// What a variable starts as, and what the body makes of it.
  [[nodiscard]] Value initial(Value variable) const;
  [[nodiscard]] Value next(Value variable) const;

  /// Whether it can differ from turn to turn.
  [[nodiscard]] bool varies(Value x) const { return varying_.contains(x.node); }
  /// The same value, computed ahead of the loop. Refuses one that varies.
  Value hoist(Value x);
  /// Sizes of the body in the first turn, and in all later ones, in terms of those outside it. The
  /// two differ where a state of one row is broadcast. Refuses sizes that go on changing.
  [[nodiscard]] Dims at_first(const Dims& sizes) const;
  [[nodiscard]] Dims later_on(const Dims& sizes) const;
  /// Refuses sizes that are not the same in every turn.
  [[nodiscard]] Dims steady(const Dims& sizes) const;
  /// Its value in the first turn, if `x` is one integer that grows by 1 with each.
  [[nodiscard]] std::optional<int64_t> counts_from(Value x) const;
  /// Whether `x` is one integer that falls by 1 with each turn, and is 0 in the last.
  [[nodiscard]] bool counts_down(Value x) const;

  /// For a search that recurses from a value to its operands. Refuses one that goes very deep.
  [[nodiscard]] Nesting step_back();

 private:
  /// A condition as it is before the first turn, and for how many turns it holds.
  struct Limit {
    Value at_start;
    Dim turns;
  };

  [[nodiscard]] bool are_outer(const Dims& sizes) const;
  [[nodiscard]] Dims substituted(Dims sizes, const Substitution& symbols) const;
  void find_what_varies();
  void find_settled_sizes();
  Limit limit_of(Value condition);
  [[nodiscard]] size_t position(Value variable) const;

  Builder& b_;
  const Node& loop_;
  SymbolTest is_outer_;
  Substitution first_sizes_;
  Substitution later_sizes_;
  Dim turns_;
  int search_depth_ = 0;
  std::unordered_set<const Node*> inside_;
  std::unordered_set<const Node*> varying_;
  std::unordered_map<Value, Value, ValueHash> hoisted_;
};

}  // namespace tensorferry
