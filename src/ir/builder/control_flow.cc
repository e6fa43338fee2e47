#include "ir/axes.h"
#include "ir/branches.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

void require_same_kind(const Type& a, const Type& b, std::string_view what) {
  require(a.dtype == b.dtype && a.shape.size() == b.shape.size(), "{} both {} and {}", what,
          to_string(a), to_string(b));
}

/// What is known so far of one part of a loop's state. Once the first guess is checked, each trial
/// only loses knowledge.
struct Carried {
  Value initial;
  bool changes = false;
  std::vector<bool> size_changes;

  /// A constant integer is likely a counter, and an empty tensor is likely to grow. Taken as they
  /// are, they could make the first trial refuse what no turn does, such as to index an empty list.
  static Carried guess(Value initial) {
    const bool counts = initial.constant() && initial.rank() == 0 && is_integer(initial.dtype());
    Carried carried{initial, counts || initial.size() == 0};
    for (const Dim size : initial.shape()) carried.size_changes.push_back(size == 0);
    return carried;
  }

  /// Whether the guess expected a change that `next` does not show.
  bool retract_guess(Value current, Value next) {
    bool retracted = changes && next == current;
    changes = changes && !retracted;
    for (int64_t axis = 0; axis < std::min(initial.rank(), next.rank()); ++axis) {
      if (size_changes[axis] && next.dim(axis) == current.dim(axis)) {
        size_changes[axis] = false;
        retracted = true;
      }
    }
    return retracted;
  }

  [[nodiscard]] Type fresh_type(Builder& b) const {
    Type type = initial.type();
    for (size_t axis = 0; axis < type.shape.size(); ++axis) {
      if (size_changes[axis]) type.shape[axis] = b.fresh_size();
    }
    return type;
  }

  /// Whether `next` taught anything new.
  bool learn(Value current, Value next) {
    require_same_kind(initial.type(), next.type(), "a loop variable is");
    bool learnt = !changes && next != current;
    changes = changes || learnt;
    for (int64_t axis = 0; axis < initial.rank(); ++axis) {
      if (!size_changes[axis] && next.dim(axis) != current.dim(axis)) {
        size_changes[axis] = learnt = true;
      }
    }
    return learnt;
  }
};

}  // namespace

Values join_branches(Builder& b, Value condition, Region yes, Region no) {
  Node node{.op = Op::kIf, .inputs = {b.reshape(condition, {})}};
  require(yes.results.size() == no.results.size(),
          "the branches give different numbers of results");

  // What both branches pass through unchanged stays outside, where it can still fold.
  Values results = yes.results;
  Ints differing;
  for (size_t i = 0; i < results.size(); ++i) {
    if (yes.results[i] == no.results[i]) continue;
    differing.push_back(i);
    Type& type = node.types.emplace_back(yes.results[i].type());
    require_same_kind(type, no.results[i].type(), "the branches give");
    for (size_t axis = 0; axis < type.shape.size(); ++axis) {
      if (type.shape[axis] != no.results[i].dim(axis)) type.shape[axis] = b.fresh_size();
    }
  }
  if (differing.empty()) return results;
  yes.results = pick(yes.results, differing);
  no.results = pick(no.results, differing);
  node.regions = {std::move(yes), std::move(no)};
  for (const Value chosen : b.append(std::move(node))) results[differing[chosen.index]] = chosen;
  return results;
}

Values Builder::if_else(Value condition, const std::function<Values()>& then,
                        const std::function<Values()>& otherwise) {
  if (const auto known = condition.single_number()) return *known != 0 ? then() : otherwise();
  Region yes = region({}, [&](const Values&) { return then(); });
  Region no = region({}, [&](const Values&) { return otherwise(); });
  return join_branches(*this, condition, std::move(yes), std::move(no));
}

Values Builder::while_loop(Value condition, const Values& state, const Body& body) {
  if (condition.single_number() == 0.0) return state;
  std::vector<Carried> carried;
  for (const Value initial : state) carried.push_back(Carried::guess(initial));
  for (bool is_first = true;; is_first = false) {
    Ints changing;
    Types param_types;
    for (size_t i = 0; i < carried.size(); ++i) {
      if (!carried[i].changes) continue;
      changing.push_back(i);
      param_types.push_back(carried[i].fresh_type(*this));
    }
    Values current = state;
    bool learnt = false;
    Region turn = region(param_types, [&](const Values& params) {
      for (size_t i = 0; i < params.size(); ++i) current[changing[i]] = params[i];
      const Values yielded = body(current);
      require(yielded.size() == state.size() + 1, "a loop's body changes the number of variables");
      const Values next = part(yielded, 1, std::ssize(yielded));
      bool retracted = false;
      for (size_t i = 0; is_first && i < next.size(); ++i) {
        retracted |= carried[i].retract_guess(current[i], next[i]);
      }
      // A wrong guess makes sizes look as if they changed, so that trial teaches nothing more.
      learnt = retracted;
      for (size_t i = 0; !retracted && i < next.size(); ++i) {
        learnt |= carried[i].learn(current[i], next[i]);
      }
      return chain({reshape(yielded.front(), {})}, pick(next, changing));
    });
    if (learnt) continue;
    if (changing.empty()) return state;

    Node node{.op = Op::kWhile, .inputs = chain({reshape(condition, {})}, pick(state, changing))};
    for (const int64_t i : changing) node.types.push_back(carried[i].fresh_type(*this));
    node.regions = {std::move(turn)};
    Values results = state;
    for (const Value last : append(std::move(node))) results[changing[last.index]] = last;
    return results;
  }
}

Values Builder::for_loop(Dim count, const Values& state,
                         const std::function<Values(Value, const Values&)>& body) {
  const Value zero = scalar(DType::kI64, 0);
  const int64_t end = std::ssize(state) + 1;
  const Values last = while_loop(less(zero, count), chain({zero}, state), [&](const Values& now) {
    const Value next = now.front() + 1;
    return chain({less(next, count), next}, body(now.front(), part(now, 1, end)));
  });
  return part(last, 1, end);
}

}  // namespace tensorferry
