#pragma once

#include <initializer_list>
#include <map>

#include "ir/op.h"

namespace tensorferry {

/// A target's rule for each op that it can write.
template <typename Rule>
class RuleTable {
 public:
  /// Runs them in order, so a later one may add to an earlier one's rules.
  RuleTable(std::initializer_list<void (*)(RuleTable&)> adders) {
    for (const auto add : adders) add(*this);
  }

  Rule& operator[](Op op) { return rules_[op]; }

  /// Null if the op has none.
  [[nodiscard]] const Rule* find(Op op) const {
    const auto found = rules_.find(op);
    return found == rules_.end() ? nullptr : &found->second;
  }

 private:
  std::map<Op, Rule> rules_;
};

}  // namespace tensorferry
