#include "passes/recurrent/counted_loop.h"

#include <algorithm>

#include "support/errors.h"

namespace tensorferry {
namespace {

/// No layer's arithmetic is this deep.
constexpr int kDeepestSearch = 200;

/// `x` as something plus a constant.
std::pair<Value, int64_t> split_offset(Value x) {
  for (Dim offset = 0;;) {
    x = without_hints(x);
    const bool is_sum = x.is(Op::kAdd) && is_index(x.dtype());
    if (x.is(Op::kReshape) || (x.is(Op::kCast) && is_index(x.dtype()))) {
      x = x.input(0);
    } else if (is_sum && (x.input(0).single_number() || x.input(1).single_number())) {
      const size_t fixed = x.input(0).single_number() ? 0 : 1;
      offset = offset + x.input(fixed).constant()->ints().front();
      x = x.input(1 - fixed);
    } else if (x.is(Op::kSub) && is_index(x.dtype()) && x.input(1).single_number()) {
      offset = offset - x.input(1).constant()->ints().front();
      x = x.input(0);
    } else {
      return {x, offset.value()};
    }
  }
}

}  // namespace

Value without_hints(Value x) {
  while (x.is(Op::kAssume) || x.is(Op::kBind)) x = x.input(0);
  return x;
}

CountedLoop::CountedLoop(Builder& builder, const Node& loop, SymbolTest is_outer)
    : b_(builder), loop_(loop), is_outer_(std::move(is_outer)) {
  find_what_varies();
  find_settled_sizes();
  const Limit limit = limit_of(body().results.front());
  require(limit.at_start == loop.input(0), "the first turn has a condition of its own");
  turns_ = max(limit.turns, 0);
}

Nesting CountedLoop::step_back() {
  require(search_depth_ < kDeepestSearch, "a value is too many steps away");
  return Nesting(search_depth_);
}

void CountedLoop::find_what_varies() {
  for (const Value variable : body().params) varying_.insert(variable.node);
  for (const Node* node : body().nodes) {
    inside_.insert(node);
    if (node->op == Op::kRandom || !node->regions.empty() ||
        !are_outer(node->attrs.symbolic_dims()) ||
        std::ranges::any_of(node->inputs, [&](Value x) { return varies(x); })) {
      varying_.insert(node);
    }
  }
}

void CountedLoop::find_settled_sizes() {
  Substitution next_sizes;
  for (const Value variable : body().params) {
    for (int64_t axis = 0; axis < variable.rank(); ++axis) {
      if (are_outer({variable.dim(axis)})) continue;
      const Atom* symbol = variable.dim(axis).as_atom();
      first_sizes_[symbol] = initial(variable).dim(axis);
      next_sizes[symbol] = body().results.at(position(variable) + 1).dim(axis);
    }
  }
  for (const auto& [symbol, size] : next_sizes)
    later_sizes_[symbol] = substitute(size, first_sizes_);
  const auto settles = [&](const auto& next) {
    return substitute(next.second, later_sizes_) == later_sizes_.at(next.first);
  };
  if (!std::ranges::all_of(next_sizes, settles)) later_sizes_.clear();
}

CountedLoop::Limit CountedLoop::limit_of(Value condition) {
  const Nesting step = step_back();
  if (condition.is(Op::kAnd)) {
    const Limit left = limit_of(condition.input(0));
    const Limit right = limit_of(condition.input(1));
    return {left.at_start & right.at_start, min(left.turns, right.turns)};
  }
  const auto after_first = condition.is(Op::kLess) ? counts_from(condition.input(0)) : std::nullopt;
  require(after_first.has_value(), "the condition is not on a counter");
  const Value end = hoist(condition.input(1));
  const Dim start = Dim(*after_first) - 1;
  return {b_.less(start, end), b_.dims_of(end).front() - start};
}

size_t CountedLoop::position(Value variable) const {
  return std::ranges::find(body().params, variable) - body().params.begin();
}

bool CountedLoop::is_variable(Value x) const { return position(x) < body().params.size(); }

Value CountedLoop::initial(Value variable) const { return loop_.input(position(variable) + 1); }

Value CountedLoop::next(Value variable) const {
  return without_hints(body().results.at(position(variable) + 1));
}

bool CountedLoop::are_outer(const Dims& sizes) const {
  return std::ranges::all_of(
      sizes, [&](Dim size) { return std::ranges::all_of(size.symbols(), std::cref(is_outer_)); });
}

Dims CountedLoop::substituted(Dims sizes, const Substitution& symbols) const {
  for (Dim& size : sizes) size = substitute(size, symbols);
  require(are_outer(sizes), "a size is known only inside the loop");
  return sizes;
}

Dims CountedLoop::at_first(const Dims& sizes) const { return substituted(sizes, first_sizes_); }

Dims CountedLoop::later_on(const Dims& sizes) const { return substituted(sizes, later_sizes_); }

Dims CountedLoop::steady(const Dims& sizes) const {
  require(at_first(sizes) == later_on(sizes), "a size changes after the first turn");
  return at_first(sizes);
}

Value CountedLoop::hoist(Value x) {
  require(!varies(x), "a value changes from turn to turn");
  if (!inside_.contains(x.node)) return x;
  if (const auto found = hoisted_.find(x); found != hoisted_.end()) return found->second;
  const Nesting step = step_back();
  Values inputs;
  for (const Value input : x.node->inputs) inputs.push_back(hoist(input));
  return hoisted_[x] = b_.make_all(x.node->op, inputs, x.attrs()).at(x.index);
}

std::optional<int64_t> CountedLoop::counts_from(Value x) const {
  const auto [counter, offset] = split_offset(x);
  if (!is_variable(counter) || !is_index(counter.dtype()) || !initial(counter).single_number() ||
      split_offset(next(counter)) != std::pair(counter, int64_t{1})) {
    return std::nullopt;
  }
  return (Dim(offset) + initial(counter).constant()->ints().front()).value();
}

bool CountedLoop::counts_down(Value x) const {
  const auto [difference, offset] = split_offset(x);
  if (!difference.is(Op::kSub) || difference.size() != 1) return false;
  const auto from = known_dims(difference.input(0));
  const auto first = counts_from(difference.input(1));
  return from && first && max(from->front() + offset - *first + 1, 0) == turns_;
}

}  // namespace tensorferry
