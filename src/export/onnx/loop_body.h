#pragma once

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "ir/graph.h"

namespace tensorferry::onnx {

/// What a turn of a kWhile node does to its values.
class LoopBody {
 public:
  explicit LoopBody(const Node& loop)
      : body_(loop.regions.front()), inside_(body_.nodes.begin(), body_.nodes.end()) {
    for (const Value param : body_.params) inside_.insert(param.node);
  }

  /// Whether `x` is there ahead of the loop.
  [[nodiscard]] bool is_invariant(Value x) const {
    return x.constant() != nullptr || !inside_.contains(x.node);
  }

  /// The number of the variable that `x` is, if it is one.
  [[nodiscard]] std::optional<int64_t> variable(Value x) const {
    const auto param = std::ranges::find(body_.params, x);
    if (param == body_.params.end()) return std::nullopt;
    return param - body_.params.begin();
  }

  /// The constant that each turn adds to a variable, or 0 if it does anything else.
  [[nodiscard]] double step(int64_t variable) const {
    const Value next = body_.results[variable + 1];
    if (!(next.is(Op::kAdd) || next.is(Op::kSub)) || next.input(0) != body_.params[variable]) {
      return 0;
    }
    return next.input(1).single_number().value_or(0) * (next.is(Op::kAdd) ? 1 : -1);
  }

 private:
  const Region& body_;
  std::unordered_set<const Node*> inside_;
};

}  // namespace tensorferry::onnx
