// Random numbers. They follow TensorFlow's distributions, but not its generator.
#include "import/lowering/random.h"
#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

Value normal(Builder& /*b*/, const SourceNode& node) {
  return lowering::random_normal(node.import(), node.dtype("dtype"), node.sizes(0));
}

Value uniform(Builder& /*b*/, const SourceNode& node) {
  return lowering::random_uniform(node.import(), node.dtype("dtype"), node.sizes(0));
}

Value truncated_normal(Builder& /*b*/, const SourceNode& node) {
  return lowering::random_truncated_normal(node.import(), node.dtype("dtype"), node.sizes(0));
}

Value uniform_integers(Builder& b, const SourceNode& node) {
  const int64_t width = node.input(1).dtype() == DType::kI64 ? 64 : 48;
  const Value bits = lowering::random_bits(node.import(), node.sizes(0), width);
  return lowering::into_range(b, bits, node.input(1), node.input(2));
}

Value shuffle(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  if (x.rank() == 0) return x;
  return b.gather(x, b.top_k(lowering::random_bits(node.import(), {x.dim(0)}, 48), x.dim(0))[1], 0);
}

Value multinomial(Builder& b, const SourceNode& node) {
  return b.cast(lowering::sample_classes(node.import(), node.input(0), node.input(1)),
                node.dtype("output_dtype", DataType::kInt64));
}

}  // namespace

void register_random_ops(Registry& ops) {
  const OpTraits unseeded{.limits = "seeds are ignored, so the numbers differ from TensorFlow's"};
  ops.add("RandomStandardNormal", normal, unseeded);
  ops.add("TruncatedNormal", truncated_normal, unseeded);
  ops.add("RandomUniform", uniform, unseeded);
  ops.add("RandomUniformInt", uniform_integers, unseeded);
  ops.add("RandomShuffle", shuffle, unseeded);
  ops.add("Multinomial", multinomial, unseeded);
}

}  // namespace tensorferry::tf
