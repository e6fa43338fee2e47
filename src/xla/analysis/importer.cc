#include "xla/analysis/importer.h"

#include "formats/tf/data_type.h"
#include "import/common/attempt.h"
#include "import/common/input_shapes.h"
#include "import/common/signature.h"
#include "import/common/variants.h"
#include "import/tf/constants.h"
#include "import/tf/importer.h"
#include "import/tf/patches.h"
#include "import/tf/source.h"
#include "ir/constants/fold.h"
#include "xla/op_table.h"

namespace tensorferry::xla {
namespace {

Values tensors_in(const Operands& operands) {
  Values tensors;
  for (const Operand& x : operands) tensors.push_back(x.is_data() ? x.parts.front() : Value());
  return tensors;
}

Value first_list_in(const Operands& operands) {
  const bool is_list = !operands.empty() && operands[0].kind == Operand::Kind::kList;
  return is_list ? operands[0].parts.front() : Value();
}

/// TensorFlow's translators, each between two calls of the listener.
tf::Registry registry_with(const ImportListener& listener) {
  tf::Registry ops;
  for (const auto& [op, entry] : tf::registry().all()) {
    const auto translate = [&listener, &inner = entry](Builder& b, const tf::SourceNode& source) {
      ImportedNode node{source.def(), tensors_in(source.operands())};
      listener.before(node);
      Operands results = inner.apply(b, source);
      node.results = tensors_in(results);
      node.list_in = first_list_in(source.operands());
      node.list_out = first_list_in(results);
      // Calls, branches and loops only pass lists on.
      node.makes_ragged_list =
          source.op().starts_with("Tensor") && std::ranges::any_of(results, [&](const Operand& x) {
            return x.kind == Operand::Kind::kList && !is_bundle(x) && List(b, x).may_be_ragged();
          });
      listener.after(node);
      return results;
    };
    tf::OpTraits traits = entry.traits;
    traits.partwise = false;  // `apply` sees to that.
    ops.add(op, translate, traits);
  }
  return ops;
}

tf::Signature endpoints_of(const Plan& plan, const tf::Model& model) {
  const Body main(model.graph.nodes);
  tf::Signature signature{plan.signature};
  const auto add = [&](auto& side, const auto& endpoint, DataType dtype) {
    if (model.format == tf::Format::kGraphDef && main.producer(endpoint.tensor) == nullptr) {
      throw UsageError(
          fmt::format("--to xla cannot cut at '{}', inside a function", endpoint.tensor));
    }
    side.push_back({endpoint.name, endpoint.tensor, dtype, main.recorded_shape(endpoint.tensor)});
  };
  for (const auto& input : plan.inputs) add(signature.inputs, input, tf::data_type_for(input.type));
  for (const auto& output : plan.outputs) add(signature.outputs, output, main.dtype(output.tensor));
  return signature;
}

/// The importer adds state to the endpoints and splits complex ones, as other targets need.
void describe_as_in_source(std::vector<Endpoint>& endpoints,
                           const std::vector<tf::SignatureTensor>& tensors) {
  endpoints.resize(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    Endpoint& endpoint = endpoints[i];
    if (tensors[i].dtype != DataType::kInvalid) endpoint.dtype = name_of(tensors[i].dtype);
    if (endpoint.shape && endpoint.dtype.starts_with("complex")) endpoint.shape->pop_back();
  }
}

class Lifter {
 public:
  [[nodiscard]] Builder& builder() { return b_; }

  /// `wires` are the node's operands. `rank` is what this one's must be, if the op says.
  Operand operand(const NodeView& node, const Wires& wires, int64_t position,
                  std::optional<int64_t> rank = {}) {
    require(position < std::ssize(wires), "its operands do not fit its op");
    const Wire& wire = wires[position];
    if (depth_ == 0) current_operand_ = position;
    const std::string key = Edge(wire.edge).tensor();
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    if (const auto computed = recompute(node, wire)) return known_[key] = *computed;

    PartialShape shape = node.shape(position);
    if (!shape && rank) shape.emplace(*rank, -1);
    if (!shape) {
      throw Refusal("the rank of an operand is unknown", "give the inputs' shapes with --shape");
    }
    return known_[key] = add_input(wire, *shape);
  }

  /// The node as a translator sees it, with these operands.
  tf::SourceNode source_node(const NodeDef& node, Operands operands) {
    b_.set_origin(std::make_shared<Origin>(node.op, node.name));
    return {importer_, node, node.name, std::move(operands)};
  }

  Operands translate(const NodeView& node, std::optional<int64_t> first_rank = {}) {
    const tf::OpEntry* entry = tf::registry().find(node.def.op);
    require(entry != nullptr && !entry->traits.writes, "it has no other form");
    const Wires wires = operands_of(node.def);
    Operands operands;
    for (const int64_t i : node.operands()) {
      operands.push_back(operand(node, wires, i, i == 0 ? first_rank : std::nullopt));
    }
    Operands results = entry->apply(b_, source_node(node.def, operands));
    require(std::ranges::all_of(results, &Operand::is_data), "it has no other form");
    return results;
  }

  /// The lifter is spent afterwards.
  Lifted finish(const Operands& results) {
    require(!results.empty(), "it has no other form");
    for (const Operand& result : results) {
      b_.add_output({}, to_pairs(b_, result));
      lifted_.result_types.push_back(tf::data_type_of(result));
    }
    lifted_.graph = b_.finish();
    return std::move(lifted_);
  }

 private:
  /// The tensor on a wire, if it is a small constant or is computed from shapes.
  std::optional<Operand> recompute(const NodeView& reader, const Wire& wire) {
    constexpr int kDeepestArithmetic = 48;
    const NodeDef* node = reader.body.producer(wire.edge);
    if (node == nullptr || reader.facts.endpoints.contains(node)) return std::nullopt;
    const tf::TensorData* constant = constant_value(node);
    const bool is_small = constant != nullptr && element_count(constant->shape) <= kMostKnownDims;
    const bool is_arithmetic = (wire.dtype == DataType::kInt32 || wire.dtype == DataType::kInt64) &&
                               has_property(*node, Property::kSizeArithmetic) &&
                               control_inputs(*node).empty();
    if (!(is_small || is_arithmetic) || depth_ >= kDeepestArithmetic || budget_ == 0) {
      return std::nullopt;
    }
    --budget_;
    ++depth_;
    Operands results;
    try {
      results = translate(reader.at(*node));
    } catch (const Refusal&) {
      results.clear();  // It stays in the graph, and its result is read like any other tensor.
    }
    --depth_;
    const int64_t position = reader.body.position(wire.edge);
    if (position < 0 || position >= std::ssize(results)) return std::nullopt;
    const Operand& result = results[position];
    if (!is_arithmetic) return result;
    // A short list is worth having even if only some of its elements are known.
    const Value x = result.tensor();
    const bool is_list = node->op == "Pack" && always_le(x.size(), kMostKnownDims);
    return is_list || known_dims(x) ? std::optional(result) : std::nullopt;
  }

  Operand add_input(const Wire& wire, const Ints& shape) {
    Dims sizes;
    for (const int64_t size : shape) sizes.push_back(size < 0 ? b_.fresh_size() : Dim(size));
    if (is_complex(wire.dtype)) sizes.emplace_back(2);
    const Value x = b_.add_input({wire.edge}, {tf::element_dtype(wire.dtype), sizes});
    lifted_.inputs.push_back(wire);
    lifted_.operands.push_back(current_operand_);
    return is_complex(wire.dtype) ? from_pairs(b_, x) : x;
  }

  Builder b_{std::make_shared<SymbolTable>()};
  tf::Model no_model_;
  Options no_options_;
  tf::ModelSource source_{no_model_};
  Import import_{no_options_, b_};
  tf::Importer importer_{source_, import_};
  std::map<std::string, Operand> known_;  // By edge.
  Lifted lifted_;
  int depth_ = 0;
  int budget_ = 512;  // How many more nodes may come along.
  int64_t current_operand_ = 0;
};

}  // namespace

const tf::Model* tensorflow_model(const Source& source) {
  const auto* found = dynamic_cast<const tf::ModelSource*>(&source);
  return found != nullptr ? &found->model() : nullptr;
}

ImportedSignature import_endpoints(const tf::Model& model, const Options& options) {
  Imported imported = import_signature(tf::ModelSource(model), options);
  Plan& plan = imported.plan;
  ImportedSignature signature{std::move(imported.graph), std::move(imported.report),
                              endpoints_of(plan, model)};
  signature.report.notes = plan.notes;
  describe_as_in_source(signature.report.inputs, signature.endpoints.inputs);
  describe_as_in_source(signature.report.outputs, signature.endpoints.outputs);
  for (const auto& input : plan.inputs) {
    const SizeSpecs sizes = input.sizes.value_or(SizeSpecs());
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const std::optional<SizeSpec>& size = sizes[axis];
      if (size && !size->symbol.empty() && size->symbol_bound != Bounds::kNoUpper)
        signature.bounded_sizes[size->symbol] |= axis == 0;
    }
  }
  name_open_sizes(plan);
  signature.replay = [options, plan](const tf::Model& other, const ImportListener& listener) {
    const tf::Registry ops = registry_with(listener);
    const Attempt attempt(tf::ModelSource(other, ops), options, plan);
  };
  return signature;
}

bool translation_drops_effect(const NodeDef& node) {
  const tf::OpEntry* entry = tf::registry().find(node.op);
  return entry != nullptr && entry->traits.forwards_failures;
}

Lifted lift(const NodeView& node, std::optional<int64_t> only_result) {
  Lifter lifter;
  const Operands results = lifter.translate(node, operand_rank(node.def));
  return lifter.finish(only_result ? Operands{results.at(*only_result)} : results);
}

Lifted lift_fold(const NodeView& patches, const NodeDef& taps, const NodeDef& image) {
  const int64_t rank = *operand_rank(patches.def);
  Lifter lifter;
  Builder& b = lifter.builder();
  Operand folded = lifter.operand(patches.at(taps), operands_of(taps), 0, rank);
  const Value sizes = lifter.operand(patches.at(image), operands_of(image), 1).tensor();
  const Dims shape = b.dims_of(sizes, {.lower = 0});
  require(std::ssize(shape) == rank, "the shape of the gradient does not fit its patches");
  for (Value& each : folded.parts) {
    each = fold_patches(b, lifter.source_node(patches.def, {}), each, part(shape, 0, rank - 2));
  }
  return lifter.finish({folded});
}

bool holds_numbers(const NodeView& constant, const Ints& numbers) {
  Lifter lifter;
  const Tensor* tensor = lifter.translate(constant).at(0).tensor().constant();
  return tensor != nullptr && tensor->size() == std::ssize(numbers) &&
         std::ranges::equal(tensor->reals(), numbers);
}

}  // namespace tensorferry::xla
