#include "import/tf/import.h"

#include <algorithm>

#include "import/tf/attempt.h"
#include "import/tf/endpoints.h"
#include "import/tf/input_shapes.h"
#include "support/text.h"

namespace tensorferry::tf {
namespace {

std::string format_name(Format format) {
  if (format == Format::kSavedModel) return "saved_model";
  if (format == Format::kTfjs) return "tfjs";
  return format == Format::kGraphDef ? "graphdef" : "checkpoint";
}

/// Moves the spare inputs that the outputs need into the plan. Whether there were any.
bool adopt_missing_inputs(Plan& plan, const Attempt& attempt) {
  const size_t before = plan.inputs.size();
  std::erase_if(plan.spare_inputs, [&](const PlannedInput& input) {
    if (attempt.misses(input)) plan.inputs.push_back(input);
    return attempt.misses(input);
  });
  return plan.inputs.size() > before;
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

void import_into(Imported& imported, const Model& model, const Options& options,
                 const Registry& ops) {
  Plan plan = plan_endpoints(model, ops, options);
  plan.notes.insert(plan.notes.begin(), model.notes.begin(), model.notes.end());
  apply_shape_options(plan, options);
  Report& report = imported.report;
  report.signature = plan.signature;

  while (true) {
    settle_ranks(plan, model, ops);
    Plan named = plan;
    name_open_sizes(named);
    Attempt attempt(model, ops, options, named);
    if (adopt_missing_inputs(plan, attempt)) continue;
    // A variable that becomes an input can open branches that assign to others.
    const size_t known_state = plan.state.size();
    for (const std::string& key : attempt.changed_state()) {
      if (std::ranges::count(plan.state, key) == 0) plan.state.push_back(key);
    }
    if (plan.state.size() > known_state) continue;

    imported.graph = attempt.finish(report);
    require_endpoints(options.inputs_as_nchw, report.inputs, "--inputs-as-nchw");
    require_endpoints(options.outputs_as_nchw, report.outputs, "--outputs-as-nchw");
    imported.plan = std::move(plan);
    return;
  }
}

}  // namespace

Imported import_model(const Model& model, const Options& options, const Registry& ops) {
  Imported imported;
  Report& report = imported.report;
  report.format = format_name(model.format);
  for (const Signature& signature : model.signatures) report.signatures.push_back(signature.key);
  try {
    import_into(imported, model, options, ops);
  } catch (const ConversionError& past_a_limit) {
    imported.graph = Builder(std::make_shared<SymbolTable>()).finish();
    report.obstacles = past_a_limit.obstacles();
  }
  return imported;
}

}  // namespace tensorferry::tf
