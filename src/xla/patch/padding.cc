#include "ir/builder.h"
#include "passes/passes.h"
#include "support/text.h"
#include "xla/analysis/rows.h"
#include "xla/patch/patch.h"

namespace tensorferry::xla {
namespace {

/// The endpoints on one side that have padded sizes.
struct Side {
  Types types;
  Edges edges;
  DataTypes dtypes;

  [[nodiscard]] Wires wires(const tf::Rewiring& rewiring = {}) const {
    Wires all;
    for (size_t i = 0; i < edges.size(); ++i)
      all.push_back({tf::rewired(rewiring, edges[i]), dtypes[i]});
    return all;
  }
};

class Padder {
 public:
  Padder(const Bodies& bodies, const ImportedSignature& signature, const Dims& sizes)
      : bodies_(bodies), main_(bodies.main()), model_(signature.graph), sizes_(sizes) {
    const auto& inputs = signature.endpoints.inputs;
    const auto& outputs = signature.endpoints.outputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      add(inputs_, model_.main.params.at(i), inputs[i].tensor, inputs[i].dtype);
    }
    for (size_t i = 0; i < model_.outputs.size(); ++i) {
      const Value result = model_.main.results[i];
      if (!has_rows(result.shape(), sizes)) continue;
      require(i < outputs.size(), "the model stores its rows in a variable");
      add(outputs_, result, outputs[i].tensor, main_.dtype(outputs[i].tensor));
    }
  }

  GraphEdit edit() {
    if (outputs_.edges.empty()) return {};
    const NodeDef& call = *main_.producer(outputs_.edges.front());
    if (const Body* function = signature_function(call)) {
      edit_function(call, *function);
      return {{function->name(), edit_}};
    }
    edit_main_graph();
    return {{"", edit_}};
  }

 private:
  void add(Side& side, Value value, const std::string& edge, DataType dtype) const {
    if (!has_rows(value.shape(), sizes_)) return;
    require(value.dtype() != DType::kString, "strings cannot be padded");
    require(dtype != DataType::kInvalid, "the dtype of '{}' is not recorded", edge);
    side.types.push_back(value.type());
    side.edges.push_back(edge);
    side.dtypes.push_back(dtype);
  }

  static int64_t operand_for(const NodeDef& call, const std::string& input) {
    const auto is_input = [&](const std::string& edge) { return Edge(edge).tensor() == input; };
    return std::ranges::count_if(call.inputs, is_input) == 1
               ? std::ranges::find_if(call.inputs, is_input) - call.inputs.begin()
               : -1;
  }

  /// In TF2 a signature is one call, and loading it in Python takes just the function.
  [[nodiscard]] const Body* signature_function(const NodeDef& call) const {
    const Body* callee = bodies_.callee(call);
    const auto is_operand = [&](const std::string& edge) { return operand_for(call, edge) >= 0; };
    const auto is_result = [&](const std::string& edge) { return main_.producer(edge) == &call; };
    const bool is_whole = callee != nullptr &&
                          callee->name().starts_with("__inference_signature_wrapper") &&
                          std::ranges::all_of(inputs_.edges, is_operand) &&
                          std::ranges::all_of(outputs_.edges, is_result);
    return is_whole ? callee : nullptr;
  }

  /// Adds the nodes that `e` has for these new forms of a side's endpoints.
  tf::Rewiring commit(Emitter& e, const Side& side, const Wires& results) {
    tf::Rewiring rewiring;
    Edges needed;
    for (size_t i = 0; i < results.size(); ++i)
      needed.push_back(rewiring[side.edges[i]] = results[i].edge);
    edit_.added = chain(std::move(edit_.added), e.finish(needed));
    return rewiring;
  }

  /// Pads the inputs by repeating the last row, so that the padding is as valid an input as the
  /// rest. A size beyond its bound fails to run. Returns for each input its padded form.
  tf::Rewiring pad(const Body& body) {
    Builder b(model_.symbols);
    for (const Type& type : inputs_.types) {
      Value x = b.add_input({}, type);
      for (int64_t axis = 0; axis < x.rank(); ++axis) {
        const Dim size = x.dim(axis);
        if (!has_rows({size}, sizes_)) continue;
        const int64_t bound = size.bounds().upper;
        // The padding serves an empty input, and the gather gives a size that is fixed even in XLA.
        x = b.gather(b.pad_axis(x, axis, 0, bound - size), b.min(b.iota(bound), max(size - 1, 0)),
                     axis);
      }
      b.add_output({}, x);
    }
    const Graph padding = b.finish();
    Emitter e({.prefix = body.free_prefix("pad"), .in_function = body.is_function()});
    Wires padded = e.write(padding, inputs_.wires(), inputs_.dtypes);
    for (size_t i = 0; i < padded.size(); ++i)
      padded[i] = e.ensure_shape(padded[i], padding.main.results[i]);
    return commit(e, inputs_, padded);
  }

  /// Returns for each output its form without the padding. `padded` tells where it is with that.
  tf::Rewiring unpad(const Body& body, const tf::Rewiring& padded) {
    Builder b(model_.symbols);
    for (const Type& type : inputs_.types) b.add_input({}, type);
    for (const Type& type : outputs_.types) {
      Dims whole = type.shape;
      for (Dim& dim : whole) dim = dim.is_constant() ? dim : b.fresh_size();
      Dims kept = whole;
      for (size_t axis = 0; axis < kept.size(); ++axis) {
        for (const Dim size : sizes_) {
          if (!has_rows({type.shape[axis]}, {size})) continue;
          kept[axis] = floor_div(kept[axis], std::max<int64_t>(size.bounds().upper, 1)) * size;
        }
      }
      b.add_output({}, b.slice(b.add_input({}, {type.dtype, whole}), Dims(kept.size(), 0), kept));
    }
    const Graph slices = b.finish();
    Emitter e({.prefix = body.free_prefix("unpad"), .in_function = body.is_function()});
    const Wires operands = chain(inputs_.wires(), outputs_.wires(padded));
    return commit(e, outputs_, e.write(slices, operands, outputs_.dtypes));
  }

  void edit_function(const NodeDef& call, const Body& body) {
    for (auto& edge : inputs_.edges) edge = body.function()->arguments.at(operand_for(call, edge));
    for (auto& edge : outputs_.edges) edge = body.function()->results.at(Edge(edge).index);
    edit_.inputs = pad(body);
    edit_.results = unpad(body, edit_.inputs);
  }

  /// Other parts of the graph, such as its training ops, must not see the padding. So the padded
  /// rows go through a copy of the nodes between the inputs and the outputs.
  void edit_main_graph() {
    const tf::Rewiring padded = pad(main_);
    const std::string prefix = main_.free_prefix("padded");
    const NodeSet copied = nodes_between();
    const auto in_copy = [&](const std::string& edge) {
      const Edge parts(edge);
      if (!parts.is_control && padded.contains(parts.tensor())) return padded.at(parts.tensor());
      if (!copied.contains(main_.producer(edge))) return edge;
      return parts.is_control ? "^" + prefix + edge.substr(1) : prefix + edge;
    };
    for (const NodeDef& node : main_.nodes()) {
      if (!copied.contains(&node)) continue;
      NewNode& copy = edit_.added.emplace_back(NewNode{prefix + node.name, "", {}, {}, node.name});
      std::ranges::transform(node.inputs, std::back_inserter(copy.inputs), in_copy);
    }
    tf::Rewiring copies;
    for (const std::string& edge : outputs_.edges) copies[edge] = in_copy(edge);
    const tf::Rewiring sliced = unpad(main_, copies);
    for (const Wire& output : outputs_.wires()) {
      const NodeDef& node = *main_.producer(output.edge);
      require(result_types(node).size() == 1 && !padded.contains(output.edge),
              "the output '{}' is not a node of its own, such as an Identity", output.edge);
      if (edit_.removed.contains(node.name)) continue;
      edit_.replace(identity_node(node.name, {sliced.at(output.edge)}, output.dtype, node.name));
    }
  }

  /// The nodes that the padded outputs need, and that read a padded input, however indirectly.
  [[nodiscard]] NodeSet nodes_between() const {
    const NodeSet inputs = main_.producer_set(inputs_.edges);
    const NodeSet needed = walk(main_.producers(outputs_.edges), [&](const NodeDef& node) {
      if (inputs.contains(&node)) return Nodes();
      require(node.op != "Enter" && node.op != "RefEnter", "it has a TF1 loop");
      return main_.producers(node.inputs);
    });
    NodeSet between = walk({inputs.begin(), inputs.end()}, [&](const NodeDef& node) {
      Nodes readers;
      for (const Body::Use& use : main_.uses(node)) {
        if (needed.contains(use.reader)) readers.push_back(use.reader);
      }
      return readers;
    });
    for (const NodeDef* input : inputs) between.erase(input);
    return between;
  }

  const Bodies& bodies_;
  const Body& main_;
  const Graph& model_;
  const Dims& sizes_;
  Side inputs_;
  Side outputs_;
  BodyEdit edit_;
};

}  // namespace

Dims choose_padded_sizes(ImportedSignature& signature) {
  Report& report = signature.report;
  const std::vector<Obstacle> unknown = std::exchange(report.obstacles, {});
  if (signature.bounded_sizes.empty()) return {};
  // A dilated convolution is spelt with ops that shuffle the batch.
  const Graph graph =
      raise_composites(signature.graph, /*assume_finite=*/false, [](Value) { return false; });
  Dims padded;
  for (const auto& [name, is_batch] : signature.bounded_sizes) {
    const Dim size = graph.symbols->named(name);
    const Node* mixer = find_row_mixer(graph, size);
    const std::string padding = fmt::format("padding {} to {}", name, size.bounds().upper);
    if (mixer == nullptr && unknown.empty()) {
      padded.push_back(size);
      report.notes.push_back(padding + " changes no result, so the model pads it and slices back");
      continue;
    }
    Obstacle cause = mixer != nullptr
                         ? Obstacle{mixer->origin->op, "it mixes rows", "", {mixer->origin->name}}
                         : Obstacle{unknown[0].op, "it may mix rows", "", unknown[0].nodes};
    if (is_batch) {
      cause.reason += fmt::format(", so {} could change the result", padding);
      cause.advice = fmt::format(
          "drop the bound of {} from --shape; XLA then masks a bounded batch itself", name);
      report.obstacles.push_back(cause);
    } else {
      report.notes.push_back(
          fmt::format("{} is not padded, but masked by XLA if it is bounded: {} at {}: {}", name,
                      cause.op, join_some(cause.nodes, 1), cause.reason));
    }
  }
  return padded;
}

GraphEdit pad_signature(const Bodies& bodies, const ImportedSignature& signature,
                        const Dims& sizes) {
  return Padder(bodies, signature, sizes).edit();
}

}  // namespace tensorferry::xla
