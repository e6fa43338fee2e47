#include "export/onnx/emitter.h"

#include "export/onnx/profiles/openvino/parts.h"
#include "support/errors.h"

namespace tensorferry::onnx::openvino {
namespace {

class OpenVinoEmitter : public Emitter {
 public:
  OpenVinoEmitter(const Graph& graph, int opset, const Rules& rules)
      : Emitter(graph, opset, kOpenVino, rules) {}

 private:
  void emit_node(const Node& op, Emit emit) override {
    try {
      if (op.op == Op::kBind && op.as<BindAttrs>().last_must_be_zero) return emit_check(op);
      Emitter::emit_node(op, emit);
    } catch (const Refusal& refusal) {
      throw ConversionError({{op.origin->op, refusal.what(), refusal.advice(), {op.origin->name}}});
    }
  }

  void emit_check(const Node& bind) {
    const Name breach = name(bind.input(0));
    define({&bind}, zero_or_failure(breach, *bind.as<BindAttrs>().last_must_be_zero));
  }

  Name fixed_size(int64_t value) override {
    constexpr int64_t kHuge = int64_t{1} << 30;
    if (value > kHuge || value < -kHuge) {
      throw Refusal("it computes with a size and a number so large that int32 could overflow",
                    "give the inputs fixed sizes with --shape");
    }
    return Emitter::fixed_size(value);
  }

  /// Sizes are divided in float32 too, and a tensor may well have more than 2^24 elements.
  Name combine_sizes(SizeOp op, const Name& left, const Name& right) override {
    const bool divides = op == SizeOp::kQuotient || op == SizeOp::kFloorDiv;
    return divides ? exact_floor_quotient(*this, left, right, DType::kI64)
                   : Emitter::combine_sizes(op, left, right);
  }

  /// OpenVINO reads an initializer without elements as a scalar.
  Name constant(const Tensor& tensor) override {
    if (tensor.size() > 0) return Emitter::constant(tensor);
    const Name filler = constant(Tensor::of_ints(tensor.dtype(), {}, {0}));
    return node("Expand", {filler, vector(to_dims(tensor.shape()))});
  }

  // It drops the nodes that no output needs, so the outputs are made to need the checks.

  void require_zero(const Name& breach, const std::string& message) override {
    const Name zero = zero_or_failure(as_vector(node("Mul", {breach, breach})), message);
    checks_ = checks_.empty() ? zero : node("Add", {checks_, zero});
  }

  Name output_name(Value result) override {
    Name x = name(result);
    const DType dtype = result.dtype();
    if (checks_.empty() || !(dtype == DType::kF32 || is_index(dtype))) return x;
    return node("Sub", {x, cast(node("Gather", {checks_, scalar(0)}), dtype)});
  }

  /// Of the ops with fixed shapes, only a scatter checks anything. Its name is the message.
  Name zero_or_failure(const Name& breach, const std::string& message) {
    return named_node(message, "ScatterElements", {vector({0}), breach, breach});
  }

  Name checks_;
};

}  // namespace

std::unique_ptr<Emitter> make_emitter(const Graph& graph, int opset, const Rules& rules) {
  return std::make_unique<OpenVinoEmitter>(graph, opset, rules);
}

}  // namespace tensorferry::onnx::openvino
