// Random numbers that follow from a seed or from a generator's variable. They are TensorFlow's own.
#include "import/lowering/distributions.h"
#include "import/lowering/random.h"
#include "import/tf/importer.h"
#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

using lowering::Generator;
using lowering::Philox;
using lowering::RandomStream;

enum Algorithm { kPhiloxAlgorithm = 1, kThreefryAlgorithm, kAnyAlgorithm };

/// A generator's counter moves so far for each number that it gives.
constexpr int64_t kBlocksSkipped = 256;

Generator generator_at(const SourceNode& node, int64_t position) {
  const int64_t algorithm = node.constant_integer(position);
  require(kPhiloxAlgorithm <= algorithm && algorithm <= kAnyAlgorithm,
          "the algorithm {} is unknown", algorithm);
  return algorithm == kThreefryAlgorithm ? Generator::kThreefry : Generator::kPhilox;
}

/// Threefry's counter may lack the second half.
Value whole_counter(Builder& b, Value counter) {
  return b.slice_axis(b.pad_axis(b.cast(counter, DType::kI64), 0, 0, 1), 0, 0, 2);
}

/// From a key, a counter and an algorithm, which are the operands after the first.
RandomStream keyed_stream(Builder& b, const SourceNode& node) {
  const Generator generator = generator_at(node, 3);
  const Value key = b.reshape(b.cast(node.input(1), DType::kI64), {});
  return {{key, whole_counter(b, node.input(2))},
          generator,
          node.importer().is_compiled() || generator == Generator::kThreefry};
}

RandomStream seeded_stream(Builder& b, const SourceNode& node, int64_t position) {
  const bool is_compiled = node.importer().is_compiled();
  return {lowering::philox_for_seed(b, node.input(position), is_compiled), Generator::kPhilox,
          is_compiled};
}

/// Moves a generator's variable, a counter and then a key, past `count` numbers. Gives the three
/// integers that it held.
Value advance_generator(Builder& b, const SourceNode& node, Value count) {
  const Value state = node.import().read(node.operand(0)).tensor();
  const int64_t halves = generator_at(node, 1) == Generator::kPhilox ? 2 : 1;
  require(state.dtype() == DType::kI64 && state.rank() == 1 && always_lt(halves, state.dim(0)),
          "{} is not the state of this generator", to_string(state.type()));
  const Value blocks = b.reshape(b.cast(count, DType::kI64), {}) * kBlocksSkipped;
  const Value counter = Philox{.counter = whole_counter(b, state)}.counter_after(b, blocks);
  const Value rest = b.slice_axis(state, 0, halves, state.dim(0) - halves);
  node.import().write(node.operand(0), b.concat({b.slice_axis(counter, 0, 0, halves), rest}, 0));
  return b.pad_axis(b.slice_axis(state, 0, 0, halves + 1), 0, 0, 2 - halves);
}

Value read_and_skip(Builder& b, const SourceNode& node) {
  return advance_generator(b, node, node.input(2));
}

Values skip_numbers(Builder& b, const SourceNode& node) {
  read_and_skip(b, node);
  return {};
}

/// What an op of any of the three families draws from, and in which shape.
std::pair<RandomStream, Dims> stream_and_shape(Builder& b, const SourceNode& node) {
  if (node.op().starts_with("Stateless")) {
    return {node.op().ends_with("V2") ? keyed_stream(b, node) : seeded_stream(b, node, 1),
            node.sizes(0)};
  }
  require(generator_at(node, 1) == Generator::kPhilox, "only Philox is supported");
  const Dims shape = node.sizes(2);
  const Value state = advance_generator(b, node, b.scalar(DType::kI64, product(shape)));
  return {{{b.take(state, 0, 2), b.slice_axis(state, 0, 0, 2)}}, shape};
}

Translator drawing(Value (*draw)(Builder&, const RandomStream&, const Type&), DataType usual) {
  return [=](Builder& b, const SourceNode& node) {
    const auto [stream, shape] = stream_and_shape(b, node);
    return draw(b, stream, {node.dtype("dtype", usual), shape});
  };
}

/// The bounds are the last two operands.
Value draw_in_range(Builder& b, const SourceNode& node) {
  const auto [stream, shape] = stream_and_shape(b, node);
  const Values bounds = node.inputs(node.input_count() - 2, node.input_count());
  const bool is_wide = size_of(bounds[0].dtype()) == sizeof(int64_t);
  const Value bits = draw_integers(b, stream, {is_wide ? DType::kU64 : DType::kU32, shape});
  return lowering::into_range(b, bits, bounds[0], bounds[1]);
}

Value stateless_multinomial(Builder& b, const SourceNode& node) {
  const Dim count = node.dim(1, {.lower = 0});
  return b.cast(draw_classes(b, seeded_stream(b, node, 2), node.input(0), count),
                node.dtype("output_dtype", DataType::kInt64));
}

Value stateless_shuffle(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const RandomStream stream = keyed_stream(b, node);
  require(!stream.is_compiled, "XLA's way to shuffle is not supported");
  return x.rank() == 0 ? x : b.gather(x, draw_order(b, stream.start, x.dim(0)), 0);
}

Value default_algorithm(Builder& b, const SourceNode& /*node*/) {
  return b.scalar(DType::kI32, static_cast<int>(kPhiloxAlgorithm));
}

Values key_and_counter(Builder& b, const SourceNode& node) {
  const Philox start = seeded_stream(b, node, 0).start;
  Values results{b.cast(b.flatten(start.key), DType::kU64), b.cast(start.counter, DType::kU64)};
  if (node.op().ends_with("Alg")) results.push_back(default_algorithm(b, node));
  return results;
}

Values xla_bit_generator(Builder& b, const SourceNode& node) {
  const Type type{node.dtype("dtype", DataType::kUint64), node.sizes(2)};
  return lowering::generate_bits(b, generator_at(node, 0), node.input(1), type);
}

}  // namespace

void register_stateless_random_ops(Registry& ops) {
  const auto add = [&](std::initializer_list<std::string_view> stateless, std::string_view stateful,
                       const Translator& translate) {
    ops.add(stateless, translate);
    ops.add(stateful, translate, {.writes = true, .limits = "Philox"});
  };
  add({"StatelessRandomUniform", "StatelessRandomUniformV2"}, "StatefulUniform",
      drawing(lowering::draw_uniform, DataType::kFloat));
  add({"StatelessRandomNormal", "StatelessRandomNormalV2"}, "StatefulStandardNormalV2",
      drawing(lowering::draw_normal, DataType::kFloat));
  add({"StatelessTruncatedNormal", "StatelessTruncatedNormalV2"}, "StatefulTruncatedNormal",
      drawing(lowering::draw_truncated_normal, DataType::kFloat));
  add({"StatelessRandomUniformFullInt", "StatelessRandomUniformFullIntV2"},
      "StatefulUniformFullInt", drawing(lowering::draw_integers, DataType::kUint64));
  add({"StatelessRandomUniformInt", "StatelessRandomUniformIntV2"}, "StatefulUniformInt",
      draw_in_range);
  ops.add("StatelessMultinomial", stateless_multinomial);
  ops.add("StatelessShuffle", stateless_shuffle, {.limits = "not under `jit_compile`"});
  ops.add("StatelessRandomGetAlg", default_algorithm);
  ops.add("StatelessRandomGetKeyCounter", key_and_counter, {.outputs = "key counter"});
  ops.add("StatelessRandomGetKeyCounterAlg", key_and_counter, {.outputs = "key counter alg"});
  ops.add("RngReadAndSkip", read_and_skip, {.writes = true});
  ops.add("RngSkip", skip_numbers, {.writes = true});
  ops.add("XlaRngBitGenerator", xla_bit_generator, {.outputs = "output_key output"});
}

}  // namespace tensorferry::tf
