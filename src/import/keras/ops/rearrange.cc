// Moving axes by a pattern such as "b (h w) c -> b h w c".
#include <algorithm>
#include <cctype>

#include "import/keras/functions/invocation.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

/// The names of the factors of an axis.
using Factors = std::vector<std::string>;

std::vector<Factors> parse_axes(std::string_view side) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<Factors> axes;
  bool is_in_group = false;
  for (size_t i = 0; i < side.size(); ++i) {
    if (is_letter(side[i])) {
      const bool starts_name = i == 0 || !is_letter(side[i - 1]);
      if (starts_name && !is_in_group) axes.emplace_back();
      if (starts_name) axes.back().emplace_back();
      axes.back().back() += side[i];
    } else if (side[i] == '(' || side[i] == ')') {
      is_in_group = side[i] == '(';
      if (is_in_group) axes.emplace_back();
    } else {
      require(side[i] == ' ', "its pattern has a '{}'", side[i]);
    }
  }
  return axes;
}

/// One whose size is not among the `lengths` has what the others leave.
Dims sizes_of_factors(const Factors& factors, Dim size, const Parameter& lengths) {
  Dims sizes;
  for (const std::string& name : factors) {
    const std::optional<Parameter> given = lengths.entry(name);
    sizes.push_back(given && factors.size() > 1 ? given->size() : -1);
  }
  require(std::ranges::count(sizes, -1) <= 1, "its pattern leaves two sizes of an axis open");
  const auto open = std::ranges::find(sizes, -1);
  if (open != sizes.end()) *open = missing_factor(size, -product(sizes));
  return sizes;
}

Value rearrange(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const std::string pattern = call["pattern"].text();
  const size_t arrow = pattern.find("->");
  const std::vector<Factors> from = parse_axes(pattern.substr(0, arrow));
  require(arrow != std::string::npos && std::ssize(from) == x.rank(),
          "the pattern '{}' does not fit {}", pattern, to_string(x.type()));
  Factors names;
  Dims sizes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    names = chain(names, from[axis]);
    sizes = chain(sizes, sizes_of_factors(from[axis], x.dim(axis), call["lengths"]));
  }
  Ints order;
  Dims shape;
  for (const Factors& factors : parse_axes(pattern.substr(arrow + 2))) {
    shape.emplace_back(1);
    for (const std::string& name : factors) {
      order.push_back(std::ranges::find(names, name) - names.begin());
      require(order.back() < std::ssize(names), "'{}' is only on the right of its pattern", name);
      shape.back() = shape.back() * sizes[order.back()];
    }
  }
  return b.reshape(b.transpose(b.reshape(x, sizes), order), shape);
}

}  // namespace

void register_rearranging_operations(Registry& ops) {
  define(ops, "Rearrange", "tensor, pattern, **lengths", partwise(rearrange));
}

}  // namespace tensorferry::keras
