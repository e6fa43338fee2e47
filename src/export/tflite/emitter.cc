#include "export/tflite/emitter.h"

#include <algorithm>
#include <set>

#include "export/tflite/initial_sizes.h"
#include "export/tflite/model_passes.h"
#include "export/tflite/rules.h"
#include "export/tflite/short_images.h"
#include "ir/axes.h"
#include "ir/op_info.h"
#include "support/errors.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::tflite {
namespace {

DType storage_of(DType dtype) {
  return dtype == DType::kF64 || dtype == DType::kU64 ? DType::kI64 : dtype;
}

}  // namespace

Emitter::Emitter(const Graph& graph, const Options& options)
    : graph_(graph), options_(options), initial_sizes_(initial_sizes(graph)) {
  model_.description = "tensorferry " + std::string(version());
  model_.subgraphs.emplace_back();
  find_labels();
}

Model Emitter::run(std::vector<std::string>& notes) {
  ObstacleList obstacles;
  try {
    emit_inputs(notes);
    for (const Promise& promise : promises_of(graph_)) {
      const Id input = scopes_.front().graph.inputs[promise.input];
      checks_.push_back(fail_unless_zero(breach_of(promise, input)));
    }
    emit_nodes(graph_.main);
    emit_outputs();
    check_image_sizes();
  } catch (const Refusal& refusal) {
    obstacles.add(origin_.op, origin_.name, refusal);
  }
  obstacles.throw_if_any();
  Subgraph& main = model_.subgraphs.front() = std::move(scopes_.front().graph);
  main.name = "main";
  tidy(main, model_.tensors, checks_);
  StoredForms stored(model_);
  if (profile_.before_fusing != nullptr) profile_.before_fusing(model_);
  if (profile_.is_litert() && mixes_signs(model_)) sign_bytes(model_);
  use_integer_kernels(model_, stored, profile_);
  const auto origins = [this](const Operator& op) { return origin_of(op); };
  if (!options_.quantize.empty()) report_floats(model_, profile_, origins, notes);
  if (profile_.after_fusing != nullptr) profile_.after_fusing(model_, options_);
  settle_small_weights(model_, stored);
  keep_inside(model_, variables_);
  if (profile_.is_litert()) protect_aliased_tensors(model_);
  require_kernels(profile_, model_, origins);
  if (profile_.advise != nullptr) profile_.advise(model_, notes);
  return std::move(model_);
}

/// Tensors that a pass over the operators has added have none of their own.
Origin Emitter::origin_of(const Operator& op) const {
  for (const Id id : chain(op.outputs, op.inputs)) {
    if (id != kAbsent && id < std::ssize(origins_)) return origins_[id];
  }
  return {"(model)", ""};
}

void Emitter::emit_inputs(std::vector<std::string>& notes) {
  for (size_t i = 0; i < graph_.inputs.size(); ++i) {
    const Value param = graph_.main.params[i];
    origin_ = {"(input)", graph_.inputs[i].name};
    const Port& port = graph_.inputs[i];
    const bool is_inner = stays_inside(port, options_);
    const Id input = is_inner ? new_tensor(param.type()) : declare(param.type());
    scopes_.front().graph.inputs.push_back(input);
    model_.tensors[input].name = origin_.name;
    model_.tensors[input].quantization = label_for(param);
    learn_shape(param.shape(), input);
    define(param, bitcast(input, storage_of(param.dtype())));
    if (is_inner) {
      const Id start = labelled(constant(*port.default_value), label(input));
      variables_[port.variable] = {.start = start, .old_value = input};
    } else if (port.default_value && port.variable.empty()) {
      notes.push_back(
          fmt::format("TFLite has no default values, so input '{}' must be fed", origin_.name));
    }
  }
}

void Emitter::emit_outputs() {
  const bool may_lose_sizes = can_slide_over_nothing(graph_.main);
  for (size_t i = 0; i < graph_.outputs.size(); ++i) {
    const Value result = graph_.main.results[i];
    origin_ = {"(output)", graph_.outputs[i].name};
    if (const auto inner = variables_.find(graph_.outputs[i].variable); inner != variables_.end()) {
      add_result(as_next(inner->second, result));
      inner->second.new_value = scopes_.front().graph.outputs.back();
      continue;
    }
    const bool is_image =
        result.rank() > 2 && !is_static(result.shape()) && !result.is(Op::kReshape);
    const Id x = may_lose_sizes && is_image ? copy(id(result), result.shape()) : id(result);
    add_result(bitcast(x, result.dtype()));
    // An operator may have typed its result in other words, but the caller should see these.
    TensorInfo output = model_.tensors[declare(result.type())];
    output.name = origin_.name;
    output.quantization = label(scopes_.front().graph.outputs.back());
    model_.tensors[scopes_.front().graph.outputs.back()] = std::move(output);
  }
  const auto is_inner = [&](const Port& output) { return variables_.contains(output.variable); };
  if (options_.signatures.empty() && !variables_.empty() &&
      std::ranges::all_of(graph_.outputs, is_inner)) {
    throw Refusal("the model only updates its state, so the file would have no output",
                  "pass --state inputs");
  }
}

/// Where it can, it reads the last pixel of the smallest image, which takes no size arithmetic.
void Emitter::check_image_sizes() {
  origin_ = {"(input)", "image is large enough"};
  std::vector<SizeDemand> demands = size_demands_in(graph_.main);
  for (const Value image : graph_.main.params) {
    Id corner = id(image);
    for (int64_t axis = 1; axis + 1 < image.rank(); ++axis) {
      const auto demand = std::ranges::find_if(
          demands, [&](const SizeDemand& each) { return each.is_met_by_axis(image, axis); });
      if (demand == demands.end()) continue;
      Type cut = type(corner);
      cut.shape[axis] = 1;
      corner = op(Builtin::kGather, {corner, vector({demand->least - 1})}, cut,
                  {{GatherSlot::kAxis, field(axis)}});
      demands.erase(demand);
    }
    if (corner != id(image)) checks_.push_back(corner);
  }
  Dim shortfall = 0;
  for (const SizeDemand& demand : demands) shortfall = max(shortfall, 1 - demand.positions);
  if (shortfall != 0) checks_.push_back(fail_unless_zero(vector({shortfall})));
}

/// The next call reads the variable as this one did, so a size that is fixed must not change.
Id Emitter::as_next(const InnerVariable& variable, Value result) {
  const Dims shape = type(variable.old_value).shape;
  const auto refuse_change = [&] {
    throw Refusal(fmt::format("the variable changes its shape from {} to {}",
                              to_string(Type{result.dtype(), shape}), to_string(result.type())),
                  "keep its shape in the model, or make it an input and an output there");
  };
  if (std::ssize(shape) != result.rank()) refuse_change();
  Dims changes;
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    if (!shape[axis].is_constant() || shape[axis] == result.dim(axis)) continue;
    if (never_equal(shape[axis], result.dim(axis))) refuse_change();
    changes.push_back(result.dim(axis) - shape[axis]);
  }
  if (!changes.empty()) checks_.push_back(fail_unless_zero(vector(changes)));
  const Id next = labelled(id(result), label(variable.old_value));
  return is_static(shape) ? reshape(next, shape) : next;
}

void Emitter::emit_nodes(const Region& region) {
  for (const Node* node : region.nodes) {
    if (node->is(Trait::kLiteral)) continue;
    origin_ = *node->origin;
    const Rule& rule = *find_rule(node->op);
    const Ids results = rule.emit != nullptr
                            ? rule.emit(*this, *node)
                            : Ids{op(rule.builtin, ids(node->inputs), node->type())};
    for (const Value result : node->results()) define(result, results.at(result.index));
  }
}

/// Whether the runtime may compute this tensor as it prepares the subgraph at hand.
bool Emitter::is_known_early(Id id) {
  Scope& scope = scopes_.back();
  const auto is_early = [&](Id input) {
    return input == kAbsent || model_.tensors[input].data || scope.early.contains(input);
  };
  while (scope.operators_seen < scope.graph.operators.size()) {
    const Operator& op = scope.graph.operators[scope.operators_seen++];
    if (op.builtin == Builtin::kShape || std::ranges::all_of(op.inputs, is_early)) {
      scope.early.insert(op.outputs.begin(), op.outputs.end());
    }
  }
  return is_early(id);
}

/// Each output must be a tensor of its own, which an operator of this subgraph writes.
void Emitter::add_result(Id id) {
  auto& ports = scopes_.back().ports;
  const Ids& inputs = scopes_.back().graph.inputs;
  if (ports.empty()) ports.insert(inputs.begin(), inputs.end());
  if (profile_.is_litert() && is_in_region() && type(id).dtype != DType::kString &&
      is_known_early(id)) {
    // IF frees such a result twice. A reshape of it would be known as early, but a choice is not.
    const Id flat = reshape(id, {product(type(id).shape)});
    const Id yes = constant(Tensor::of_ints(DType::kBool, {}, {1}));
    id = reshape(op(Builtin::kSelect, {yes, flat, flat}, type(flat)), type(id).shape);
  } else if (model_.tensors[id].data || scope_of_[id] != scopes_.size() - 1 || ports.contains(id)) {
    id = copy(id, type(id).shape);
  }
  ports.insert(id);
  scopes_.back().graph.outputs.push_back(id);
}

Subgraph Emitter::subgraph(const Region& region) {
  const Origin origin = origin_;
  scopes_.emplace_back().graph.name = origin.name;
  enter_region();
  for (const Value param : region.params) {
    define(param, scopes_.back().graph.inputs.emplace_back(new_tensor(param.type())));
  }
  emit_nodes(region);
  origin_ = origin;
  for (const Value result : region.results) add_result(id(result));
  Subgraph graph = std::move(scopes_.back().graph);
  leave_region();
  scopes_.pop_back();
  tidy(graph, model_.tensors);
  return graph;
}

bool Emitter::has_written(Builtin builtin) const {
  const auto& operators = scopes_.back().graph.operators;
  return std::ranges::find(operators, builtin, &Operator::builtin) != operators.end();
}

Ids Emitter::captures(const Subgraph& subgraph) const {
  std::set<Id> outer;
  for (const Operator& op : subgraph.operators) {
    for (const Id input : op.inputs) {
      if (input != kAbsent && !model_.tensors[input].data && scope_of_[input] < scopes_.size()) {
        outer.insert(input);
      }
    }
  }
  return {outer.begin(), outer.end()};
}

int32_t Emitter::add_subgraph(Subgraph subgraph) {
  // TensorFlow's own reader turns down two subgraphs of one name.
  subgraph.name += fmt::format(":{}", model_.subgraphs.size());
  model_.subgraphs.push_back(std::move(subgraph));
  return static_cast<int32_t>(model_.subgraphs.size()) - 1;
}

Id Emitter::declare(const Type& type) {
  const auto id = static_cast<Id>(types_.size());
  TensorInfo info{fmt::format("{}:{}", origin_.name, id), type.dtype};
  for (const Dim size : type.shape) {
    info.shape.push_back(size.is_constant() ? size.value() : initial_size(size, initial_sizes_));
    info.signature.push_back(size.is_constant() ? size.value() : -1);
  }
  model_.tensors.push_back(std::move(info));
  types_.push_back(type);
  origins_.push_back(origin_);
  scope_of_.push_back(scopes_.size() - 1);
  return id;
}

Id Emitter::new_tensor(const Type& type) { return declare({storage_of(type.dtype), type.shape}); }

void Emitter::define(Value value, Id id) {
  ids_[value] = id;
  learn_shape(value.shape(), id);
}

Id Emitter::id(Value value) {
  if (value.is(Op::kDims)) return cast(indices(value), value.dtype());
  if (const Tensor* tensor = value.constant()) return labelled(constant(*tensor), label_for(value));
  return ids_.at(value);
}

Ids Emitter::ids(const Values& values) {
  Ids found;
  for (const Value value : values) found.push_back(id(value));
  return found;
}

Id Emitter::indices(Value value) {
  if (value.is(Op::kDims)) return sizes(value.shape(), value.as<DimsAttrs>().elements);
  if (value.is(Op::kIota)) return range(value.dim(0));
  if (value.is(Op::kCast) && value.input(0).dtype() == DType::kI32) return id(value.input(0));
  if (const Tensor* tensor = value.constant()) {
    return constant(Tensor::of_ints(DType::kI32, tensor->shape(), tensor->ints()));
  }
  return cast(id(value), DType::kI32);
}

Id Emitter::op(Builtin builtin, Ids inputs, const Type& result, OperatorOptions options) {
  return op_with_results(builtin, std::move(inputs), {result}, std::move(options)).front();
}

Ids Emitter::op_with_results(Builtin builtin, Ids inputs, const Types& results,
                             OperatorOptions options) {
  Operator added{builtin, std::move(inputs), {}, std::move(options)};
  for (const Type& result : results) added.outputs.push_back(new_tensor(result));
  share_label(added);
  return scopes_.back().graph.operators.emplace_back(std::move(added)).outputs;
}

Id Emitter::constant(const Tensor& tensor) {
  const auto [entry, is_new] = constants_.try_emplace(tensor);
  if (is_new) {
    entry->second = new_tensor({tensor.dtype(), to_dims(tensor.shape())});
    model_.tensors.back().data = tensor;
  }
  return entry->second;
}

Id Emitter::weights(Value value, const Ints& perm) {
  const Id source = id(value);
  const std::optional<Tensor> tensor = model_.tensors[source].data;
  if (!tensor) {
    return op(Builtin::kTranspose, {source, fixed_sizes(perm)},
              {value.dtype(), pick(value.shape(), perm)});
  }
  const auto [entry, is_new] = weights_.try_emplace({source, perm});
  if (is_new) {
    const Tensor moved = Tensor::deferred({Op::kTranspose,
                                           TransposeAttrs{.perm = perm},
                                           {*tensor},
                                           tensor->dtype(),
                                           pick(tensor->shape(), perm)});
    Quantization q = label(source);
    if (q.is_per_axis()) q.axis = inverse_permutation(perm)[q.axis];
    entry->second = value.is(Op::kDequantize) ? small_weights(moved, q) : constant(moved);
  }
  return entry->second;
}

Id Emitter::bitcast(Id x, DType dtype) {
  if (type(x).dtype == dtype) return x;
  const Id result = declare({dtype, type(x).shape});
  scopes_.back().graph.operators.push_back({Builtin::kBitcast, {x}, {result}});
  return result;
}

Id Emitter::cast(Id x, DType dtype) {
  if (dtype == DType::kU64) dtype = DType::kI64;
  if (type(x).dtype == dtype) return x;
  if (const auto narrow = widened_.find(x); narrow != widened_.end()) {
    return cast(narrow->second, dtype);
  }
  const Id result = declare({dtype, type(x).shape});
  scopes_.back().graph.operators.push_back({Builtin::kCast, {x}, {result}});
  if (dtype == DType::kI64 && type(x).dtype == DType::kI32) widened_[result] = x;
  return bitcast(result, storage_of(dtype));
}

Id Emitter::fail_unless_zero(Id integers) {
  return op(Builtin::kGather, {vector({0}), integers}, type(integers));
}

Id Emitter::reshape(Id x, const Dims& shape) { return type(x).shape == shape ? x : copy(x, shape); }

Id Emitter::copy(Id x, const Dims& shape) {
  const Type result{type(x).dtype, shape};
  // An empty constant does not count as a constant, but no shape at all means a scalar too.
  if (shape.empty()) return op(Builtin::kReshape, {x}, result);
  Dims inferring = shape;
  std::ranges::replace_if(inferring, std::not_fn(&Dim::is_constant), -1);
  const bool can_infer = std::ranges::count(inferring, Dim(-1)) == 1 && product(inferring) != 0;
  return op(Builtin::kReshape, {x, vector(can_infer ? inferring : shape)}, result);
}

}  // namespace tensorferry::tflite
