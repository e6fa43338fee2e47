#include "export/common/ranks.h"

#include <algorithm>
#include <functional>

#include "ir/axes.h"
#include "ir/families/quantization.h"

namespace tensorferry {
namespace {

/// The old axes that make up each new one. An empty run is a new axis of size 1.
using Runs = std::vector<Ints>;
/// Whether `axis` can join the run that begins with `head`.
using CanJoin = std::function<bool(int64_t head, int64_t axis)>;

Dims merged(const Dims& shape, const Runs& runs) {
  Dims sizes;
  for (const Ints& run : runs) sizes.push_back(product(pick(shape, run)));
  return sizes;
}

/// Leaves out the axes that are not `needed`, and joins as few others as it must. It begins at the
/// front, since kernels are fastest along the last axis. Too many runs may remain.
Runs runs_of(int64_t rank, const Ints& needed, Ranks ranks, const CanJoin& can_join) {
  const Ints axes = rank <= ranks.most ? axis_range(0, rank) : needed;
  int64_t excess = std::ssize(axes) - ranks.most;
  Runs runs;
  for (const int64_t axis : axes) {
    const bool joins = excess > 0 && !runs.empty() && can_join(runs.back().front(), axis);
    (joins ? runs.back() : runs.emplace_back()).push_back(axis);
    if (joins) --excess;
  }
  return chain(Runs(std::max<int64_t>(ranks.least - std::ssize(runs), 0)), runs);
}

Ints long_axes_and(const Dims& shape, const Ints& others) {
  Ints axes = axis_range(0, std::ssize(shape));
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1 && !contains(others, axis); });
  return axes;
}

/// A number or a row of weights broadcasts as it is, and may yet become a layer's bias.
bool is_row_of_weights(Value x) { return is_weights(x) && is_float(x.dtype()) && x.rank() <= 1; }

/// For operands that broadcast against each other, in all axes but the last `own`.
Values fit_broadcasting(Builder& b, const Node& node, Ranks ranks, int64_t own) {
  const auto keeps_rank = [&](Value x) {
    return own == 0 ? is_row_of_weights(x) : x.rank() == own && is_weights(x);
  };
  const auto fits = [&](Value x) { return ranks.allows(x.rank()) || keeps_rank(x); };
  if (std::ranges::all_of(node.inputs, fits)) return {};
  const Dims& shape = node.type().shape;
  const int64_t rank = std::ssize(shape);
  const Dims outer = part(shape, 0, rank - own);
  const auto stretched_alike = [&](int64_t head, int64_t axis) {
    return std::ranges::all_of(node.inputs, [&](Value x) {
      const Dims sizes = left_padded(x.shape(), rank);
      return (sizes[head] == 1 && sizes[axis] == 1) ||
             (sizes[head] == shape[head] && sizes[axis] == shape[axis]);
    });
  };
  const int64_t most = ranks.most - own;
  Runs runs = runs_of(rank - own, long_axes(outer), {ranks.least - own, most}, stretched_alike);
  // The first runs that are still too many become one, along which operands are stretched for real.
  Ints stretched;
  while (std::ssize(runs) > most) {
    stretched = runs[1] = chain(runs[0], runs[1]);
    runs.erase(runs.begin());
  }
  for (const int64_t axis : axis_range(rank - own, rank)) runs.push_back({axis});

  Values inputs = node.inputs;
  for (Value& x : inputs) {
    if (keeps_rank(x) && (own > 0 || x.size() == 1 || x.size() == merged(shape, runs).back())) {
      continue;
    }
    Dims sizes = left_padded(x.shape(), rank);
    if (product(pick(sizes, stretched)) != 1) {
      for (const int64_t axis : stretched) sizes[axis] = shape[axis];
    }
    x = b.reshape(b.broadcast_to(x, sizes), merged(sizes, runs));
  }
  return {b.reshape(b.make(node.op, inputs, node.attrs), shape)};
}

Values fit_matmul(Builder& b, const Node& node, Ranks ranks) {
  // The builder takes the reshape off such rows again.
  const Value x = node.input(0);
  const Value rows = x.is(Op::kReshape) ? x.input(0) : x;
  if (node.input(1).rank() == 2 && rows.rank() > ranks.most) return {};
  return fit_broadcasting(b, node, ranks, 2);
}

Values fit_transpose(Builder& b, const Node& node, Ranks ranks) {
  const Value x = node.input(0);
  // Axes that stay side by side move as one, and those of size 1 need not move at all.
  Runs runs;
  for (const int64_t axis : node.as<TransposeAttrs>().perm) {
    if (x.dim(axis) == 1) continue;
    const bool follows = !runs.empty() && runs.back().back() < axis &&
                         product(part(x.shape(), runs.back().back() + 1, axis)) == 1;
    (follows ? runs.back() : runs.emplace_back()).push_back(axis);
  }
  Runs sources = runs;
  std::ranges::sort(sources);
  const Dims shape = left_padded(merged(x.shape(), sources), ranks.least);
  const int64_t rank = std::ssize(shape);
  const int64_t added = rank - std::ssize(runs);
  Ints perm = axis_range(0, added);
  for (const Ints& run : runs) {
    perm.push_back(added + (std::ranges::find(sources, run) - sources.begin()));
  }
  Value y = b.reshape(x, shape);
  if (rank > ranks.most) {
    // Moving one axis to its place takes four. The next round sees to the others.
    const int64_t last = perm.back() == rank - 1 ? rank - 2 : rank - 1;
    const int64_t from = perm[last];
    const Runs around{
        axis_range(0, from), {from}, axis_range(from + 1, last + 1), axis_range(last + 1, rank)};
    const Ints order = chain(other_axes({from}, last + 1), {from}, around.back());
    y = b.reshape(b.transpose(b.reshape(y, merged(shape, around)), {0, 2, 1, 3}),
                  pick(shape, order));
    perm = pick(inverse_permutation(order), perm);
  }
  return {b.reshape(b.transpose(y, perm), node.type().shape)};
}

Attrs with_axis(const Node& node, int64_t axis) {
  if (node.op == Op::kTopK) return node.attrs;
  if (node.op == Op::kCumSum) return node.attrs.with(&CumSumAttrs::axis, axis);
  return node.is(Trait::kFindsIndex) ? node.attrs.with(AxesAttrs{.axes = {axis}})
                                     : node.attrs.with(AxisAttrs{.axis = axis});
}

/// For ops that work along one axis, between all those before it and after it.
Values fit_around(Builder& b, const Node& node, Ranks ranks, int64_t axis) {
  const Dims& shape = node.input(0).shape();
  const Runs runs =
      runs_of(std::ssize(shape), long_axes_and(shape, {axis}), ranks,
              [&](int64_t head, int64_t other) { return head != axis && other != axis; });
  Values inputs = node.inputs;
  for (Value& x : inputs) {
    const bool is_indices = node.op == Op::kGather && &x != inputs.data();
    x = is_indices ? b.flatten(x) : b.reshape(x, merged(x.shape(), runs));
  }
  const int64_t place = std::ranges::find(runs, Ints{axis}) - runs.begin();
  Values results = b.make_all(node.op, inputs, with_axis(node, place));
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = b.reshape(results[i], node.types[i].shape);
  }
  return results;
}

/// A part of the work of an op that has a setting for each axis: that along the `active` ones.
class Step {
 public:
  Step(const Node& node, Dims before, Ints active, Ranks ranks)
      : node_(node), before_(std::move(before)), after_(before_), active_(std::move(active)) {
    for (const int64_t axis : active_) after_[axis] = node.type().shape[axis];
    runs_ = runs_of(std::ssize(before_), long_axes_and(before_, active_), ranks,
                    [&](int64_t head, int64_t axis) { return can_join(head, axis); });
  }

  [[nodiscard]] int64_t rank() const { return std::ssize(runs_); }

  Value apply(Builder& b, Value x) const {
    Values inputs = node_.inputs;
    inputs[0] = b.reshape(x, merged(before_, runs_));
    return b.reshape(b.make(node_.op, inputs, attrs()), after_);
  }

 private:
  [[nodiscard]] bool can_join(int64_t head, int64_t axis) const {
    const bool changes_head = contains(active_, head);
    const bool changes_axis = contains(active_, axis);
    if (!changes_head) return !changes_axis;
    switch (node_.op) {
      case Op::kSlice:
        return !changes_axis && node_.as<SliceAttrs>().step[head] == 1;
      case Op::kPad:
      case Op::kTile:
        return !changes_axis;
      case Op::kMirrorPad:
        return false;
      case Op::kBroadcast:
        return changes_axis && before_[head] == 1 && before_[axis] == 1;
      default:
        return changes_axis;
    }
  }

  [[nodiscard]] bool is_active(const Ints& run) const {
    return !run.empty() && contains(active_, run.front());
  }

  /// The setting of each run's first axis.
  template <typename Setting>
  [[nodiscard]] std::vector<Setting> by_run(const std::vector<Setting>& by_axis,
                                            int64_t neutral) const {
    std::vector<Setting> settings;
    for (const Ints& run : runs_) {
      settings.push_back(is_active(run) ? by_axis[run.front()] : Setting(neutral));
    }
    return settings;
  }

  /// Distances along each run's first axis, in elements of the run.
  [[nodiscard]] Dims distances(const Dims& by_axis) const {
    Dims scaled = by_run(by_axis, 0);
    for (size_t i = 0; i < runs_.size(); ++i) {
      scaled[i] = scaled[i] * product(pick(before_, part(runs_[i], 1, std::ssize(runs_[i]))));
    }
    return scaled;
  }

  [[nodiscard]] Attrs attrs() const {
    const Attrs& old = node_.attrs;
    if (node_.op == Op::kBroadcast) return old.with(ShapeAttrs{.shape = merged(after_, runs_)});
    if (node_.op == Op::kTile) {
      return old.with(TileAttrs{.multiples = by_run(old.as<TileAttrs>().multiples, 1)});
    }
    if (node_.op == Op::kSlice) {
      return old.with(SliceAttrs{.start = distances(old.as<SliceAttrs>().start),
                                 .size = merged(after_, runs_),
                                 .step = by_run(old.as<SliceAttrs>().step, 1)});
    }
    if (old.holds<PadAttrs>()) {
      const auto& [low, high, symmetric] = old.as<PadAttrs>();
      return old.with(
          PadAttrs{.low = distances(low), .high = distances(high), .symmetric = symmetric});
    }
    Ints axes = axis_range(0, rank());
    std::erase_if(axes, [&](int64_t place) { return !is_active(runs_[place]); });
    return old.with(AxesAttrs{.axes = axes});
  }

  const Node& node_;
  Dims before_;
  Dims after_;
  Ints active_;
  Runs runs_;
};

/// Each step takes as many axes as fit. One always does.
Values fit_in_steps(Builder& b, const Node& node, Ranks ranks) {
  const Dims& shape = node.type().shape;
  Value x = b.reshape(node.input(0), left_padded(node.input(0).shape(), std::ssize(shape)));
  Ints left = axis_range(0, x.rank());
  std::erase_if(left, [&](int64_t axis) {
    return node.op == Op::kReverse ? !contains(node.as<AxesAttrs>().axes, axis)
                                   : x.dim(axis) == shape[axis];
  });
  while (!left.empty()) {
    const auto step_along = [&](int64_t count) {
      return Step(node, x.shape(), part(left, 0, count), ranks);
    };
    int64_t count = std::ssize(left);
    while (step_along(count).rank() > ranks.most) --count;
    x = step_along(count).apply(b, x);
    left = part(left, count, std::ssize(left));
  }
  return {x};
}

}  // namespace

Values fit_rank(Builder& b, const Node& node, Ranks ranks) {
  if (node.is(Trait::kElementwise)) return fit_broadcasting(b, node, ranks, 0);
  if (node.op == Op::kMatMul) return fit_matmul(b, node, ranks);
  if (node.inputs.empty() || node.types.empty()) return {};
  if (ranks.allows(node.input(0).rank()) && ranks.allows(std::ssize(node.type().shape))) return {};
  switch (node.op) {
    case Op::kTranspose:
      return fit_transpose(b, node, ranks);
    case Op::kConcat:
    case Op::kGather:
    case Op::kLogSoftmax:
    case Op::kSoftmax:
      return fit_around(b, node, ranks, node.as<AxisAttrs>().axis);
    case Op::kArgMax:
    case Op::kArgMin:
      return fit_around(b, node, ranks, node.as<AxesAttrs>().axes.front());
    case Op::kCumSum:
      return fit_around(b, node, ranks, node.as<CumSumAttrs>().axis);
    case Op::kTopK:
      return fit_around(b, node, ranks, node.input(0).rank() - 1);
    case Op::kBroadcast:
    case Op::kMirrorPad:
    case Op::kPad:
    case Op::kReverse:
    case Op::kSlice:
    case Op::kTile:
      return fit_in_steps(b, node, ranks);
    default:
      return node.is(Trait::kReduction) ? fit_in_steps(b, node, ranks) : Values();
  }
}

Values fit_elementwise(Builder& b, const Node& node, int64_t most_axes) {
  const auto is_whole = [&](Value x) { return x.shape() == node.type().shape; };
  if (std::ranges::all_of(node.inputs, is_whole)) return {};
  return fit_rank(b, node, {.most = most_axes});
}

}  // namespace tensorferry
