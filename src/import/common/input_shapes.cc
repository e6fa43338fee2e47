#include "import/common/input_shapes.h"

#include <cctype>

#include "import/common/attempt.h"
#include "import/common/plain_ranks.h"
#include "ir/axes.h"
#include "support/text.h"

namespace tensorferry {
namespace {

constexpr int64_t kHighestTriedRank = 6;
constexpr size_t kFewInputs = 8;

std::string show_model_shape(const SizeSpecs& sizes) {
  const auto show = [](const std::optional<SizeSpec>& size) -> std::string {
    if (!size) return "?";
    if (size->symbol.empty()) return std::to_string(size->number);
    const std::string factor = size->number == 1 ? "" : fmt::format("{}*", size->number);
    const bool is_bounded = size->symbol_bound != Bounds::kNoUpper;
    return factor + size->symbol +
           (is_bounded ? "<=" + (Dim(size->number) * size->symbol_bound).str() : "");
  };
  return "[" + join_shown(sizes, show) + "]";
}

PlannedInput& input_named(Plan& plan, const std::string& name, const std::string& flag) {
  auto& unnamed_means = plan.inputs.empty() ? plan.spare_inputs : plan.inputs;
  if (name.empty() && unnamed_means.size() == 1) return unnamed_means.front();
  std::vector<std::string> names;
  for (auto* inputs : {&plan.inputs, &plan.spare_inputs}) {
    for (PlannedInput& input : *inputs) {
      if (input.name == name || input.name == name + ":0") return input;
      if (inputs == &unnamed_means) names.push_back(input.name);
    }
  }
  if (name.empty()) {
    throw UsageError(fmt::format("--shape {}: say which input it is for, as NAME={}; they are {}",
                                 flag, flag, join(names)));
  }
  throw UsageError(fmt::format("--shape {}: the model has no input '{}'; its inputs are {}{}", flag,
                               name, join(names), suggestion(name, names)));
}

/// What the --shape flags and the model together say about one name.
struct SymbolFacts {
  int64_t bound = Bounds::kNoUpper;
  std::optional<int64_t> value;
};

bool is_named(const std::optional<SizeSpec>& size) { return size && !size->symbol.empty(); }

/// The sizes of all inputs that have a name.
std::vector<SizeSpec*> named_sizes(Plan& plan) {
  std::vector<SizeSpec*> named;
  for (auto* inputs : {&plan.inputs, &plan.spare_inputs}) {
    for (PlannedInput& input : *inputs) {
      if (!input.sizes) continue;
      for (std::optional<SizeSpec>& size : *input.sizes) {
        if (is_named(size)) named.push_back(&*size);
      }
    }
  }
  return named;
}

/// What the model's symbol in `declared` must be for that size to be `given`, if anything fits.
std::optional<SizeSpec> solve_for_symbol(const SizeSpec& declared, SizeSpec given) {
  if (given.number % declared.number != 0) return std::nullopt;
  given.number /= declared.number;
  if (given.number > declared.symbol_bound) return std::nullopt;
  if (is_named(given) && declared.symbol_bound != Bounds::kNoUpper) {
    given.symbol_bound = std::min(given.symbol_bound, declared.symbol_bound / given.number);
  }
  return given;
}

/// A size that the model names is one size wherever it stands, so --shape fixes or renames it on
/// every input. A number wins over a name.
void replace_model_symbols(Plan& plan, const Options& options) {
  std::map<std::string, SizeSpec> replacements;
  for (const std::string& flag : options.shapes) {
    const ShapeSpec spec = parse_shape_spec(flag);
    const SizeSpecs declared = input_named(plan, spec.input, flag).sizes.value_or(SizeSpecs());
    for (size_t i = 0; i < std::min(declared.size(), spec.sizes.size()); ++i) {
      if (!is_named(declared[i]) || !spec.sizes[i]) continue;
      const auto solution = solve_for_symbol(*declared[i], *spec.sizes[i]);
      if (!solution) continue;
      SizeSpec& chosen = replacements.try_emplace(declared[i]->symbol, *solution).first->second;
      if (is_named(chosen) && !is_named(solution)) chosen = *solution;
    }
  }
  for (SizeSpec* size : named_sizes(plan)) {
    if (!replacements.contains(size->symbol)) continue;
    const int64_t factor = size->number;
    *size = replacements.at(size->symbol);
    size->number = (Dim(factor) * size->number).value();
  }
}

bool merge_size(std::optional<SizeSpec>& size, const SizeSpec& given,
                std::map<std::string, SymbolFacts>& symbols) {
  // The model's own name has been replaced by now, if `given` fits it.
  if (is_named(size)) return is_named(given) && size->number == given.number;
  if (given.symbol.empty())
    return std::exchange(size, given).value_or(given).number == given.number;
  SymbolFacts& facts = symbols[given.symbol];
  facts.bound = std::min(facts.bound, given.symbol_bound);
  if (size) {
    const int64_t value = size->number / given.number;
    if (value * given.number != size->number || facts.value.value_or(value) != value) return false;
    facts.value = value;
  }
  size = given;
  return facts.value.value_or(0) <= facts.bound;
}

std::string example_shape(const PlannedInput& input, int64_t rank) {
  const auto axis_name = [&](int64_t axis) { return conventional_axis_name(axis, rank); };
  return fmt::format("{}={}", input.name, join_shown(axis_range(0, rank), axis_name, ","));
}

/// For each of these inputs, the ranks with which the fewest nodes are refused. All are tried at
/// once, and a node counts for an input if it depends on none of the others.
std::vector<Ints> fitting_ranks(Plan plan, const Ints& unknown, const Source& source) {
  const Options plain;
  std::vector<Ints> ranks(unknown.size());
  std::vector<size_t> fewest(unknown.size(), std::numeric_limits<size_t>::max());
  for (int64_t rank = 0; rank <= kHighestTriedRank; ++rank) {
    for (const int64_t input : unknown) {
      plan.inputs[input].sizes = SizeSpecs(rank);
      plan.inputs[input].is_guess = true;
    }
    std::map<int, size_t> refused = Attempt(source, plain, plan).refusals_by_guess();
    for (size_t i = 0; i < unknown.size(); ++i) {
      const size_t count =
          refused[static_cast<int>(unknown[i])] + (unknown.size() == 1 ? refused[Guess::kNone] : 0);
      if (count < fewest[i]) ranks[i].clear();
      if (count <= fewest[i]) ranks[i].push_back(rank);
      fewest[i] = std::min(fewest[i], count);
    }
  }
  return ranks;
}

void advise_shape(PlannedInput& input, const Ints& ranks) {
  input.likely_shape =
      example_shape(input, std::max<int64_t>(ranks.front(), contains(ranks, 2) ? 2 : 1));
  input.shape_advice = "pass its shape, such as --shape " + input.likely_shape;
  if (ranks.front() == 0) {
    input.shape_advice += ", or --shape " + example_shape(input, 0) + " for a scalar";
  }
}

/// Tries the unknown ranks once. Whether that settled any.
bool settle_some_ranks(Plan& plan, const Source& source) {
  Ints unknown;
  for (int64_t i = 0; i < std::ssize(plan.inputs); ++i) {
    if (!plan.inputs[i].sizes) unknown.push_back(i);
  }
  if (unknown.empty()) return false;
  const std::vector<Ints> ranks = fitting_ranks(plan, unknown, source);
  bool learnt = false;
  Ints possible_scalars;
  for (size_t i = 0; i < unknown.size(); ++i) {
    PlannedInput& input = plan.inputs[unknown[i]];
    advise_shape(input, ranks[i]);
    // Alike advice makes one obstacle of them.
    if (i >= kFewInputs) input.shape_advice = "pass the shape of each with --shape";
    if (ranks[i].size() == 1) {
      input.sizes = SizeSpecs(ranks[i].front());
      learnt = true;
    } else if (input.may_be_scalar && ranks[i].front() == 0) {
      possible_scalars.push_back(unknown[i]);
    }
  }
  for (size_t i = 0; !learnt && i < std::min(unknown.size(), kFewInputs); ++i) {
    learnt = take_plain_rank(plan, unknown[i], ranks[i], source);
  }
  if (learnt || possible_scalars.empty()) return learnt;
  // The last few are taken one at a time, since each may settle the others.
  for (size_t i = std::min(possible_scalars.size() - 1, kFewInputs); i < possible_scalars.size();
       ++i) {
    PlannedInput& input = plan.inputs[possible_scalars[i]];
    input.sizes.emplace();
    plan.notes.push_back(fmt::format(
        "this old graph gives '{}' an empty shape, read as a scalar; if not, pass --shape",
        input.name));
  }
  return true;
}

}  // namespace

std::string identifier_for(std::string name) {
  if (name.ends_with(":0")) name.resize(name.size() - 2);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name.empty() || std::isdigit(name.front()) != 0 ? "_" + name : name;
}

void apply_shape_options(Plan& plan, const Options& options) {
  std::map<std::string, SymbolFacts> symbols;
  std::set<PlannedInput*> shaped;
  replace_model_symbols(plan, options);
  for (const std::string& flag : options.shapes) {
    const ShapeSpec spec = parse_shape_spec(flag);
    PlannedInput& input = input_named(plan, spec.input, flag);
    if (!shaped.insert(&input).second) {
      throw UsageError(fmt::format("--shape is given twice for '{}'", input.name));
    }
    const SizeSpecs declared = input.sizes.value_or(SizeSpecs(spec.sizes.size()));
    input.sizes = declared;
    bool fits = declared.size() == spec.sizes.size();
    for (size_t i = 0; fits && i < declared.size(); ++i) {
      fits = !spec.sizes[i] || merge_size((*input.sizes)[i], *spec.sizes[i], symbols);
    }
    if (!fits) {
      throw UsageError(fmt::format("--shape {} contradicts the model, in which '{}' has shape {}",
                                   flag, input.name, show_model_shape(declared)));
    }
  }
  for (SizeSpec* size : named_sizes(plan)) {
    const SymbolFacts& facts = symbols[size->symbol];
    size->symbol_bound = std::min(size->symbol_bound, facts.bound);
    if (facts.value) *size = SizeSpec{(Dim(size->number) * *facts.value).value()};
  }
  for (const auto& [name, facts] : symbols) {
    if (facts.value)
      plan.notes.push_back(fmt::format("the model fixes {} at {}", name, *facts.value));
  }
}

void settle_ranks(Plan& plan, const Source& source) {
  // One input's rank can settle another's, so go round until nothing is learnt.
  constexpr int kMostRounds = 32;
  int round = 0;
  while (round < kMostRounds && settle_some_ranks(plan, source)) ++round;
}

void name_open_sizes(Plan& plan) {
  std::set<std::string> taken;
  int64_t dynamic_inputs = 0;
  for (const PlannedInput& input : plan.inputs) {
    bool is_dynamic = false;
    for (const auto& size : input.sizes.value_or(SizeSpecs())) {
      if (size) taken.insert(size->symbol);
      is_dynamic = is_dynamic || !size || !size->symbol.empty();
    }
    dynamic_inputs += is_dynamic ? 1 : 0;
  }
  for (PlannedInput& input : plan.inputs) {
    if (!input.sizes) continue;
    SizeSpecs& sizes = *input.sizes;
    const int64_t rank = std::ssize(sizes);
    const bool channels_first =
        rank >= 4 && sizes[1] && sizes[1]->symbol.empty() && !sizes[2] && !sizes.back();
    // Two inputs' batches need not be equal, so they may not share a name.
    const std::string prefix = dynamic_inputs > 1 ? identifier_for(input.name) + "_" : "";
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (sizes[axis]) continue;
      std::string name = prefix + conventional_axis_name(axis, rank, channels_first);
      while (!taken.insert(name).second) name += "_";
      sizes[axis] = SizeSpec{1, name};
    }
  }
}

}  // namespace tensorferry
