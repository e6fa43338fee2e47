#include "import/tf/importer.h"

#include <algorithm>

#include "formats/tf/op_defs.h"
#include "import/common/traced_node.h"
#include "import/tf/edge.h"
#include "import/tf/frame.h"
#include "import/tf/image_sniffing.h"

namespace tensorferry::tf {
namespace {

/// For a tensor inside a function, "^call" of the main graph's call that computes it.
std::string outer_edge(const GraphDef& graph, const std::string& fetch) {
  const auto call = std::ranges::find_if(graph.nodes, [&](const NodeDef& node) {
    return fetch.starts_with(node.name + "/") && (node.find("f") || graph.library.find(node.op));
  });
  return call == graph.nodes.end() ? fetch : "^" + call->name;
}

bool must_compile(const NodeDef& call) {
  const AttrValue* attr = call.find("_XlaMustCompile");
  return attr != nullptr && attr->ints == Ints{1};
}

/// An optimizer writes to several TF1 variables. As handles, they reach it unread.
void keep_references(const NodeDef& def, Operands& operands) {
  const OpDef* signature = find_op_def(def.op);
  for (size_t i = 1; signature != nullptr && i < operands.size(); ++i) {
    const bool is_written = i < signature->inputs.size() && signature->inputs[i].is_reference;
    if (is_written && operands[i].kind == Operand::Kind::kReference) {
      operands[i].kind = Operand::Kind::kResource;
    }
  }
}

}  // namespace

Operands Importer::run(const std::vector<std::string>& fetches) {
  if (fetches.empty()) return {};
  std::vector<std::string> edges;
  Frame frame(*this, model().graph.nodes, "");
  for (const std::string& fetch : fetches) {
    edges.push_back(frame.has_node(Edge(fetch).node) ? fetch : outer_edge(model().graph, fetch));
  }
  Operands results = frame.fetch(edges);
  for (size_t i = 0, position = 0; i < fetches.size(); ++i) {
    if (edges[i] != fetches[i]) {
      results.insert(results.begin() + position, import_.computed(fetches[i]));
    }
    if (!fetches[i].starts_with('^')) ++position;
  }
  return results;
}

Operands Importer::call(std::string_view function, const Operands& arguments,
                        const std::string& caller_path) {
  const FunctionDef* def = model().graph.library.find(function);
  require(def != nullptr, "it calls '{}', a function that the model lacks", function);
  require(def->arguments.size() == arguments.size(), "'{}' takes {} arguments, not {}", function,
          def->arguments.size(), arguments.size());
  const Nesting nesting = import_.enter_call();
  Frame frame(*this, def->nodes, caller_path + "/");
  for (size_t i = 0; i < arguments.size(); ++i)
    frame.bind_argument(def->arguments[i], arguments[i]);
  std::vector<std::string> fetches = def->results;
  for (const std::string& node : def->control_results) fetches.push_back("^" + node);

  const auto origin = import_.builder().origin();
  Operands results = frame.fetch(fetches);
  import_.builder().set_origin(origin);
  return results;
}

Operands Importer::translate(const NodeDef& def, const std::string& path, Operands operands,
                             const std::vector<std::string>& operand_names) {
  // TF1 passes an array on as a float, which it calls its flow.
  if (def.op.starts_with("TensorArray") && def.op != "TensorArrayV3" && !operands.empty()) {
    operands.back().content = Operand::Content::kHandle;
  }
  // Any other op may be a function of the library.
  const OpEntry* entry = source_.ops().find(def.op);
  const NodeRun run{.origin = {def.op, def.name},
                    .forwards_failures = entry == nullptr || entry->traits.forwards_failures,
                    .writes = entry == nullptr || entry->traits.writes};
  if (run.writes) keep_references(def, operands);
  constexpr int kLoopCost = 4;
  import_.count(&def, run.origin, path, operands.size(), def.find("body") ? kLoopCost : 1);
  TracedNode traced(import_, &def, run.origin, path, operands, operand_names);
  const auto apply = [&](const Operands& ready) {
    std::optional<Nesting> compiling;
    if (must_compile(def)) compiling.emplace(compiled_depth_);
    if (const Value known = sniffed(import_.builder(), def, ready)) return Operands{known};
    if (entry != nullptr) return entry->apply(import_.builder(), {*this, def, path, ready});
    require(model().graph.library.find(def.op) != nullptr, "this op is not supported");
    return call(def.op, ready, path);
  };
  Operands results = import_.run_node(run, std::move(operands), operand_names, apply);
  traced.finish(results);
  return results;
}

}  // namespace tensorferry::tf
