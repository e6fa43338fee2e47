#include "import/lowering/einsum.h"

#include <algorithm>
#include <map>

#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry::lowering {
namespace {

Ints shared(const Ints& labels, const Ints& others) {
  return without(labels, without(labels, others));
}

Ints distinct(const Ints& labels) {
  Ints found;
  for (const int64_t label : labels) {
    if (!contains(found, label)) found.push_back(label);
  }
  return found;
}

constexpr std::string_view kEllipsis = "...";

/// Leaves one axis for each label.
Labelled diagonal(Builder& b, Labelled x) {
  for (int64_t axis = x.value.rank() - 1; axis > 0; --axis) {
    const int64_t first = x.axes_of({x.labels[axis]}).front();
    if (first == axis) continue;
    const Dim size = x.value.dim(first);
    const Value square =
        b.reshape_axes(b.move_axis(x.value, axis, first + 1), first, 2, {size * size});
    x.value = b.gather(square, b.iota(size) * (size + 1), first);
    x.labels.erase(x.labels.begin() + axis);
  }
  return x;
}

/// The reverse of `diagonal`, with zeros elsewhere.
Value spread(Builder& b, const Labelled& x, const Ints& labels) {
  const Ints order = distinct(labels);
  if (order == labels) return x.arranged(b, order);
  const Dims shape = x.sizes_of(labels);
  const int64_t rank = std::ssize(labels);
  const auto places = [&](int64_t axis) {
    return b.reshape(b.iota(shape[axis]), chain({shape[axis]}, Dims(rank - 1 - axis, 1)));
  };
  Dims thin = shape;
  Value on_diagonal = b.scalar(DType::kBool, 1);
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t first = std::ranges::find(labels, labels[axis]) - labels.begin();
    if (first == axis) continue;
    thin[axis] = 1;
    on_diagonal = on_diagonal & b.equal(places(first), places(axis));
  }
  return b.select(on_diagonal, b.reshape(x.arranged(b, order), thin), 0);
}

Labelled sum_all_but(Builder& b, const Labelled& x, const Ints& kept) {
  return {b.reduce(Op::kReduceSum, x.value, x.axes_of(without(x.labels, kept))),
          shared(x.labels, kept)};
}

/// Sums the product over the labels that both operands have and `kept` has not.
Labelled contract(Builder& b, const Labelled& x, const Labelled& y, const Ints& kept) {
  const Ints batch = shared(shared(x.labels, y.labels), kept);
  const Ints inner = without(shared(x.labels, y.labels), kept);
  const Ints rows = without(x.labels, y.labels);
  const Ints columns = without(y.labels, x.labels);
  const Dims row_sizes = x.sizes_of(rows);
  const Dims column_sizes = y.sizes_of(columns);

  // Only an ellipsis broadcasts. A letter has one size, and a constant says the most about it.
  std::map<int64_t, Dim> letter_sizes;
  for (const int64_t label : chain(batch, inner)) {
    const Dim size = y.sizes_of({label}).front();
    if (label >= 0) letter_sizes[label] = size.is_constant() ? size : x.sizes_of({label}).front();
  }
  const auto sizes = [&](const Labelled& operand, const Ints& labels) {
    Dims found = operand.sizes_of(labels);
    for (size_t i = 0; i < labels.size(); ++i) {
      if (labels[i] >= 0) found[i] = letter_sizes.at(labels[i]);
    }
    return found;
  };
  const Dim depth = product(sizes(x, inner));
  // Against a single matrix, the rows can keep their axes.
  const Dims left_rows = batch.empty() && !rows.empty() ? row_sizes : Dims{product(row_sizes)};
  const Value left = b.reshape(x.arranged(b, chain(batch, rows, inner)),
                               chain(sizes(x, batch), left_rows, {depth}));
  const Value right = b.reshape(y.arranged(b, chain(batch, inner, columns)),
                                chain(sizes(y, batch), {depth, product(column_sizes)}));
  const Value result = depth == 1 ? left * right : b.matmul(left, right);
  const Dims batch_sizes = part(result.shape(), 0, std::ssize(batch));
  return {b.reshape(result, chain(batch_sizes, row_sizes, column_sizes)),
          chain(batch, rows, columns)};
}

}  // namespace

Ints Labelled::axes_of(const Ints& wanted) const {
  Ints axes;
  for (const int64_t label : wanted) {
    const auto found = std::ranges::find(labels, label);
    require(found != labels.end(), "a label of the result is in no operand");
    axes.push_back(found - labels.begin());
  }
  return axes;
}

Dims Labelled::sizes_of(const Ints& wanted) const { return pick(value.shape(), axes_of(wanted)); }

Value Labelled::arranged(Builder& b, const Ints& order) const {
  return b.transpose(value, axes_of(order));
}

Ints labels_in(std::string_view subscripts, int64_t ellipsis_rank) {
  const size_t dots = subscripts.find(kEllipsis);
  if (dots == std::string_view::npos) return {subscripts.begin(), subscripts.end()};
  return chain(labels_in(subscripts.substr(0, dots), 0), axis_range(-ellipsis_rank, 0),
               labels_in(subscripts.substr(dots + kEllipsis.size()), 0));
}

Labelled with_labels(Value x, std::string_view subscripts) {
  const Ints labels = labels_in(subscripts, x.rank() - std::ssize(labels_in(subscripts, 0)));
  require(labels.size() == x.rank(), "'{}' does not fit {}", subscripts, to_string(x.type()));
  return {x, labels};
}

Ints without(Ints labels, const Ints& unwanted) {
  std::erase_if(labels, [&](int64_t label) { return contains(unwanted, label); });
  return labels;
}

Value einsum(Builder& b, const Labelled& x, const Labelled& y, const Ints& result) {
  const Labelled left = sum_all_but(b, diagonal(b, x), chain(result, y.labels));
  if (!y.value) return spread(b, left, result);
  const Labelled right = sum_all_but(b, diagonal(b, y), chain(result, x.labels));
  return spread(b, contract(b, left, right, result), result);
}

Value einsum(Builder& b, const std::string& equation, const Values& operands) {
  require(equation.size() <= kLongestEquation, "the equation has {} characters", equation.size());
  const size_t arrow = equation.find("->");
  const size_t comma = equation.find(',');
  require(arrow != std::string::npos && std::ssize(operands) == (comma < arrow ? 2 : 1),
          "the equation '{}' does not fit the operands", equation);
  const Labelled x = with_labels(operands[0], equation.substr(0, std::min(comma, arrow)));
  Labelled y;
  if (comma < arrow) y = with_labels(operands[1], equation.substr(comma + 1, arrow - comma - 1));
  const Ints result =
      labels_in(equation.substr(arrow + 2), -std::ranges::min(chain({0}, x.labels, y.labels)));
  return einsum(b, x, y, result);
}

}  // namespace tensorferry::lowering
