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

/// The x of x - reduce(x) over these axes.
Value shifted_by(Value difference, Op reduction, const Ints& axes) {
  if (!difference.is(Op::kSub)) return {};
  const Value x = difference.input(0);
  const Value shift = reduction_in(difference.input(1), reduction);
  return shift && shift.input(0) == x && shift.as<AxesAttrs>().axes == axes ? x : Value();
}

/// What sqrt(variance(x) + epsilon) is made of.
struct Deviation {
  Value x;
  Value mean;
  Value centred;
  Ints axes;
  double epsilon = 0;
};

/// The x of x^2. A constant on the way may not add axes, which would shift those of a reduction.
Value squared_in(Value square) {
  if (square.node->inputs.empty() || square.input(0).shape() != square.shape()) return {};
  return is_polynomial(square, square.input(0), {0, 0, 1}) ? square.input(0) : Value();
}

/// The d of mean(d^2), and that mean. tf.nn.moments takes mean(d)^2 off it, for a d whose mean is 0
/// but for rounding, and keeps the rest from being negative.
std::pair<Value, Value> mean_square_in(Value variance) {
  Value residue;
  const Value kept = variance.is(Op::kReshape) ? reduction_in(variance, Op::kMax) : variance;
  if (const auto larger = kept ? with_number(kept, Op::kMax) : std::nullopt) {
    if (larger->number != 0 || !larger->x.is(Op::kSub)) return {};
    variance = larger->x.input(0);
    residue = squared_in(larger->x.input(1));
    if (!residue || !residue.is(Op::kReduceMean) || variance.shape() != kept.shape()) return {};
  }
  const Value mean = reduction_in(variance, Op::kReduceMean);
  const Value d = mean ? squared_in(mean.input(0)) : Value();
  if (!d || (residue && (residue.input(0) != d ||
                         residue.as<AxesAttrs>().axes != mean.as<AxesAttrs>().axes))) {
    return {};
  }
  return {d, mean};
}

std::optional<Deviation> deviation_from(Value radicand) {
  const auto sum = with_number(radicand, Op::kAdd);
  if (!sum || !(sum->number > 0)) return std::nullopt;
  const auto [centred, variance] = mean_square_in(sum->x);
  if (!centred) return std::nullopt;
  const Ints& axes = variance.as<AxesAttrs>().axes;
  const Value x = shifted_by(centred, Op::kReduceMean, axes);
  if (!x) return std::nullopt;
  return Deviation{x, centred.input(1), centred, axes, sum->number};
}

/// Removes a division by a square root from the product, if `read` makes something of its radicand.
template <typename Found>
std::optional<Found> take_root(Product& product, std::optional<Found> (*read)(Value radicand)) {
  for (const auto& [values, root, power] : {std::tuple{&product.factors, Op::kRsqrt, -0.5},
                                            std::tuple{&product.divisors, Op::kSqrt, 0.5}}) {
    for (auto at = values->begin(); at != values->end(); ++at) {
      if (!at->is(root) && !(at->is(Op::kPow) && uniform_number(at->input(1)) == power)) continue;
      if (auto found = read(at->input(0))) {
        values->erase(at);
        return found;
      }
    }
  }
  return std::nullopt;
}

std::optional<Deviation> take_deviation(Product& product) {
  return take_root(product, deviation_from);
}

/// What mean(x^2) + epsilon is made of, along the last axis.
struct MeanSquare {
  Value x;
  double epsilon = 0;
  bool operator==(const MeanSquare&) const = default;
};

std::optional<MeanSquare> mean_square_from(Value radicand) {
  const auto sum = with_number(radicand, Op::kAdd);
  const Value mean = sum && sum->number > 0 ? reduction_in(sum->x, Op::kReduceMean) : Value();
  const Value x = mean ? squared_in(mean.input(0)) : Value();
  if (!x || mean.as<AxesAttrs>().axes != Ints{x.rank() - 1}) return std::nullopt;
  return MeanSquare{x, sum->number};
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
  const Value z =
      deviation && rest.take(deviation->centred) ? standardized(b, *deviation) : Value();
  return z ? rest.times(z) : Value();
}

/// What multiplies `operand` / deviation in this term of a sum.
std::optional<Product> gain_of(const Summand& term, Value operand, const Deviation& deviation) {
  Product gain(term.value, operand);
  gain.scale *= term.sign;
  const auto own = gain.take(operand) ? take_deviation(gain) : std::nullopt;
  const bool is_same =
      own && own->centred == deviation.centred && own->epsilon == deviation.epsilon;
  return is_same ? std::optional(gain) : std::nullopt;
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

/// exp(x - max(x)) over its own sum.
Value softmax(Builder& b, Value y) {
  const Value powers = y.input(0);
  const Value total = reduction_in(y.input(1), Op::kReduceSum);
  if (!powers.is(Op::kExp) || !total || total.input(0) != powers) return {};
  const Ints& axes = total.as<AxesAttrs>().axes;
  const Value x = shifted_by(powers.input(0), Op::kReduceMax, axes);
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
  const auto found = take_root(probe, mean_square_from);
  if (!found || !is_row_length(found->x.dim(-1))) return {};
  const Value x = found->x;
  Product rest(y, x);
  if (!rest.take(x) || take_root(rest, mean_square_from) != found) return {};
  const Value z = b.make(Op::kRmsNorm, {x, b.full(x.dtype(), {x.dim(-1)}, 1)},
                         LayerNormAttrs{.epsilon = found->epsilon});
  return is_wanted(z) ? rest.times(z) : Value();
}

}  // namespace tensorferry
