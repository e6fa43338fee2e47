"""Special functions. Each element is judged by its own digits, except beside a zero."""

import numpy as np
from harness import Tolerance, case, f16, f32, f64, tf
from scipy import special

math = tf.math
bessel = tf.math.special

SINGLE = Tolerance(2e-5, absolute=1e-6)
DOUBLE = Tolerance(1e-11, absolute=1e-13)
TAILS = [1e-37, 1e-20, 1e-9, 1e-3, 0, 1, 0.5, 1 - 2**-24, -0.1, 1.1, np.nan]


def spread(low, high):
    """Evenly on a logarithmic scale."""
    return lambda rng, shape, _: np.exp(rng.uniform(np.log(low), np.log(high), shape))


def both_precisions(name, function, inputs, single=SINGLE, **options):
    return [
        case(name, function, *inputs(f32), tolerance=single, **options),
        case(f"{name}_float64", function, *inputs(f64), tolerance=DOUBLE, **options),
    ]


def by_scipy(*functions):
    """TensorFlow's own float32 kernels lose digits that these cases ask for."""

    def run(x):
        exact = [
            tf.numpy_function(each, [tf.cast(x, tf.float64)], tf.float64) for each in functions
        ]
        return [tf.cast(y, x.dtype) for y in exact]

    return run


def oscillating(x):
    return bessel.bessel_j0(x), bessel.bessel_j1(-x), bessel.bessel_y0(x), bessel.bessel_y1(x)


def modified(x):
    first = (bessel.bessel_i0, bessel.bessel_i1, bessel.bessel_i0e, bessel.bessel_i1e)
    second = (bessel.bessel_k0, bessel.bessel_k1, bessel.bessel_k0e, bessel.bessel_k1e)
    return [each(-x) for each in first], [each(x) for each in second]


CASES = [
    *both_precisions(
        "erfinv",
        lambda x: [math.erfinv(x)],
        lambda t: [t("N", 99, low=-1, high=1, special=[*TAILS, -1])],
        reference=by_scipy(special.erfinv),
    ),
    *both_precisions("ndtri", math.ndtri, lambda t: [t("N", 99, low=0, high=1, special=TAILS)]),
    *both_precisions(
        "bessel",
        oscillating,
        lambda t: [t("N", 99, generate=spread(1e-2, 1e3))],
        reference=by_scipy(special.j0, lambda x: special.j1(-x), special.y0, special.y1),
    ),
    *both_precisions(
        "modified_bessel", modified, lambda t: [t("N", 99, generate=spread(1e-3, 80))]
    ),
    *both_precisions(
        "digamma",
        math.digamma,
        lambda t: [t("N", 99, low=-9, high=30, special=[0, -0.0, -3, 1e-9, 1e20, -2.5])],
        single=Tolerance(2e-5, absolute=1e-5),
    ),
    *both_precisions(
        "polygamma",
        lambda n, x: (math.polygamma(n, x), math.polygamma(tf.ones((), x.dtype), x - 4.5)),
        lambda t: [t(9, 1, choices=[0, 1, 2, 3, 7, 1.5, -1]), t("N", low=0.1, high=20)],
    ),
    *both_precisions(
        "zeta",
        math.zeta,
        lambda t: [
            t(12, 1, low=1.1, high=20, special=[1, 0.5, 2, 3, 4]),
            t("N", 1, 9, low=0.1, high=30, special=[0, -2, -2.25, 1e6]),
        ],
    ),
    *both_precisions(
        "incomplete_gamma",
        lambda a, x: (math.igamma(a, x), math.igammac(a, x)),
        lambda t: [
            t("N", 9, 1, generate=spread(0.05, 40)),
            t(20, generate=spread(0.01, 60), special=[0, -1, 1, 30]),
        ],
        single=Tolerance(1e-4, absolute=1e-6),
        empty=True,
    ),
    *both_precisions(
        "betainc",
        math.betainc,
        lambda t: [
            *[t("N", 50, generate=spread(0.05, 30))] * 2,
            t("N", 50, low=0, high=1, special=[0, 1, 0.5, 1e-4, 1.5]),
        ],
        single=Tolerance(2e-4, absolute=1e-5),
    ),
    case("float16", lambda x: (math.digamma(x), bessel.bessel_i0e(x)), f16("N", low=2)),
]
