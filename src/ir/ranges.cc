#include "ir/ranges.h"

#include <algorithm>
#include <cmath>

#include "ir/op_info.h"

namespace tensorferry {
namespace {

constexpr Interval kAllNumbers{-HUGE_VAL, HUGE_VAL};
constexpr Interval kInt32{-0x1p31, 0x1p31 - 1};
/// Further out, a double does not count every integer.
constexpr Interval kCountable{-0x1p52, 0x1p52};
/// A larger constant is a weight, and is not read to find out.
constexpr int64_t kLargestTable = 1 << 20;

bool is_within(Interval inner, Interval outer) {
  return outer.lowest <= inner.lowest && inner.highest <= outer.highest;
}

Interval hull(Interval x, Interval y) {
  return {std::min(x.lowest, y.lowest), std::max(x.highest, y.highest)};
}

double magnitude(Interval x) { return std::max(-x.lowest, x.highest); }

Interval times(Interval x, Interval y) {
  if (!is_within(hull(x, y), kCountable)) return kAllNumbers;
  const auto [lowest, highest] = std::minmax(
      {x.lowest * y.lowest, x.lowest * y.highest, x.highest * y.lowest, x.highest * y.highest});
  return {lowest, highest};
}

Interval of_dtype(DType dtype) {
  if (dtype == DType::kBool) return {0, 1};
  if (!is_integer(dtype) || size_of(dtype) == sizeof(int64_t)) return kAllNumbers;
  const double count = std::exp2(8 * size_of(dtype));
  return is_unsigned(dtype) ? Interval{0, count - 1} : Interval{-count / 2, count / 2 - 1};
}

/// An integer that leaves its dtype wraps, and may then be anything.
Interval wrapped(Interval x, DType dtype) {
  if (is_float(dtype)) return x;
  const bool stays = is_within(x, of_dtype(dtype)) && is_within(x, kCountable) &&
                     (!is_unsigned(dtype) || x.lowest >= 0);
  return stays ? x : of_dtype(dtype);
}

/// Sizes are int32 in a file that is narrowed.
Interval of_size(Dim size) {
  const Bounds bounds = size.bounds();
  const Interval stated{static_cast<double>(bounds.lower), static_cast<double>(bounds.upper)};
  if (size.is_constant()) return stated;
  return {std::max(stated.lowest, kInt32.lowest), std::min(stated.highest, kInt32.highest)};
}

Interval of_places(Dim count) { return {0, std::max(of_size(count).highest - 1, 0.0)}; }

Interval of_literal(Value x) {
  Interval all{HUGE_VAL, -HUGE_VAL};
  if (x.is(Op::kDims)) {
    for (const Dim size : x.as<DimsAttrs>().elements) all = hull(all, of_size(size));
  } else if (x.dtype() != DType::kString &&
             x.constant()->size() <= (is_index(x.dtype()) ? kLargestTable : 1)) {
    for (const double number : x.constant()->reals()) all = hull(all, {number, number});
  } else {
    return of_dtype(x.dtype());
  }
  return all.lowest <= all.highest ? wrapped(all, x.dtype()) : Interval{0, 0};
}

/// The `limit` of a condition that holds only if `x < limit`, or a null Value.
Value limit_of(Value x, Value condition) {
  Values parts{condition};
  constexpr size_t kMostParts = 16;
  for (size_t i = 0; i < std::min(parts.size(), kMostParts); ++i) {
    const Value part = parts[i];
    if (part.is(Op::kLess) && part.input(0) == x) return part.input(1);
    if (part.is(Op::kAnd)) parts.insert(parts.end(), {part.input(0), part.input(1)});
  }
  return {};
}

}  // namespace

Ranges::Ranges(const Graph& graph, const Values& narrow_inputs) {
  for (const Value input : narrow_inputs) known_[input] = kInt32;
  visit(graph.main);
}

bool Ranges::fits_int32(Value x) const { return is_within(of(x), kInt32); }

Interval Ranges::of(Value x) const {
  if (const Interval* known = known_.find(x)) return *known;
  return x.is(Trait::kLiteral) ? of_literal(x) : of_dtype(x.dtype());
}

void Ranges::visit(const Region& region) {
  for (const Node* node : region.nodes) {
    if (node->op == Op::kWhile) {
      visit_loop(*node);
      continue;
    }
    for (const Region& branch : node->regions) visit(branch);
    for (const Value result : node->results()) {
      // A bound on one side alone is worth keeping, until another bounds the other side.
      const bool can_wrap = node->op != Op::kMin && node->op != Op::kMax;
      const Interval range = of_result(result);
      known_[result] = can_wrap ? wrapped(range, result.dtype()) : range;
    }
  }
}

void Ranges::visit_loop(const Node& loop) {
  const Region& turn = loop.regions.front();
  for (size_t i = 0; i < turn.params.size(); ++i) {
    const Interval range = of_counter(loop, i);
    known_[turn.params[i]] = range;
  }
  visit(turn);
  for (const Value last : loop.results()) {
    known_[last] = hull(of(loop.input(last.index + 1)), of(turn.results[last.index + 1]));
  }
}

/// A part of the state that only grows, and ends the loop at a limit. Any other may be anything.
Interval Ranges::of_counter(const Node& loop, size_t index) const {
  const Region& turn = loop.regions.front();
  const Value counter = turn.params[index];
  const Value next = turn.results[index + 1];
  const Interval anything = of_dtype(counter.dtype());
  const Value limit = limit_of(next, turn.results.front());
  if (!limit || !is_integer(counter.dtype()) || !next.is(Op::kAdd) || next.input(0) != counter) {
    return anything;
  }
  const Interval start = of(loop.input(index + 1));
  const Interval step = of(next.input(1));
  const Interval range{start.lowest, std::max(start.highest, of(limit).highest - 1)};
  const bool grows = step.lowest >= 0 && range.highest + step.highest <= anything.highest;
  return grows ? wrapped(range, counter.dtype()) : anything;
}

Interval Ranges::of_result(Value result) const {
  const Node& node = *result.node;
  if (node.is(Trait::kLiteral)) return of_literal(result);
  if (node.is(Trait::kFindsIndex)) return of_places(reduced_count(node));
  const auto operand = [&](size_t i) { return of(node.input(i)); };
  switch (node.op) {
    case Op::kIota:
      return of_places(result.dim(0));
    case Op::kTopK:
      return result.index == 0 ? operand(0) : of_places(node.input(0).dim(-1));
    case Op::kIf:
      return hull(of(node.regions[0].results[result.index]),
                  of(node.regions[1].results[result.index]));
    case Op::kCast:
      if (!is_integer(result.dtype())) return kAllNumbers;  // It may round.
      [[fallthrough]];
    case Op::kFloor:
    case Op::kCeil:
    case Op::kRound:
      return {std::floor(operand(0).lowest), std::ceil(operand(0).highest)};
    case Op::kMin:
      return {std::min(operand(0).lowest, operand(1).lowest),
              std::min(operand(0).highest, operand(1).highest)};
    case Op::kMax:
      return {std::max(operand(0).lowest, operand(1).lowest),
              std::max(operand(0).highest, operand(1).highest)};
    case Op::kClamp:
      return hull(operand(1), operand(2));
    case Op::kReduceMin:
    case Op::kReduceMax:
      return always_lt(0, reduced_count(node)) ? operand(0) : kAllNumbers;
    case Op::kBind:
      return operand(0);
    case Op::kPatches:
      return hull(operand(0), {0, 0});
    default:
      break;
  }
  const bool replaces =
      node.op == Op::kScatterNd && node.as<ScatterAttrs>().combine == Combine::kReplace;
  if (!node.is(Trait::kMovesData) && !replaces) {
    return is_integer(result.dtype()) ? of_arithmetic(node) : kAllNumbers;
  }
  Interval all{HUGE_VAL, -HUGE_VAL};
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (info_of(node.op).is_data(i)) all = hull(all, operand(i));
  }
  return all;
}

Interval Ranges::of_arithmetic(const Node& node) const {
  if (node.inputs.empty()) return kAllNumbers;
  const Interval x = of(node.inputs.front());
  const Interval y = of(node.inputs.back());
  const auto sums_of = [](Interval term, Dim count) {
    return times(term, hull({0, 0}, of_size(count)));
  };
  switch (node.op) {
    case Op::kAdd:
      return {x.lowest + y.lowest, x.highest + y.highest};
    case Op::kSub:
      return {x.lowest - y.highest, x.highest - y.lowest};
    case Op::kMul:
      return times(x, y);
    case Op::kNeg:
      return {-x.highest, -x.lowest};
    case Op::kAbs:
      return is_within(x, kCountable) ? Interval{0, magnitude(x)} : kAllNumbers;
    case Op::kSign:
      return {-1, 1};
    case Op::kDiv:
    case Op::kFloorDiv:
      if (y.lowest < 1) return {-magnitude(x), magnitude(x)};
      return hull({0, 0}, {std::floor(x.lowest / y.lowest), std::ceil(x.highest / y.lowest)});
    case Op::kFloorMod:
      return hull({0, 0}, y);
    case Op::kRem:
      return {x.lowest < 0 ? -magnitude(y) : 0, magnitude(y)};
    case Op::kReduceSum:
      return sums_of(x, reduced_count(node));
    case Op::kCumSum:
      return sums_of(x, node.input(0).dim(node.as<CumSumAttrs>().axis));
    case Op::kScatterNd: {
      if (node.as<ScatterAttrs>().combine == Combine::kMul) return kAllNumbers;
      if (node.as<ScatterAttrs>().combine != Combine::kAdd) return hull(x, y);
      const Interval added = sums_of(y, node.input(2).size());
      return {x.lowest + added.lowest, x.highest + added.highest};
    }
    default:
      return kAllNumbers;
  }
}

}  // namespace tensorferry
