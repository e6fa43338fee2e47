"""Random ops that follow from a seed, and so give TensorFlow's own numbers."""

import keras
import numpy as np
from harness import case, f32, i32, i64, tensor, tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops as xla

raw = tf.raw_ops
random = tf.random

SEED = i32(2, low=-(2**31), high=2**31)
WIDE_SEED = i64(2, low=-(2**63), high=2**63)
#: The low half is about to carry.
COUNTER = np.uint64([2**64 - 2, 2**63 + 5])


def uniform(x, seed):
    dtypes = (tf.float32, tf.float16, tf.bfloat16)
    return [random.stateless_uniform(tf.shape(x), seed, dtype=dtype) for dtype in dtypes]


def integers(x, seed):
    bounds = {tf.int32: (-(2**31), 2**31 - 9), tf.int64: (-(2**62), 2**63 - 7)}
    return [
        random.stateless_uniform(tf.shape(x), seed, *limits, dtype=dtype)
        for dtype, wide in bounds.items()
        for limits in (wide, (-3, 4), (None, None))
    ]


def floats(x, seed, dtype=tf.float32, **options):
    draws = (random.stateless_uniform, random.stateless_normal, random.stateless_truncated_normal)
    return [draw(tf.shape(x), seed, dtype=dtype, **options) for draw in draws]


def first_versions(seed):
    given = {"shape": [3, 5], "seed": seed}
    return (
        raw.StatelessRandomUniform(**given),
        raw.StatelessRandomNormal(**given),
        raw.StatelessTruncatedNormal(**given),
        raw.StatelessRandomUniformInt(**given, minval=2, maxval=99),
    )


def seed_alone(seed):
    bits = raw.StatelessRandomUniformFullInt(shape=[3], seed=seed, dtype=tf.uint32)
    return bits, raw.StatelessRandomGetKeyCounterAlg(seed=seed)


def carrying(key):
    algorithm = raw.StatelessRandomGetAlg()
    return raw.StatelessRandomUniformFullIntV2(shape=[9], key=key, counter=COUNTER, alg=algorithm)


def compiled(function):
    return tf.function(function, jit_compile=True, autograph=False)


def threefry(x, seed):
    bits = random.stateless_uniform(tf.shape(x), seed, None, None, tf.int32, alg="threefry")
    return *floats(x, seed, alg="threefry"), bits


def bit_generators(state):
    return [
        xla.xla_rng_bit_generator(algorithm, state[:size], shape, dtype)
        for algorithm, size, shape, dtype in [
            (1, 3, [3, 3], tf.uint32),
            (1, 2, [3], tf.uint64),
            (2, 2, [3, 5, 3], tf.uint32),
            (2, 2, [3, 2], tf.uint8),
            (2, 2, [2, 3], tf.uint64),
        ]
    ]


def reseeded(draw):
    """The run does not depend on those before it, but each draw does on the one before."""

    def run(variable, state):
        variable.assign(state)
        return draw(variable), tf.identity(variable)

    return run


def from_generator(variable):
    generator = random.Generator(state=variable, alg="philox")
    return generator.normal([2, 3]), generator.uniform([5], 0, 9, tf.int32), generator.make_seeds(2)


def from_stateful_ops(variable):
    given = {"resource": variable.handle, "algorithm": 1}
    raw.RngSkip(**given, delta=3)
    return (
        raw.StatefulUniform(**given, shape=[3]),
        raw.StatefulStandardNormalV2(**given, shape=[3]),
        raw.StatefulTruncatedNormal(**given, shape=[5]),
        raw.StatefulUniformFullInt(**given, shape=[3]),
        raw.StatefulUniformInt(**given, shape=[3], minval=-5, maxval=5),
    )


def generator_case(name, draw):
    return case(
        name,
        reseeded(draw),
        i64(3, low=-(2**63), high=2**63),
        route="saved_model",
        setup=lambda: tf.Variable([0, 0, 0], dtype=tf.int64),
    )


CASES = [
    case("uniform", uniform, f32("N", "T"), SEED, exact=True, empty=True),
    case("integers", integers, f32("N", 3), WIDE_SEED),
    case("floats", floats, f32("N", "T"), SEED, sizes=[{"N": 1}, {}, {"N": 60, "T": 71}]),
    case("float64", lambda x, seed: floats(x, seed, tf.float64), f32("N", 41), SEED),
    case("old_opset", uniform, f32("N"), SEED, exact=True, opsets=[13]),
    case("first_versions", lambda seed: (first_versions(seed), seed_alone(seed)), WIDE_SEED),
    case("carry", carrying, tensor(tf.uint64, 1, high=2**64)),
    case("constant", lambda x: x + sum(floats(x, [1, 2])), f32(3, 5), nodes={"*": 1}),
    case(
        "dropout",
        lambda x: keras.random.dropout(x, 0.3, noise_shape=[None, 1, 4], seed=7),
        f32("N", 2, 4),
        nodes={"*": range(170)},
    ),
    case(
        "categorical",
        lambda logits, seed: random.stateless_categorical(logits, 5, seed),
        f32("N", "C", special=[-np.inf, 0.0]),
        SEED,
        sizes=[{"N": 1, "C": 3000}, {"N": 3, "C": 9}],
    ),
    case(
        "shuffle",
        random.experimental.stateless_shuffle,
        f32("N", 2),
        SEED,
        sizes=[{"N": 1}, {"N": 2}, {"N": 7}, {"N": 300}],
        empty=True,
    ),
    case("compiled", compiled(floats), f32(3, 5), SEED),
    case("compiled_float64", compiled(lambda *given: floats(*given, tf.float64)), f32(3, 2), SEED),
    case(
        "compiled_categorical",
        compiled(lambda logits, seed: random.stateless_categorical(logits, 4, seed)),
        f32(3, 7),
        SEED,
    ),
    case("compiled_first_versions", compiled(first_versions), SEED),
    case(
        "threefry",
        compiled(threefry),
        f32("N", "T"),
        SEED,
        sizes=[{"N": 3, "T": 5}, {"N": 3, "T": 2}],
    ),
    case("bit_generators", compiled(bit_generators), tensor(tf.uint64, 3, high=2**64)),
    generator_case("generator", from_generator),
    generator_case("stateful_ops", from_stateful_ops),
]
