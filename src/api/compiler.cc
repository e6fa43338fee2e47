#include "api/compiler.h"

#include <algorithm>
#include <utility>

#include "api/quantization.h"
#include "api/reports.h"
#include "import/common/module.h"
#include "import/common/signature_options.h"
#include "passes/lower.h"
#include "support/errors.h"
#include "support/progress.h"

namespace tensorferry {
namespace {

/// Gives the endpoints the dtypes that the file has, and tells of those that were int64.
void report_dtypes(std::vector<Endpoint>& endpoints, const std::vector<Port>& ports,
                   const Values& values, std::vector<std::string>& notes) {
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto endpoint = std::ranges::find(endpoints, ports[i].name, &Endpoint::name);
    if (endpoint == endpoints.end()) continue;
    const std::string was = std::exchange(endpoint->dtype, name_of(values[i].dtype()));
    if (was != name_of(DType::kI64) || values[i].dtype() != DType::kI32) continue;
    notes.push_back(fmt::format(
        "'{}' is int32 in the file, since the runtime cannot compute in int64", endpoint->name));
  }
}

}  // namespace

Compiler::Compiler(const Options& options, const std::optional<std::string>& output,
                   Purpose purpose)
    : options_(settle_runtime(options, output)),
      back_end_(choose_back_end(options_, output)),
      profile_(profile_for(options_)),
      scheme_(quantization_scheme(options_, back_end_.name)) {
  back_end_.make_target(options_);  // It rejects wrong options, before the model is read.
  if (output) options_.to = back_end_.name;
  if (!scheme_) return;
  options_.assume_finite = true;  // Integers hold nothing else.
  if (!options_.ranges.empty()) calibration_ = read_calibration(options_.ranges);
  if (!options_.ranges.empty() || purpose == kToWrite) scheme_->calibration = &calibration_;
}

std::unique_ptr<Target> Compiler::target_for(const Options& options) const {
  std::unique_ptr<Target> target = back_end_.make_target(options);
  return profile_ != nullptr ? narrow(std::move(target), *profile_) : std::move(target);
}

Compiler::Floats Compiler::floats_to_calibrate(const Source& source) const {
  const std::vector<Options> signatures = signatures_of(source);
  auto [imported, reports, plans] = import_module(source, signatures, destination_for(options_));
  if (!reports.front().obstacles.empty()) throw ConversionError(reports.front().obstacles);
  std::unique_ptr<Target> target = target_for(signatures.front());
  Graph graph = catching_refusals(
      [&] { return prepare_for_integers(std::move(imported.functions.front().graph), *target); });
  return {std::move(graph), std::move(target)};
}

std::vector<Options> Compiler::signatures_of(const Source& source) const {
  std::vector<Options> signatures =
      options_by_signature(source, options_, destination_for(options_));
  if (signatures.size() > 1 && options_.runtime == kMicroRuntime) {
    throw UsageError(
        fmt::format("{} runs only the first graph of a file; convert one signature at a time",
                    profile_->title));
  }
  if (signatures.size() > 1 && scheme_) {
    throw UsageError("--quantize takes one signature at a time");
  }
  return signatures;
}

std::vector<std::string> Compiler::files_read(const Source& source) const {
  std::vector<std::string> files = source.describe().files;
  if (!options_.ranges.empty()) files.push_back(options_.ranges);
  return files;
}

Compiled Compiler::compile(const Source& source, std::vector<Options> signatures) const {
  Destination destination = destination_for(options_);
  destination.rehearse = [this](Graph graph, Report& report, Options options) {
    Module module;
    module.functions.push_back({report.signature, make_legal(std::move(graph), report, options)});
    export_file(module, {}, report, options);
  };
  report_progress("importing", 0.1);
  auto [imported, reports, plans] = import_module(source, signatures, destination);
  note_signatures_left_out(reports, source);

  // Even those that will share a file are exported alone, so that each has its own obstacles.
  const bool are_joined = back_end_.joins_signatures && signatures.size() > 1;
  std::vector<Writer> files;
  Module whole;
  for (size_t i = 0; i < signatures.size(); ++i) {
    if (profile_ != nullptr && profile_->assumes_finite) {
      reports[i].notes.push_back(fmt::format(
          "{} promises nothing about NaN and infinity, so all values are taken to be finite",
          profile_->title));
    }
    try {
      Module::Function& function = imported.functions[i];
      function.graph = make_legal(std::move(function.graph), reports[i], signatures[i]);
      Module alone;
      alone.functions.push_back(std::move(function));
      const Metadata metadata =
          are_joined && i > 0 ? Metadata() : source.metadata(plans[i], signatures[i]);
      files.push_back(export_file(alone, metadata, reports[i], signatures[i]));
      if (are_joined) whole.functions.push_back(std::move(alone.functions.front()));
    } catch (const ConversionError& error) {
      reports[i].obstacles = error.obstacles();
    }
  }
  if (files.size() < signatures.size()) {
    files.clear();
  } else if (are_joined) {
    Report repeated;
    files = {export_file(whole, source.metadata(plans.front(), signatures.front()), repeated,
                         signatures.front())};
  }
  return {std::move(reports), std::move(files)};
}

Graph Compiler::make_legal(Graph graph, Report& report, Options& options) const {
  std::vector<Obstacle>& obstacles = report.obstacles;
  if (obstacles.empty() && graph.outputs.empty()) {
    throw UsageError("the model has no outputs; name some with --outputs");
  }
  if (back_end_.prepare_for_text != nullptr)
    back_end_.prepare_for_text(graph, options, report.notes);
  const std::unique_ptr<Target> target = target_for(options);
  const Lowering how{.optimize = options.optimize,
                     .assume_finite = options.assume_finite,
                     .unroll = options.unroll,
                     .weights = weight_format(options),
                     .needs_early_shapes = back_end_.needs_early_shapes,
                     .narrows_integers = profile_ != nullptr && profile_->narrows_integers,
                     .is_quantized = scheme_.has_value()};
  report_progress("optimizing", 0.4);
  // Even a graph that is not whole is lowered, so that all obstacles show at once.
  Graph lowered;
  try {
    lowered = catching_refusals([&] {
      if (scheme_) graph = quantized(std::move(graph), *target, *scheme_, report);
      return lower(std::move(graph), *target, how, report.notes);
    });
  } catch (const ConversionError& error) {
    for (const Obstacle& each : error.obstacles()) {
      obstacles.insert(std::ranges::upper_bound(obstacles, each.op, {}, &Obstacle::op), each);
    }
  }
  if (!obstacles.empty()) throw ConversionError(obstacles);
  if (how.narrows_integers || scheme_) {
    report_dtypes(report.inputs, lowered.inputs, lowered.main.params, report.notes);
    report_dtypes(report.outputs, lowered.outputs, lowered.main.results, report.notes);
  }
  return lowered;
}

Writer Compiler::export_file(const Module& module, const Metadata& metadata, Report& report,
                             const Options& options) const {
  report_progress("writing", 0.7);
  return catching_refusals(
      [&] { return back_end_.export_module(module, metadata, options, report.notes); });
}

}  // namespace tensorferry
