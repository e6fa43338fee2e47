#include "cli/tf2onnx_flags.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <array>
#include <utility>

#include "support/text.h"

namespace tensorferry::cli {
namespace {

constexpr std::string_view kCutAway =
    "only standard ONNX ops are written; 'tensorferry check MODEL' names the tensors to give "
    "--inputs or --outputs to cut the others away";

constexpr auto kLackingFlags = std::to_array<std::pair<const char*, std::string_view>>({
    {"--custom-ops", kCutAway},
    {"--extra_opset", kCutAway},
    {"--load_op_libraries", kCutAway},
    {"--target", "drop it; for a runtime that lacks an op, try another --opset, or --unroll"},
    {"--continue_on_error", "'tensorferry check MODEL' lists every obstacle at once"},
    {"--debug", "'tensorferry inspect MODEL --graph' lists the graph, and --verify finds errors"},
    {"--output_frozen_graph", "nothing is frozen; 'tensorferry inspect MODEL --graph' lists it"},
});

/// Splits "x:0[1,-1,3],y:0" into the inputs x:0 and y:0, and the shape of the first.
void split_inputs(Options& options) {
  for (const std::string& list : std::exchange(options.inputs, {})) {
    for (std::string_view rest = list; !rest.empty();) {
      size_t end = std::min(rest.find_first_of(",["), rest.size());
      const std::string& name = options.inputs.emplace_back(trim(rest.substr(0, end)));
      if (rest.substr(end).starts_with('[')) {
        const size_t close = rest.find(']', end);
        if (close == std::string_view::npos) {
          throw UsageError(fmt::format("--inputs: the shape of '{}' has no closing ']'", name));
        }
        options.shapes.push_back(fmt::format("{}={}", name, rest.substr(end, close + 1 - end)));
        end = close + 1;
      }
      rest.remove_prefix(end + (rest.substr(end).starts_with(',') ? 1 : 0));
    }
  }
}

auto is_node(const std::string& node) {
  return [&node](const std::string& name) { return name == node || name == node + ":0"; };
}

}  // namespace

void Tf2onnxFlags::add_to(CLI::App& convert) {
  const auto hide = [](CLI::Option* option) { return option->group("")->allow_extra_args(false); };
  hide(convert.add_option("--saved-model,--graphdef,--input,--checkpoint,--keras,--tflite,--tfjs",
                          models_));
  hide(convert.add_option("--signature_def", arguments_.options.signature));
  hide(convert.add_option("--concrete_function", arguments_.concrete_function));
  hide(convert.add_option("--use_default", use_default_))->delimiter(',');
  hide(convert.add_option("--ignore_default", ignore_default_))->delimiter(',');
  hide(convert.add_flag("--large_model", large_model_));
  hide(convert.add_flag("-v,--verbose,--fold_const"));
  for (const auto& lacking : kLackingFlags) {
    const auto explain = [&lacking](const std::string& /*value*/) {
      throw UsageError(fmt::format("there is no {}: {}", lacking.first, lacking.second));
    };
    hide(convert.add_option_function<std::string>(lacking.first, explain))->expected(0, 1);
  }
}

void Tf2onnxFlags::apply() {
  Options& options = arguments_.options;
  if (!models_.empty()) {
    if (models_.size() > 1 || !arguments_.model.empty()) throw UsageError("give one model only");
    arguments_.model = models_.front();
    if (options.to.empty() && options.runtime.empty()) options.to = "onnx";
  }
  if (large_model_ && arguments_.output.ends_with(".zip")) {
    throw UsageError(
        "--large_model: large weights go to a file beside the result, not into a zip; end its name "
        "in .onnx");
  }
  split_inputs(options);
  // A placeholder keeps its default unless it is among the inputs.
  for (const std::string& node : use_default_) std::erase_if(options.inputs, is_node(node));
  for (const std::string& node : ignore_default_) {
    if (std::ranges::none_of(options.inputs, is_node(node))) options.inputs.push_back(node);
  }
}

}  // namespace tensorferry::cli
