#include "import/common/attempt.h"

#include "import/common/decoding.h"
#include "import/common/obstacles.h"
#include "import/common/report.h"
#include "ir/axes.h"

namespace tensorferry {
namespace {

bool is_listed(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::any_of(
      names, [&](const std::string& given) { return given == name || given + ":0" == name; });
}

/// The model's axes of an endpoint, in the order that the lists of the layout flags ask for.
Ints outer_order(const std::vector<std::string>& as_nchw, const std::vector<std::string>& as_nhwc,
                 const std::string& name, int64_t rank) {
  const bool nchw = is_listed(as_nchw, name);
  const bool nhwc = is_listed(as_nhwc, name);
  if (!nchw && !nhwc) return axis_range(0, rank);
  if (nchw && nhwc) throw UsageError(fmt::format("'{}' cannot be both NCHW and NHWC", name));
  if (rank == 4) return nchw ? Ints{0, 3, 1, 2} : Ints{0, 2, 3, 1};
  throw UsageError(
      fmt::format("'{}' cannot be {}: its rank is {}, not 4", name, nchw ? "NCHW" : "NHWC", rank));
}

/// The last axis of a complex tensor's pairs stays last.
Value reordered(Builder& b, Value x, const Ints& order) {
  if (std::ranges::is_sorted(order)) return x;
  return b.transpose(x, chain(order, axis_range(std::ssize(order), x.rank())));
}

void name_sizes(SymbolTable& symbols, const PlannedInput& input) {
  const SizeSpecs sizes = input.sizes.value_or(SizeSpecs());
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const std::optional<SizeSpec>& size = sizes[axis];
    if (!size || size->symbol.empty()) continue;
    const int64_t least = axis < input.least_sizes.size() ? input.least_sizes[axis] : 0;
    const int64_t lower = ceil_div(least, size->number).value();
    symbols.named(size->symbol, {std::min(lower, size->symbol_bound), size->symbol_bound});
  }
}

}  // namespace

Endpoint describe_endpoint(const std::string& name, const Type& type) {
  std::vector<std::string> shape;
  for (const Dim size : type.shape) shape.push_back(size.str());
  return {name, std::string(name_of(type.dtype)), shape};
}

Attempt::Attempt(const Source& source, const Options& options, const Plan& plan)
    : options_(options), plan_(plan) {
  // The user's names for sizes are taken first, before the model's own nodes make any.
  for (const PlannedInput& input : plan.inputs) name_sizes(*symbols_, input);
  import_.withhold(plan.withheld);
  source.initialize(import_, plan);
  import_.forget_nodes();
  add_planned_inputs();
  feed_stand_ins(import_, plan);
  add_state_inputs();
  initial_state_ = import_.state();

  const Operands results = source.translate(import_, plan);
  for (size_t i = 0; i < results.size(); ++i) {
    add_output({plan.outputs[i].name}, results[i], failed_outputs_);
  }
  for (const std::string& key : plan.state.variables) {
    if (!initial_state_.contains(key)) continue;  // Only another signature has it.
    if (plan.state.read_only.contains(key)) continue;
    add_output({.name = key + "_next", .variable = key}, import_.state().at(key), failed_updates_);
  }
}

Operand Attempt::add_input(Port port, const ElementType& type, Dims shape, Value usual) {
  const Ints order =
      outer_order(options_.inputs_as_nchw, options_.inputs_as_nhwc, port.name, std::ssize(shape));
  shape = pick(shape, order);
  if (type.is_complex()) shape.push_back(2);
  b_.set_origin(std::make_shared<Origin>("Placeholder", port.name));
  if (usual) usual = reordered(b_, usual, order);
  if (usual && usual.constant() != nullptr) port.default_value = *usual.constant();
  Value value = b_.add_input(port, {type.dtype(), shape});
  inputs_.push_back(describe_endpoint(port.name, value.type()));
  value = reordered(b_, value, inverse_permutation(order));
  if (!type.is_complex()) return value;
  import_.note(fmt::format("complex '{}' has a last axis of 2: real, imaginary", port.name));
  return from_pairs(b_, value);
}

/// A null Value if the input has no default, or --shape rules it out.
Value Attempt::default_of(const PlannedInput& input) {
  if (!input.default_value) return {};
  const auto fits = [](int64_t size, const std::optional<SizeSpec>& spec) {
    if (!spec) return true;
    if (spec->symbol.empty()) return size == spec->number;
    return size % spec->number == 0 && size / spec->number <= spec->symbol_bound;
  };
  const DefaultValue& data = *input.default_value;
  if (data.type != input.type || !std::ranges::equal(data.shape, *input.sizes, fits)) {
    import_.note(fmt::format("the default of '{}' does not fit it, so it must be fed", input.name));
    return {};
  }
  b_.set_origin(std::make_shared<Origin>("Placeholder", input.name));
  return to_pairs(b_, data.build(b_));
}

void Attempt::add_planned_inputs() {
  const auto withhold = [&](const PlannedInput& input, const Refusal& refusal) {
    const Operand failed = import_.fail({"Placeholder", input.name}, refusal);
    import_.feed(input.tensor, failed);
    return failed;
  };
  for (const PlannedInput& input : plan_.spare_inputs) {
    missing_[withhold(input, Refusal("it is not among the inputs")).failure] = input.tensor;
  }
  for (int position = 0; position < std::ssize(plan_.inputs); ++position) {
    const PlannedInput& input = plan_.inputs[position];
    try {
      if (!input.sizes) {
        throw Refusal("its rank is unknown, and its uses do not settle it", input.shape_advice);
      }
      Dims shape;
      for (const auto& size : *input.sizes) {
        const Dim unit = !size                  ? b_.fresh_size()
                         : size->symbol.empty() ? Dim(1)
                                                : symbols_->named(size->symbol);
        shape.push_back(unit * (size ? size->number : 1));
      }
      Operand operand = add_input({input.name}, input.type, shape, default_of(input));
      if (input.is_guess) operand.guess = {position};
      import_.feed(input.tensor, operand);
    } catch (const Refusal& refusal) {
      const Operand failed = withhold(input, refusal);
      if (!input.sizes) missing_[failed.failure] = input.tensor;
      inputs_.push_back({input.name, input.type.name});
      undeclared_inputs_.push_back(failed);
    }
  }
}

void Attempt::add_state_inputs() {
  for (const std::string& key : plan_.state.variables) {
    const auto saved = import_.state().find(key);
    if (saved == import_.state().end() || saved->second.failed()) continue;
    Operand& content = saved->second;
    if (!content.is_data()) {
      content = import_.fail({"(state)", key},
                             Refusal("the model changes this table or list from call to call"));
      continue;
    }
    Dims shape = content.parts.front().shape();
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (plan_.state.open_axes.contains({key, axis})) shape[axis] = b_.fresh_size();
    }
    content =
        add_input({.name = key, .variable = key}, content.type(), shape, to_pairs(b_, content));
  }
}

void Attempt::add_output(const Port& port, const Operand& operand, Operands& failed) {
  const std::string& name = port.name;
  const Origin origin{"(output)", name};
  b_.set_origin(std::make_shared<Origin>(origin));
  try {
    const Operand result =
        operand.kind == Operand::Kind::kReference ? import_.read(operand) : operand;
    Value value = to_pairs(b_, result);
    if (result.kind == Operand::Kind::kComplex) {
      import_.note(fmt::format("complex '{}' has a last axis of 2: real, imaginary", name));
    }
    value = reordered(b_, value,
                      outer_order(options_.outputs_as_nchw, options_.outputs_as_nhwc, name,
                                  result.parts.front().rank()));
    b_.add_output(port, value);
    outputs_.push_back(describe_endpoint(name, value.type()));
    if (port.variable.empty()) sound_outputs_.push_back(name);
    return;
  } catch (const InheritedFailure& inherited) {
    failed = chain(std::move(failed), inherited.causes);
  } catch (const Refusal& refusal) {
    failed.push_back(import_.fail(origin, refusal));
  }
  if (!port.variable.empty()) failed_state_.push_back(port.variable);
  outputs_.push_back({name});
}

std::vector<std::string> Attempt::changed_state() {
  std::vector<std::string> changed;
  for (const auto& [key, content] : import_.state()) {
    // What the run itself first fills carries nothing from one call to the next.
    const auto before = initial_state_.find(key);
    if (before != initial_state_.end() && before->second != content) changed.push_back(key);
  }
  return changed;
}

std::set<std::pair<std::string, int64_t>> Attempt::resized_axes() {
  std::set<std::pair<std::string, int64_t>> axes;
  for (const std::string& key : plan_.state.variables) {
    if (!initial_state_.contains(key)) continue;
    const Operand& before = initial_state_.at(key);
    const Operand& after = import_.state().at(key);
    if (!before.is_data() || !after.is_data()) continue;
    const Dims& old_shape = before.parts.front().shape();
    const Dims& new_shape = after.parts.front().shape();
    const auto declared = import_.variable_shapes().find(key);
    if (old_shape.size() != new_shape.size() || declared == import_.variable_shapes().end()) {
      continue;
    }
    const DeclaredShape& promised = declared->second;
    for (size_t axis = 0; axis < old_shape.size(); ++axis) {
      const bool is_fixed = promised && axis < promised->size() && (*promised)[axis] >= 0;
      if (old_shape[axis].is_constant() && old_shape[axis] != new_shape[axis] &&
          (!is_fixed || never_equal(old_shape[axis], new_shape[axis]))) {
        axes.emplace(key, axis);
      }
    }
  }
  return axes;
}

std::set<std::string> Attempt::missing_behind(const Operands& failed) const {
  std::set<std::string> tensors;
  for (const Operand& refused : refusals_behind(failed)) {
    const auto found = missing_.find(refused.failure);
    if (found != missing_.end()) tensors.insert(found->second);
  }
  return tensors;
}

std::set<std::string> Attempt::missing_for_outputs() const {
  return missing_behind(failed_outputs_);
}

std::set<std::string> Attempt::missing_for_state() const { return missing_behind(failed_updates_); }

std::map<int, size_t> Attempt::refusals_by_guess() const {
  std::map<int, size_t> counts;
  for (const Operand& refused : refusals_behind(chain(failed_outputs_, failed_updates_))) {
    if (!missing_.contains(refused.failure)) ++counts[refused.guess.input];
  }
  return counts;
}

std::vector<std::string> Attempt::needed_state() {
  std::vector<std::string> state = plan_.state.variables;
  // What a failed value would depend on is not known.
  if (plan_.outputs.empty() || !failed_outputs_.empty()) return state;
  const std::set<std::string> observed = observed_variables(b_.finish());
  const auto is_observed = [&](const std::string& key) { return observed.contains(key); };
  if (std::ranges::none_of(failed_state_, is_observed)) {
    std::erase_if(state, std::not_fn(is_observed));
  }
  return state;
}

StatePlan Attempt::own_state() {
  StatePlan state = plan_.state;
  state.read_only.insert(state.variables.begin(), state.variables.end());
  for (const std::string& key : changed_state()) state.read_only.erase(key);
  if (!failed_outputs_.empty() || !failed_updates_.empty()) return state;
  Graph graph = b_.finish();
  // Another signature may depend on whatever this one changes.
  for (Port& output : graph.outputs) {
    if (!state.read_only.contains(output.variable)) output.variable.clear();
  }
  const std::set<std::string> read = observed_variables(graph);
  std::erase_if(state.variables, [&](const std::string& key) {
    return state.read_only.contains(key) && !read.contains(key);
  });
  return state;
}

Graph Attempt::finish(Report& report, Cuts& cuts) {
  const Operands failed = chain(failed_outputs_, failed_updates_);
  report.inputs = inputs_;
  report.outputs = outputs_;
  report.ops = import_.op_counts();
  report.notes = chain(plan_.notes, import_.notes());
  report.obstacles = obstacles_behind(chain(failed, undeclared_inputs_));
  cuts = find_cuts(failed, sound_outputs_, import_.tensors());
  // What feeds a refused node stays in the graph, so that the target's obstacles there show too.
  for (const Operand& refused : refusals_behind(failed)) {
    for (const std::string& name : refused.failure->sound_inputs) {
      const auto found = import_.tensors().find(name);
      if (found != import_.tensors().end() && found->second.kind == Operand::Kind::kTensor) {
        b_.add_output({name}, found->second.tensor());
      }
    }
  }
  return b_.finish();
}

}  // namespace tensorferry
