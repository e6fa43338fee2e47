// Random bits from a state, and random numbers from none.
#include "import/lowering/generators.h"

#include "import/lowering/random.h"
#include "import/stablehlo/registry.h"

namespace tensorferry::stablehlo {
namespace {

Values bits_of_shape(Builder& b, const Operation& op, const Dims& shape) {
  const std::string algorithm = op.text("rng_algorithm");
  require(algorithm == "DEFAULT" || algorithm == "PHILOX" || algorithm == "THREE_FRY",
          "its algorithm '{}' is unknown", algorithm);
  const auto generator =
      algorithm == "THREE_FRY" ? lowering::Generator::kThreefry : lowering::Generator::kPhilox;
  return lowering::generate_bits(b, generator, op.input(0), {op.result_dtype(1), shape});
}

Values rng_bit_generator(Builder& b, const Operation& op) {
  return bits_of_shape(b, op, op.result_shape(1));
}

Values dynamic_rng_bit_generator(Builder& b, const Operation& op) {
  return bits_of_shape(b, op, op.sizes(1));
}

/// Its operands are the ends of a uniform distribution, or the mean and deviation of a normal one.
Value rng(Builder& b, const Operation& op) {
  const Value first = op.input(0);
  const Value second = op.input(1);
  const Dims shape = op.sizes(2);
  const DType dtype = first.dtype();
  const std::string distribution = op.text("rng_distribution");
  if (distribution == "NORMAL") {
    return lowering::random_normal(op.import(), dtype, shape) * second + first;
  }
  require(distribution == "UNIFORM", "its distribution '{}' is unknown", distribution);
  if (is_float(dtype)) {
    const Value width = second - first;
    return lowering::random_uniform(op.import(), dtype, shape) * width + first;
  }
  constexpr int64_t kBits = 64;
  return lowering::into_range(b, lowering::random_bits(op.import(), shape, kBits), first, second);
}

}  // namespace

void register_generator_ops(Registry& ops) {
  ops.add("stablehlo.rng_bit_generator", rng_bit_generator, {.limits = "integers"});
  ops.add("@stablehlo.dynamic_rng_bit_generator", dynamic_rng_bit_generator,
          {.limits = "integers"});
  ops.add("stablehlo.rng", rng, {.limits = "the same distribution, but other numbers"});
}

}  // namespace tensorferry::stablehlo
