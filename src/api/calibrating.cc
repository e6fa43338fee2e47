#include "api/calibrating.h"

#include <deque>
#include <filesystem>

#include "api/compiler.h"
#include "api/readers.h"
#include "api/reports.h"
#include "formats/common/json.h"
#include "formats/common/output_files.h"
#include "ir/families/spatial.h"
#include "passes/lower.h"
#include "passes/quantize/probes.h"
#include "passes/quantize/ranges.h"
#include "passes/quantize/weights.h"
#include "support/errors.h"
#include "support/files.h"

namespace tensorferry {
namespace {

using quantizer::Layer;
using quantizer::Placement;

Json activation_json(const quantizer::Activation& activation, const Placement& placement) {
  const auto grid = quantizer::fixed_grid(activation, DType::kI8);
  const int group = placement.group_of(activation.observed);
  return {{"name", activation.name},
          {"group", group == quantizer::kNoIndex ? Json() : Json(group)},
          {"fixed", grid ? Json{grid->range().low, grid->range().high} : Json()},
          {"reader", activation.reader == Op::kCount ? Json() : Json(name_of(activation.reader))},
          {"is_masked", activation.is_masked},
          {"neighbours", activation.neighbours}};
}

/// A padding that varies with the size is taken to be even. Only statistics depend on it.
Json window_json(const Layer& layer) {
  Json axes = Json::array();
  for (const WindowAxis& axis : layer.node->op == Op::kConv ? window_of(*layer.node) : Window()) {
    const auto cells = [&](Dim padding, int64_t odd) {
      return padding.is_constant() ? std::max<int64_t>(padding.value(), 0)
                                   : (axis.extent() - 1 + odd) / 2;
    };
    axes.push_back({axis.kernel, axis.stride, axis.rate, cells(axis.low, 0), cells(axis.high, 1)});
  }
  return axes;
}

Json layer_json(const Layer& layer, const Placement& placement, const Target& target) {
  const bool is_as_trained =
      placement.is_trained(layer) && quantizer::as_trained(layer, layer.weights().reals());
  return {{"name", layer.name},
          {"source", quantizer::source_name(*layer.node)},
          {"checksum", quantizer::checksum_of(layer)},
          {"input", placement.activation_of(layer.node->input(0))},
          {"output", placement.activation_of(layer.result)},
          {"is_free", layer.node->op != Op::kConvTranspose && !layer.is_shared && !is_as_trained},
          {"groups", layer.groups()},
          {"window", window_json(layer)},
          {"largest", target.largest_weight(*layer.node)}};
}

void write_onnx(Graph graph, const std::filesystem::path& path, const Options& given) {
  Options options{.to = "onnx", .allow_extensions = given.allow_extensions};
  const BackEnd& back_end = choose_back_end(options, std::nullopt);
  std::vector<std::string> notes;
  back_end.prepare_for_text(graph, options, notes);
  Module module;
  module.functions.push_back({"", lower(std::move(graph), *back_end.make_target(options),
                                        {.assume_finite = true}, notes)});
  std::deque<OutputFiles> files;
  files.emplace_back(path.string(), std::vector<std::string>());
  back_end.export_module(module, {}, options, notes)(files.front().output(kLargestMessage));
  OutputFiles::commit_all(files);
}

}  // namespace

Options require_quantizable(const std::string& model, const std::optional<std::string>& output,
                            const std::string& data, Options options) {
  if (std::error_code absent; output && std::filesystem::equivalent(*output, data, absent)) {
    throw UsageError(fmt::format("the output '{}' is the file of the samples", *output));
  }
  options.ranges.clear();
  options = Compiler(options, output, Compiler::kToCheck).options();
  if (options.to.empty()) options.to = "onnx";
  std::vector<Obstacle> obstacles = all_obstacles(check(model, options));
  if (!obstacles.empty()) throw ConversionError(std::move(obstacles));
  return options;
}

std::string write_probes(const std::string& model, const Options& options,
                         const std::string& folder) {
  return watching_sources([&] {
    const Compiler compiler(options, std::nullopt, Compiler::kToCheck);
    const Compiler::Floats floats = compiler.floats_to_calibrate(*open_source(model, options));
    const Placement placement = quantizer::place(floats.graph, *floats.target);
    const std::filesystem::path base = folder;
    catching_refusals([&] {
      write_onnx(observer(floats.graph, placement), base / "observer.onnx", options);
      write_onnx(simulator(floats.graph, placement), base / "simulator.onnx", options);
      if (placement.layers.empty()) return;
      write_onnx(weight_holder(floats.graph, placement), base / "weights.onnx", options);
    });
    Json layout{{"activations", Json::array()}, {"layers", Json::array()}};
    for (const quantizer::Activation& activation : placement.activations) {
      layout["activations"].push_back(activation_json(activation, placement));
    }
    for (const Layer& layer : placement.layers) {
      layout["layers"].push_back(layer_json(layer, placement, *floats.target));
    }
    return layout.dump();
  });
}

}  // namespace tensorferry
