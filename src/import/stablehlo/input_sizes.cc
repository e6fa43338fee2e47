// A type only says that a size is open. The rest is in the code that checks the arguments, so that
// is run on a symbol for each open size, and its conditions are solved.
#include "import/stablehlo/input_sizes.h"

#include <algorithm>
#include <cctype>

#include "formats/mlir/attributes.h"
#include "import/stablehlo/assertion.h"
#include "import/stablehlo/importer.h"
#include "shape/substitution.h"
#include "support/text.h"

namespace tensorferry::stablehlo {
namespace {

/// Solving takes time that is quadratic in their number. Those beyond are only told to the user.
constexpr size_t kMostAssertions = 2048;

/// `factor` times `symbol`, plus `offset`.
struct Linear {
  const Atom* symbol;
  int64_t factor;
  int64_t offset;
};

std::optional<Linear> linear_form(Dim size) {
  if (size.terms().size() != 1 || size.terms()[0].factors.size() != 1) return std::nullopt;
  const Atom* atom = size.terms()[0].factors[0];
  if (atom->kind != Atom::Kind::kSymbol) return std::nullopt;
  return Linear{atom, size.terms()[0].coefficient, size.offset()};
}

/// Whether a SizeSpec can say it.
bool is_plain_size(Dim size) {
  const auto linear = linear_form(size);
  return linear ? linear->factor > 0 && linear->offset == 0
                : size.is_constant() && size.value() >= 0;
}

bool is_identifier(std::string_view text) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !text.empty() && text.size() <= 64 && std::ranges::all_of(text, is_letter) &&
         std::isdigit(static_cast<unsigned char>(text.front())) == 0;
}

class SizeSolver {
 public:
  explicit SizeSolver(Builder& b) : b_(b) {}

  [[nodiscard]] Dim solved(Dim size) const { return substitute(size, solutions_); }

  void learn_zero(Dim difference) {
    const Dim zero = solved(difference);
    // Later arguments are said in terms of earlier ones.
    std::vector<const Atom*> symbols(zero.symbols().begin(), zero.symbols().end());
    std::ranges::sort(symbols, std::greater(), [&](const Atom* each) { return place_of(each); });
    for (const Atom* symbol : symbols) {
      const Dim size = open_.at(symbol).size;
      for (const Dim signed_zero : {zero, -zero}) {
        if (const Dim other = size - signed_zero;
            is_plain_size(other) && !mentions(other, symbol)) {
          return solve(symbol, other);
        }
        for (const Term& term : signed_zero.terms()) {
          if (term.coefficient < -1 && signed_zero == floor_mod(size, -term.coefficient)) {
            return solve(symbol, new_size(place_of(symbol)) * -term.coefficient);
          }
        }
      }
    }
  }

  /// After all equations.
  void learn_not_negative(Dim difference) {
    const auto linear = linear_form(solved(difference));
    if (!linear || !open_.contains(linear->symbol)) return;
    Bounds& bounds = open_.at(linear->symbol).bounds;
    if (linear->factor > 0) {
      bounds.lower = std::max(bounds.lower, ceil_div(-Dim(linear->offset), linear->factor).value());
    } else if (linear->offset >= 0) {
      bounds.upper = std::min(bounds.upper, -(linear->offset / linear->factor));
    }
  }

  /// Names the symbol of which `size` is this multiple.
  void name(Dim size, int64_t factor, std::string_view name) {
    const auto linear = linear_form(solved(size));
    if (!linear || linear->factor != factor || linear->offset != 0 || !is_identifier(name) ||
        !open_.contains(linear->symbol) || !open_.at(linear->symbol).name.empty()) {
      return;
    }
    if (names_.emplace(name).second) open_.at(linear->symbol).name = name;
  }

  Dim new_size(size_t place) {
    const Dim size = b_.fresh_size();
    open_[size.as_atom()] = {size, place};
    return size;
  }
  Dim new_size() { return new_size(open_.size()); }

  InputSizes describe(const Dims& shape) {
    InputSizes described{SizeSpecs()};
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      const Dim size = solved(shape[axis]);
      const auto linear = linear_form(size);
      if (!linear) {
        described.sizes->push_back(SizeSpec{size.value()});
        described.least.push_back(0);
        continue;
      }
      Open& open = open_.at(linear->symbol);
      const std::string stem = conventional_axis_name(axis, std::ssize(shape));
      for (std::string name = stem; open.name.empty(); name = fmt::format("{}{}", stem, ++count_)) {
        if (names_.insert(name).second) open.name = name;
      }
      described.sizes->push_back(SizeSpec{linear->factor, open.name, open.bounds.upper});
      described.least.push_back((Dim(linear->factor) * open.bounds.lower).value());
    }
    return described;
  }

  [[nodiscard]] bool knows_all_of(Dim size) const {
    return std::ranges::all_of(size.symbols(), [&](const Atom* x) { return open_.contains(x); });
  }

 private:
  struct Open {
    Dim size;
    /// Among the open sizes of all arguments.
    size_t place = 0;
    Bounds bounds = {.lower = 0};
    std::string name;
  };

  [[nodiscard]] size_t place_of(const Atom* symbol) const { return open_.at(symbol).place; }

  static bool mentions(Dim size, const Atom* symbol) {
    return std::ranges::count(size.symbols(), symbol) > 0;
  }

  void solve(const Atom* symbol, Dim value) {
    for (auto& [other, solution] : solutions_) {
      if (mentions(solution, symbol)) solution = substitute(solution, {{symbol, value}});
    }
    solutions_[symbol] = value;
  }

  Builder& b_;
  std::unordered_map<const Atom*, Open> open_;
  Substitution solutions_;
  std::set<std::string, std::less<>> names_;
  int count_ = 1;
};

/// The values of a function that tell about its sizes.
struct Clues {
  mlir::ValueIds conditions;
  /// JAX passes each symbolic size on to the function that does the work, under its name.
  mlir::ValueIds sizes;
  std::vector<std::string_view> names;
};

Clues clues_in(const mlir::StoredModule& module, const mlir::StoredFunction& function) {
  Clues clues;
  for (const mlir::StoredOp& op : function.body.ops) {
    const auto* target = mlir::find_as<std::string>(op.attributes, "call_target_name");
    if (target && *target == "shape_assertion" && !op.operands.empty() &&
        clues.conditions.size() < kMostAssertions) {
      clues.conditions.push_back(op.operands.front());
    }
    const mlir::StoredFunction* callee = mlir::callee_of(module, op);
    for (size_t i = 0; callee != nullptr && i < op.operands.size(); ++i) {
      if (const auto* name =
              mlir::find_as<std::string>(*callee->argument_attributes[i], "jax.global_constant")) {
        clues.sizes.push_back(op.operands[i]);
        clues.names.push_back(*name);
      }
    }
  }
  return clues;
}

/// Takes the names from what we write ourselves, such as "[N, 32*h, 3]".
void name_as_written(SizeSolver& solver, const Dims& shape, const mlir::Attributes& attributes) {
  const auto* written = mlir::find_as<std::string>(attributes, "tensorferry.shape");
  if (written == nullptr || written->size() < 2 || written->size() > 1024) return;
  const auto sizes = split(std::string_view(*written).substr(1, written->size() - 2), ',');
  for (size_t axis = 0; axis < std::min(sizes.size(), shape.size()); ++axis) {
    const auto factors = split(trim(sizes[axis]), '*');
    if (factors.empty()) continue;
    solver.name(shape[axis], parse_integer(factors.front()).value_or(1), factors.back());
  }
}

std::vector<InputSizes> solve_sizes(const Program& program, const mlir::StoredFunction& function,
                                    const Clues& clues) {
  const Options plain;
  Builder b(std::make_shared<SymbolTable>());
  Import import(plain, b);
  SizeSolver solver(b);
  Operands arguments;
  std::vector<std::optional<Dims>> shapes;
  for (const mlir::ValueId argument : function.body.arguments) {
    const mlir::StoredType& type = *program.module().values[argument];
    std::optional<Dims>& shape = shapes.emplace_back();
    if (type.shape) {
      shape.emplace();
      for (const int64_t size : *type.shape) shape->push_back(size < 0 ? solver.new_size() : size);
    }
    if (!shape || !type.element.held) {
      arguments.push_back(import.fail({}, Refusal("it has no shape")));
      continue;
    }
    const Value x = b.add_input({}, {type.element.dtype(), *shape});
    arguments.push_back(type.element.is_complex() ? Operand::complex(x, x) : x);
  }

  Importer importer(program, import);
  std::vector<SizeRelation> relations;
  for (const Operand& condition : importer.evaluate(function.body, arguments, clues.conditions)) {
    const auto relation = condition.failed() ? std::nullopt : size_relation(condition.parts[0]);
    if (relation && solver.knows_all_of(relation->excess())) relations.push_back(*relation);
  }
  for (const SizeRelation& relation : relations) {
    if (relation.is_equation) solver.learn_zero(relation.excess());
  }
  for (const SizeRelation& relation : relations) {
    if (!relation.is_equation) solver.learn_not_negative(relation.excess());
  }

  const Operands sizes = importer.evaluate(function.body, arguments, clues.sizes);
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto known = sizes[i].failed() ? std::nullopt : known_dims(sizes[i].parts[0]);
    if (known && known->size() == 1) solver.name(known->front(), 1, clues.names[i]);
  }
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (shapes[i]) name_as_written(solver, *shapes[i], *function.argument_attributes[i]);
  }
  std::vector<InputSizes> all;
  for (const auto& shape : shapes) all.push_back(shape ? solver.describe(*shape) : InputSizes());
  return all;
}

}  // namespace

std::vector<InputSizes> input_sizes(const Program& program, const mlir::StoredFunction& function) {
  return catching_refusals(
      [&] { return solve_sizes(program, function, clues_in(program.module(), function)); });
}

}  // namespace tensorferry::stablehlo
