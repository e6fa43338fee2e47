// The part of the emitter that turns symbolic sizes into nodes.
#include <fmt/core.h>

#include <array>

#include "export/onnx/emitter.h"
#include "support/text.h"

namespace tensorferry::onnx {

Name Emitter::compute(std::string_view op_type, const Names& inputs, const Attributes& attributes) {
  const std::string key = std::string(op_type) + '\n' + join(inputs, "\n");
  for (const Scope& scope : scopes_) {
    if (const auto found = scope.computed.find(key); found != scope.computed.end()) {
      return found->second;
    }
  }
  const Name result = named_node("size/" + std::string(op_type), op_type, inputs, attributes);
  return scopes_.back().computed[key] = result;
}

Name Emitter::fixed_sizes(const Ints& values) {
  return constant(Tensor::of_ints(DType::kI64, {std::ssize(values)}, values));
}

Name Emitter::shape_of(const Name& tensor) { return compute("Shape", {tensor}); }

Name Emitter::element_of(const Name& sizes, int64_t index) {
  return compute("Gather", {sizes, size(index)});
}

Name Emitter::combine_sizes(SizeOp op, const Name& left, const Name& right) {
  if (op == SizeOp::kBroadcast) {
    return compute("Where", {compute("Equal", {left, size(1)}), right, left});
  }
  const auto is_one = [&](const Name& name) {
    const auto one = constants_.find(Tensor::of_ints(DType::kI64, {}, {1}));
    return one != constants_.end() && one->second == name;
  };
  // Div truncates, so a negative quotient is made exact first. So is 1/x, as ONNX Runtime's
  // optimizer turns (1/x)*y into y/x even for integers.
  if (op == SizeOp::kFloorDiv || (op == SizeOp::kQuotient && is_one(left))) {
    return compute("Div", {compute("Sub", {left, compute("Mod", {left, right})}), right});
  }
  // In the order of SizeOp.
  constexpr std::array kOpTypes{"Add", "Sub", "Mul", "Min", "Max", "Div"};
  return compute(kOpTypes.at(static_cast<size_t>(op)), {left, right});
}

Name Emitter::join_sizes(const Names& parts) { return compute("Concat", parts, {{"axis", 0}}); }

Name Emitter::fixed_size(int64_t value) {
  return constant(Tensor::of_ints(DType::kI64, {}, {value}));
}

Name Emitter::as_vector(const Name& size) { return compute("Unsqueeze", {size, fixed_sizes({0})}); }

/// ONNX has no assertion, so one element is reshaped to more. The node's name is the message. It is
/// beside the data, where it costs no copy and hides no shape from the optimizer.
void Emitter::require_zero(const Name& breach, const std::string& message) {
  const Name count = compute("Add", {compute("Mul", {breach, breach}), size(1)});
  named_node(message, "Reshape", {fixed_sizes({0}), as_vector(count)});
}

void Emitter::check_promises() {
  for (const Promise& promise : promises_of(graph_)) {
    const Name& input = graph_.inputs[promise.input].name;
    require_zero(breach_of(promise, input),
                 fmt::format("axis {} of {} must be {}", promise.axis, input, promise.demand()));
  }
}

Name Emitter::wide_dims_tensor(Value dims) {
  const Dims& elements = dims.as<DimsAttrs>().elements;
  const Name tensor = dims.rank() == 0 ? scalar(elements.front()) : vector(elements);
  return dims.rank() > 1 ? compute("Reshape", {tensor, vector(dims.shape())}) : tensor;
}

Name Emitter::dims_tensor(Value dims) {
  Name tensor = wide_dims_tensor(dims);
  if (dims.dtype() == DType::kI64) return tensor;
  return compute("Cast", {tensor}, {{"to", code_of(DType::kI32)}});
}

}  // namespace tensorferry::onnx
