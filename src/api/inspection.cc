// What can be said of a model without taking it to a target.
#include <algorithm>

#include "api/pipeline.h"
#include "api/readers.h"
#include "api/reports.h"
#include "api/writers.h"
#include "import/common/module.h"
#include "import/common/signature_options.h"
#include "passes/lower.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/progress.h"

namespace tensorferry {
namespace {

std::vector<Options> signatures_for_any_target(const Source& source, const Options& options) {
  const Options settled = settle_runtime(options);
  return options_by_signature(source, settled, destination_for(settled));
}

ImportedModule import_for_any_target(const Source& source, const std::vector<Options>& signatures) {
  report_progress("importing", 0.1);
  return import_module(source, signatures, destination_for(signatures.front()));
}

std::string listing_of(Graph graph, const Report& report, const Options& options) {
  if (options.optimize) {
    graph = catching_refusals([&] { return optimize(std::move(graph), options.assume_finite); });
  }
  if (report.obstacles.empty()) return to_string(graph);
  return fmt::format("{}\nthe listing stops there, as {}\n", to_string(graph),
                     ConversionError(report.obstacles).what());
}

SourceMap map_signature(const Source& source, const Report& report, const Plan& plan) {
  const Description description = source.describe();
  SourceMap map{report, description.files.front(), description.checkpoint, description.tags};
  const auto in_runtime = [&](const auto& endpoint) {
    return std::pair(endpoint.name, source.runtime_name(plan, endpoint.tensor));
  };
  std::ranges::transform(plan.inputs, std::back_inserter(map.inputs), in_runtime);
  std::ranges::transform(plan.outputs, std::back_inserter(map.outputs), in_runtime);
  map.encoded_inputs = plan.encoded_inputs;
  for (EncodedInput& input : map.encoded_inputs)
    input.tensor = source.runtime_name(plan, input.tensor);
  return map;
}

}  // namespace

Report inspect(const std::string& model, const Options& options) {
  return watching_sources([&] {
    const auto source = open_source(model, options);
    return joined(
        import_for_any_target(*source, signatures_for_any_target(*source, options)).reports);
  });
}

std::string list_graph(const std::string& model, const Options& options) {
  return watching_sources([&] {
    const auto source = open_source(model, options);
    auto [module, reports, plans] =
        import_for_any_target(*source, signatures_for_any_target(*source, options));
    std::string listing;
    for (size_t i = 0; i < reports.size(); ++i) {
      auto& [key, graph] = module.functions[i];
      if (reports.size() > 1) listing += fmt::format("{}signature {}:\n", i > 0 ? "\n" : "", key);
      listing += listing_of(std::move(graph), reports[i], options);
    }
    return listing;
  });
}

std::vector<SourceMap> map_source(const std::string& model, const Options& options) {
  return watching_sources([&] {
    const auto source = open_source(model, options);
    const auto [module, reports, plans] =
        import_for_any_target(*source, signatures_for_any_target(*source, options));
    std::vector<SourceMap> maps;
    for (size_t i = 0; i < reports.size(); ++i) {
      maps.push_back(map_signature(*source, reports[i], plans[i]));
    }
    return maps;
  });
}

std::vector<Options> split_by_signature(const std::string& model, const Options& options) {
  return watching_sources(
      [&] { return signatures_for_any_target(*open_source(model, options), options); });
}

}  // namespace tensorferry
