// A normalization is raised with a scale of 1 and a bias of 0. The true ones follow it as
// plain arithmetic, which fuse_into_weights folds in where their shapes allow.
#include "ir/axes.h"
#include "ir/numbers.h"
#include "passes/composites/algebra.h"
#include "passes/composites/composites.h"

namespace tensorferry {
namespace {

/// The scale and the bias are as long as a row, so longer ones would inflate the file.
constexpr int64_t kLongestRow = int64_t{1} << 16;

bool is_row_length(Dim length) {
  return length.is_constant() && length.value() >= 2 && length.value() <= kLongestRow;
}

/// The reduction that `value` is, if it broadcasts as it would with its axes kept.
Value reduction_in(Value value, Op op) {
  if (value.is(op)) return value;
  if (!value.is(Op::kReshape) || !value.input(0).is(op)) return {};
  const Value kept = value.input(0);
  return left_padded(value.shape(), kept.rank()) == kept.shape() ? kept : Value();
}

bool is_reduction_of(Value value, Op op, Value x, const Ints& axes) {
  return value && value.is(op) && value.input(0) == x && value.as<AxesAttrs>().axes == axes;
}

/// The x of x - reduce(x) over these axes.
Value shifted_by(Value difference, Op reduction, const Ints& axes) {
  if (!difference.is(Op::kSub)) return {};
  const Value x = difference.input(0);
  const Value shift = reduction_in(difference.input(1), reduction);
  return is_reduction_of(shift, reduction, x, axes) ? x : Value();
}

/// The x of x^2. A constant on the way may not add axes, which would shift those of a reduction.
Value squared_in(Value square) {
  if (square.node->inputs.empty() || square.input(0).shape() != square.shape()) return {};
  return is_polynomial(square, square.input(0), {0, 0, 1}) ? square.input(0) : Value();
}

/// What sqrt(mean(d^2) + epsilon) is made of.
struct Spread {
  Value d;
  Ints axes;
  double epsilon = 0;
  /// Optional: mean(d), whose square is taken off, and the rest kept from being negative.
  Value mean;

  bool operator==(const Spread&) const = default;
};

/// The x of max(x, 0).
Value rectified_in(Value y) {
  if (y.is(Op::kRelu)) return y.input(0);
  const auto larger = with_number(y, Op::kMax);
  return larger && larger->number == 0 ? larger->x : Value();
}

/// The steps may have any shape, as long as the root has that of the mean with its axes kept.
std::optional<Spread> spread_from(Value radicand, const Dims& root_shape) {
  const auto sum = with_number(without_reshape(radicand), Op::kAdd);
  if (!sum || !(sum->number > 0)) return std::nullopt;
  Value mean_square = without_reshape(sum->x);
  Value mean;
  if (const Value difference = rectified_in(mean_square)) {
    if (!difference.is(Op::kSub)) return std::nullopt;
    mean_square = without_reshape(difference.input(0));
    mean = squared_in(without_reshape(difference.input(1)));
    if (!mean) return std::nullopt;
    mean = without_reshape(mean);
  }
  const Value d = mean_square.is(Op::kReduceMean) ? squared_in(mean_square.input(0)) : Value();
  if (!d || left_padded(root_shape, d.rank()) !=
                left_padded(mean_square.shape(), std::ssize(root_shape))) {
    return std::nullopt;
  }
  const Ints& axes = mean_square.as<AxesAttrs>().axes;
  if (mean && !is_reduction_of(mean, Op::kReduceMean, d, axes)) return std::nullopt;
  return Spread{d, axes, sum->number, mean};
}

/// Removes a division by such a root from the product.
std::optional<Spread> take_spread(Product& product) {
  for (const auto& [values, op, power] : {std::tuple{&product.factors, Op::kRsqrt, -0.5},
                                          std::tuple{&product.divisors, Op::kSqrt, 0.5}}) {
    for (auto at = values->begin(); at != values->end(); ++at) {
      const Value root = without_reshape(*at);
      if (!root.is(op) && !(root.is(Op::kPow) && uniform_number(root.input(1)) == power)) continue;
      if (auto spread = spread_from(root.input(0), at->shape())) {
        values->erase(at);
        return spread;
      }
    }
  }
  return std::nullopt;
}

/// What sqrt(variance(x) + epsilon) is made of.
struct Deviation {
  Value x;
  Value mean;
  Ints axes;
  double epsilon = 0;

  bool operator==(const Deviation&) const = default;
};

/// tf.nn.moments centres x and still takes the square of the mean off. Flax only does the latter,
/// which loses digits that another order of summing would lose otherwise, so nothing depends on it.
std::optional<Deviation> take_deviation(Product& product) {
  const auto spread = take_spread(product);
  if (!spread) return std::nullopt;
  const auto& [d, axes, epsilon, mean] = *spread;
  if (const Value x = shifted_by(d, Op::kReduceMean, axes))
    return Deviation{x, d.input(1), axes, epsilon};
  return mean ? std::optional(Deviation{d, mean, axes, epsilon}) : std::nullopt;
}

/// (x - mean) / deviation. Nothing if data would have to move to make rows of the axes.
Value standardized(Builder& b, const Deviation& deviation) {
  const Value x = deviation.x;
  const Dim length = product(pick(x.shape(), deviation.axes));
  if (!is_row_length(length)) return {};
  const Ints others = other_axes(deviation.axes, x.rank());
  const Ints order = chain(others, deviation.axes);
  const Value moved = b.transpose(x, order);
  if (moved.is(Op::kTranspose) && moved != x) return {};

  const bool was_rows =
      moved.is(Op::kReshape) && moved.input(0).rank() > 0 && moved.input(0).dim(-1) == length;
  const Value rows =
      was_rows ? moved.input(0) : b.reshape(moved, chain(pick(x.shape(), others), {length}));
  const Value result =
      b.make(Op::kLayerNorm, {rows, b.full(x.dtype(), {length}, 1), b.full(x.dtype(), {length}, 0)},
             LayerNormAttrs{.epsilon = deviation.epsilon});
  return b.transpose(b.reshape(result, moved.shape()), inverse_permutation(order));
}

/// (x - mean) * factor.
Value centred_then_scaled(Builder& b, Value y) {
  Product rest(y);
  const auto deviation = take_deviation(rest);
  if (!deviation) return {};
  const auto centred = std::ranges::find_if(rest.factors, [&](Value factor) {
    return shifted_by(factor, Op::kReduceMean, deviation->axes) == deviation->x;
  });
  if (centred == rest.factors.end()) return {};
  rest.factors.erase(centred);
  const Value z = standardized(b, *deviation);
  return z ? rest.times(z) : Value();
}

/// What multiplies `operand` / deviation in this term of a sum.
std::optional<Product> gain_of(const Summand& term, Value operand, const Deviation& deviation) {
  Product gain(term.value, operand);
  gain.scale *= term.sign;
  const auto own = gain.take(operand) ? take_deviation(gain) : std::nullopt;
  return own == deviation ? std::optional(gain) : std::nullopt;
}

bool are_opposite(const Product& left, const Product& right) {
  return left.scale == -right.scale && std::ranges::is_permutation(left.factors, right.factors) &&
         std::ranges::is_permutation(left.divisors, right.divisors);
}

/// x * factor - mean * factor, among other terms.
Value scaled_then_centred(Builder& b, Value y) {
  const std::vector<Summand> terms = summands_of(y);
  for (const Summand& scaled : terms) {
    Product product(scaled.value);
    const auto deviation = take_deviation(product);
    const auto gain = deviation ? gain_of(scaled, deviation->x, *deviation) : std::nullopt;
    if (!gain) continue;
    const auto shift = std::ranges::find_if(terms, [&](const Summand& term) {
      const auto loss = gain_of(term, deviation->mean, *deviation);
      return loss && are_opposite(*gain, *loss);
    });
    const Value z = shift != terms.end() ? standardized(b, *deviation) : Value();
    if (!z) continue;
    Value sum = gain->times(z);
    for (const Summand& term : terms) {
      if (&term == &scaled || &term == &*shift) continue;
      sum = term.sign > 0 ? sum + term.value : sum - term.value;
    }
    return sum;
  }
  return {};
}

/// Keras 2 normalizes rows as the channels of a batch normalization, with an offset of 0 for each.
Value without_zero_offset(Value y) {
  const auto sum = with_number(y, Op::kAdd);
  if (!sum || sum->number != 0) return {};
  Value stored = sum->x;
  if (stored.is(Op::kTranspose)) stored = stored.input(0);
  if (stored.is(Op::kReshape)) stored = stored.input(0);
  return stored.is(Op::kLayerNorm) ? sum->x : Value();
}

/// The x of x - max(x) along the last axis, where both were transposed since. jax.vmap does so.
Value shifted_after_transposing(Value difference) {
  if (!difference.is(Op::kSub) || !difference.input(0).is(Op::kTranspose)) return {};
  const Value x = difference.input(0);
  const Value shift = without_reshape(difference.input(1));
  const int64_t last = x.rank() - 1;
  const Ints rows = part(x.as<TransposeAttrs>().perm, 0, last);
  if (!shift.is(Op::kTranspose) || shift.as<TransposeAttrs>().perm != rows) return {};
  const bool is_alike = difference.input(1).shape() == chain(shift.shape(), {1}) &&
                        shift.input(0).shape() == part(x.input(0).shape(), 0, last);
  const Value maximum = without_reshape(shift.input(0));
  return is_alike && is_reduction_of(maximum, Op::kReduceMax, x.input(0), {last}) ? x : Value();
}

/// exp(x - max(x)) over its own sum.
Value softmax(Builder& b, Value y) {
  const Value powers = y.input(0);
  const Value total = reduction_in(y.input(1), Op::kReduceSum);
  if (!powers.is(Op::kExp) || !total || total.input(0) != powers) return {};
  const Ints& axes = total.as<AxesAttrs>().axes;
  Value x = shifted_by(powers.input(0), Op::kReduceMax, axes);
  if (!x && axes == Ints{powers.rank() - 1}) x = shifted_after_transposing(powers.input(0));
  return x && axes.size() == 1 ? b.softmax(x, axes.front()) : Value();
}

}  // namespace

Value as_normalization(Builder& b, Value y) {
  if (y.is(Op::kAdd) || y.is(Op::kSub)) {
    const Value found = without_zero_offset(y);
    return found ? found : scaled_then_centred(b, y);
  }
  if (const Value found = y.is(Op::kDiv) ? softmax(b, y) : Value()) return found;
  return y.is(Op::kMul) || y.is(Op::kDiv) ? centred_then_scaled(b, y) : Value();
}

Value as_rms_norm(Builder& b, Value y, const IsWanted& is_wanted) {
  if (!y.is(Op::kMul) && !y.is(Op::kDiv)) return {};
  Product probe(y);
  const auto found = take_spread(probe);
  if (!found || found->mean) return {};
  const Value x = found->d;
  if (found->axes != Ints{x.rank() - 1} || !is_row_length(x.dim(-1))) return {};
  Product rest(y, x);
  if (!rest.take(x) || take_spread(rest) != found) return {};
  const Value z = b.make(Op::kRmsNorm, {x, b.full(x.dtype(), {x.dim(-1)}, 1)},
                         LayerNormAttrs{.epsilon = found->epsilon});
  return is_wanted(z) ? rest.times(z) : Value();
}

}  // namespace tensorferry
