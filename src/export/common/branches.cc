#include "export/common/branches.h"

#include <algorithm>

#include "export/common/speculation.h"
#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

constexpr int64_t kMostSpeculatedTurns = 256;

Values speculate_branch(Builder& b, const Region& branch, Value is_taken) {
  if (const Node* unsafe = find_unsafe_node(branch)) {
    throw Refusal(fmt::format("the runtime computes both branches, and '{}' could fail in the "
                              "one that is not taken",
                              unsafe->origin->name),
                  "if that is for an open size, fix it with --shape; or cut the branch away "
                  "with --inputs or --outputs");
  }
  return speculate(b, branch, {}, is_taken);
}

Value choose(Builder& b, Value condition, Value yes, Value no) {
  if (yes.shape() == no.shape()) return b.select(condition, yes, no);
  const Dim is_no = b.dims_of(b.cast(~condition, DType::kI64), {0, 1}).front();
  Dims shape;
  for (int64_t axis = 0; axis < yes.rank(); ++axis) {
    shape.push_back(b.opaque_size(yes.dim(axis) + is_no * (no.dim(axis) - yes.dim(axis))));
  }
  const Value both = b.concat({b.flatten(yes), b.flatten(no)}, 0);
  return b.reshape(b.slice_axis(both, 0, is_no * yes.size(), product(shape)), shape);
}

/// The most turns that this part of a loop's condition allows, if it holds a counter to a limit.
int64_t turns_allowed_by(Value test, const Node& loop) {
  if (!test.is(Op::kLess) || !test.input(0).is(Op::kAdd)) return Bounds::kNoUpper;
  const Region& body = loop.regions.front();
  const Value next = test.input(0);
  const size_t variable = std::ranges::find(body.params, next.input(0)) - body.params.begin();
  if (variable == body.params.size() || body.results[variable + 1] != next) return Bounds::kNoUpper;
  const auto start = known_dims(loop.input(variable + 1));
  const auto limit = known_dims(test.input(1));
  if (!start || !limit || next.input(1).single_number() != 1.0) return Bounds::kNoUpper;
  return std::max<int64_t>((limit->front() - start->front()).bounds().upper, 1);
}

int64_t most_turns(const Node& loop) {
  constexpr size_t kMostTests = 16;
  int64_t most = Bounds::kNoUpper;
  Values tests{loop.regions.front().results.front()};
  for (size_t i = 0; i < std::min(tests.size(), kMostTests); ++i) {
    if (tests[i].is(Op::kAnd)) tests = chain(tests, tests[i].node->inputs);
    most = std::min(most, turns_allowed_by(tests[i], loop));
  }
  return most;
}

}  // namespace

Values select_branches(Builder& b, const Node& node) {
  const Value condition = node.input(0);
  Values results = speculate_branch(b, node.regions[0], condition);
  const Values others = speculate_branch(b, node.regions[1], ~condition);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = choose(b, condition, results[i], others[i]);
  }
  return results;
}

Values unroll_to_bound(Builder& b, const Node& node) {
  const Region& body = node.regions.front();
  const int64_t end = std::ssize(node.inputs);
  Values state = part(node.inputs, 1, end);
  const int64_t turns = most_turns(node);
  const bool keeps_shapes = std::ranges::equal(state, body.params, {}, &Value::type, &Value::type);
  if (turns > kMostSpeculatedTurns || !keeps_shapes || find_unsafe_node(body) != nullptr) return {};
  // The state runs on past the end, so that counters stay constants. The results do not.
  Values results = state;
  Value is_running = node.input(0);
  for (int64_t turn = 0; turn < turns; ++turn) {
    const Values next = speculate(b, body, state, is_running);
    state = part(next, 1, end);
    for (size_t i = 0; i < state.size(); ++i)
      results[i] = b.select(is_running, state[i], results[i]);
    is_running = is_running & next.front();
  }
  return results;
}

}  // namespace tensorferry
