// Constants, ranges and random numbers.
#include "import/lowering/arithmetic.h"
#include "import/lowering/random.h"
#include "import/onnx/operands.h"
#include "import/onnx/registry.h"

namespace tensorferry::onnx {
namespace {

Tensor listed_constant(const SourceNode& node) {
  const auto length = [](const auto& list) { return Ints{std::ssize(list)}; };
  if (node.has("value_int")) return Tensor::of_ints(DType::kI64, {}, {node.integer("value_int")});
  if (node.has("value_float")) return Tensor::of_reals(DType::kF32, {}, {node.real("value_float")});
  if (node.has("value_string")) {
    return Tensor::of_strings({}, {std::string(node.text("value_string"))});
  }
  if (node.has("value_ints")) {
    const Ints values = node.integers("value_ints");
    return Tensor::of_ints(DType::kI64, length(values), values);
  }
  if (node.has("value_floats")) {
    const Reals values = node.reals("value_floats");
    return Tensor::of_reals(DType::kF32, length(values), values);
  }
  require(node.has("value_strings"), "it has no value");
  const std::vector<std::string> values = node.texts("value_strings");
  return Tensor::of_strings(length(values), values);
}

Operand constant(Builder& b, const SourceNode& node) {
  for (const std::string_view name : {"value", "sparse_value"}) {
    if (node.has(name)) return constant_operand(b, node.tensor(name));
  }
  return b.constant(listed_constant(node));
}

Operand constant_of_shape(Builder& b, const SourceNode& node) {
  Operand filled =
      node.has("value") ? constant_operand(b, node.tensor("value")) : b.scalar(DType::kF32, 0);
  const Value filler = b.reshape(filled.tensor(), {});
  filled.parts = {b.broadcast_to(filler, node.sizes(0))};
  return filled;
}

Value eye_like(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  require(x.rank() == 2, "{} is not a matrix", to_string(x.type()));
  const Value columns = b.unsqueeze(b.iota(x.dim(0)), 1) + node.integer("k", 0);
  return b.cast(b.equal(columns, b.iota(x.dim(1))), node.dtype("dtype", x.dtype()));
}

Value range(Builder& b, const SourceNode& node) {
  Values ends = node.inputs(0, 3);
  for (Value& end : ends) end = lowering::widened(b, end);
  return b.cast(lowering::range(b, ends[0], ends[1], ends[2]), node.input(0).dtype());
}

/// The ops whose names end in Like take it from their operand.
Type type_of_draws(const SourceNode& node) {
  const Type usual =
      node.has_input(0) ? node.input(0).type() : Type{DType::kF32, to_dims(node.integers("shape"))};
  const DType dtype = node.dtype("dtype", usual.dtype);
  require(is_float(dtype), "cannot draw {}", name_of(dtype));
  return {dtype, usual.shape};
}

Value random_normal(Builder& /*b*/, const SourceNode& node) {
  const auto [dtype, shape] = type_of_draws(node);
  const Value scaled = lowering::random_normal(node.import(), dtype, shape) * node.real("scale", 1);
  return scaled + node.real("mean", 0);
}

Value random_uniform(Builder& /*b*/, const SourceNode& node) {
  const auto [dtype, shape] = type_of_draws(node);
  const double low = node.real("low", 0);
  return lowering::random_uniform(node.import(), dtype, shape) * (node.real("high", 1) - low) + low;
}

Value bernoulli(Builder& b, const SourceNode& node) {
  const Value chance = b.cast(node.input(0), DType::kF32);
  const Value drawn = lowering::random_uniform(node.import(), DType::kF32, chance.shape());
  return b.cast(b.less(drawn, chance), node.dtype("dtype", node.input(0).dtype()));
}

Value multinomial(Builder& b, const SourceNode& node) {
  const Value count = b.scalar(DType::kI64, node.integer("sample_size", 1));
  const Value classes = lowering::sample_classes(node.import(), node.input(0), count);
  return b.cast(classes, node.dtype("dtype", DType::kI32));
}

Values dropout(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const auto is_zero = [&](int64_t position) {
    return node.input(position).single_number() == 0.0;
  };
  if (node.has_input(2) && !is_zero(2) && !(node.has_input(1) && is_zero(1))) {
    throw Refusal("it may run in training mode, and then drops elements at random",
                  "export the model for inference, as after PyTorch's model.eval()");
  }
  if (!node.wants_output(1)) return {x};
  return {x, b.full(node.opset() < 10 ? x.dtype() : DType::kBool, x.shape(), 1)};
}

}  // namespace

void register_creation(Registry& ops) {
  ops.add("Constant", constant);
  ops.add("ConstantOfShape", constant_of_shape);
  ops.add("EyeLike", eye_like);
  ops.add("Range", range, {.harmless = {"stash_type"}});
  // ONNX leaves the generator to each runtime, so a seed promises no numbers.
  const OpTraits draws{.harmless = {"seed"}};
  ops.add("RandomNormal", random_normal, draws);
  ops.add("RandomNormalLike", random_normal, draws);
  ops.add("RandomUniform", random_uniform, draws);
  ops.add("RandomUniformLike", random_uniform, draws);
  ops.add("Bernoulli", bernoulli, draws);
  ops.add("Multinomial", multinomial, draws);
  ops.add("Dropout", dropout, {.harmless = {"ratio", "seed"}, .since = 7});
}

}  // namespace tensorferry::onnx
