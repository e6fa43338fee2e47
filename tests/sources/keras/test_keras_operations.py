"""The nodes that keras.ops leaves in a model, against Keras 3."""

import inspect

import keras
import numpy as np
import pytest
from harness.command import run_command
from harness.keras_check import assert_same_results, both_versions, convert_file, save
from harness.keras_files import edit_config
from harness.keras_functions import check_functions, each_of, model_of, weights
from harness.oracle import tf
from keras import ops
from keras.src import ops as definitions
from keras.src.ops import einops, numpy

INF = float("inf")


UNARY = {
    **each_of(
        ops,
        "abs absolute angle arcsinh arctan cbrt ceil conj conjugate copy cos cosh deg2rad erf erfc "
        "exp exp2 expm1 fabs floor imag isreal logical_not negative rad2deg real sign sin sinc "
        "sinh square stop_gradient tanh trunc",
        lambda f: lambda x: f(x),
    ),
    **each_of(
        ops,
        "arccos arcsin arctanh erfinv i0 lgamma log log10 log1p log2 reciprocal rsqrt sqrt tan",
        lambda f: lambda unit: f(unit),
    ),
    **each_of(
        ops, "isfinite isinf isnan isneginf isposinf", lambda f: lambda odd, i: (f(odd), f(i))
    ),
    "aliases": lambda x: (numpy.Abs()(x), numpy.Amax()(x), numpy.Amin(1)(x), numpy.Conj()(x)),
    "gammainc": lambda unit: ops.gammainc(unit + 2, unit * 5),
    "arccosh": lambda unit: ops.arccosh(unit + 1),
    "of_integers": lambda i: (ops.sin(i), ops.ceil(i), abs(i), ops.trunc(i), ops.angle(i)),
    "of_booleans": lambda flag: (ops.square(flag), ops.abs(flag), ops.exp(flag), ~flag),
    "signbit": lambda odd, i: (ops.signbit(ops.nan_to_num(odd)), ops.signbit(i)),
    "round": lambda x, i: (ops.round(x), ops.round(x, 1), ops.round(i * 7, -1), ops.round(i, 2)),
    "clip": lambda x, i: (ops.clip(x, -1, 0.5), ops.clip(i, -2, 3), ops.clip(x, [0] * 6, 2)),
    "nan_to_num": lambda odd: ops.nan_to_num(odd, nan=2.0, posinf=7.0, neginf=-3.0),
    "bits": lambda i: (ops.bitwise_invert(i), ops.bitwise_not(i)),
}

BINARY = {
    **each_of(
        ops,
        "add arctan2 divide floor_divide fmod logaddexp logaddexp2 maximum minimum mod "
        "multiply subtract true_divide",
        lambda f: lambda x, y, i, j: (f(x, y), f(i, j), f(x, 2), f(1.5, j), f(x, weights(6))),
    ),
    **each_of(
        ops,
        "equal greater greater_equal less less_equal logical_and logical_or logical_xor not_equal",
        lambda f: lambda x, i, j: (f(i, j), f(x, 0), f(i, 2.5)),
    ),
    **each_of(
        ops,
        "bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor gcd lcm ldexp "
        "left_shift right_shift",
        lambda f: lambda i, j: f(i, j),
    ),
    **each_of(ops, "fmax fmin heaviside isclose", lambda f: lambda odd, odder: f(odd, odder)),
    "corners": lambda odd, odder: (ops.hypot(odd, odder), ops.logaddexp(odd, odder)),
    "hypot": lambda x, i: ops.hypot(x, i),
    "copysign": lambda x, odd: ops.copysign(x, ops.nan_to_num(odd)),
    "power": lambda unit, x, j: (unit**x, 2**x, x**2, j**2, ops.float_power(j, 2)),
    "divide_no_nan": lambda x, i: ops.divide_no_nan(x, i),
    "close": lambda x, y, odd: (
        ops.isclose(x, y, rtol=0.3, atol=0.2),
        ops.isclose(odd, odd, equal_nan=True),
        ops.allclose(x, x + 0.01, atol=0.1),
        ops.allclose(x, y),
    ),
    "where": lambda x, i, flag: (ops.where(flag, x, 0), ops.where(i, 1, -1), ops.where(flag, i, x)),
    "select": lambda x, y: ops.select([x > 1, y > 0], [x, y], 7.0),
}

DTYPES = {
    "half": lambda half, x, i: (half * 2, half + 0.5, half + x, half * i, half > 0.1, half % 2.0),
    "double": lambda double, x, i: (double * 0.1, double + x, i / double, x * np.arange(6.0)),
    "long": lambda long, i: (long + 1, long * i, long * 0.5, long / 2, ops.sqrt(abs(long))),
    "narrow": lambda byte, small, i: (byte + 1, byte + small, byte / 255, byte > 300, small * i),
    "flags": lambda flag, byte: (
        flag + 1,
        flag * 0.5,
        flag * byte,
        ops.sum(flag),
        ops.cumsum(flag),
    ),
    "sums": lambda byte, small: (
        ops.sum(byte, 1),
        ops.sum(small),
        ops.mean(byte),
        ops.prod(small, 2),
    ),
    "products": lambda small: ops.matmul(small, ops.swapaxes(small, 1, 2)),
    "cast": lambda x: (
        ops.cast(x, "int32"),
        ops.cast(x, bool),
        ops.convert_to_tensor(x, "float64"),
    ),
    "array": lambda i: ops.array(i, "float32"),
    "saturate": lambda x, i, long: (
        ops.saturate_cast(x * 200, "uint8"),
        ops.saturate_cast(-abs(x) * 2e9, "int32"),
        ops.saturate_cast(x * 1e5, "float16"),
        ops.saturate_cast(i * 50, "int8"),
        ops.saturate_cast(long * 2**30, "int32"),
    ),
    "view": lambda x, byte: (ops.view(x, "int32"), ops.view(x, "int16"), ops.view(byte, "int16")),
    "integer_reductions": lambda i: (ops.var(i, 1), ops.nanmax(i), ops.nanargmin(i, 2)),
}

CREATION = {
    **each_of(ops, "empty_like ones_like zeros_like", lambda f: lambda x: (f(x), f(x, "int32"))),
    "full": lambda x: (
        ops.full_like(x, 3),
        ops.full_like(x, 2, "int32"),
        ops.full((2, 3), x[0, 0, 0]),
    ),
    "linspace": lambda row: (
        ops.linspace(row, row + 2, 5, axis=1),
        ops.linspace(0.5, row[0], 4, endpoint=False),
    ),
    "logspace": lambda row: ops.logspace(row, row + 1, 3, base=2, axis=-1),
    "geomspace": lambda unit: ops.geomspace(unit, unit * 9, 4, endpoint=False),
    "meshgrid": lambda row: [ops.meshgrid(row[0], row[:, 0], indexing=way) for way in ("xy", "ij")],
    "vander": lambda row, ids: (ops.vander(row[0], 3), ops.vander(ids[0], increasing=True)),
    "one_hot": lambda i: (ops.one_hot(i, 4), ops.one_hot(i, 3, axis=1, dtype="int32")),
    "multi_hot": lambda ids: ops.multi_hot(ids, 5),
}

SHAPES = {
    "reshape": lambda x: (ops.reshape(x, (-1, 2, 3)), ops.ravel(x), x.reshape((-1,))),
    "axes": lambda x: (ops.expand_dims(x, (0, -1)), ops.squeeze(x[..., :1], -1)),
    "squeeze": lambda fixed: ops.squeeze(fixed[0, :1]),
    "transpose": lambda x: (ops.transpose(x), ops.transpose(x, (1, -1, 0)), ops.swapaxes(x, 0, -1)),
    "moveaxis": lambda patch: (ops.moveaxis(patch, 0, -1), ops.moveaxis(patch, (0, 3), (2, 1))),
    "flip": lambda x: (ops.flip(x), ops.flip(x, -1), ops.fliplr(x), ops.flipud(x)),
    "rot90": lambda x: [ops.rot90(x, k, (2, 1)) for k in (1, 2, -1)] + [ops.rot90(x)],
    "roll": lambda x: (ops.roll(x, 5), ops.roll(x, (1, -2), (1, 2)), ops.roll(x, 1, (0, 2))),
    "broadcast_to": lambda row: ops.broadcast_to(row[0], (2, 3, 6)),
    "tile": lambda x: (ops.tile(x, 2), ops.tile(x, (2, 1, 1, 3))),
    "repeat": lambda x: (
        ops.repeat(x, 2),
        ops.repeat(x, 3, 1),
        ops.repeat(x, [1, 0, 2, 1, 3, 1], -1),
    ),
    "pad": lambda x: (
        ops.pad(x, 1),
        ops.pad(x, (1, 2), constant_values=3.0),
        ops.pad(x, ((0, 0), (2, 1), (0, 3)), "reflect"),
        ops.pad(x, ((1, 0), (2, 1), (0, 3)), "symmetric"),
    ),
    "rearrange": lambda fixed: ops.rearrange(fixed[0], "(a t) (h d) -> h a (d t)", h=2, t=2),
    "join": lambda x, i: (ops.concatenate([x, i], -1), ops.stack([x, i], 1), ops.append(x, i, 2)),
    "hstack": lambda row, ids: ops.hstack([row, ids]),
    "append": lambda x, row: ops.append(x, row),
    **each_of(
        ops,
        "column_stack dstack vstack",
        lambda f: lambda row, ids: (f([row, ids]), f([row[0], row[0] * 2])),
    ),
    "split": lambda x: (ops.split(x, 3, -1), ops.split(x, [1, 4], 2), ops.dsplit(x, 2)),
    "other_splits": lambda fixed: (ops.hsplit(fixed, 2), ops.vsplit(fixed[0], [3])),
    "array_split": lambda x: ops.array_split(x, 4, -1),
    "unstack": lambda fixed: ops.unstack(fixed, axis=1),
}

INDEXING = {
    "get_item": lambda x: (x[0], x[:, -1], x[:, 1:-1:2, ::-1], x[..., None, 2], x[None, :, 5:2:-1]),
    "take": lambda x, ids: (ops.take(x, [0, -1], 1), ops.take(x, ids - 3, -1), ops.take(x, ids)),
    "take_along_axis": lambda x, j: (
        ops.take_along_axis(x, j - 3, 2),
        ops.take_along_axis(x, j[..., :1], 1),
    ),
    "slice": lambda x: ops.slice(x, (0, 1, 2), (1, -1, 3)),
    "slice_update": lambda x, y: ops.slice_update(x, (0, 1, 2), y[:, :3, :2]),
    "scatter": lambda row: ops.scatter([[2], [0], [2]], row[0, :3], (4,)),
    "scatter_update": lambda row: [
        ops.scatter_update(row, [[0, 1], [0, 4]], row[0, 2:4], reduction)
        for reduction in (None, "add", "mul", "min", "max")
    ],
    **each_of(
        ops,
        "segment_max segment_min segment_prod segment_sum",
        lambda f: (
            lambda row, ids: (
                f(row[0], ids[0], 7),
                f(row[0], np.array([1, 0, 2, 2, 0, 1], np.int32)),
                f(row[0], np.array([0, 0, 1, 3, 3, 3], np.int32), sorted=True),
            )
        ),
    ),
    "nonzero": lambda i: ops.nonzero(i),
    "unravel_index": lambda ids: ops.unravel_index(ids, (2, 3)),
}


def over_axes(f, x):
    return f(x), f(x, axis=1), f(x, axis=-1, keepdims=True), f(x, keepdims=True)


REDUCTIONS = {
    **each_of(
        ops,
        "amax amin argmax argmin logsumexp max mean min ptp std sum var",
        lambda f: lambda x: over_axes(f, x),
    ),
    **each_of(ops, "all any", lambda f: lambda i: over_axes(f, i)),
    **each_of(
        ops,
        "nanargmax nanargmin nanmax nanmean nanmin nanprod nanstd nansum nanvar",
        lambda f: lambda holes: over_axes(f, holes),
    ),
    **each_of(
        ops, "cumprod cumsum", lambda f: lambda x, i: (f(x, 1), f(x[0, 0]), f(i, -1, "float32"))
    ),
    **each_of(ops, "nancumprod nancumsum", lambda f: lambda holes: f(holes, -1)),
    "signed_zeros": lambda i: (ops.argmax(i * 0.0, -1), ops.argmin(i * 0.0, -1)),
    "two_axes": lambda x: (ops.sum(x, (0, 2)), ops.prod(x, -1), ops.max(x, (1, 2), True)),
    "initial": lambda x: (ops.max(x, -1, initial=1.5), ops.min(x, -1, initial=-1.5)),
    "count_nonzero": lambda i: (ops.count_nonzero(i), ops.count_nonzero(i, (0, 1))),
    "average": lambda x, unit: (
        ops.average(x, 1),
        ops.average(x, 1, unit),
        ops.average(x, -1, np.arange(6, dtype=np.float32)),
    ),
    "moments": lambda x: (ops.moments(x, [0, 1]), ops.moments(x, [-1], keepdims=True)),
    "diff": lambda x, flag: (ops.diff(x, 2, 1), ops.diff(flag)),
    "trapezoid": lambda x: (ops.trapezoid(x, dx=0.5, axis=1), ops.trapezoid(x, [0, 1, 3, 4, 8, 9])),
}

METHODS = ("linear", "lower", "higher", "midpoint", "nearest")

ORDERING = {
    **each_of(ops, "argsort sort", lambda f: lambda x, i: (f(x, 1), f(i), f(x, None))),
    "argpartition": lambda x: ops.argpartition(x, 2),
    "top_k": lambda x: ops.top_k(x, 3),
    "in_top_k": lambda j, x: ops.in_top_k(j[..., 0], x, 2),
    "median": lambda fixed, holes: (ops.median(fixed, (1, 2), True), ops.median(holes, -1)),
    "quantile": lambda fixed: ops.quantile(fixed, [0.2, 0.7], -1, "lower"),
    "percentile": lambda fixed: [
        ops.percentile(fixed, [20.0, 75], -1, way, True) for way in METHODS
    ],
    "open_size": lambda x: (ops.median(x), ops.quantile(x, 0.3, 1)),
    "nanmedian": lambda holes: ops.nanmedian(holes, 1),
    "nanquantile": lambda holes: ops.nanquantile(holes, [0.25, 1], -1, "higher"),
    "nanpercentile": lambda holes: ops.nanpercentile(holes, 40.0, (1, 2), keepdims=True),
    "searchsorted": lambda ids, j: [
        ops.searchsorted(ops.sort(ids[0]), j, side) for side in ("left", "right")
    ],
    "digitize": lambda x: ops.digitize(x, np.array([-1, 0, 2.5])),
    "isin": lambda i, ids: (ops.isin(i, ids), ops.isin(i, [1, 2], invert=True)),
    "bincount": lambda ids: (ops.bincount(ids, minlength=3), ops.bincount(ids[0], [0.5] * 6, 8)),
    "histogram": lambda row: (ops.histogram(row[0], 4), ops.histogram(row[0], 3, (-1, 2))),
    "unique": lambda i, j: (
        ops.unique(i, return_index=True, return_inverse=True, return_counts=True),
        ops.unique(j, sorted=False, size=7, fill_value=-1, return_counts=True),
        ops.unique(j[0, :, :2] // 3, axis=0, return_inverse=True),
    ),
}

PRODUCTS = {
    "matmul": lambda x, y, row: (x @ ops.swapaxes(y, 1, 2), x @ weights(6, 2), x @ row[0]),
    "vector_first": lambda row: ops.matmul(row[0], weights(2, 6, 3)),
    "dot": lambda x, row: (ops.dot(x, weights(2, 6, 3)), ops.dot(x, row[0]), ops.dot(x, row[0, 0])),
    **each_of(ops, "cdist inner kron outer", lambda f: lambda row: f(row, weights(2, 6))),
    "vdot": lambda x, y: ops.vdot(x, y),
    "tensordot": lambda fixed: (
        ops.tensordot(fixed, weights(4, 6, 2)),
        ops.tensordot(fixed, weights(6, 3, 4), [[1, 2], [2, 0]]),
    ),
    "einsum": lambda x, y: (
        ops.einsum("btd,bsd->bts", x, y),
        ops.einsum("...d,dc", x, weights(6, 2)),
        ops.einsum("btd,dc,bsd->bsc", x, weights(6, 2), y),
        ops.einsum("btd->d", x),
    ),
    "cross": lambda x, y: (
        ops.cross(x[..., :3], y[..., 3:], axisc=1),
        ops.cross(x[..., :2], y[..., :2]),
        ops.cross(x[..., :2], weights(3)),
    ),
    "correlate": lambda row: [
        ops.correlate(row[0], weights(taps), mode)
        for mode in ("valid", "same", "full")
        for taps in (4, 10)
    ],
    "covariance": lambda fixed: (ops.cov(fixed[0]), ops.cov(fixed[0, 0]), ops.corrcoef(fixed[0])),
}

MATRICES = {
    "diag": lambda row, fixed: (ops.diag(row[0], 1), ops.diag(fixed[0], -1), ops.diagflat(row, -2)),
    "diagonal": lambda x: [ops.diagonal(x, offset, 1, 2) for offset in (-3, 0, 2)],
    "trace": lambda x, i: (ops.trace(x, 1, 2, 1), ops.trace(i)),
    "triangles": lambda x: (ops.tril(x, -1), ops.triu(x, 2)),
    **each_of(ops, "det inv logdet slogdet", lambda f: lambda matrix: f(matrix)),
    **each_of(ops, "qr svd", lambda f: lambda matrix: f(matrix - 2)),
    "lu_factor": lambda matrix: ops.lu_factor(matrix[0] - 2),
    "oblong": lambda fixed: (ops.qr(fixed, "complete"), ops.svd(fixed, False, False)),
    "eigh": lambda matrix: [ops.abs(part) for part in ops.eigh(matrix)],
    "pinv": lambda fixed: (ops.linalg.pinv(fixed), ops.linalg.pinv(fixed, 0.5)),
    "rank": lambda fixed: (
        ops.linalg.matrix_rank(ops.tile(fixed, [1, 2, 1])),
        ops.linalg.matrix_rank(fixed, 2.0),
    ),
    "lstsq": lambda fixed: (
        ops.lstsq(fixed[0], fixed[0, :, 0] + 1),
        ops.lstsq(fixed[0], fixed[0] + 1, 0.4),
    ),
    "spectral_norm": lambda x: [ops.norm(x, order, (2, 1)) for order in ("nuc", 2, -2)],
    "cholesky": lambda matrix: [ops.cholesky(matrix, upper) for upper in (False, True)],
    "cholesky_inverse": lambda matrix: [
        ops.cholesky_inverse(matrix[0], upper) for upper in (False, True)
    ],
    "solve": lambda matrix, row: (ops.solve(matrix, row[:, :3]), ops.solve(matrix, matrix + 1)),
    "solve_triangular": lambda matrix, row: ops.solve_triangular(matrix, row[:, :3], lower=True),
    "matrix_power": lambda matrix: [ops.matrix_power(matrix, n) for n in (-2, 0, 3)],
    "vector_norm": lambda x: [ops.norm(x, order, -1) for order in (None, 0, 1, 3, INF, -INF)],
    "matrix_norm": lambda x: [ops.norm(x, order, (2, 1), True) for order in ("fro", 1, -1, INF)],
}

SPECTRA = {
    **each_of(ops, "fft fft2 ifft2", lambda f: lambda fixed: f((fixed, fixed * fixed))),
    "rfft": lambda sound: [ops.rfft(sound, length) for length in (None, 64, 128)],
    "irfft": lambda row: [ops.irfft((row, row * row), length) for length in (None, 8, 16)],
    "extract_sequences": lambda signal: ops.extract_sequences(signal, 4, 2),
    "stft": lambda sound: (
        ops.stft(sound, 13, 5, 16),
        ops.stft(sound, 16, 8, 16, "hamming", center=False),
        ops.stft(sound, 8, 8, 8, None),
    ),
    "istft": lambda fixed: (
        ops.istft((fixed, -fixed), 7, 3, 10, window="hamming"),
        ops.istft((fixed, -fixed), 10, 4, 10, length=15, window=None, center=False),
    ),
    "complex": lambda x, y: (
        ops.view_as_real(ops.polar(x, y) * ops.polar(y, x) + 1),
        ops.abs(ops.transpose(ops.polar(x, y))[1:, :]),
        ops.imag(ops.sum(ops.conj(ops.polar(x, y)), 1)),
    ),
}


def attention(fixed, heads=4, **options):
    query = ops.reshape(ops.concatenate([fixed, -fixed], -1), (-1, 4, 4, 3))
    keys = query[:, :3, :heads] * 0.5
    return ops.dot_product_attention(query, keys, keys + 1, **options)


ACTIVATIONS = {
    **each_of(
        ops,
        "gelu hard_sigmoid hard_silu hard_tanh log_sigmoid selu sigmoid silu softplus softsign "
        "sparse_plus sparse_sigmoid tanh_shrink",
        lambda f: lambda x: f(x * 2),
    ),
    **each_of(
        ops, "celu elu hard_shrink leaky_relu soft_shrink squareplus", lambda f: lambda x: f(x, 0.7)
    ),
    **each_of(ops, "relu relu6", lambda f: lambda x, i: (f(x * 4), f(i))),
    **each_of(ops, "log_softmax softmax", lambda f: lambda x: (f(x), f(x, (0, 2)), f(x, None))),
    "exact_gelu": lambda x: ops.gelu(x, approximate=False),
    "glu": lambda fixed: ops.glu(fixed, 1),
    "sparsemax": lambda x: ops.sparsemax(x, 1),
    "threshold": lambda x: ops.threshold(x, 0.5, -2.0),
    "activations": lambda x: keras.activations.relu(x, 0.1, 2.0, 0.5),
    "normalize": lambda x: (ops.normalize(x, 1), ops.normalize(x, order=1, epsilon=6.0)),
    "batch_normalization": lambda fixed: (
        ops.batch_normalization(
            fixed, weights(4), weights(4) ** 2, 1, weights(4), -weights(4), 0.1
        ),
        ops.batch_normalization(fixed, weights(6), weights(6) ** 2, -1),
    ),
    "rms_normalization": lambda x: ops.rms_normalization(x, weights(6), epsilon=0.5),
    "layer_normalization": lambda fixed: (
        ops.layer_normalization(fixed, weights(6), -weights(6), epsilon=0.1),
        ops.layer_normalization(fixed, weights(4), axis=1),
        ops.layer_normalization(fixed, axis=[1, 2]),
    ),
    "attention": lambda fixed: (
        attention(fixed),
        attention(fixed, heads=2, is_causal=True, scale=0.3),
        attention(fixed, bias=weights(1, 4, 4, 3), mask=fixed[:, None, :, :3] > 0),
    ),
}

LOSSES = {
    "binary": lambda unit, x: (
        ops.binary_crossentropy(unit, unit * unit),
        ops.binary_crossentropy(unit, x, from_logits=True),
        ops.binary_crossentropy(unit, ops.sigmoid(x * 20)),
    ),
    "categorical": lambda unit, x: (
        ops.categorical_crossentropy(unit, unit * unit),
        ops.categorical_crossentropy(unit, x, from_logits=True),
        ops.categorical_crossentropy(unit, ops.softmax(x * 20)),
    ),
    "sparse": lambda j, unit, x: (
        ops.sparse_categorical_crossentropy(j[..., 0], unit),
        ops.sparse_categorical_crossentropy(j[..., :1], x, from_logits=True),
    ),
    "psnr": lambda x, y: ops.psnr(x, y, 4.0),
    "ctc_decode": lambda x, j: ops.ctc_decode(x, j[:, 0, 0], mask_index=2),
    "beam_search": lambda fixed, label: ops.ctc_decode(
        fixed, label[:, 0] % 4 + 1, "beam_search", 5, 2, mask_index=2
    ),
    "ctc_loss": lambda fixed, ids: ops.ctc_loss(
        ids[:, :2] % 5 + 1, fixed, ids[:, 2] % 2 + 1, ids[:, 3] % 2 + 3
    ),
}

FIRST = {"data_format": "channels_first"}

WINDOWS = {
    "conv": lambda image, patch, x: (
        ops.conv(image, weights(3, 2, 3, 4), 2, "same"),
        ops.conv(patch, weights(2, 2, 8, 3), dilation_rate=(2, 1), **FIRST),
        ops.conv(x, weights(3, 6, 2)),
    ),
    "depthwise_conv": lambda image: ops.depthwise_conv(image, weights(3, 3, 3, 2), 2, "same"),
    "separable_conv": lambda x: ops.separable_conv(x, weights(3, 6, 2), weights(1, 12, 4), 2),
    "conv_transpose": lambda image: ops.conv_transpose(image, weights(3, 3, 2, 3), 2, "same", 1),
    **each_of(
        ops,
        "average_pool max_pool",
        lambda f: lambda image, patch: (f(image, 3, 2, "same"), f(patch, (2, 3), **FIRST)),
    ),
    **each_of(
        ops, "adaptive_average_pool adaptive_max_pool", lambda f: lambda patch: f(patch, (3, 2))
    ),
    **each_of(
        ops,
        "depth_to_space space_to_depth",
        lambda f: lambda patch: (f(patch, 2), f(patch, 2, **FIRST)),
    ),
    "unfold": lambda patch: ops.unfold(patch[None, 0], (2, 3), 2, 1, (2, 1)),
    "fold": lambda patch: ops.fold(patch[..., 0], (3, 4), 2),
    "extract_patches": lambda image, volume: (
        ops.image.extract_patches(image, (3, 2), 2, padding="same"),
        ops.image.extract_patches(image[0], 2, 1, dilation_rate=2),
        ops.image.extract_patches(volume, (2, 2, 3)),
    ),
    "reconstruct_patches": lambda patch: (
        ops.image.reconstruct_patches(patch, 2),
        ops.image.reconstruct_patches(patch, 2, (15, 11), padding="same"),
        ops.image.reconstruct_patches(patch, 2, strides=1),
        ops.image.reconstruct_patches(patch, 2, strides=1, reduction="sum"),
    ),
}

CORNERS = np.array([[0, 0], [0, 7], [5, 0], [5, 7]], np.float32)
SKEW = np.array([0.9, 0.23, -1.1, -0.31, 1.2, 0.7, 0, 0], np.float32)
FILL_MODES = ("constant", "nearest", "wrap", "reflect")

IMAGES = {
    "colours": lambda image: (ops.image.rgb_to_hsv(image), ops.image.hsv_to_rgb(image[0])),
    "grayscale": lambda image, patch: (
        ops.image.rgb_to_grayscale(image),
        ops.image.rgb_to_grayscale(patch[:, :3], **FIRST),
    ),
    "resize": lambda image, patch: (
        ops.image.resize(image, (5, 13)),
        ops.image.resize(image, (4, 6), "nearest", crop_to_aspect_ratio=True),
        ops.image.resize(image, (9, 4), pad_to_aspect_ratio=True, fill_value=2.0),
        ops.image.resize(patch, (3, 7), "lanczos3", antialias=True, **FIRST),
    ),
    "pad_images": lambda image: (
        ops.image.pad_images(image, 1, 2, 3, 4),
        ops.image.pad_images(image, None, 2, 1, None, target_height=15, target_width=14),
    ),
    "crop_images": lambda image, patch: (
        ops.image.crop_images(patch, 1, 2, 3, 1),
        ops.image.crop_images(image[0], None, 2, 1, None, target_height=4, target_width=3),
    ),
    "gaussian_blur": lambda image: ops.image.gaussian_blur(image, (3, 4), (0.8, 2.0)),
    "sobel_edges": lambda image: ops.image.sobel_edges(image),
    "ssim": lambda image: ops.image.ssim(image, image * image, 2.0, 4, 1.0, 0.02, 0.05),
    "affine_transform": lambda patch: [
        ops.image.affine_transform(patch, SKEW, way, mode, 2.0)
        for way, mode in zip(("bilinear", "nearest") * 2, FILL_MODES, strict=True)
    ],
    "perspective_transform": lambda patch: ops.image.perspective_transform(
        patch[0], CORNERS, CORNERS + weights(4, 2) / 2, fill_value=1.0
    ),
    "map_coordinates": lambda fixed: [
        ops.image.map_coordinates(fixed[0], fixed[0, :2] * 4, order, mode, 3.0)
        for order in (0, 1)
        for mode in (*FILL_MODES, "mirror")
    ],
    "scale_and_translate": lambda patch: [
        ops.image.scale_and_translate(
            patch[0],
            (5, 6, 7),
            np.float32([0.6, 1.7]),
            np.float32([0.3, -1]),
            (0, 2),
            method,
            smooth,
        )
        for method, smooth in (("linear", True), ("cubic", False), ("lanczos3", True))
    ],
}

FAMILIES = {
    "unary": UNARY,
    "binary": BINARY,
    "dtypes": DTYPES,
    "creation": CREATION,
    "shapes": SHAPES,
    "indexing": INDEXING,
    "reductions": REDUCTIONS,
    "ordering": ORDERING,
    "products": PRODUCTS,
    "matrices": MATRICES,
    "spectra": SPECTRA,
    "activations": ACTIVATIONS,
    "losses": LOSSES,
    "windows": WINDOWS,
    "images": IMAGES,
}

NOT_TRANSLATED = {
    "it takes a Python function": "AssociativeScan Cond ForiLoop JVP Map Scan Switch VectorizedMap "
    "WhileLoop",
    "no target has the decomposition": "Eig",
    "no target has the function": "Nextafter",
    "it is for training": "ElasticTransform",
    "it is never a node": "Arange Mish SegmentReduction",
}


@pytest.mark.parametrize("family", FAMILIES)
def test_operations_match_keras(family, tmp_path):
    # TFLite has no float64.
    targets = ["onnx"] if family == "dtypes" else ["onnx", "tflite"]
    # Only an .h5 file leaves it to be told from the config that Add or Softmax is no layer.
    suffixes = [".keras", ".h5"] if family in ("shapes", "activations", "dtypes") else [".keras"]
    check_functions(keras, FAMILIES[family], tmp_path, targets=targets, suffixes=suffixes)


#: Keras builds these, but runs them only on its other backends.
UNRUNNABLE = {"view": lambda x: ops.abs(ops.view_as_complex(x[..., :2]))}


def test_pairs_are_viewed_as_complex_numbers(tmp_path):
    converted = convert_file(save(model_of(keras, UNRUNNABLE), tmp_path / "model.keras"), "onnx")
    x = weights(2, 3, 6)
    assert_same_results(converted, [x], [np.hypot(x[..., 0], x[..., 1])])


@both_versions
def test_only_what_hands_on_its_tensor_hands_on_the_mask(api, tmp_path):
    cast = ops.cast if api is keras else tf.cast

    def pooled(ids):
        x = api.layers.Embedding(6, 3, mask_zero=True)(ids)
        changed = (cast(x, "float32"), cast(x, "float64"), x * 2, api.layers.Rescaling(2)(x))
        return [api.layers.GlobalAveragePooling1D()(each) for each in changed]

    check_functions(api, {"pooled": pooled}, tmp_path, targets=["onnx"], suffixes=[".keras"])


def test_an_operation_without_a_translator_is_named(tmp_path):
    path = save(model_of(keras, {"eig": lambda matrix: ops.eig(matrix)}), tmp_path / "model.keras")
    message = run_command("convert", path, "-o", tmp_path / "model.onnx", status=1).stderr
    assert "Keras's Eig is not read natively" in message
    assert "--trust-code" in message


def test_a_shift_at_the_end_of_the_integers_is_refused(tmp_path):
    model = model_of(keras, {"roll": lambda x: ops.roll(x, -(2**63), 1)})
    result = run_command("check", save(model, tmp_path / "model.keras"), status=1)
    assert "a size overflows 64 bits" in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda node: node["config"].update(stable=True), "its argument 'stable' is not known"),
        (lambda node: node["inbound_nodes"][0]["kwargs"].update(out=1), "'out' is not known"),
        (lambda node: node["inbound_nodes"][0]["args"].extend([1] * 3), "more arguments"),
        (lambda node: node["config"].update(axis="last"), "'axis' is not an integer"),
    ],
)
def test_an_argument_that_is_not_understood_is_refused(change, reason, tmp_path):
    path = save(model_of(keras, {"sum": lambda x: ops.sum(x, 1)}), tmp_path / "model.keras")
    edit_config(path, lambda model: change(model["config"]["layers"][-1]))
    assert reason in run_command("convert", path, "-o", tmp_path / "model.onnx", status=1).stderr


def test_every_operation_is_tested_or_has_a_reason():
    modules = [definitions.core, definitions.image, definitions.linalg, definitions.math]
    modules += [definitions.nn, numpy, einops, keras.src.activations.activations]
    defined = {
        name
        for module in modules
        for name, each in inspect.getmembers(module, inspect.isclass)
        if issubclass(each, keras.Operation) and each.__module__ == module.__name__
    }
    tested = {
        type(operation).__name__
        for functions in (*FAMILIES.values(), UNRUNNABLE)
        for operation in model_of(keras, functions).operations
    }
    assert defined - tested == set(" ".join(NOT_TRANSLATED.values()).split())
