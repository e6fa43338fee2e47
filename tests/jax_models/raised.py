"""Functions whose StableHLO must end as plain ops, with the ONNX nodes that show it."""

import jax
import jax.numpy as jnp
import numpy as np
from harness.jax_programs import Argument, Program
from jax import lax, nn
from jax.scipy import linalg

from jax_models.general_ops import CORNERS

RNG = np.random.default_rng(0)
IMAGES = Argument("b, 7, 6, 3")
ANY_IMAGES = Argument("b, h + 2, w + 2, 3")
ROWS = Argument("b, n + 3", corners=CORNERS)
LAYOUT = ("NHWC", "HWIO", "NHWC")


def weights(*shape):
    return RNG.normal(size=shape).astype(np.float32) / 2


KERNEL, SCALE, OFFSET, TABLE = weights(3, 3, 3, 4), weights(4), weights(4), weights(7, 4)
INPUT_WEIGHTS, STATE_WEIGHTS, BIAS = weights(3, 16), weights(4, 16), weights(16)


def conv_block(x):
    y = lax.conv_general_dilated(
        jnp.pad(x, [(0, 0), (0, 1), (0, 1), (0, 0)]),
        KERNEL,
        (2, 2),
        "VALID",
        dimension_numbers=LAYOUT,
    )
    y = nn.relu6((y - OFFSET) * lax.rsqrt(SCALE**2 + 1) + SCALE)
    return lax.reduce_window(y, -np.inf, lax.max, (1, 2, 2, 1), (1, 1, 1, 1), "SAME").mean((1, 2))


def average_pools(x):
    def sums(y, padding):
        return lax.reduce_window(y, 0.0, lax.add, (1, 3, 3, 1), (1, 2, 2, 1), padding)

    ones = jnp.ones((1, *x.shape[1:3], 1))
    return sums(x, "VALID") / 9, sums(x, "SAME") / sums(ones, "SAME")


def neighbours(x):
    """Sums are exact, as a mean times the count would not be."""
    alive = (x > 0).astype(x.dtype)
    return lax.reduce_window(alive, 0.0, lax.add, (1, 3, 3, 1), (1, 1, 1, 1), "SAME")


def masked_maxima(x):
    return lax.reduce_window(
        jnp.where(x < 0.5, -np.inf, x), -np.inf, lax.max, (1, 2), (1, 1), "SAME"
    )


def activations(x):
    functions = nn.silu, nn.elu, nn.selu, nn.softplus, nn.soft_sign, nn.leaky_relu, nn.hard_swish
    return [function(x) for function in functions]


def attention(x):
    return nn.gelu(nn.dot_product_attention(x, -x, x * x), approximate=False)


def lstm(x, reverse):
    def step(state, row):
        h, c = state
        i, f, g, o = jnp.split(row @ INPUT_WEIGHTS + h @ STATE_WEIGHTS + BIAS, 4, 1)
        c = nn.sigmoid(f) * c + nn.sigmoid(i) * jnp.tanh(g)
        h = nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    return lax.scan(step, (jnp.zeros((x.shape[1], 4)),) * 2, x, reverse=reverse)


def cache_update(cache, row, position):
    return lax.dynamic_update_slice(cache, row, (0, position, 0))


def windows_at(x, starts):
    return jax.vmap(lambda row, start: lax.dynamic_slice(row, (start, 0), (2, 3)))(x, starts)


def cache_updates(cache, rows, positions):
    return jax.vmap(lambda *each: lax.dynamic_update_slice_in_dim(*each, 0))(cache, rows, positions)


def cnn_gradients(x, kernel, depthwise):
    def loss(x, kernel, depthwise):
        y = nn.relu(lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=LAYOUT))
        y = lax.reduce_window(y, -np.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "SAME")
        y = lax.conv_general_dilated(y, depthwise, (1, 1), "SAME", None, None, LAYOUT, 4)
        y = lax.reduce_window(y, 0.0, lax.add, (1, 2, 2, 1), (1, 1, 1, 1), "SAME") / 4
        return nn.log_softmax(y.mean((1, 2)) / 10)[:, 0].sum()

    return jax.grad(loss, (0, 1, 2))(x, kernel, depthwise)


def running(x):
    return (
        jnp.cumsum(x, 1),
        lax.cummax(x, 1, reverse=True),
        lax.cumlogsumexp(x, 1),
        jnp.cumprod(x, 0),
    )


def spectra(x):
    half = jnp.fft.rfft2(x)
    whole = jnp.fft.ifft(jnp.fft.fft(x * (1 + 2j), axis=1) * x)
    return jnp.abs(half), jnp.fft.irfft(half * 1j, 10), whole.real, whole.imag


def systems(x, right):
    square = x @ x.mT + 4 * jnp.eye(3)
    upper = linalg.solve_triangular(square, right, trans=1, unit_diagonal=True)
    from_right = lax.linalg.triangular_solve(square, right.mT, lower=True)
    banded = lax.linalg.tridiagonal_solve(
        x[..., 0].at[:, 0].set(0), square[..., 1] ** 2 + 9, x[..., 1].at[:, -1].set(0), right
    )
    return jnp.linalg.solve(square, right), jnp.linalg.det(square), upper, from_right, banded


def factors(x):
    square = x @ x.mT + jnp.eye(3)
    values, vectors = jnp.linalg.eigh(square)
    u, s, vt = jnp.linalg.svd(x, full_matrices=False)
    roots = jnp.linalg.cholesky(square), jnp.linalg.cholesky(-square)
    spans = jnp.abs(vectors), jnp.abs(u), (u * s[:, None]) @ vt
    return roots, *jnp.linalg.qr(x.mT), values, spans, jnp.linalg.svdvals(x)


def bit_generators(key, x):
    algorithms = lax.RandomAlgorithm.RNG_PHILOX, lax.RandomAlgorithm.RNG_THREE_FRY
    return [lax.rng_bit_generator(key, x.shape, algorithm=each) for each in algorithms]


#: Each has the count of some kinds of ONNX nodes.
PLAIN_FORMS = {
    "conv_block": (
        Program(conv_block, IMAGES),
        {"Conv": 1, "Clip": 1, "MaxPool": 1, "If": 1, "Pad": 0, "Mul": 0, "Add": 0},
    ),
    "average_pools": (Program(average_pools, IMAGES), {"AveragePool": 2, "Div": 0}),
    "open_average_pools": (Program(average_pools, ANY_IMAGES), {"Conv": 0}),
    "neighbours": (Program(neighbours, ANY_IMAGES, exact=True), {"AveragePool": 0}),
    "masked_maxima": (Program(masked_maxima, ROWS, exact=True), {"MaxPool": 2}),
    "transposed_convolution": (
        Program(lambda x: lax.conv_transpose(x, KERNEL, (2, 3), "SAME"), ANY_IMAGES),
        {"ConvTranspose": 1, "Pad": 0},
    ),
    "activations": (
        Program(activations, Argument("b, 9")),
        dict.fromkeys(["Softsign", "LeakyRelu", "HardSwish"], 1),
    ),
    "attention": (Program(attention, Argument("b, t, 2, 3")), {"Exp": 0, "Where": 0}),
    "lstm": (Program(lambda x: lstm(x, False), Argument("t, b, 3")), {"LSTM": 1, "Loop": 0}),
    "both_lstms": (
        Program(lambda x: (lstm(x, False), lstm(x, True)), Argument("t, b, 3")),
        {"LSTM": 1, "Loop": 0},
    ),
    "embedding": (
        Program(lambda ids: jnp.take(TABLE, ids, 0), Argument("b, t", "int32"), exact=True),
        {"Gather": 1, "Expand": 0},
    ),
    "take_along_axis": (
        Program(
            lambda x, i: jnp.take_along_axis(x, i, 1),
            Argument("b, 5, 2"),
            Argument("b, k, 2", "int32"),
        ),
        {"GatherElements": 1},
    ),
    "cache_update": (
        Program(cache_update, Argument("b, t, 4"), Argument("b, 1, 4"), Argument("", "int32")),
        {"ScatterND": 1},
    ),
    "vmap_of_dynamic_slice": (
        Program(windows_at, Argument("b, t + 1, 3"), Argument("b,", "int32")),
        {"Loop": 0},
    ),
    "vmap_of_cache_update": (
        Program(
            cache_updates, Argument("b, t + 1, 3"), Argument("b, 2, 3"), Argument("b,", "int32")
        ),
        {"ScatterND": 1},
    ),
    "cnn_gradients": (
        Program(cnn_gradients, IMAGES, Argument("3, 3, 3, 4"), Argument("2, 2, 1, 4")),
        {"Loop": 0},
    ),
    "open_cnn_gradients": (
        Program(cnn_gradients, ANY_IMAGES, Argument("3, 3, 3, 4"), Argument("2, 2, 1, 4")),
        {"Loop": 0},
    ),
    "extremes": (
        Program(lambda x: (x.argmax(1), x.argmin(0)), ROWS),
        {"ArgMax": 1, "ArgMin": 1, "Loop": 0},
    ),
    "sort": (
        Program(lambda x: (jnp.sort(x), jnp.argsort(x)), ROWS, exact=True),
        {"TopK": 2, "Log": 0},
    ),
    "top_k": (
        Program(lambda x: (lax.top_k(x, 3), lax.top_k(x, x.shape[1] - 1)), ROWS, exact=True),
        {"Loop": 0},
    ),
    "approx_top_k": (
        Program(
            lambda x: (lax.approx_max_k(x, 2), lax.approx_min_k(x, x.shape[0], 0)),
            Argument("b, n + 3"),
        ),
        {"TopK": 2},
    ),
    "running": (Program(running, Argument("b, n")), {"CumSum": 1}),
    "fft": (Program(spectra, Argument("b, 6, 8")), {}),
    "systems": (Program(systems, Argument("b, 3, 4"), Argument("b, 3, 2")), {}),
    "factors": (Program(factors, Argument("b, 3, 4")), {}),
    "bit_generators": (Program(bit_generators, Argument("4,", "uint32"), Argument("b, 3")), {}),
}
PROGRAMS = {name: program for name, (program, _) in PLAIN_FORMS.items()}
