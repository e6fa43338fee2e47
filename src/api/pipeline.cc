// The way of a model: read, import, optimize, legalize, lay out, write.
#include "api/pipeline.h"

#include <algorithm>

#include "api/readers.h"
#include "api/writers.h"
#include "formats/common/c_array.h"
#include "formats/common/output_files.h"
#include "import/common/module.h"
#include "passes/lower.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/progress.h"
#include "xla/xla.h"

namespace tensorferry {
namespace {

Lowering lowering_for(const BackEnd& back_end, const Profile* profile, const Options& options) {
  return {.optimize = options.optimize,
          .assume_finite = options.assume_finite,
          .unroll = options.unroll,
          .weights = weight_format(options),
          .needs_early_shapes = back_end.needs_early_shapes,
          .narrows_integers = profile != nullptr && profile->narrows_integers};
}

/// Tells of the int64 endpoints that the file has as int32.
void report_narrowed(std::vector<Endpoint>& endpoints, const std::vector<Port>& ports,
                     const Values& values, std::vector<std::string>& notes) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (values[i].dtype() != DType::kI32) continue;
    const auto endpoint = std::ranges::find(endpoints, ports[i].name, &Endpoint::name);
    if (endpoint == endpoints.end() || endpoint->dtype != name_of(DType::kI64)) continue;
    endpoint->dtype = name_of(DType::kI32);
    notes.push_back(fmt::format(
        "'{}' is int32 in the file, since the runtime cannot compute in int64", endpoint->name));
  }
}

/// The one signature that the options choose.
struct Chosen {
  Graph graph;
  Report report;
  Plan plan;
};

Chosen import_chosen(const Source& source, const Options& options, const Destination& destination) {
  report_progress("importing", 0.1);
  ImportedModule all = import_module(source, {options}, destination);
  return {std::move(all.module.functions.front().graph), std::move(all.reports.front()),
          std::move(all.plans.front())};
}

Chosen import_for_any_target(const Source& source, const Options& options) {
  const Options settled = settle_runtime(options);
  return import_chosen(source, settled, destination_for(settled));
}

bool patches_for_xla(const Options& options, const std::optional<std::string>& output = {}) {
  return settle_runtime(options, output).to == xla::kTarget;
}

/// The way to one target.
class Compiler {
 public:
  Compiler(const Options& options, const std::optional<std::string>& output)
      : options_(settle_runtime(options, output)),
        back_end_(choose_back_end(options_, output)),
        profile_(profile_for(options_)),
        target_(back_end_.make_target(options_)) {
    if (output) options_.to = back_end_.name;
    if (profile_ != nullptr) target_ = narrow(std::move(target_), *profile_);
  }

  [[nodiscard]] Chosen import(const Source& source) const {
    Destination destination = destination_for(options_);
    destination.rehearse = [this](Graph graph, Report& report, const Options& options) {
      compile(std::move(graph), report, options);
    };
    return import_chosen(source, options_, destination);
  }

  /// Adds to the report's notes. Throws ConversionError with its obstacles and the target's.
  Writer compile(Graph graph, Report& report) const {
    if (profile_ != nullptr && profile_->assumes_finite) {
      report.notes.push_back(fmt::format(
          "{} promises nothing about NaN and infinity, so all values are taken to be finite",
          profile_->title));
    }
    return compile(std::move(graph), report, options_);
  }

 private:
  Writer compile(Graph graph, Report& report, const Options& options) const {
    std::vector<Obstacle>& obstacles = report.obstacles;
    if (obstacles.empty() && graph.outputs.empty()) {
      throw UsageError("the model has no outputs; name some with --outputs");
    }
    report_progress("optimizing", 0.4);
    // Even a graph that is not whole is lowered, so that all obstacles show at once.
    Graph lowered;
    try {
      lowered = catching_refusals([&] {
        return lower(std::move(graph), *target_, lowering_for(back_end_, profile_, options),
                     report.notes);
      });
    } catch (const ConversionError& error) {
      for (const Obstacle& each : error.obstacles()) {
        obstacles.insert(std::ranges::upper_bound(obstacles, each.op, {}, &Obstacle::op), each);
      }
    }
    if (!obstacles.empty()) throw ConversionError(obstacles);
    if (profile_ != nullptr && profile_->narrows_integers) {
      report_narrowed(report.inputs, lowered.inputs, lowered.main.params, report.notes);
      report_narrowed(report.outputs, lowered.outputs, lowered.main.results, report.notes);
    }
    report_progress("writing", 0.7);
    return catching_refusals(
        [&] { return back_end_.export_graph(lowered, options, report.notes); });
  }

  Options options_;
  const BackEnd& back_end_;
  const Profile* profile_;
  std::unique_ptr<Target> target_;
};

Report convert_to_array(const Compiler& compiler, const Source& source, const std::string& output) {
  CArrayFiles files(output, source.describe().files);
  auto [graph, report, plan] = compiler.import(source);
  files.write(compiler.compile(std::move(graph), report));
  report.notes.push_back(fmt::format("'{}' declares the array; load it with tflite::GetModel({})",
                                     files.header_path(), files.identifier()));
  return report;
}

}  // namespace

Report convert(const std::string& model, const std::string& output, const Options& options) {
  return convert_to_file(model, output, options, kLargestMessage);
}

Report convert_to_file(const std::string& model, const std::string& output, const Options& options,
                       int64_t largest_message) {
  return watching_sources([&] {
    if (patches_for_xla(options, output)) {
      return xla::convert(*open_source(model, options), output, options);
    }
    const Compiler compiler(options, output);
    const auto source = open_source(model, options);
    if (is_cpp_source(output)) return convert_to_array(compiler, *source, output);
    OutputFiles files(output, source->describe().files);
    auto [graph, report, plan] = compiler.import(*source);
    compiler.compile(std::move(graph), report)(files.output(largest_message));
    files.commit();
    if (const std::string data = files.data_path(); !data.empty()) {
      report.notes.push_back(
          fmt::format("the weights are in '{}'; keep the two files in one folder", data));
    }
    return report;
  });
}

Report convert_to_sink(const std::string& model, const Options& options, const ByteSink& sink,
                       int64_t largest_message) {
  return watching_sources([&] {
    if (patches_for_xla(options)) {
      throw UsageError("the xla target is a folder; give a path for it");
    }
    const Compiler compiler(options, std::nullopt);
    auto [graph, report, plan] = compiler.import(*open_source(model, options));
    write_to_sink(compiler.compile(std::move(graph), report), sink, largest_message);
    return report;
  });
}

Report check(const std::string& model, const Options& options) {
  return watching_sources([&] {
    if (patches_for_xla(options)) return xla::check(*open_source(model, options), options);
    const Compiler compiler(options, std::nullopt);
    auto [graph, report, plan] = compiler.import(*open_source(model, options));
    try {
      // Weights are read, and their checksums verified, only as they are written.
      const auto discard = [](std::string_view /*bytes*/) {};
      const auto discard_data_file = [&](const FileContent& content) {
        content.write(discard);
        return std::string();
      };
      compiler.compile(std::move(graph), report)({discard, discard_data_file});
    } catch (const ConversionError& error) {
      report.obstacles = error.obstacles();
    }
    return report;
  });
}

Report inspect(const std::string& model, const Options& options) {
  return watching_sources(
      [&] { return import_for_any_target(*open_source(model, options), options).report; });
}

std::string list_graph(const std::string& model, const Options& options) {
  return watching_sources([&] {
    Chosen chosen = import_for_any_target(*open_source(model, options), options);
    if (options.optimize) {
      chosen.graph = catching_refusals(
          [&] { return optimize(std::move(chosen.graph), options.assume_finite); });
    }
    const std::vector<Obstacle>& obstacles = chosen.report.obstacles;
    std::string listing = to_string(chosen.graph);
    if (obstacles.empty()) return listing;
    return fmt::format("{}\nthe listing stops there, as {}\n", listing,
                       ConversionError(obstacles).what());
  });
}

SourceMap map_source(const std::string& model, const Options& options) {
  return watching_sources([&] {
    const auto source = open_source(model, options);
    const Chosen chosen = import_for_any_target(*source, options);
    const Description description = source->describe();
    SourceMap map{chosen.report, description.files.front(), description.checkpoint,
                  description.tags};
    const auto in_runtime = [&](const auto& endpoint) {
      return std::pair(endpoint.name, source->runtime_name(chosen.plan, endpoint.tensor));
    };
    std::ranges::transform(chosen.plan.inputs, std::back_inserter(map.inputs), in_runtime);
    std::ranges::transform(chosen.plan.outputs, std::back_inserter(map.outputs), in_runtime);
    return map;
  });
}

}  // namespace tensorferry
