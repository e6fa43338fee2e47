#include "import/lowering/hlo/windows.h"

#include <algorithm>
#include <cmath>

#include "import/lowering/hlo/indexing.h"
#include "import/lowering/hlo/reduce.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/indexing.h"

namespace tensorferry::lowering::hlo {
namespace {

Ints still_axes(const Slides& slides) {
  Ints axes = axis_range(0, std::ssize(slides));
  std::erase_if(axes, [&](int64_t axis) { return !slides[axis].is_still(); });
  return axes;
}

Dims sizes_of(const Slides& slides) {
  Dims sizes;
  for (const Slide& slide : slides) sizes.push_back(slide.size);
  return sizes;
}

/// A window that reaches from each element to one end of an axis.
struct Prefixes {
  int64_t axis;
  bool reverse;
};

std::optional<Prefixes> prefixes_in(const Slides& slides, const Dims& shape) {
  const Ints moving = other_axes(still_axes(slides), std::ssize(slides));
  if (moving.size() != 1) return std::nullopt;
  const Slide& slide = slides[moving.front()];
  const auto [low, high, interior] = slide.padding;
  if (slide.size != shape[moving.front()] || slide.stride != 1 || slide.rate != 1 ||
      interior != 0 || low + high != slide.size - 1 || (low != 0 && high != 0)) {
    return std::nullopt;
  }
  return Prefixes{moving.front(), low == 0};
}

/// One of the IR's pools, with a still axis as the batch and another as the channels.
Value pooled(Builder& b, Op op, Value x, Slides slides) {
  const Ints still = still_axes(slides);
  const int64_t rank = x.rank();
  Ints batch;
  Ints channels;
  if (contains(still, rank - 1) || still.size() > 1) {
    channels = {contains(still, rank - 1) ? rank - 1 : still[1]};
  }
  if (still.size() > channels.size()) batch = {still.front()};
  const Ints space = other_axes(chain(batch, channels), rank);
  const Ints order = chain(batch, space, channels);

  Window window;
  for (const int64_t axis : space) window.push_back(slides[axis].fixed());
  const Dims image = chain({product(pick(x.shape(), batch))}, pick(x.shape(), space),
                           {product(pick(x.shape(), channels))});
  Value y = b.pool(op, b.reshape(b.transpose(x, order), image), window);
  if (channels.empty()) y = b.squeeze(y, {-1});
  if (batch.empty()) y = b.squeeze(y, {0});
  return b.transpose(y, inverse_permutation(order));
}

/// Whether each window has an element that is no padding.
bool always_touches(const Slide& slide) {
  return slide.rate == 1 && always_lt(max(slide.padding.low, slide.padding.high), slide.size);
}

/// Whether `x` is a selection or a padding that puts in an infinity or a NaN.
bool is_masked(Value x) {
  return (x.is(Op::kSelect) || x.is(Op::kPad)) &&
         std::ranges::any_of(x.node->inputs, [](Value each) {
           return !std::isfinite(each.single_number().value_or(0));
         });
}

/// Whether `x` is what a trained layer gives, after no more than activations, sums and other pools.
bool is_feature_map(Value x) {
  constexpr int kMostSteps = 32;
  for (int step = 0; step < kMostSteps && !x.is(Trait::kProduct); ++step) {
    const bool passes_on =
        x.is(Trait::kElementwise | Trait::kMovesData) || x.is(Op::kMaxPool) || x.is(Op::kAvgPool);
    if (!passes_on || is_masked(x)) return false;
    const Values& inputs = x.node->inputs;
    const auto whole =
        std::ranges::find_if(inputs, [&](Value each) { return each.type() == x.type(); });
    x = whole == inputs.end() ? inputs.front() : *whole;
  }
  return x.is(Trait::kProduct);
}

/// Runtimes' pools give a finite number for an infinity, and may lose a NaN. So a second pool finds
/// the highest kind in each window: -inf, a number, inf, or NaN.
Value with_extremes(Builder& b, Value largest, Value x, const Slides& slides) {
  const Value unless_nan =
      b.select(b.equal(x, HUGE_VAL), 2, b.cast(b.less(-HUGE_VAL, x), x.dtype()));
  const Value kind =
      pooled(b, Op::kMaxPool, b.select(b.apply(Op::kIsNan, x), 3, unless_nan), slides);
  Value exact = b.select(b.less(kind, 1), -HUGE_VAL, largest);
  exact = b.select(b.less(1, kind), HUGE_VAL, exact);
  return b.select(b.less(2, kind), NAN, exact);
}

/// A feature map is large and nearly always finite, so it gets the second pool only if its sum
/// shows that it needs one.
Value max_pooled(Builder& b, Value x, const Slides& slides, bool is_finite) {
  const Value largest = pooled(b, Op::kMaxPool, x, slides);
  if (is_finite) return largest;
  if (!is_feature_map(x)) return with_extremes(b, largest, x, slides);
  const Value total = b.reduce(Op::kReduceSum, x, axis_range(0, x.rank()));
  // LiteRT's own kernels give the largest float for infinity.
  const Value is_plain = b.less(b.apply(Op::kAbs, total), -lowest_finite_value(b, x.dtype()) / 2);
  const auto guarded = [&] { return Values{with_extremes(b, largest, x, slides)}; };
  return b.if_else(is_plain, [&] { return Values{largest}; }, guarded).front();
}

Value combine_windows(Builder& b, Value x, Slides slides, Combine combine, bool is_finite) {
  const DType dtype = x.dtype();
  if (const auto prefixes = prefixes_in(slides, x.shape())) {
    if (combine == Combine::kAdd) return b.cumsum(x, prefixes->axis, false, prefixes->reverse);
    const auto join = [&](Value earlier, Value later) {
      return b.apply(combining_op(combine, dtype), earlier, later);
    };
    return running_totals(b, x, prefixes->axis, join, prefixes->reverse);
  }
  const bool is_pool = is_float(dtype) && combine != Combine::kMul && is_static(sizes_of(slides));
  if (is_pool && combine == Combine::kMin)
    return -combine_windows(b, -x, slides, Combine::kMax, is_finite);
  const bool pads_itself =
      is_pool && (combine == Combine::kAdd || std::ranges::all_of(slides, always_touches));
  x = apply_padding(b, x, slides, identity_of(b, combine, dtype), pads_itself);
  if (still_axes(slides).size() == slides.size()) return x;
  if (is_pool && combine == Combine::kAdd) return pooled(b, Op::kSumPool, x, slides);
  if (is_pool && pads_itself) return max_pooled(b, x, slides, is_finite);
  const Taps taps = taps_of(b, x, slides);
  return b.reduce(reduction_for(combine), taps.elements, taps.axes);
}

/// What one tap of the window reads in all its positions.
Value at_tap(Builder& b, Value x, const Slides& slides, int64_t tap) {
  Dims starts(x.rank());
  Dims positions(x.rank());
  Ints strides(x.rank());
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    const Slide& slide = slides[axis];
    starts[axis] = tap % slide.size.value() * slide.rate;
    tap /= slide.size.value();
    positions[axis] = slide.positions(x.dim(axis));
    strides[axis] = slide.stride;
  }
  return b.slice(x, starts, positions, strides);
}

/// The `initial` scalars pad the inputs too.
Values fold_windows(Builder& b, Values inputs, const Values& initial, const Slides& given,
                    const Join& join) {
  Slides slides;
  for (size_t i = 0; i < inputs.size(); ++i) {
    slides = given;
    inputs[i] = apply_padding(b, inputs[i], slides, initial[i], false);
  }
  const Dim count = product(sizes_of(slides));
  if (count.is_constant() && count.value() <= kLongestChain) {
    Values totals = initial;
    for (int64_t tap = 0; tap < count.value(); ++tap) {
      Values read;
      for (const Value x : inputs) read.push_back(at_tap(b, x, slides, tap));
      totals = join(totals, read);
    }
    return totals;
  }
  Taps taps;
  for (Value& x : inputs) {
    taps = taps_of(b, x, slides);
    x = taps.elements;
  }
  return fold_axes(b, inputs, initial, taps.axes, join);
}

void require_one_slide_per_axis(const Slides& slides, Value x) {
  require(slides.size() == x.rank(), "a window of {} axes slides over {}", slides.size(),
          to_string(x.type()));
}

}  // namespace

Operands reduce_window(Builder& b, const Operands& inputs, const Operands& initial,
                       const Slides& slides, const Computation& computation, bool is_finite) {
  const ScalarFunction function(b, inputs, computation);
  Values tensors = parts_of(inputs);
  const Values scalars = initial_scalars(b, tensors, initial);
  for (const Value x : tensors) require_one_slide_per_axis(slides, x);

  if (const auto combines = reductions_in(function)) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Value totals = combine_windows(b, tensors[i], slides, (*combines)[i], is_finite);
      tensors[i] = after_initial(b, scalars[i], totals, (*combines)[i]);
    }
    return grouped_like(inputs, tensors);
  }
  const auto prefixes = prefixes_in(slides, tensors.front().shape());
  if (!prefixes || tensors.size() > 1) {
    return grouped_like(inputs, fold_windows(b, tensors, scalars, slides, std::cref(function)));
  }
  const auto join = [&](Value earlier, Value later) {
    return (prefixes->reverse ? function({later}, {earlier}) : function({earlier}, {later}))[0];
  };
  const Value totals = running_totals(b, tensors[0], prefixes->axis, join, prefixes->reverse);
  return as_operands(function(scalars, {totals}));
}

Operand select_and_scatter(Builder& b, const Operand& x, const Operand& source,
                           const Operand& initial, const Slides& slides, const Computation& select,
                           const Computation& scatter) {
  const ScalarFunction prefers(b, {x}, select);
  const ScalarFunction join(b, {source}, scatter);
  require(prefers.results().size() == 1, "its choice has {} results", prefers.results().size());
  join.require_closed();
  const Values elements = parts_of({x});
  const int64_t count = std::ssize(elements);
  const Dims shape = elements.front().shape();
  require_one_slide_per_axis(slides, elements.front());

  // Each element carries its place, which is -1 for padding.
  const Dim size = product(shape);
  const DType index = always_le(size, INT32_MAX) ? DType::kI32 : DType::kI64;
  const bool is_padded = std::ranges::any_of(slides, &Slide::is_padded);
  const auto choose = [&](const Values& left, const Values& right) {
    if (left.back().constant() != nullptr && left.back().rank() == 0) return right;
    Value stays = prefers(part(left, 0, count), part(right, 0, count)).front();
    stays = stays & b.less_equal(0, left.back());
    if (is_padded) stays = stays | b.less(right.back(), 0);
    Values chosen;
    for (size_t i = 0; i < left.size(); ++i) chosen.push_back(b.select(stays, left[i], right[i]));
    return chosen;
  };
  Values nothing;
  for (const Value element : elements) nothing.push_back(b.scalar(element.dtype(), 0));
  nothing.push_back(b.scalar(index, -1));
  const Values numbered = chain(elements, {b.reshape(b.iota(size, index), shape)});
  const Value places = b.flatten(fold_windows(b, numbered, nothing, slides, choose).back());

  RowUpdates list{places, b.scalar(DType::kBool, 1), {}};
  if (!std::ranges::all_of(slides, always_touches)) {
    list = {b.max(places, 0), b.less_equal(0, places), {}};
  }
  for (const Value each : parts_of({source}))
    list.updates.push_back(b.reshape(each, places.shape()));
  Values targets = initial_scalars(b, list.updates, {initial});
  for (Value& target : targets) target = b.broadcast_to(target, {size});
  targets = update_rows(b, targets, list, join);
  for (Value& target : targets) target = b.reshape(target, shape);
  return grouped_like({source}, targets).front();
}

}  // namespace tensorferry::lowering::hlo
