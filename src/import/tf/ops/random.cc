// Random numbers. They follow TensorFlow's distributions, but not its generator.
#include "import/tf/importer.h"
#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

Value draw(Builder& b, const SourceNode& node, DType dtype, const Dims& shape) {
  node.importer().note(
      "the model draws random numbers: they have TensorFlow's distribution but not its values, "
      "and each session of the runtime starts the same sequence");
  return b.make(Op::kRandom, {},
                {{"dtype", dtype == DType::kF64 ? dtype : DType::kF32},
                 {"shape", shape},
                 {"normal", node.op() == "RandomStandardNormal"}});
}

Value normal(Builder& b, const SourceNode& node) {
  const DType dtype = node.dtype("dtype");
  return b.cast(draw(b, node, dtype, node.sizes(0)), dtype);
}

Value uniform(Builder& b, const SourceNode& node) {
  const DType dtype = node.dtype("dtype");
  const Value drawn = draw(b, node, dtype, node.sizes(0));
  if (drawn.dtype() == dtype) return drawn;
  // Rounding to the nearest half-precision number could give 1.
  const double levels = dtype == DType::kF16 ? 1024 : 128;
  return b.cast(b.apply(Op::kFloor, drawn * levels) / levels, dtype);
}

Value uniform_integers(Builder& b, const SourceNode& node) {
  const Value low = b.cast(node.input(1), DType::kI64);
  const Value high = b.cast(node.input(2), DType::kI64);
  const Value drawn = draw(b, node, DType::kF64, node.sizes(0));
  const auto share_of = [&](Value span) {
    return b.cast(b.apply(Op::kFloor, drawn * b.cast(span, DType::kF64)), DType::kI64);
  };
  // A span of 2^63 or more wraps round; it reaches to both sides of 0, so its halves do not.
  const Value span = high - low;
  const Value offset = b.select(b.less(span, 0), share_of(high / 2 - low / 2) * 2, share_of(span));
  return b.cast(low + offset, node.input(1).dtype());
}

Value shuffle(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  if (x.rank() == 0) return x;
  return b.gather(x, b.top_k(draw(b, node, DType::kF64, {x.dim(0)}), x.dim(0))[1], 0);
}

/// A sample is the number of classes whose running total of weights a uniform draw has passed.
Value multinomial(Builder& b, const SourceNode& node) {
  const Value logits = b.cast(node.input(0), DType::kF64);
  require(logits.rank() == 2, "the logits are {}, not a matrix", to_string(logits.type()));
  // TensorFlow gives no weight to a logit that is not finite.
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Value usable = b.select(b.less(logits, kInfinity), logits, -kInfinity);
  const Value weights = b.apply(Op::kExp, usable - b.reduce(Op::kReduceMax, usable, {1}, true));
  const Value totals = b.unsqueeze(b.cumsum(weights, 1), 1);
  const Value drawn = draw(b, node, DType::kF64, {logits.dim(0), node.dim(1, {.lower = 0}), 1});
  const Value passed = b.less_equal(totals, drawn * b.slice_axis(totals, 2, logits.dim(1) - 1, 1));
  return b.reduce(Op::kReduceSum, b.cast(passed, node.dtype("output_dtype", DataType::kInt64)),
                  {2});
}

}  // namespace

void register_random_ops(Registry& ops) {
  const OpTraits unseeded{.limits = "seeds are ignored, so the numbers differ from TensorFlow's"};
  ops.add("RandomStandardNormal", normal, unseeded);
  ops.add("RandomUniform", uniform, unseeded);
  ops.add("RandomUniformInt", uniform_integers, unseeded);
  ops.add("RandomShuffle", shuffle, unseeded);
  ops.add("Multinomial", multinomial, unseeded);
}

}  // namespace tensorferry::tf
