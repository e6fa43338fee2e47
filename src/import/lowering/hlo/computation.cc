#include "import/lowering/hlo/computation.h"

#include <algorithm>
#include <unordered_map>

#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/indexing.h"

namespace tensorferry::lowering::hlo {
namespace {

/// Runs the nodes of a function of scalars on tensors.
class Replay {
 public:
  explicit Replay(Builder& b) : b_(b) {}

  void bind(Value traced, Value tensor) { copies_[traced] = {tensor, true}; }

  [[nodiscard]] Value at(Value traced) const {
    return varies(traced) ? copy_of(traced) : b_.reshape(copy_of(traced), {});
  }

  void run(const Region& region) {
    for (const Node* node : region.nodes) {
      const bool is_varying = node->op == Op::kIf ||
                              std::ranges::any_of(node->inputs, [&](Value x) { return varies(x); });
      require(node->op != Op::kWhile, "its computation has a loop");
      const Values results = is_varying ? on_tensors(*node) : as_it_is(*node);
      for (Value traced{node}; traced.index < std::ssize(results); ++traced.index) {
        copies_[traced] = {results[traced.index], is_varying};
      }
    }
  }

 private:
  struct Copy {
    Value value;
    bool varies = false;
  };

  [[nodiscard]] bool varies(Value traced) const {
    return copies_.contains(traced) && copies_.at(traced).varies;
  }
  /// A value from outside the function stands for itself.
  [[nodiscard]] Value copy_of(Value traced) const {
    return copies_.contains(traced) ? copies_.at(traced).value : traced;
  }

  Values as_it_is(const Node& node) {
    Values inputs;
    for (const Value input : node.inputs) inputs.push_back(copy_of(input));
    return b_.make_all(node.op, inputs, node.attrs);
  }

  Values on_tensors(const Node& node) {
    if (node.op == Op::kIf) return choose(node);
    const bool only_reshapes = node.op == Op::kReshape || node.op == Op::kAssume;
    require((only_reshapes || node.is(Trait::kElementwise)) && product(node.type().shape) == 1,
            "its computation uses {} for a result of {}, and so is no function of scalars",
            name_of(node.op), to_string(node.type()));
    Values inputs;
    for (const Value input : node.inputs) inputs.push_back(at(input));
    return only_reshapes ? inputs : b_.make_all(node.op, inputs, node.attrs);
  }

  /// Each element takes its own branch, so both are computed.
  Values choose(const Node& node) {
    for (const Region& branch : node.regions) run(branch);
    Values chosen;
    for (size_t i = 0; i < node.types.size(); ++i) {
      const Value condition = at(node.input(0));
      const Value then = at(node.regions[0].results[i]);
      chosen.push_back(b_.select(condition, then, at(node.regions[1].results[i])));
    }
    return chosen;
  }

  Builder& b_;
  std::unordered_map<Value, Copy, ValueHash> copies_;
};

}  // namespace

Values parts_of(const Operands& operands) {
  Values parts;
  for (const Operand& operand : operands) {
    const bool is_complex = operand.kind == Operand::Kind::kComplex;
    parts = chain(std::move(parts), is_complex ? operand.parts : Values{operand.tensor()});
  }
  return parts;
}

Operands grouped_like(const Operands& models, const Values& parts) {
  Operands operands;
  int64_t first = 0;
  for (const Operand& model : models) {
    const int64_t end = first + std::ssize(model.parts);
    operands.emplace_back(model.kind, part(parts, first, end));
    first = end;
  }
  return operands;
}

ScalarFunction::ScalarFunction(Builder& b, const Operands& elements, const Computation& computation)
    : b_(b) {
  require(!elements.empty(), "it has no operands");
  for (const Value element : parts_of(elements)) tuple_.push_back({element.dtype(), {}});
  trace_ = b.region(chain(tuple_, tuple_), [&](const Values& params) {
    Values results = parts_of(computation(grouped_like(chain(elements, elements), params)));
    for (Value& result : results) result = b.reshape(result, {});
    return results;
  });
}

Values ScalarFunction::replay(const Values& steps, const Values& arguments) const {
  Replay replay(b_);
  for (size_t i = 0; i < arguments.size(); ++i) replay.bind(trace_.params.at(i), arguments[i]);
  replay.run(trace_);
  Values results;
  for (const Value step : steps) results.push_back(replay.at(step));
  return results;
}

Values ScalarFunction::operator()(const Values& left, const Values& right) const {
  const Values arguments = chain(left, right);
  Dims shape;
  for (const Value argument : arguments) shape = broadcast_shapes(shape, argument.shape());
  Values tensors = replay(results(), arguments);
  for (Value& tensor : tensors) tensor = b_.broadcast_to(tensor, shape);
  return tensors;
}

Value ScalarFunction::evaluate(Value step, const Values& left, const Values& right) const {
  return replay({step}, chain(left, right)).front();
}

bool ScalarFunction::holds(const std::function<bool(const Values&, const Values&)>& test) const {
  const int64_t count = std::ssize(tuple_);
  bool passes = false;
  b_.region(chain(tuple_, tuple_), [&](const Values& params) {
    passes = test(part(params, 0, count), part(params, count, 2 * count));
    return Values();
  });
  return passes;
}

void ScalarFunction::require_closed() const {
  require(std::ranges::equal(results(), tuple_, {}, &Value::type),
          "the results of its computation do not have the types of its operands");
}

std::optional<std::vector<Combine>> ScalarFunction::combines() const {
  using enum Combine;
  std::vector<Combine> found;
  for (size_t i = 0; i < tuple_.size(); ++i) {
    const Value result = results().at(i);
    const Values own{trace_.params[i], trace_.params[tuple_.size() + i]};
    if (result == own.back()) found.push_back(kReplace);
    if (std::ranges::is_permutation(result.node->inputs, own)) {
      for (const Combine combine : {kMax, kMin, kAdd, kMul}) {
        if (found.size() == i && result.is(combining_op(combine, result.dtype()))) {
          found.push_back(combine);
        }
      }
    }
    if (found.size() == i) return std::nullopt;
  }
  return found;
}

Op reduction_for(Combine combine) {
  if (combine == Combine::kAdd) return Op::kReduceSum;
  if (combine == Combine::kMul) return Op::kReduceProd;
  return combine == Combine::kMin ? Op::kReduceMin : Op::kReduceMax;
}

Value identity_of(Builder& b, Combine combine, DType dtype) {
  return b.constant(reduction_of_nothing(reduction_for(combine), dtype));
}

bool is_identity(Value x, Combine combine) {
  const Tensor identity = reduction_of_nothing(reduction_for(combine), x.dtype());
  return x.constant() != nullptr && x.constant()->bytes().view() == identity.bytes().view();
}

}  // namespace tensorferry::lowering::hlo
