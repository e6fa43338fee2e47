"""Inverses, determinants, solvers and factors."""

from functools import partial

import numpy as np
from harness import c128, case, f32, f64, tf, weights
from harness.handmade import retired_op

linalg = tf.linalg


def dominant_diagonal(rng, shape, _):
    return rng.uniform(-1, 1, shape) + np.eye(shape[-1]) * (shape[-1] + 1)


def needs_pivoting(rng, shape, sizes):
    """Well conditioned, but with the rows shuffled and a zero in the corner."""
    matrices = dominant_diagonal(rng, shape, sizes)
    if shape[-1] > 1:
        matrices[..., -1, 0] = 0
    return matrices[..., ::-1, :]


def invert(x):
    return linalg.inv(x), linalg.inv(x, adjoint=True), linalg.det(x), linalg.slogdet(x)


def solve(x, y):
    return [linalg.solve(x, y, adjoint) for adjoint in (False, True)]


def substitute(x, y):
    flags = (False, True)
    return [linalg.triangular_solve(x, y, lower, adjoint) for lower in flags for adjoint in flags]


def factor(x):
    return [linalg.qr(x, full_matrices) for full_matrices in (False, True)]


def decompose(x):
    return linalg.svd(x), linalg.svd(x, full_matrices=True), linalg.svd(x, compute_uv=False)


def rebuilt_from_svd(x):
    s, u, v = linalg.svd(x)
    return s, tf.matmul(u * s[..., None, :], v, transpose_b=True), tf.matmul(u, u, transpose_a=True)


def rebuilt_from_eigh(x):
    e, v = linalg.eigh(x)
    return linalg.eigvalsh(x), tf.matmul(v * e[..., None, :], v, transpose_b=True)


def fit(x, y):
    ridge = tf.raw_ops.MatrixSolveLs(matrix=x, rhs=y, l2_regularizer=0.5, fast=True)
    return ridge, linalg.lstsq(x, y, fast=False)


def banded(bands, y):
    diagonals = tf.unstack(bands[:, :, None], 3, 1)
    return (
        linalg.tridiagonal_solve(bands, y),
        tf.raw_ops.TridiagonalMatMul(
            superdiag=diagonals[0], maindiag=diagonals[1], subdiag=diagonals[2], rhs=y
        ),
        linalg.banded_triangular_solve(bands + np.float32([[9], [0], [0]]), y),
        linalg.banded_triangular_solve(
            bands + np.float32([[0], [0], [9]]), y, lower=False, adjoint=True
        ),
    )


#: Tall, wide and square.
OBLONG = [{"M": 7, "N": 3}, {"M": 2, "N": 6}, {"M": 5, "N": 5}, {"M": 1, "N": 1}]
#: Nothing to clear, equal rows, nothing at all, a reflection, and far from 1.
SPECIAL_MATRICES = [
    [[2, 1], [0, -3]],
    [[1, 2], [1, 2]],
    [[0, 0], [0, 0]],
    [[0, 1], [1, 0]],
    [[2e-12, 1e-12], [1e-12, 2e-12]],
]

general = partial(f32, generate=needs_pivoting)
# Not symmetric, so reading the wrong triangle shows.
dominant = partial(f32, generate=dominant_diagonal)

CASES = [
    case("inverse", invert, general("B", "N", "N"), empty="B"),
    case("inverse_of_nothing", invert, general("N", "N"), empty=True),
    case("inverse_small", invert, general("B", 2, 3, 3), nodes={"Loop": 0}),
    case("inverse_float64", invert, f64(2, 9, 9)),
    case("inverse_constant", lambda x: x @ linalg.inv(weights(3, 3)), f32(2, 3), nodes={"*": 1}),
    case(
        "singular_determinant",
        lambda x: (linalg.det(x), linalg.slogdet(x)),
        f32(values=[[[0, 1, 2], [0, 3, 4], [0, 5, 7]], [[1, 2, 4], [2, 4, 8], [1, 0, 1]]]),
    ),
    case("solve", solve, general("B", "N", "N"), f32("B", "N", "K"), empty="K"),
    case("solve_unnamed_sizes", solve, general("B", "N", "N"), f32("B", "N", 2), pass_shapes=False),
    case("triangular", substitute, dominant("B", "N", "N"), f32("B", "N", 2), empty="N"),
    case("triangular_broadcast", substitute, dominant("B", 1, 3, 3), f32(2, 3, "K")),
    case("cholesky", linalg.cholesky, dominant("B", "N", "N"), empty="B"),
    case("cholesky_float64", linalg.cholesky, f64(4, 4, generate=dominant_diagonal)),
    # TensorFlow leaves the upper triangle of a failed factor uninitialised.
    case(
        "cholesky_indefinite",
        lambda x: linalg.band_part(linalg.cholesky(x), -1, 0),
        f32(values=[[[4, 1], [1, 3]], [[1, 2], [2, 1]]]),
    ),
    case(
        "complex", lambda x, y: (linalg.inv(x), solve(x, y)), c128("B", "N", "N"), c128("B", "N", 2)
    ),
    case("lu", linalg.lu, general("B", "N", "N"), empty="B"),
    case("lu_small", lambda x: linalg.lu(x, tf.int64), f32("B", 3, 3), nodes={"Loop": 0}),
    case("qr", factor, f32("B", "M", "N"), sizes=OBLONG),
    case("qr_small", factor, f32("B", 4, 3), nodes={"Loop": 0}, empty=True),
    case("svd", decompose, f32("B", "M", "N"), sizes=OBLONG),
    case("svd_small", decompose, f32("B", 2, 3, 3), empty=True),
    case("svd_float64", decompose, f64(2, 19, 15)),
    case("svd_large", rebuilt_from_svd, f32("B", 18, 21)),
    case("svd_special", decompose, f32(values=SPECIAL_MATRICES)),
    case("svd_not_finite", decompose, f32(values=[[[1, np.nan], [2, 3]], [[1, 2], [3, 5]]])),
    case("eigh", rebuilt_from_eigh, f32("B", "N", "N"), sizes=[{"N": n} for n in (1, 2, 7, 20)]),
    case("eigh_float64", rebuilt_from_eigh, f64(2, 6, 6)),
    case("eigh_special", rebuilt_from_eigh, f32(values=SPECIAL_MATRICES)),
    case("least_squares", fit, dominant("B", 3, 3), f32("B", 3, 2)),
    case("least_squares_oblong", fit, f32(2, "M", "N"), f32(2, "M", 2), sizes=OBLONG[:2]),
    case("banded", banded, f32("B", 3, "N"), f32("B", "N", 2), sizes=[{"N": 3}, {"N": 8}]),
    case("complex_determinant", linalg.det, c128(2, 2), refused="complex"),
    case(
        "first_name_of_inverse",
        lambda x: retired_op("BatchMatrixInverse", 12, x),
        general(2, 3, 3),
        reference=linalg.inv,
    ),
]
