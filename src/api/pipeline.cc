// The way of a model: read, import, optimize, legalize, lay out, write.
#include <algorithm>
#include <cctype>
#include <filesystem>

#include "export/onnx/onnx.h"
#include "import/tf/import.h"
#include "passes/passes.h"
#include "support/errors.h"
#include "support/files.h"

namespace tensorferry {
namespace {

namespace fs = std::filesystem;

void require_known_target(const Options& options, const std::optional<std::string>& output) {
  if (options.to == "onnx") return;
  if (!options.to.empty()) {
    throw UsageError(fmt::format("there is no target '{}'; the targets are: onnx", options.to));
  }
  if (!output) return;
  std::string extension = fs::path(*output).extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  if (extension != ".onnx") {
    throw UsageError(fmt::format(
        "cannot tell the target from '{}'; end the name in .onnx, or pass --to onnx", *output));
  }
}

void protect_source(const tf::Model& model, const std::string& output) {
  for (const std::string& file : model.files) {
    if (std::error_code absent; fs::equivalent(file, output, absent)) {
      throw UsageError(fmt::format("the output '{}' is a file of the model itself", output));
    }
  }
}

Graph optimize(const Graph& graph) {
  return find_gates(fuse_into_weights(raise_composites(graph)));
}

Graph lower(Graph graph, const Target& target, const Options& options) {
  if (!options.optimize) return legalize(std::move(graph), target);
  return legalize(place_transposes(legalize(optimize(graph), target)), target);
}

}  // namespace

Report convert(const std::string& model, const std::string& output, const Options& options) {
  require_known_target(options, output);
  const auto target = onnx::make_target(options.opset);
  const tf::Model source = tf::read_model(model, options.tags);
  protect_source(source, output);
  auto [graph, report] = tf::import_model(source, options);
  if (!report.obstacles.empty()) throw ConversionError(report.obstacles);
  const onnx::Model result =
      onnx::export_graph(lower(std::move(graph), *target, options), options.opset, report.notes);
  AtomicFile file(output);
  onnx::write_model(result, [&](std::string_view bytes) { file.write(bytes); });
  file.commit();
  return report;
}

Report check(const std::string& model, const Options& options) {
  require_known_target(options, std::nullopt);
  const auto target = onnx::make_target(options.opset);
  auto [graph, report] = tf::import_model(tf::read_model(model, options.tags), options);
  if (!report.obstacles.empty()) return report;
  try {
    const onnx::Model result =
        onnx::export_graph(lower(std::move(graph), *target, options), options.opset, report.notes);
    // Weights are read, and their checksums verified, only as they are written.
    onnx::write_model(result, [](std::string_view /*bytes*/) {});
  } catch (const ConversionError& error) {
    report.obstacles = error.obstacles();
  }
  return report;
}

Report inspect(const std::string& model, const Options& options) {
  return tf::import_model(tf::read_model(model, options.tags), options).report;
}

std::string list_graph(const std::string& model, const Options& options) {
  const auto [graph, report] = tf::import_model(tf::read_model(model, options.tags), options);
  if (!report.obstacles.empty()) throw ConversionError(report.obstacles);
  return options.optimize ? to_string(optimize(graph)) : to_string(graph);
}

}  // namespace tensorferry
