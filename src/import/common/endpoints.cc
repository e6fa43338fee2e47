#include "import/common/endpoints.h"

#include "import/common/attempt.h"
#include "ir/axes.h"
#include "support/text.h"

namespace tensorferry {
namespace {

/// "" for the bare graph.
std::string choose_signature(const std::vector<std::string>& keys, const Options& options) {
  const auto has = [&](std::string_view key) { return std::ranges::count(keys, key) > 0; };
  std::string wanted = options.signature.empty() ? "serving_default" : options.signature;
  if (has(wanted)) return wanted;
  if (!options.signature.empty()) {
    throw UsageError(fmt::format("the model has no signature '{}'; it has {}{}", wanted,
                                 keys.empty() ? "none" : join(keys), suggestion(wanted, keys)));
  }
  if (keys.size() == 1) return keys.front();
  // A Hub module's.
  if (has("default")) return "default";
  if (keys.empty() || !options.outputs.empty()) return "";
  throw UsageError(fmt::format("choose a signature with --signature: {}", join(keys)));
}

/// "x:0" for "x".
std::string with_result_number(const std::string& name) {
  const size_t colon = name.rfind(':');
  return colon != name.npos && parse_integer(name.substr(colon + 1)) ? name : name + ":0";
}

class Planner {
 public:
  Planner(const Source& source, const Options& options)
      : source_(source),
        plan_(source.endpoints(choose_signature(source.describe().signatures, options), options)) {
    probe_options_.unroll = options.unroll;
    if (!options.outputs.empty()) choose_outputs(options.outputs);
    if (!options.inputs.empty()) choose_inputs(options.inputs);
  }

  [[nodiscard]] const Plan& plan() const { return plan_; }

 private:
  void choose_outputs(const std::vector<std::string>& names) {
    std::vector<PlannedOutput> chosen;
    for (const std::string& name : names) {
      const auto key = std::ranges::find(plan_.outputs, name, &PlannedOutput::name);
      chosen.push_back(key != plan_.outputs.end() ? *key : find(name));
      if (std::ranges::count(chosen, chosen.back().name, &PlannedOutput::name) > 1) {
        throw UsageError(fmt::format("--outputs names '{}' twice", name));
      }
    }
    plan_.outputs = std::move(chosen);
    plan_.effects.clear();
    probe_.reset();
    for (const PlannedOutput& output : plan_.outputs) require_result(output.tensor);
  }

  void choose_inputs(const std::vector<std::string>& names) {
    plan_.spare_inputs = chain(std::exchange(plan_.inputs, {}), plan_.spare_inputs);
    for (const std::string& name : names) {
      const auto key = std::ranges::find(plan_.spare_inputs, name, &PlannedInput::name);
      const auto [full_name, tensor] =
          key != plan_.spare_inputs.end() ? PlannedOutput{name, key->tensor} : find(name);
      if (std::ranges::count(plan_.inputs, tensor, &PlannedInput::tensor) > 0) {
        throw UsageError(fmt::format("--inputs names '{}' twice", name));
      }
      const auto spare = take_spare(tensor);
      plan_.inputs.push_back(spare ? *spare : cut_at(tensor));
      plan_.inputs.back().name = full_name;
    }
  }

  /// Only the import tells how many results a node has.
  void require_result(const std::string& tensor) {
    if (tensor.ends_with(":0")) return;
    const std::string node = tensor.substr(0, tensor.find(':'));
    const auto first = probe().find(node + ":0");
    const auto result = probe().find(tensor);
    if (first != probe().end() && !first->second.failed() && result != probe().end() &&
        result->second.failed() && result->second.failure->origin.name == node) {
      throw UsageError(fmt::format("'{}' has no result {} to convert", node,
                                   tensor.substr(tensor.rfind(':') + 1)));
    }
  }

  std::optional<PlannedInput> take_spare(const std::string& tensor) {
    const auto found = std::ranges::find(plan_.spare_inputs, tensor, &PlannedInput::tensor);
    if (found == plan_.spare_inputs.end()) return std::nullopt;
    PlannedInput input = std::move(*found);
    plan_.spare_inputs.erase(found);
    return input;
  }

  /// Every tensor on the way to the outputs, with all of the model's own inputs fed.
  const Tensors& probe() {
    if (!probe_) {
      probe_plan_ = {plan_.signature, chain(plan_.inputs, plan_.spare_inputs), plan_.outputs};
      probe_.emplace(source_, probe_options_, probe_plan_);
    }
    return probe_->tensors();
  }

  /// A tensor's full name and path. One inside a function may be named by the end of its path.
  PlannedOutput find(const std::string& name) {
    if (const auto found = source_.find_tensor(plan_, name)) return *found;
    if (plan_.outputs.empty()) {
      plan_.outputs = source_.endpoints(plan_.signature, probe_options_).outputs;
    }
    const std::string wanted = with_result_number(name);
    std::vector<std::string> matches;
    std::vector<std::string> known;
    for (const auto& [path, operand] : probe()) {
      if (path == wanted) return {wanted, path};
      if (path.ends_with("/" + wanted)) matches.push_back(path);
      known.push_back(path);
    }
    std::ranges::sort(matches);
    std::ranges::sort(known);
    if (matches.size() == 1) return {wanted, matches.front()};
    if (!matches.empty()) {
      throw UsageError(fmt::format("'{}' can mean {}", name, join_some(matches, 4)));
    }
    throw UsageError(
        fmt::format("the model has no tensor '{}'{}", name, suggestion(wanted, known)));
  }

  PlannedInput cut_at(const std::string& tensor) {
    PlannedInput input{tensor, tensor};
    const auto found = probe().find(tensor);
    if (found != probe().end() && !found->second.parts.empty()) {
      input.type = found->second.type();
      input.sizes = to_size_specs(to_declared_shape(found->second.parts.front().shape()));
    }
    source_.complete_cut(input, plan_, probe());
    if (!input.type.is_known()) {
      throw UsageError(fmt::format(
          "the model does not tell the dtype of '{}'; cut at the tensor after it", tensor));
    }
    return input;
  }

  const Source& source_;
  Plan plan_;
  Plan probe_plan_;
  Options probe_options_;
  std::optional<Attempt> probe_;
};

}  // namespace

Plan plan_endpoints(const Source& source, const Options& options) {
  return Planner(source, options).plan();
}

}  // namespace tensorferry
