"""Complex values."""

from harness import c64, c128, case, f32, i32, tf

raw = tf.raw_ops
Z = c64("N", 5)
# Eight fill TensorFlow's vectors; its loop over a remainder ignores the sign of zero in Sqrt.
ON_AXES = c64(values=[0, 2, -2, 3j, -3j, complex(-4, -0.0), 1 + 1j, -1 - 1j])
UNARY = {
    "algebraic": ["Conj", "Square", "Reciprocal", "Inv", "Sign", "Sqrt", "Rsqrt", "OnesLike"],
    "exponential": ["Exp", "Expm1", "Log", "Log1p", "Sigmoid", "Sinh", "Cosh", "Tanh"],
    "circular": ["Sin", "Cos", "Tan"],
}
BINARY = ["Mul", "Div", "RealDiv", "Pow", "SquaredDifference"]


def each_of(names):
    return lambda z: [
        getattr(raw, name)(**{"input" if name == "Conj" else "x": z}) for name in names
    ]


def each_binary(names):
    return lambda x, y: [getattr(raw, name)(x=x, y=y) for name in names]


def measures(z):
    return tf.math.real(z), tf.math.imag(z), tf.abs(z), tf.math.angle(z)


def products(x, y):
    return [
        tf.matmul(x, y),
        tf.matmul(x, y, adjoint_a=True),
        tf.matmul(x, y, adjoint_b=True),
        tf.matmul(x, y, transpose_a=True),
    ]


CASES = [
    case("from_parts", tf.complex, f32("N", 1), f32(3), exact=True, empty=True),
    case("measures", measures, Z),
    case("measures_complex128", measures, c128("N")),
    case("on_the_axes", lambda z: (measures(z), tf.sqrt(z), tf.sign(z)), ON_AXES),
    case(
        "extreme_magnitudes",
        lambda z: (tf.math.log(tf.abs(z)), z / tf.math.conj(z)),
        c64(values=[3e30 + 4e30j, 3e-30 - 4e-30j]),
    ),
    *(case(kind, each_of(names), Z) for kind, names in UNARY.items()),
    case("near_zero", each_of(["Expm1", "Log1p"]), c64(9, low=-1e-6, high=1e-6)),
    case("exp_complex128", tf.exp, c128("N")),
    case("binary", each_binary(BINARY), Z, c64(5)),
    case(
        "with_zeros",
        each_binary(["DivNoNan", "MulNoNan", "Equal", "NotEqual"]),
        c64(40, choices=[0, 1, 1j, 1 + 1j]),
        c64(40, choices=[0, 1, 1j, 1 + 1j]),
    ),
    case("power_of_zero", lambda z: tf.pow(z, 2), ON_AXES),
    case(
        "casts",
        lambda z, x, n: (
            [tf.cast(each, tf.complex128) for each in (z, x, n)],
            [raw.Cast(x=z, DstT=dtype) for dtype in (tf.float32, tf.int32, tf.bool)],
        ),
        ON_AXES,
        f32("N"),
        i32(3),
        exact=True,
    ),
    case(
        "conjugate_transpose",
        lambda z, x: [raw.ConjugateTranspose(x=each, perm=[1, 0]) for each in (z, x)],
        Z,
        f32(2, 3),
        exact=True,
    ),
    case("matmul", products, c64(3, 3), c64(3, 3)),
    case("matmul_v3", lambda z: raw.BatchMatMulV3(x=z, y=z, Tout=z.dtype, adj_y=True), Z),
    case("batch_matmul", products, c64("N", 3, 3), c64(1, 3, 3)),
    case(
        "einsum", lambda x, y: (tf.einsum("ij,kj->ki", x, y), tf.einsum("ij->j", x)), Z, c64(2, 5)
    ),
    case("running_products", lambda z: (tf.reduce_prod(z, 1), tf.math.cumprod(z, 1, True)), Z),
    case("unsupported", tf.asinh, Z, refused="complex"),
]
