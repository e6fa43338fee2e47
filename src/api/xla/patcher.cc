#include "api/xla/patcher.h"

#include <ranges>

#include "api/xla/splice.h"
#include "export/xla/faults.h"
#include "export/xla/kernels.h"
#include "export/xla/rules.h"
#include "formats/tf/op_defs.h"
#include "import/tf/edge.h"
#include "import/tf/lifting/stock_gradient.h"
#include "ir/axes.h"
#include "passes/passes.h"

namespace tensorferry {
namespace {

using Kind = Finding::Kind;
using When = xla::Fault::When;
using Names = std::set<std::string, std::less<>>;

/// The inputs of a graph whose elements decide the size of one of its tensors.
Ints inputs_that_set_sizes(const Graph& graph) {
  std::set<const Atom*> in_shapes;
  for (const Node* node : graph.main.nodes) {
    for (const Value result : node->results()) {
      for (const Dim size : result.shape())
        in_shapes.insert(size.symbols().begin(), size.symbols().end());
    }
  }
  std::set<const Node*> setters;
  for (const Node* node : std::views::reverse(graph.main.nodes)) {
    const bool sets_size =
        node->op == Op::kBind && std::ranges::any_of(node->attrs.dims("symbols"), [&](Dim symbol) {
          return in_shapes.contains(symbol.as_atom());
        });
    if (!sets_size && !setters.contains(node)) continue;
    for (const Value input : node->inputs) setters.insert(input.node);
  }
  Ints inputs = axis_range(0, std::ssize(graph.inputs));
  std::erase_if(inputs, [&](int64_t i) { return !setters.contains(graph.main.params[i].node); });
  return inputs;
}

/// Whether its translation passes operands on, and drops what the op is there for.
bool is_dropped_by_import(std::string_view op) {
  const tf::OpEntry* entry = tf::registry().find(op);
  return op == "CheckNumericsV2" || (entry != nullptr && entry->traits.forwards_failures);
}

/// Throws Refusal.
void legalize_for_xla(tf::Lifted& lifted) {
  try {
    lifted.graph = legalize(std::move(lifted.graph), *xla::make_target());
  } catch (const ConversionError& error) {
    throw Refusal(error.obstacles().front().reason);
  }
}

class BodyPatcher {
 public:
  BodyPatcher(tf::Body body, const tf::GraphDef& graph, const tf::Sightings& sightings,
              Names endpoints, std::vector<Finding>& findings)
      : body_(std::move(body)),
        graph_(graph),
        endpoints_(std::move(endpoints)),
        around_{body_, sightings, endpoints_},
        findings_(findings) {
    for (const tf::NodeDef& node : body_.nodes()) replace_stock_gradient(node);
    for (const tf::NodeDef& node : body_.nodes()) {
      if (!splicer_.is_gone(node) && graph_.library.find(node.op) == nullptr) examine(node);
    }
  }

  [[nodiscard]] const tf::Body& body() const { return body_; }
  [[nodiscard]] const Splicer& splicer() const { return splicer_; }

 private:
  void replace_stock_gradient(const tf::NodeDef& node) {
    constexpr std::string_view kWhy =
        "it ends TensorFlow's gradient of patches, which fails on bounded sizes and large images";
    try {
      std::optional<tf::Lifted> lifted = lift_stock_gradient(around_, node);
      if (!lifted) return;
      legalize_for_xla(*lifted);
      splicer_.replace(node, *lifted);
      splicer_.sweep_behind(node, tf::is_stock_gradient_op);
      report(Kind::kRewritten, node, kWhy);
    } catch (const Refusal& refusal) {
      report(Kind::kAtRisk, node, fmt::format("{}, and {}", kWhy, refusal.what()),
             refusal.advice());
    }
  }

  void examine(const tf::NodeDef& node) {
    if (tf::find_op_def(node.op) == nullptr) {
      return report(Kind::kUnchecked, node, "it is not one of TensorFlow's own ops");
    }
    const std::optional<std::string> missing = xla::missing_kernel(node);
    const xla::Fault* fault = xla::fault_of(node);
    if (missing || (fault != nullptr && may_meet(*fault, node))) {
      const std::string why = missing.value_or(fault != nullptr ? std::string(fault->why) : "");
      try {
        if (rewrite(node, fault, missing.has_value())) return report(Kind::kRewritten, node, why);
      } catch (const Refusal& refusal) {
        if (missing)
          return report(Kind::kRefused, node, why, "run it outside the compiled function");
        if (fault->when != When::kComputesSize) {
          report(Kind::kAtRisk, node, fmt::format("{}, and {}", why, refusal.what()),
                 refusal.advice());
        }
      }
    }
    check_constants(node, xla::constant_operands(node.op));
  }

  /// Most nodes have fixed shapes, and need not be lifted to tell.
  [[nodiscard]] bool may_meet(const xla::Fault& fault, const tf::NodeDef& node) const {
    if (fault.when == When::kAlways || fault.when == When::kComputesSize) return true;
    return std::ranges::any_of(axis_range(0, std::ssize(tf::data_inputs(node))), [&](int64_t i) {
      const tf::PartialShape shape = around_.shape_of(node, i);
      return !shape || contains(*shape, -1);
    });
  }

  /// Whether it had to. Throws Refusal.
  bool rewrite(const tf::NodeDef& node, const xla::Fault* fault, bool lacks_kernel) {
    require(!lacks_kernel || !is_dropped_by_import(node.op), "it has no other form");
    tf::Lifter lifter(around_);
    tf::Lifted lifted =
        lifter.finish(lifter.translate(node, fault != nullptr ? fault->rank : std::nullopt));
    if (!lacks_kernel && !xla::meets(*fault, lifted.graph)) return false;
    require(lacks_kernel || fault->when != When::kBeyondRepair, "it has no other form");
    require(node.find("_gradient_op_type") == nullptr, "it has a gradient of its own");
    require(!lacks_kernel || std::ranges::count(chain(lifted.input_types, lifted.result_types),
                                                tf::DataType::kString) == 0,
            "XLA has no strings");
    legalize_for_xla(lifted);
    // XLA's own slices take sizes that it learns only as it runs, and a gather does not.
    const Ints settings = pick(lifted.operands, inputs_that_set_sizes(lifted.graph));
    if (!lacks_kernel && fault->when == When::kAlongOpenSize && !settings.empty()) return false;
    require(lacks_kernel || fault->when == When::kAlways || !reads_inputs(node, settings),
            "its settings are known only at run time");
    splicer_.replace(node, lifted);
    check_constants(node, settings);
    return true;
  }

  /// As far as the import saw. Negative operands count from the end.
  [[nodiscard]] tf::Dependence dependence_of(const tf::NodeDef& node, int64_t operand) const {
    const auto seen = around_.sightings.find(&node);
    const int64_t count =
        seen != around_.sightings.end() ? std::ssize(seen->second.dependences) : 0;
    if (operand < -count || operand >= count) return tf::Dependence::kShapes;
    return seen->second.dependences[operand < 0 ? operand + count : operand];
  }

  [[nodiscard]] bool reads_inputs(const tf::NodeDef& node, const Ints& operands) const {
    return std::ranges::any_of(operands, [&](int64_t operand) {
      return dependence_of(node, operand) != tf::Dependence::kShapes;
    });
  }

  void check_constants(const tf::NodeDef& node, const Ints& operands) {
    for (const int64_t operand : operands) {
      const std::string demand =
          operand < 0 ? "its last operand must be a constant for XLA"
                      : fmt::format("its operand {} must be a constant for XLA", operand);
      if (dependence_of(node, operand) == tf::Dependence::kData) {
        report(
            Kind::kRefused, node, demand + ", but depends on data",
            "compute it from shapes and constants, or run this op outside the compiled function");
      } else if (reads_inputs(node, {operand})) {
        report(Kind::kRecompiles, node, demand + ", but comes from an input");
      }
    }
  }

  void report(Kind kind, const tf::NodeDef& node, std::string_view reason,
              std::string advice = {}) {
    findings_.push_back({kind, &node, std::string(reason), std::move(advice)});
  }

  tf::Body body_;
  const tf::GraphDef& graph_;
  Names endpoints_;
  tf::Surroundings around_;
  Splicer splicer_{around_};
  std::vector<Finding>& findings_;
};

using Patchers = std::map<std::string, BodyPatcher, std::less<>>;

std::set<const tf::NodeDef*> needed_nodes(const Patchers& patchers, const Names& fed,
                                          const std::vector<std::string>& outputs) {
  std::set<const tf::NodeDef*> needed;
  std::vector<std::pair<const BodyPatcher*, const tf::NodeDef*>> pending;
  const auto need = [&](const BodyPatcher& patcher, const std::vector<std::string>& edges) {
    for (const std::string& edge : edges) {
      const tf::NodeDef* node = patcher.body().producer(edge);
      if (node == nullptr || (patcher.body().function() == nullptr && fed.contains(node->name)))
        continue;
      if (needed.insert(node).second) pending.emplace_back(&patcher, node);
    }
  };
  const auto need_function = [&](const std::string& name) {
    const auto callee = patchers.find(name);
    if (callee == patchers.end() || name.empty()) return;
    const tf::FunctionDef& function = *callee->second.body().function();
    need(callee->second, chain(function.results, function.control_results));
  };
  need(patchers.at(""), outputs);
  while (!pending.empty()) {
    const auto [patcher, node] = pending.back();
    pending.pop_back();
    need(*patcher, patcher->splicer().inputs_of(*node));
    need_function(node->op);
    for (const auto& [name, attr] : node->attrs) std::ranges::for_each(attr.strings, need_function);
  }
  return needed;
}

Names nodes_of(const std::vector<std::string>& tensors) {
  Names names;
  for (const std::string& tensor : tensors) names.emplace(tf::Edge(tensor).node);
  return names;
}

}  // namespace

XlaPatch patch_for_xla(const tf::GraphDef& graph, const tf::Sightings& sightings,
                       const std::vector<std::string>& inputs,
                       const std::vector<std::string>& outputs) {
  XlaPatch patch;
  Patchers patchers;
  patchers.try_emplace("", tf::Body(graph), graph, sightings, nodes_of(chain(inputs, outputs)),
                       patch.findings);
  for (const std::string& name : graph.library.names()) {
    patchers.try_emplace(name, tf::Body(*graph.library.find(name)), graph, sightings, Names(),
                         patch.findings);
  }
  for (const auto& [name, patcher] : patchers) {
    tf::BodyEdit edit = patcher.splicer().edit();
    if (!edit.removed.empty()) patch.edit[name] = std::move(edit);
  }
  patch.needed = needed_nodes(patchers, nodes_of(inputs), outputs);
  return patch;
}

}  // namespace tensorferry
