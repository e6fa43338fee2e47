#include "shape/dim.h"

#include <algorithm>
#include <numeric>

#include "shape/dim_pool.h"
#include "support/checked.h"
#include "support/hash.h"

namespace tensorferry {
namespace {

using Kind = Atom::Kind;

/// The constant becomes a last term with no factors.
std::vector<Term> all_terms(Dim dim) {
  std::vector<Term> terms(dim.terms().begin(), dim.terms().end());
  if (dim.offset() != 0) terms.push_back({dim.offset(), {}});
  return terms;
}

/// Refuses the lowest integer, whose magnitude std::gcd cannot hold.
int64_t checked_gcd(int64_t a, int64_t b) {
  return std::gcd(checked_mul(a, -1), checked_mul(b, -1));
}

int64_t coefficient_gcd(Dim dim, int64_t start) {
  for (const Term& term : dim.terms()) start = checked_gcd(start, term.coefficient);
  return start;
}

/// Operands of a commutative atom go in one order: older first, constants last.
Dim commutative(Kind kind, Dim a, Dim b) {
  if (a.is_constant() || (!b.is_constant() && b.polynomial()->id < a.polynomial()->id)) {
    std::swap(a, b);
  }
  return pool_of(a).compound(kind, a, b);
}

std::optional<Term> divide_term(Term term, const Term& divisor) {
  if (divisor.coefficient != -1 && term.coefficient % divisor.coefficient != 0) return std::nullopt;
  term.coefficient = floor_quotient(term.coefficient, divisor.coefficient);
  for (const Atom* factor : divisor.factors) {
    const auto found = std::ranges::find(term.factors, factor);
    if (found == term.factors.end()) return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

/// Long division by a symbolic divisor, if it leaves nothing over.
std::optional<Dim> divide_exactly(Dim dividend, Dim divisor) {
  Dim quotient = 0;
  while (dividend != 0) {
    const auto step = divide_term(all_terms(dividend).front(), divisor.terms().front());
    if (!step) return std::nullopt;
    const Dim part = pool_of(divisor).sum({*step}, 0);
    quotient = quotient + part;
    dividend = dividend - part * divisor;
  }
  return quotient;
}

void cancel_common_factors(Dim& a, Dim& b) {
  DimPool& pool = pool_of(b);
  const Term leading = b.terms().front();
  for (const Atom* atom : leading.factors) {
    const auto a_part = divide_exactly(a, pool.of(atom));
    const auto b_part = divide_exactly(b, pool.of(atom));
    if (a_part && b_part) a = *a_part, b = *b_part;
  }
  const int64_t common =
      coefficient_gcd(a, coefficient_gcd(b, checked_gcd(a.offset(), b.offset())));
  a = floor_div(a, common);
  b = floor_div(b, common);
}

Dim floor_div_by_positive(Dim a, int64_t divisor) {
  if (a.is_constant()) return floor_quotient(a.offset(), divisor);
  DimPool& pool = pool_of(a);

  // Multiples of the divisor move out: floor((c*x + y)/c) = x + floor(y/c).
  std::vector<Term> multiples;
  for (const Term& term : a.terms()) {
    if (term.coefficient % divisor == 0) {
      multiples.push_back({term.coefficient / divisor, term.factors});
    }
  }
  const Dim whole = pool.sum(std::move(multiples), floor_quotient(a.offset(), divisor));
  const Dim rest = a - whole * divisor;
  if (rest.is_constant()) return whole;

  if (rest.terms().front().coefficient < 0) return whole - ceil_div(-rest, divisor);
  if (const int64_t common = coefficient_gcd(rest, divisor); common > 1) {
    return whole + floor_div(floor_div(rest, common), divisor / common);
  }
  const Atom* inner = Dim(rest.polynomial(), 0).as_atom();
  if (inner != nullptr && inner->kind == Kind::kFloorDiv && inner->right.is_constant()) {
    return whole + floor_div(inner->left + inner->right * rest.offset(), inner->right * divisor);
  }
  return whole + pool.compound(Kind::kFloorDiv, rest, divisor);
}

void collect_broadcast_parts(Dim whole, Dims& parts) {
  if (const Atom* atom = whole.as_atom(); atom != nullptr && atom->kind == Kind::kBroadcast) {
    collect_broadcast_parts(atom->left, parts);
    collect_broadcast_parts(atom->right, parts);
  } else if (std::ranges::count(parts, whole) == 0) {
    parts.push_back(whole);
  }
}

/// The same sizes give the same form, however they were grouped.
Dim broadcast_of_unknowns(Dim a, Dim b) {
  const Dims parts = broadcast_parts(a, b);
  return std::accumulate(parts.begin() + 1, parts.end(), parts.front(),
                         [](Dim x, Dim y) { return commutative(Kind::kBroadcast, x, y); });
}

/// The atom, if `dim` is the minimum or maximum of something and a number.
const Atom* as_limit(Dim dim, Kind kind) {
  const Atom* atom = dim.as_atom();
  return atom != nullptr && atom->kind == kind && atom->right.is_constant() ? atom : nullptr;
}

/// The k of max(whole - k, 0): what is left of an axis once k elements are cut away.
std::optional<int64_t> cut_from(Dim whole, Dim rest) {
  const Atom* atom = as_limit(rest, Kind::kMax);
  if (atom == nullptr || atom->right != 0 || atom->left.polynomial() != whole.polynomial()) {
    return std::nullopt;
  }
  return checked_add(whole.offset(), checked_mul(atom->left.offset(), -1));
}

int64_t evaluate_atom(const Atom& atom, const std::function<int64_t(const Atom&)>& symbol_value) {
  if (atom.kind == Kind::kSymbol) return symbol_value(atom);
  const int64_t left = atom.left.evaluate(symbol_value);
  const int64_t right = atom.right.evaluate(symbol_value);
  if (atom.kind == Kind::kFloorDiv) return floor_quotient(left, right);
  if (atom.kind == Kind::kBroadcast) return left == 1 ? right : left;
  return atom.kind == Kind::kMin ? std::min(left, right) : std::max(left, right);
}

}  // namespace

Dims broadcast_parts(Dim a, Dim b) {
  Dims parts;
  collect_broadcast_parts(a, parts);
  collect_broadcast_parts(b, parts);
  std::ranges::sort(parts, {}, [](Dim x) { return std::pair(x.polynomial()->id, x.offset()); });
  return parts;
}

int64_t Dim::value() const {
  if (is_constant()) return offset_;
  throw Refusal(fmt::format("needs a fixed number where the model has {}", str()),
                "give the inputs fixed sizes with --shape");
}

std::span<const Term> Dim::terms() const {
  return is_constant() ? std::span<const Term>() : polynomial_->terms;
}

std::span<const Atom* const> Dim::symbols() const {
  return is_constant() ? std::span<const Atom* const>() : polynomial_->symbols;
}

const Atom* Dim::as_atom() const {
  if (offset_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front() : nullptr;
}

int64_t Dim::evaluate(const std::function<int64_t(const Atom&)>& symbol_value) const {
  int64_t total = offset_;
  for (const Term& term : terms()) {
    int64_t value = term.coefficient;
    for (const Atom* atom : term.factors) {
      value = checked_mul(value, evaluate_atom(*atom, symbol_value));
    }
    total = checked_add(total, value);
  }
  return total;
}

size_t Dim::hash() const { return mix(mix(0, is_constant() ? 0 : polynomial_->id + 1), offset_); }

Dim operator+(Dim a, Dim b) {
  const int64_t offset = checked_add(a.offset(), b.offset());
  if (a.is_constant()) return {b.polynomial(), offset};
  if (b.is_constant()) return {a.polynomial(), offset};
  for (const auto& [head, rest] : {std::pair(a, b), std::pair(b, a)}) {
    const Atom* cut = as_limit(head, Kind::kMin);
    if (cut != nullptr && cut_from(cut->left, rest) == cut->right.offset()) return cut->left;
  }
  std::vector<Term> terms(a.terms().begin(), a.terms().end());
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return pool_of(a).sum(std::move(terms), offset);
}

/// What a slice leaves of an axis mentions the axis once, so that a chain of slices stays short.
Dim operator-(Dim a, Dim b) {
  if (const Atom* cut = as_limit(b, Kind::kMin); cut != nullptr && cut->left == a) {
    return max(a - cut->right, 0);
  }
  if (const auto cut = cut_from(a, b)) return min(a, *cut);
  return a + -b;
}

Dim operator-(Dim a) { return a * -1; }

Dim operator*(Dim a, Dim b) {
  if (a.is_constant() && b.is_constant()) return checked_mul(a.offset(), b.offset());
  if (a == 1) return b;
  if (b == 1) return a;
  require_few_terms(a.terms().size() * b.terms().size());
  std::vector<Term> terms;
  const std::vector<Term> right_terms = all_terms(b);
  for (const Term& left : all_terms(a)) {
    for (const Term& right : right_terms) {
      Term& term = terms.emplace_back(left);
      term.coefficient = checked_mul(left.coefficient, right.coefficient);
      term.factors.insert(term.factors.end(), right.factors.begin(), right.factors.end());
    }
  }
  return pool_of(a, b).sum(std::move(terms), 0);
}

Dim floor_div(Dim a, Dim b) {
  require(b != 0, "an integer is divided by zero");
  if (b == 1) return a;
  if (b.is_constant()) {
    return b.offset() > 0 ? floor_div_by_positive(a, b.offset()) : floor_div(-a, -b);
  }
  if (const auto exact = divide_exactly(a, b)) return *exact;
  cancel_common_factors(a, b);
  return b.is_constant() ? floor_div(a, b) : pool_of(b).compound(Kind::kFloorDiv, a, b);
}

Dim ceil_div(Dim a, Dim b) { return always_lt(0, b) ? floor_div(a + b - 1, b) : -floor_div(-a, b); }

Dim floor_mod(Dim a, Dim b) { return a - b * floor_div(a, b); }

Dim missing_factor(Dim total, Dim known) {
  if (!known.is_constant()) {
    if (const auto exact = divide_exactly(total, known)) return *exact;
    cancel_common_factors(total, known);
  }
  return floor_div(total, max(known, 1));
}

Dim min(Dim a, Dim b) {
  if (always_le(a, b)) return a;
  return always_le(b, a) ? b : commutative(Kind::kMin, a, b);
}

Dim max(Dim a, Dim b) {
  if (always_le(b, a)) return a;
  if (always_le(a, b)) return b;
  const Atom* inner = b.is_constant() ? as_limit({a.polynomial(), 0}, Kind::kMax) : nullptr;
  if (inner != nullptr) return max(inner->left + a.offset(), max(inner->right + a.offset(), b));
  return commutative(Kind::kMax, a, b);
}

Dim clamp(Dim x, Dim lowest, Dim highest) { return min(max(x, lowest), highest); }

Dim if_less(Dim a, Dim b, Dim then, Dim otherwise) {
  return otherwise + clamp(b - a, 0, 1) * (then - otherwise);
}

Dim broadcast(Dim a, Dim b) {
  if (b == 1 || a == b) return a;
  if (a == 1) return b;
  require(!a.is_constant() || !b.is_constant(), "sizes {} and {} do not broadcast", a.str(),
          b.str());
  if (b.is_constant()) return b;
  // A size is not negative, whatever its expression can be.
  if (cut_from(a, b) == 0) return a;
  if (cut_from(b, a) == 0) return b;
  if (never_equal(a, 1)) return a;
  return never_equal(b, 1) ? b : broadcast_of_unknowns(a, b);
}

bool always_le(Dim a, Dim b) {
  if (a.polynomial() == b.polynomial()) return a.offset() <= b.offset();
  if (a.is_constant()) return a.offset() <= b.bounds().lower;
  if (b.is_constant()) return a.bounds().upper <= b.offset();
  return (b - a).bounds().lower >= 0;
}

bool always_lt(Dim a, Dim b) { return !always_le(b, a) && always_le(a + 1, b); }

bool never_equal(Dim a, Dim b) {
  if (a.polynomial() == b.polynomial()) return a.offset() != b.offset();
  const Dim difference = a - b;
  const Bounds bounds = difference.bounds();
  return bounds.lower > 0 || bounds.upper < 0 ||
         difference.offset() % coefficient_gcd(difference, 0) != 0;
}

Dim product(std::span<const Dim> dims) {
  return std::accumulate(dims.begin(), dims.end(), Dim(1), std::multiplies());
}

bool is_static(std::span<const Dim> dims) { return std::ranges::all_of(dims, &Dim::is_constant); }

Ints to_ints(std::span<const Dim> dims) {
  Ints values;
  for (const Dim dim : dims) values.push_back(dim.value());
  return values;
}

Dims to_dims(std::span<const int64_t> values) { return {values.begin(), values.end()}; }

}  // namespace tensorferry
