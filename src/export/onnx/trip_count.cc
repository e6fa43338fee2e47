#include "export/onnx/trip_count.h"

#include "export/onnx/loop_body.h"

namespace tensorferry::onnx {
namespace {

/// The counter whose next value `test` holds to a limit.
std::optional<TripCount::Counter> counter_in(Value test, const Node& loop, const LoopBody& body) {
  if (!test.is(Op::kLess) || !body.is_invariant(test.input(1))) return std::nullopt;
  const Value next = test.input(0);
  if (!next.is(Op::kAdd) || !is_index(next.dtype())) return std::nullopt;
  const auto variable = body.variable(next.input(0));
  if (!variable || body.step(*variable) != 1 || next.input(1).single_number() != 1.0) {
    return std::nullopt;
  }
  return TripCount::Counter{loop.input(*variable + 1), test.input(1)};
}

}  // namespace

std::optional<TripCount> find_trip_count(const Node& loop, const UseCounts& uses) {
  constexpr size_t kMostTests = 16;
  struct Test {
    Value value;
    bool has_other_use;
  };
  const LoopBody body(loop);
  TripCount count;
  std::vector<Test> tests{{loop.regions.front().results.front(), false}};
  for (size_t i = 0; i < tests.size(); ++i) {
    if (i == kMostTests) return std::nullopt;
    const Value test = tests[i].value;
    const bool is_needed = tests[i].has_other_use || uses.get(test) > 1;
    if (!is_needed) count.replaced.push_back(test.node);
    if (test.is(Op::kAnd)) {
      for (const Value operand : test.node->inputs) tests.push_back({operand, is_needed});
    } else if (const auto counter = counter_in(test, loop, body)) {
      count.counters.push_back(*counter);
    } else {
      return std::nullopt;
    }
  }
  return count;
}

}  // namespace tensorferry::onnx
