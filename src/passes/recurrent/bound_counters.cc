// XLA clamps each index, and JAX first wraps a negative one round. Where the index is the counter
// of a loop, neither does anything but hide that the loop reads and writes its rows in order.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/rewriter.h"
#include "passes/passes.h"

namespace tensorferry {
namespace {

/// Up to here, the sum of two offsets does not wrap round in int32.
constexpr int64_t kLargestOffset = 1 << 29;

/// The values that one integer takes, both ends included.
struct Span {
  Dim lowest;
  Dim highest;
};

std::optional<Dim> known_integer(Value x) {
  const auto known = is_index(x.dtype()) && x.size() == 1 ? known_dims(x) : std::nullopt;
  return known ? std::optional(known->front()) : std::nullopt;
}

/// Whether `x op y` holds for all of these values, or for none.
std::optional<bool> verdict_of(Op op, const Span& x, const Span& y) {
  const int64_t margin = op == Op::kLess ? 1 : 0;
  if (always_le(x.highest + margin, y.lowest)) return true;
  if (always_lt(y.highest, x.lowest + margin)) return false;
  return std::nullopt;
}

class CounterBounder : public Rewriter {
 public:
  explicit CounterBounder(const Graph& graph) : Rewriter(graph) {
    for (const Value input : graph.main.params) {
      for (const Dim size : input.shape()) {
        for (const Atom* symbol : size.symbols()) input_symbols_.push_back(symbol);
      }
    }
    for_each_node(graph.main, [&](const Node& node) {
      if (node.op == Op::kWhile) find_counter(node);
    });
  }

 private:
  /// It goes up by 1 from a known start, while it is below an end that follows from the inputs.
  void find_counter(const Node& loop) {
    const Region& body = loop.regions.front();
    const Value test = body.results.front();
    conditions_.insert(test);
    if (!test.is(Op::kLess)) return;
    const Value next = test.input(0);
    const auto end = known_integer(test.input(1));
    if (!end || !follows_from_inputs(*end) || !next.is(Op::kAdd) ||
        known_integer(next.input(1)) != 1) {
      return;
    }
    for (size_t i = 0; i < body.params.size(); ++i) {
      const auto start = known_integer(loop.input(i + 1));
      if (!start || body.params[i] != next.input(0) || body.results[i + 1] != next) continue;
      const Value entry = loop.input(0);
      const bool is_tested = entry.is(Op::kLess) && entry.input(0) == loop.input(i + 1) &&
                             known_integer(entry.input(1)) == end;
      if (is_tested || always_lt(*start, *end)) spans_[body.params[i]] = {*start, *end - 1};
    }
  }

  [[nodiscard]] bool follows_from_inputs(Dim size) const {
    return std::ranges::all_of(size.symbols(), [&](const Atom* symbol) {
      return std::ranges::count(input_symbols_, symbol) > 0;
    });
  }

  [[nodiscard]] std::optional<Span> span_of(Value old) const {
    const auto known = known_integer(old);
    if (!known && !spans_.contains(old)) return std::nullopt;
    const Span span = known ? Span{*known, *known} : spans_.at(old);
    const auto is_modest = [](Dim end) {
      return -kLargestOffset < end.offset() && end.offset() < kLargestOffset;
    };
    return is_modest(span.lowest) && is_modest(span.highest) ? std::optional(span) : std::nullopt;
  }

  /// The operand that the node passes on, as far as its values go.
  [[nodiscard]] std::optional<size_t> passed_on(const Node& node, const Node& old) const {
    if (node.op == Op::kReshape || node.op == Op::kCast) return 0;
    if (node.op == Op::kSelect) {
      const auto condition = node.input(0).single_number();
      if (condition) return *condition != 0 ? 1 : 2;
    } else if (node.op == Op::kMin || node.op == Op::kMax) {
      for (const size_t side : {0, 1}) {
        const auto lower = span_of(old.input(side));
        const auto upper = span_of(old.input(1 - side));
        if (lower && upper && always_le(lower->highest, upper->lowest)) {
          return node.op == Op::kMin ? side : 1 - side;
        }
      }
    }
    return std::nullopt;
  }

  Values rewrite(const Node& node, const Node& old) override {
    const auto counts = [&](Value x) { return spans_.contains(x); };
    if (node.types.size() != 1 || std::ranges::none_of(old.inputs, counts)) return {};
    const auto& [dtype, shape] = node.type();
    if (const auto operand = is_index(dtype) ? passed_on(node, old) : std::nullopt) {
      const auto span = span_of(old.input(*operand));
      if (span && product(shape) == 1) spans_[{&old}] = *span;
      if (!node.is(Trait::kExtreme)) return {};
      return {b.broadcast_to(node.input(*operand), shape)};
    }
    const auto x = span_of(old.inputs.front());
    const auto y = span_of(old.inputs.back());
    if (!x || !y) return {};
    if (node.op == Op::kAdd) spans_[{&old}] = {x->lowest + y->lowest, x->highest + y->highest};
    if (node.op == Op::kSub) spans_[{&old}] = {x->lowest - y->highest, x->highest - y->lowest};
    if (node.op != Op::kLess && node.op != Op::kLessEqual) return {};
    const auto verdict = verdict_of(node.op, *x, *y);
    // A loop keeps its condition, even one that always fails.
    if (!verdict || conditions_.contains({&old})) return {};
    return {b.full(dtype, shape, *verdict ? 1 : 0)};
  }

  std::vector<const Atom*> input_symbols_;
  std::unordered_map<Value, Span, ValueHash> spans_;  // By old value.
  std::unordered_set<Value, ValueHash> conditions_;
};

}  // namespace

Graph bound_counters(const Graph& graph) { return CounterBounder(graph).run(); }

}  // namespace tensorferry
