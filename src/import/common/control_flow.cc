#include "import/common/control_flow.h"

#include "import/common/variants.h"
#include "ir/axes.h"
#include "ir/branches.h"

namespace tensorferry {
namespace {

using Kind = Operand::Kind;

/// For one loop, with those inside it.
constexpr int64_t kMostUnrolledTurns = 2048;

/// The variables and tables that exist where a branch or a loop starts, as a list of operands.
class StateSlots {
 public:
  explicit StateSlots(Import& import) : state_(import.state()), before_(state_) {}

  [[nodiscard]] Operands after(Operands operands) const {
    for (const auto& [key, content] : before_) operands.push_back(state_.at(key));
    return operands;
  }

  /// Undoes `after`: the state takes its contents, and the other operands are returned.
  Operands unload(Operands slots) {
    state_ = before_;
    auto slot = slots.end() - std::ssize(state_);
    for (auto& [key, content] : state_) content = *slot++;
    slots.resize(slots.size() - state_.size());
    return slots;
  }

  /// Runs a block inside a region, whose values must not stay in the state.
  Operands try_out(const Block& block) {
    struct Rollback {
      StateSlots& slots;
      ~Rollback() { slots.state_ = slots.before_; }
    } const rollback{*this};
    return after(block());
  }

 private:
  State& state_;
  State before_;
};

/// Tells the symbols that exist when it is made from those that a region makes later.
List::IsKnown known_by_now(Builder& b) {
  return [end = b.fresh_size().as_atom()->id](Dim size) {
    return std::ranges::all_of(size.symbols(), [&](const Atom* atom) { return atom->id < end; });
  };
}

/// Whether one can stand in for the other at run time.
bool have_same_form(const Operand& x, const Operand& y) {
  const auto form = [](Value value) { return std::pair(value.dtype(), value.rank()); };
  return !x.failed() && x.kind == y.kind && x.name == y.name &&
         std::ranges::equal(x.parts, y.parts, {}, form, form);
}

/// The failure of a result that would have to be `x` or `y`, as `condition` decides.
Operand clash(Import& import, const Operand& x, const Operand& y,
              const Operand& condition = Value()) {
  Operands causes{x, y, condition};
  std::erase_if(causes, std::not_fn(&Operand::failed));
  // What a refused Squeeze keeps is a value of the region that it was in.
  for (Operand& cause : causes) cause.parts.clear();
  if (causes.size() == 1) return causes.front();
  if (!causes.empty()) return import.inherit(causes);
  const Origin& origin = *import.builder().origin();
  if (x.kind == Kind::kTensor && y.kind == Kind::kTensor) {
    return import.fail(
        origin, Refusal(fmt::format("a result is {} or {}, depending on the run",
                                    to_string(x.tensor().type()), to_string(y.tensor().type())),
                        "give it one rank and dtype in the model"));
  }
  return import.fail(
      origin,
      Refusal("a result is one of several variables, or a list whose elements change rank"));
}

Values parts_of(const Operands& operands) {
  Values parts;
  for (const Operand& operand : operands) parts = chain(std::move(parts), operand.parts);
  return parts;
}

Operands with_parts(Operands operands, const Values& parts) {
  auto next = parts.begin();
  for (Operand& operand : operands) {
    for (Value& piece : operand.parts) piece = *next++;
  }
  return operands;
}

std::optional<bool> known_truth(const Operand& condition) {
  if (condition.failed()) return std::nullopt;
  const auto number = condition.tensor().single_number();
  return number ? std::optional(*number != 0) : std::nullopt;
}

/// A branch that can still be added to, as the other one turns out to need.
struct Branch {
  Region region;
  Operands slots;

  void extend(Builder& b, const Block& block) {
    const Region more = b.region({}, [&](const Values&) {
      slots = block();
      return Values();
    });
    region.nodes = chain(region.nodes, more.nodes);
  }

  void widen(Builder& b, const Branch& other, const List::IsKnown& is_known) {
    extend(b, [&] {
      Operands wider;
      for (size_t i = 0; i < slots.size(); ++i) {
        wider.push_back(widened_to_fit(b, slots[i], other.slots[i], is_known));
      }
      return wider;
    });
  }
};

Operands choose(Import& import, const Operand& condition, const Block& then,
                const Block& otherwise) {
  if (const auto known = known_truth(condition)) return *known ? then() : otherwise();
  Builder& b = import.builder();
  const List::IsKnown is_known = known_by_now(b);
  StateSlots state(import);
  Branch yes;
  Branch no;
  yes.extend(b, [&] { return state.try_out(then); });
  no.extend(b, [&] { return state.try_out(otherwise); });
  require(yes.slots.size() == no.slots.size(), "the branches give different numbers of results");
  yes.widen(b, no, is_known);
  no.widen(b, yes, is_known);
  yes.widen(b, no, is_known);

  for (size_t i = 0; i < yes.slots.size(); ++i) {
    Operand& x = yes.slots[i];
    Operand& y = no.slots[i];
    if (x == y) continue;
    const Guess guess = x.guess + y.guess + condition.guess;
    if (condition.failed() || !have_same_form(x, y)) x = y = clash(import, x, y, condition);
    x.rest_on(guess);
  }
  if (condition.failed()) return state.unload(yes.slots);
  yes.region.results = parts_of(yes.slots);
  no.region.results = parts_of(no.slots);
  return state.unload(
      with_parts(yes.slots, join_branches(b, condition.tensor(), yes.region, no.region)));
}

/// One of the branches from `first` to before `end`, by halves, so that many do not nest deeply.
Operands choose_from(Import& import, const Operand& number, const std::vector<Block>& branches,
                     int64_t first, int64_t end) {
  if (first + 1 == end) return branches[first]();
  const int64_t middle = (first + end) / 2;
  const Block lower = [&] { return choose_from(import, number, branches, first, middle); };
  const Block upper = [&] { return choose_from(import, number, branches, middle, end); };
  if (number.failed()) return choose(import, number, lower, upper);
  Builder& b = import.builder();
  const Value value = number.tensor();
  if (value.dtype() == DType::kBool) return choose(import, value, upper, lower);
  // Any number out of range means the last branch.
  const Value is_lower =
      first + 1 == middle ? b.equal(value, first) : b.less_equal(0, value) & b.less(value, middle);
  return choose(import, is_lower, lower, upper);
}

/// Builds a loop again and again, until its variables have forms that the body keeps.
class Loop {
 public:
  using Test = std::function<Operand(const Operands&)>;
  using Body = std::function<Operands(const Operands&)>;

  Loop(Import& import, const Operands& variables, const Test& goes_on, const Body& body)
      : import_(import),
        b_(import.builder()),
        state_(import),
        goes_on_(goes_on),
        body_(body),
        first_(state_.after(variables)) {}

  Operands run(const Operand& starts) {
    const List::IsKnown is_known = known_by_now(b_);
    Operands last;
    do {
      const auto turn = [&](const Values& parts) { return build_turn(with_parts(first_, parts)); };
      last = with_parts(first_, b_.while_loop(or_true(starts), parts_of(first_), turn));
    } while (widen_lists(is_known, false) || widen_lists(is_known, true) || fail_misfits());
    const Operand& cause = starts.failed() ? starts : continues_;
    for (size_t i = 0; cause.failed() && i < last.size(); ++i) {
      if (last[i] != first_[i]) last[i] = cause;
    }
    for (size_t i = 0; i < last.size(); ++i) {
      if (last[i] != first_[i] || last[i].failed()) last[i].rest_on(guess_);
    }
    return state_.unload(last);
  }

 private:
  /// Without its condition, a loop is still built, to learn which variables it leaves alone.
  Value or_true(const Operand& condition) {
    return condition.failed() ? b_.scalar(DType::kBool, 1) : condition.tensor();
  }

  Values build_turn(Operands slots) {
    next_ = state_.try_out([&] {
      Operands variables = body_(state_.unload(slots));
      continues_ = goes_on_(variables);
      return variables;
    });
    require(next_.size() == slots.size(), "a loop's body changes the number of variables");
    guess_ = guess_ + guess_behind(slots) + guess_behind(next_);
    for (size_t i = 0; i < slots.size(); ++i) {
      next_[i] = widened_to_fit(b_, next_[i], slots[i], [](Dim /*size*/) { return true; });
      if (have_same_form(slots[i], next_[i])) slots[i] = next_[i];
    }
    return chain({or_true(continues_)}, parts_of(slots));
  }

  /// Lists of lists come last, once the forms of what they hold have settled.
  bool widen_lists(const List::IsKnown& is_known, bool of_lists) {
    const Operands before = first_;
    for (size_t i = 0; i < first_.size(); ++i) {
      if (is_bundle(next_[i], Bundle::Form::kColumns) != of_lists) continue;
      first_[i] = widened_to_fit(b_, first_[i], next_[i], is_known);
    }
    return first_ != before;
  }

  bool fail_misfits() {
    const Operands before = first_;
    for (size_t i = 0; i < first_.size(); ++i) {
      if (first_[i].failed() || have_same_form(first_[i], next_[i])) continue;
      first_[i] = clash(import_, first_[i], next_[i]);
    }
    return first_ != before;
  }

  Import& import_;
  Builder& b_;
  StateSlots state_;
  const Test& goes_on_;
  const Body& body_;
  Operands first_;
  // What the last trial of the body gave.
  Operands next_;
  Operand continues_;
  Guess guess_;
};

Refusal why_not_unrolled(const Operand& condition) {
  if (!known_truth(condition)) {
    return Refusal("--unroll cannot unroll a loop whose length is known only at run time",
                   "give the inputs fixed sizes with --shape, or leave --unroll out");
  }
  return Refusal(fmt::format("--unroll stops at {} turns of a loop and the loops inside it",
                             kMostUnrolledTurns),
                 "leave --unroll out");
}

}  // namespace

Operands choose_among(Import& import, const Operand& number, const std::vector<Block>& branches) {
  require(!branches.empty(), "there is no branch to choose");
  return choose_from(import, number, branches, 0, std::ssize(branches));
}

Operands repeat(Import& import, Operands variables,
                const std::function<Operand(const Operands&)>& goes_on,
                const std::function<Operands(const Operands&)>& body) {
  const auto origin = import.builder().origin();
  const bool unrolls = import.options().unroll;
  const int64_t limit = import.unrolled_turns() + kMostUnrolledTurns;
  Operand starts = goes_on(variables);
  while (unrolls && known_truth(starts) == true && import.unrolled_turns()++ < limit) {
    variables = body(variables);
    starts = goes_on(variables);
  }
  import.builder().set_origin(origin);
  if (known_truth(starts) == false) return variables;
  if (!import.loops_may_remain() && !starts.failed()) {
    starts = import.fail(*origin, why_not_unrolled(starts));
  }
  return Loop(import, variables, goes_on, body).run(starts);
}

}  // namespace tensorferry
