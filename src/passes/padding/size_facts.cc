#include "passes/padding/size_facts.h"

#include <algorithm>

#include "shape/substitution.h"

namespace tensorferry {

void SizeFacts::add_late(Dim symbol, const std::shared_ptr<const Origin>& origin) {
  late_.try_emplace(symbol.as_atom(), origin);
}

bool SizeFacts::is_late(Dim size) const {
  return std::ranges::any_of(size.symbols(),
                             [&](const Atom* symbol) { return late_.contains(symbol); });
}

bool SizeFacts::any_late(const Dims& sizes) const {
  return std::ranges::any_of(sizes, [&](Dim size) { return is_late(size); });
}

std::vector<const Origin*> SizeFacts::causes(Dim size) const {
  std::vector<const Origin*> origins;
  for (const Atom* symbol : size.symbols()) {
    const auto found = late_.find(symbol);
    if (found != late_.end()) origins.push_back(found->second.get());
  }
  return origins;
}

Dim SizeFacts::room_for(Dim size) const {
  if (!is_late(size)) return size;
  if (const auto known = most(size)) return max(*known, 0);
  throw Unbounded{size};
}

std::optional<Dim> SizeFacts::bound(Dim size, bool upper) const {
  if (!is_late(size)) return size;
  if (const auto found = limits_.find(size); upper && found != limits_.end()) return found->second;
  const auto derived =
      size.as_atom() != nullptr ? bound_of_atom(*size.as_atom(), upper) : bound_of_sum(size, upper);
  // Terms that cancel, as in a remainder, have a constant bound that their sum misses.
  const int64_t constant = upper ? size.bounds().upper : size.bounds().lower;
  if (constant == (upper ? Bounds::kNoUpper : Bounds::kNoLower)) return derived;
  if (!derived) return constant;
  return upper ? min(*derived, constant) : max(*derived, constant);
}

std::optional<Dim> SizeFacts::bound_of_sum(Dim size, bool upper) const {
  Dim total = size.offset();
  for (const Term& term : size.terms()) {
    const auto part = bound_of_product(factors_of(size, term), upper == (term.coefficient > 0));
    if (!part) return std::nullopt;
    total = total + *part * term.coefficient;
  }
  return total;
}

std::optional<Dim> SizeFacts::bound_of_product(const Dims& factors, bool upper) const {
  if (factors.size() == 1) return bound(factors.front(), upper);
  Dim total = 1;
  for (const Dim factor : factors) {
    const auto part = bound(factor, upper);
    if (!part || !always_le(0, factor)) return std::nullopt;
    total = total * max(*part, 0);
  }
  return total;
}

std::optional<Dim> SizeFacts::bound_of_atom(const Atom& atom, bool upper) const {
  using Kind = Atom::Kind;
  if (atom.kind == Kind::kSymbol) return std::nullopt;
  const auto left = bound(atom.left, upper);
  if (atom.kind == Kind::kFloorDiv) {
    if (!left || !always_le(0, atom.right)) return std::nullopt;
    if (!is_late(atom.right)) return floor_div(*left, max(atom.right, 1));
    return upper ? max(*left, 0) : min(*left, 0);
  }
  const auto right = bound(atom.right, upper);
  const bool is_smaller = atom.kind == Kind::kMin || (atom.kind == Kind::kBroadcast && !upper);
  if (left && right) return is_smaller ? min(*left, *right) : max(*left, *right);
  // A minimum is below either operand, and a maximum is above either.
  if (is_smaller != upper) return std::nullopt;
  return left ? left : right;
}

}  // namespace tensorferry
