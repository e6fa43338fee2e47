"""Small functions that between them use StableHLO's elementwise, moving and controlling ops."""

import jax
import jax.numpy as jnp
import numpy as np
from harness.jax_programs import Argument, Program
from jax import lax
from jax.scipy import special

_SPECIAL = (0.0, -0.0, np.nan, np.inf, -np.inf, 0.5, -2.5, 1.5)
_LOWEST, _HIGHEST = -(2**31), 2**31 - 1
_WEIGHTS = np.random.default_rng(0).normal(size=(4, 4)).astype(np.float32) / 2
_KEY = Argument("2", "uint32", highest=2**32 - 1)


def arithmetic(x, y):
    unary = (lax.abs, lax.neg, lax.sign, lax.floor, lax.ceil, lax.round, jnp.round, lax.is_finite)
    binary = (lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.max, lax.min, lax.lt, lax.ge, lax.ne)
    return [f(x) for f in unary], [f(x, y) for f in binary], jnp.clip(x, -1, 1), jax.nn.relu(x)


def transcendental(x, y):
    anywhere = (lax.exp, lax.expm1, lax.sin, lax.cos, lax.tanh, lax.logistic, lax.cbrt, lax.atan)
    positive = (lax.log, lax.log1p, lax.sqrt, lax.rsqrt)
    return [f(x) for f in anywhere], [f(x * x) for f in positive], lax.atan2(x, y), abs(x) ** y


def chlo(x):
    anywhere = (lax.erf, lax.erfc, lax.sinh, lax.cosh, lax.asinh, lax.square, lax.bessel_i1e)
    inside = (lax.asin, lax.acos, lax.atanh, lax.erf_inv, lax.tan)
    above = (lax.acosh, lax.lgamma, lax.digamma, lambda y: special.zeta(y, y))
    small, large = jnp.tanh(x) * 0.9, x * x + 3
    return [f(x) for f in anywhere], [f(small) for f in inside], [f(large) for f in above]


def integer_arithmetic(x, y):
    return lax.div(x, y), lax.rem(x, y), x // y, x % y, x // 3, x % -3, lax.sign(x), x * y - x


def bits(x, y):
    shifts = (lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic)
    counts = lax.population_count(x), lax.clz(x)
    return [f(x, y) for f in shifts], x & y, x | y, x ^ y, ~x, x >> 3, x << 2, counts


def booleans(x, y):
    return x & y, x | y, x ^ y, ~x, x < y, x == y, jnp.maximum(x, y), x.astype("float32")


def casts(x):
    integers = [x.astype(dtype) for dtype in ("int8", "uint8", "int32", "uint32", "bool")]
    return integers, x.astype("float16").astype("float32")


def float_steps(x, y):
    narrow = [lax.reduce_precision(x * scale, 5, 10) for scale in (1, 2.0**15, 2.0**-14)]
    as_bytes = lax.bitcast_convert_type(y, "uint8")
    # Runtimes do not keep the sign of a zero that nothing reads.
    rounded = [(abs(r), r < 0) for r in (*narrow, lax.reduce_precision(x, 8, 7))]
    return rounded, lax.nextafter(y, x), as_bytes


def complex_numbers(z, x):
    w = lax.complex(x, jnp.ones_like(x))
    functions = (jnp.exp, jnp.log, jnp.sqrt, jnp.tanh, jnp.conj, jnp.abs, jnp.angle, jnp.square)
    moved = jnp.concatenate([z, w])[::-1].T
    return [f(z) for f in functions], z * w, z / w, z - 1j, jnp.where(x > 0, z, w), z == w, moved


def movement(x):
    b, h, w = x.shape
    joined = jnp.concatenate([x, x * 2], 1).reshape(b, 2, h * w)
    turned = lax.broadcast_in_dim(x[0], (w, 2, h), (2, 0))
    counted = lax.broadcasted_iota("int32", (b, h), 0) + jnp.arange(h)
    return joined, x.transpose(2, 0, 1), x[:, ::-1, 1:], x[:, ::2], turned, counted, jnp.tile(x, 2)


def size_arithmetic(x):
    n = x.shape[0]
    return x[: (n - 1) // 2], jnp.ones((n + 2) % 3 + 1), x.sum() / n, jnp.array(n * n - 7) // 2


def scan(x):
    def step(state, row):
        state = jnp.tanh(state @ _WEIGHTS + row)
        return state, state.sum(-1)

    return lax.scan(step, jnp.zeros(x.shape[1:]), x), lax.scan(step, x[0], x, reverse=True)


def while_loop(x):
    return lax.while_loop(lambda s: abs(s[1]).sum() < 100, lambda s: (s[0] + 1, s[1] * 2), (0, x))


def branches(x, index):
    chosen = lax.switch(index, [jnp.sin, lambda y: y + x.sum(), lambda y: y[::-1]], x)
    return lax.cond(x.sum() > 0, lambda: x * 2, lambda: x - 1), chosen


def random_bits(words, x):
    first, second = jax.random.split(jax.random.wrap_key_data(words))
    return (
        jax.random.bits(first, x.shape),
        jax.random.uniform(second, x.shape),
        jax.random.randint(jax.random.fold_in(first, 7), x.shape, -5, 1000),
        jax.random.bernoulli(second, 0.3, x.shape),
        jax.random.key_data(second),
    )


def random_reals(words, x):
    key = jax.random.wrap_key_data(words)
    return jax.random.normal(key, x.shape), jax.random.gumbel(key, x.shape)


def annotations(x):
    mesh = jax.make_mesh((1,), ("data",), axis_types=(jax.sharding.AxisType.Auto,))
    spec = jax.P("data")
    x = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, spec))
    whole = jax.shard_map(jnp.cos, mesh=mesh, in_specs=spec, out_specs=spec)
    doubled = lax.composite(lambda y, *, factor: y * factor, name="my.scale")
    return lax.optimization_barrier((whole(x), doubled(x, factor=2)))


def constants(x):
    masks = [np.arange(n) % 3 == 0 for n in (2, 8, 11, 200)] + [np.ones(5, bool)]
    masks.append(np.array([True, False, False]))
    reals = np.linspace(-1, 1, 300, dtype=np.float32), np.array([np.inf, -0.0, 1e-30], np.float32)
    return (
        [mask & (x > 0) for mask in masks],
        [real * x for real in reals],
        jnp.full((2, 3), 1 + 2j),
    )


_X = Argument("b, 4")
_INTEGERS = Argument("b, 8", "int32", (_LOWEST, 7, -7, _HIGHEST, 5), highest=1000)
PROGRAMS = {
    "arithmetic": Program(arithmetic, Argument("b, 4", corners=(0.5, -2.5, 0)), _X),
    # LiteRT's own kernels turn an infinite sum or product into the largest float.
    "special_values": Program(
        arithmetic, Argument("8", corners=_SPECIAL), Argument("8"), sizes=[()], targets=["onnx"]
    ),
    "transcendental": Program(transcendental, _X, _X, sizes=[(5,)]),
    "chlo": Program(chlo, _X, sizes=[(5,)]),
    "integer_arithmetic": Program(
        integer_arithmetic, _INTEGERS, Argument("b, 8", "int32", (-1, 0, 0, -1))
    ),
    "bits": Program(bits, _INTEGERS, Argument("b, 8", "int32", (31, 32, -1, 0), highest=40)),
    "unsigned_bits": Program(
        bits, Argument("b, 4", "uint8", highest=255), Argument("b, 4", "uint8", (7, 8))
    ),
    "booleans": Program(booleans, Argument("b, 4", "bool"), Argument("b, 4", "bool")),
    "casts": Program(casts, Argument("b, 12", corners=(*_SPECIAL, 300, -300, 2.0**31, 5e9))),
    "float_steps": Program(
        float_steps, Argument("b, 8", corners=_SPECIAL), Argument("b, 8"), exact=True
    ),
    "complex_numbers": Program(complex_numbers, Argument("b, 3", "complex64"), Argument("b, 3")),
    "movement": Program(movement, Argument("b, h, w"), exact=True),
    "fixed_movement": Program(movement, Argument("2, 5, 3"), exact=True, sizes=[()]),
    "size_arithmetic": Program(size_arithmetic, Argument("n"), sizes=[(3,), (8,), (13,)]),
    "scan": Program(scan, Argument("t, b, 4")),
    "while_loop": Program(while_loop, _X),
    "branches": Program(branches, _X, Argument("", "int32", highest=3)),
    "random_bits": Program(random_bits, _KEY, Argument("b, n"), exact=True),
    "random_reals": Program(random_reals, _KEY, Argument("b, n")),
    "annotations": Program(annotations, Argument("2, 3"), sizes=[()]),
    "constants": Program(constants, Argument("", corners=(1,)), sizes=[()]),
}
