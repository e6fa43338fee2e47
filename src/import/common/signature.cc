#include "import/common/signature.h"

#include <algorithm>

#include "import/common/attempt.h"
#include "import/common/decoding.h"
#include "import/common/encoded_inputs.h"
#include "import/common/endpoints.h"
#include "import/common/fixed_sizes.h"
#include "import/common/input_shapes.h"
#include "import/common/text_support.h"
#include "ir/axes.h"
#include "support/limits.h"
#include "support/text.h"

namespace tensorferry {
namespace {

/// Moves the spare inputs with these tensors into the plan. Whether there were any.
bool adopt_inputs(Plan& plan, const std::set<std::string>& tensors) {
  const auto is_missing = [&](const PlannedInput& input) { return tensors.contains(input.tensor); };
  std::ranges::copy_if(plan.spare_inputs, std::back_inserter(plan.inputs), is_missing);
  return std::erase_if(plan.spare_inputs, is_missing) > 0;
}

/// Adds to the plan's state what the attempt changed. Whether any of that was new.
bool adopt_state(StatePlan& state, Attempt& attempt) {
  const StatePlan before = state;
  state.open_axes.merge(attempt.resized_axes());
  const std::set<std::string> known(state.variables.begin(), state.variables.end());
  for (const std::string& key : attempt.changed_state()) {
    if (!known.contains(key)) state.variables.push_back(key);
  }
  return state != before;
}

void require_endpoints(const std::vector<std::string>& wanted,
                       const std::vector<Endpoint>& endpoints, std::string_view flag) {
  std::vector<std::string> names;
  for (const Endpoint& endpoint : endpoints) names.push_back(endpoint.name);
  for (const std::string& name : wanted) {
    if (std::ranges::count(names, name) + std::ranges::count(names, name + ":0") == 0) {
      throw UsageError(fmt::format("{}: '{}' is not one of {}", flag, name, join(names)));
    }
  }
}

void import_into(Imported& imported, const Source& source, const Options& options,
                 const Destination& destination, StatePlan* shared) {
  Plan plan = plan_endpoints(source, options);
  plan.notes = chain(source.describe().notes, plan.notes);
  plan.loops_may_remain = destination.loops_may_remain;
  if (shared != nullptr) plan.state = *shared;
  if (destination.starts_behind_decoders) start_behind_decoders(plan, source, options);
  apply_shape_options(plan, options);
  Report& report = imported.report;
  report.signature = plan.signature;

  // Each step can open a branch that calls for another, but real models need only a few.
  constexpr int kMostSteps = 64;
  for (int step = 0; step < kMostSteps; ++step) {
    settle_ranks(plan, source);
    Plan named = plan;
    name_open_sizes(named);
    if (!destination.fixes_sizes.empty()) fix_open_sizes(named, destination.fixes_sizes);
    std::optional<Attempt> attempt(std::in_place, source, options, named);
    if (adopt_inputs(plan, attempt->missing_for_outputs())) continue;
    if (adopt_state(plan.state, *attempt)) continue;
    if (shared != nullptr) {
      *shared = plan.state;
      named.state = attempt->own_state();
      attempt.emplace(source, options, named);
    } else if (!plan.state.variables.empty()) {
      named.state.variables = attempt->needed_state();
      attempt.emplace(source, options, named);
    }
    if (adopt_inputs(plan, attempt->missing_for_state())) continue;

    plan.state = named.state;
    const Report bare = report;
    report.layers = source.layers(attempt->tensors());
    imported.graph = attempt->finish(report, imported.cuts);
    if (withhold_text_nodes(plan, imported.graph, options, destination)) {
      report = bare;
      continue;
    }
    if (!remove_stand_ins(imported.graph) && report.obstacles.empty()) {
      report.obstacles.push_back({"(input)", "the model both decodes an input and reads its bytes",
                                  "start behind both with --inputs"});
    }
    report.notes = chain(notes_on_decoding(plan), report.notes);
    require_endpoints(options.inputs_as_nchw, report.inputs, "--inputs-as-nchw");
    require_endpoints(options.outputs_as_nchw, report.outputs, "--outputs-as-nchw");
    require_endpoints(options.inputs_as_nhwc, report.inputs, "--inputs-as-nhwc");
    require_endpoints(options.outputs_as_nhwc, report.outputs, "--outputs-as-nhwc");
    imported.plan = std::move(plan);
    return;
  }
  stop_at_limit(
      "(model)", "",
      fmt::format("more than {} of its variables each decide whether the next changes", kMostSteps),
      "pass the state in and out of the model as tensors");
}

}  // namespace

Imported import_signature(const Source& source, const Options& options,
                          const Destination& destination, StatePlan* shared) {
  Imported imported;
  Report& report = imported.report;
  const Description description = source.describe();
  report.format = description.format;
  report.signatures = description.signatures;
  try {
    import_into(imported, source, options, destination, shared);
  } catch (const ConversionError& past_a_limit) {
    imported.graph = Builder(std::make_shared<SymbolTable>()).finish();
    report.obstacles = past_a_limit.obstacles();
  }
  return imported;
}

}  // namespace tensorferry
