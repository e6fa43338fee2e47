#include "import/common/report.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/constants/boxes.h"

namespace tensorferry {
namespace {

/// For the whole report, not counting variables whose elements are all the same.
constexpr int64_t kMostListedElements = int64_t{1} << 20;

/// The element that fills the whole tensor, if there is one.
std::optional<Tensor> sole_element(const Tensor& tensor) {
  if (tensor.size() == 0 || tensor.dtype() == DType::kString) return std::nullopt;
  const size_t width = size_of(tensor.dtype());
  std::string first;
  bool is_uniform = true;
  read_in_runs(tensor, [&](std::string_view run) {
    if (first.empty()) first = run.substr(0, width);
    is_uniform =
        is_uniform && run.starts_with(first) && run.ends_with(run.substr(0, run.size() - width));
  });
  if (!is_uniform) return std::nullopt;
  return Tensor(tensor.dtype(), {}, Bytes(std::move(first)));
}

Elements elements_of(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return tensor.strings();
  if (is_float(tensor.dtype())) return tensor.reals();
  Ints integers = tensor.ints();
  if (tensor.dtype() == DType::kU64) return std::vector<uint64_t>(integers.begin(), integers.end());
  return integers;
}

/// `room` counts down the elements that may still be listed.
std::optional<Elements> listed(const Tensor& tensor, int64_t& room) {
  if (const auto element = sole_element(tensor)) return elements_of(*element);
  if (tensor.size() > room) return std::nullopt;
  room -= tensor.size();
  return elements_of(tensor);
}

/// Gives the variable its start, if the caller has to feed that, and says where it is.
std::string_view settle_start(Variable& variable, const Port& port, bool has_default,
                              int64_t& room) {
  if (!port.default_value) return " that has no saved value";
  if (has_default) return " that defaults to its saved value";
  variable.start = listed(*port.default_value, room);
  return variable.start ? " whose start is under 'state' in the report"
                        : " whose start, too large for the report, is the source's saved value";
}

/// State comes last, and an earlier endpoint may have the same name.
void erase_last_named(std::vector<Endpoint>& endpoints, std::unordered_set<std::string> names) {
  std::ranges::reverse(endpoints);
  std::erase_if(endpoints, [&](const Endpoint& each) { return names.erase(each.name) > 0; });
  std::ranges::reverse(endpoints);
}

}  // namespace

void describe_state(Imported& imported, const Options& options, const Destination& destination) {
  const Graph& graph = imported.graph;
  Report& report = imported.report;
  std::unordered_map<std::string, std::string> outputs;
  for (const Port& port : graph.outputs) outputs[port.variable] = port.name;
  std::unordered_set<std::string> inner_inputs;
  std::unordered_set<std::string> inner_outputs;
  int64_t room = kMostListedElements;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Port& port = graph.inputs[i];
    if (port.variable.empty()) continue;
    const Type& type = graph.main.params[i].type();
    // An obstacle can keep the output from the graph.
    const std::string output =
        imported.plan.state.read_only.contains(port.variable)
            ? ""
            : outputs.try_emplace(port.variable, port.name + "_next").first->second;
    Variable& variable = report.state.emplace_back(port.variable, std::string(name_of(type.dtype)));
    if (port.default_value) {
      variable.shape = port.default_value->shape();
    } else if (is_static(type.shape)) {
      variable.shape = to_ints(type.shape);
    }
    if (destination.keeps_inside != nullptr && destination.keeps_inside(port, options)) {
      inner_inputs.insert(port.name);
      inner_outputs.insert(output);
      continue;
    }
    variable.input = port.name;
    variable.output = output;
    const std::string_view start = settle_start(variable, port, destination.has_defaults, room);
    report.notes.push_back(
        output.empty()
            ? fmt::format("another signature assigns to the variable '{}': it is an extra input{}",
                          port.variable, start)
            : fmt::format("the model assigns to the variable '{}': it is an extra input{}, and its "
                          "new value is the output '{}'",
                          port.variable, start, output));
  }
  if (inner_inputs.empty()) return;
  report.notes.emplace_back(
      "the file keeps its state from call to call, and a new interpreter starts it afresh; "
      "--state inputs makes it inputs and outputs");
  erase_last_named(report.inputs, std::move(inner_inputs));
  erase_last_named(report.outputs, std::move(inner_outputs));
}

}  // namespace tensorferry
