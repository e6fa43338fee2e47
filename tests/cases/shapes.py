"""Reading shapes, changing them, and making tensors."""

import numpy as np
from harness import (
    at_most,
    bf16,
    boolean,
    c64,
    case,
    f16,
    f32,
    f64,
    i32,
    i64,
    string,
    tensor,
    tf,
    u8,
)

raw = tf.raw_ops


def sizes_of(x):
    return (
        raw.Shape(input=x),
        raw.Shape(input=x, out_type=tf.int64),
        raw.Size(input=x),
        raw.Rank(input=x),
        raw.ShapeN(input=[x, x[:, 0]]),
    )


def reshapes(x):
    n, h, _ = tf.unstack(tf.shape(x))
    return [
        tf.reshape(x, shape)
        for shape in ([-1], [n, -1], [-1, 2], [h, n, 6], [3, h, 2, n], [h, -1, n], [n * h, 3, -1])
    ]


def moves(x):
    return (
        tf.transpose(x, [2, 0, 1]),
        tf.tile(x, [2, 1, 3]),
        tf.broadcast_to(x[:, :, :1], [2, tf.shape(x)[0], 2, 4]),
        tf.squeeze(tf.expand_dims(x, -2), [2]),
        tf.reshape(x, [-1, 3]),
        raw.ZerosLike(x=x),
    )


def one_hots(indices):
    return [tf.one_hot(indices, 4, axis=axis) for axis in (-1, 0, 1)]


CASES = [
    case("sizes", sizes_of, f32("N", "H", 3), empty=True),
    case("sizes_of_complex", sizes_of, c64("N", 3)),
    case("unknown_rank", lambda x: (sizes_of(x), tf.transpose(x)), f32("N", 3, unknown_rank=True)),
    case("reshape", reshapes, f32("N", "H", 6), opsets=(13, 18), exact=True),
    case(
        "reshape_empty",
        lambda x: [
            tf.reshape(x, [tf.shape(x)[0], -1]),
            tf.reshape(x, tf.reverse(tf.shape(x), [0])),
        ],
        f32("N", "H", 6),
        empty="N",
        opsets=(13, 18),
    ),
    case("reshape_bfloat16", reshapes, bf16("N", "H", 6), opsets=(13, 18), exact=True),
    case("nothing_of_bfloat16", lambda x: x[:, :0], bf16("N", 3)),
    case(
        "reshape_zero_is_not_copy",
        lambda x: [raw.Reshape(tensor=x, shape=shape) for shape in ([0, 5], [2, 0, 7], [-1, 3])],
        f32(3, 0),
    ),
    case(
        "reshape_to_run_time_shape",
        tf.reshape,
        f32("N", 6),
        i32(
            3,
            values=lambda s: {0: [4, 0, 2], 1: [1, 2, 3], 2: [-1, 3, 1], 3: [2, -1, 3]}[s["N"]],
        ),
        sizes=[{"N": n} for n in range(4)],
        opsets=(13, 18),
    ),
    case(
        "reshape_wildcard_beside_zero",
        lambda x, y, shape: (tf.reshape(x, [tf.shape(y)[0], -1]), tf.reshape(x, shape)),
        f32("N", 6),
        f32("M"),
        i64(2, values=lambda s: [s["M"], -1]),
        sizes=[{"N": 0, "M": 0}, {"N": 0, "M": 2}, {"N": 4, "M": 3}],
        opsets=(13, 18),
    ),
    case(
        "shape_arithmetic_folds",
        lambda x: tf.reshape(x, tf.concat([tf.shape(x)[:1], [tf.reduce_prod(tf.shape(x)[1:])]], 0)),
        f32("N", 2, 3),
        nodes={"*": 1},
    ),
    *(
        case(f"moves_{spec.dtype.name}", moves, spec, empty=True, exact=True)
        for spec in (
            f32("N", 2, 3, special=True),
            f16("N", 2, 3),
            boolean("N", 2, 3),
            string("N", 2, 3),
            c64("N", 2, 3),
            tensor(tf.int16, "N", 2, 3),
        )
    ),
    case(
        "one_over_an_integer",
        lambda x, y: (tf.truncatediv(1, y) * x, 1 // tf.size(x) * x),
        i32("N", low=4),
        i32("N", choices=[-2, -1, 1, 2]),
    ),
    case("tile_run_time", tf.tile, f32("N", 2), i32(2, high=4), empty=True),
    case("broadcast_to_run_time", tf.broadcast_to, f32(1, 3), i64(3, values=[2, 4, 3])),
    case("fill", lambda shape, x: tf.fill(shape, x), i32(2, high=4), f32()),
    case("fill_string", lambda x: tf.fill(tf.shape(x), "ferry"), f32("N", 2)),
    case(
        "ones_like",
        lambda *xs: [raw.OnesLike(x=x) for x in xs],
        f32("N", 2, special=True),
        boolean("N"),
        c64("N"),
    ),
    case(
        "broadcast_args",
        lambda x, y, s: [
            raw.BroadcastArgs(s0=tf.shape(x), s1=other) for other in (tf.shape(y), s, [5, 1, 1])
        ],
        f32("N", 1),
        f32("M"),
        i32(2, low=1, high=2),
        empty=True,
    ),
    case(
        "ensure_shape_fixes_sizes",
        lambda x: tf.shape(tf.ensure_shape(x, [None, 3]))[1] + x,
        i32("N", "C"),
        sizes=[{"C": 3}],
        nodes={"Shape": 0},
    ),
    case(
        "ensure_shape_contradicted",
        lambda x: tf.ensure_shape(x, [None, 3]),
        f32("N", 4, unknown_rank=True),
        refused="expected to have shape",
    ),
    case(
        "expand_dims_run_time_axis",
        tf.expand_dims,
        f32("N", 3),
        i32(values=lambda s: s["N"] - 4),
        sizes=[{"N": n} for n in range(1, 7)],
    ),
    case("squeeze_all", tf.squeeze, f32(1, "2*n", 1, 3)),
    case("squeeze_unknown_size", tf.squeeze, f32("N", 1, 3), refused=["whether N is 1", "--shape"]),
    case(
        "squeeze_unknown_size_then_reshape",
        lambda x: (tf.reshape(tf.squeeze(x), [-1, 3]), tf.size(tf.squeeze(x))),
        f32("N", 1, 3),
    ),
    case(
        "transpose_run_time_order",
        tf.transpose,
        f32("N", 2, "W"),
        i32(3, generate=lambda rng, *_: rng.permutation(3)),
        empty=True,
    ),
    case("one_hot_out_of_range", one_hots, i32("N", 3, low=-6, high=7), empty=True, exact=True),
    case("one_hot_uint8", lambda x: tf.one_hot(x, 300, True, False), u8("N", high=256)),
    case("one_hot_strings", lambda x: tf.one_hot(x, 3, "on", "off"), i64("N", high=4)),
    case("one_hot_run_time", tf.one_hot, i64(low=-1, high=4), i32(high=6), f64(), f64()),
    case(
        "range_of_sizes",
        lambda x: [
            tf.range(*bounds)
            for n in [tf.shape(x)[0]]
            for bounds in ([n], [0, n, 2], [n, -1, -1], [n, -n, -3], [tf.cast(n, tf.float32)])
        ],
        f32("N"),
        empty=True,
    ),
    case("range_run_time", tf.range, i64(high=3), i64(low=3, high=20), i64(low=1, high=4)),
    case("range_run_time_down", tf.range, i32(low=3), i32(low=-9, high=3), i32(low=-4, high=0)),
    case("range_floats", tf.range, f32(high=0), f32(low=0), f32(low=0.1, high=0.7), exact=True),
    case("range_doubles_down", tf.range, f64(low=0), f64(high=0), f64(low=-0.7, high=-0.1)),
    case(
        "range_constant",
        lambda x: x + raw.Range(start=0.0, limit=1.0, delta=0.1),
        f32(10),
        nodes={"*": at_most(1)},
    ),
    case(
        "lin_space",
        lambda start, stop, x: raw.LinSpace(start=start, stop=stop, num=tf.size(x)),
        f32(),
        f32(),
        f32("N"),
    ),
    case("no_inputs", lambda: raw.LinSpace(start=np.float64(1), stop=np.float64(2), num=5)),
]
