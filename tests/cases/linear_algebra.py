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
    case("complex_determinant", linalg.det, c128(2, 2), refused="complex"),
    case(
        "first_name_of_inverse",
        lambda x: retired_op("BatchMatrixInverse", 12, x),
        general(2, 3, 3),
        reference=linalg.inv,
    ),
]
