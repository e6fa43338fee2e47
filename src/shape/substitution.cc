#include "shape/substitution.h"

#include "shape/dim_pool.h"

namespace tensorferry {
namespace {

Dim substitute(DimPool& pool, const Atom& atom, const Substitution& symbols) {
  if (atom.kind == Atom::Kind::kSymbol) {
    const auto found = symbols.find(&atom);
    return found == symbols.end() ? pool.of(&atom) : found->second;
  }
  const Dim left = substitute(atom.left, symbols);
  const Dim right = substitute(atom.right, symbols);
  if (atom.kind == Atom::Kind::kFloorDiv) return floor_div(left, right);
  if (atom.kind == Atom::Kind::kBroadcast) return broadcast(left, right);
  return atom.kind == Atom::Kind::kMin ? min(left, right) : max(left, right);
}

}  // namespace

Dim substitute(Dim dim, const Substitution& symbols) {
  Dim total = dim.offset();
  for (const Term& term : dim.terms()) {
    Dim part = term.coefficient;
    for (const Atom* factor : term.factors)
      part = part * substitute(pool_of(dim), *factor, symbols);
    total = total + part;
  }
  return total;
}

Dims factors_of(Dim dim, const Term& term) {
  Dims factors;
  for (const Atom* factor : term.factors) factors.push_back(pool_of(dim).of(factor));
  return factors;
}

}  // namespace tensorferry
