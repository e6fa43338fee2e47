"""Gathers, scatters and searches."""

import numpy as np
from harness import boolean, c64, case, f16, f32, f64, i32, i64, string, tensor, tf, u8, weights

raw = tf.raw_ops

# Below 16 ONNX cannot add while it scatters, and below 18 it cannot take extremes.
SCATTER_OPSETS = (13, 16, 18)


def gathers(x, indices):
    return (
        [tf.gather(x, indices, axis=axis) for axis in (0, 1, -1)],
        raw.Gather(params=x, indices=indices[0]),
        tf.gather_nd(x, indices),
    )


def batched_gathers(x, indices):
    return [
        raw.GatherV2(params=x, indices=indices, axis=axis, batch_dims=batch_dims)
        for axis, batch_dims in [(1, 1), (2, 1), (-1, 1), (2, 2), (3, -1)]
    ]


def tensor_scatters(x, indices, updates):
    ops = (
        raw.TensorScatterUpdate,
        raw.TensorScatterAdd,
        raw.TensorScatterSub,
        raw.TensorScatterMin,
        raw.TensorScatterMax,
    )
    return [op(tensor=x, indices=indices, updates=updates) for op in ops]


def ignoring_bad_indices(x, indices, updates):
    options = {"indices": indices, "bad_indices_policy": "IGNORE"}
    return (
        raw.GatherNd(params=x, **options),
        raw.ScatterNd(updates=updates, shape=tf.shape(x), **options),
        raw.TensorScatterUpdate(tensor=x, updates=updates, **options),
    )


def edited_shape(x):
    shape = tf.tensor_scatter_nd_update(tf.shape(x), [[1]], [1])
    shape = tf.dynamic_stitch([tf.range(3), [2]], [shape, [6]])
    return tf.reshape(x, tf.gather(shape, raw.InvertPermutation(x=[0, 2, 1])))


def uniques_along(axis):
    return lambda x: (raw.UniqueV2(x=x, axis=[axis]), raw.UniqueWithCountsV2(x=x, axis=[axis]))


def searches(rows, values):
    return (
        raw.LowerBound(sorted_inputs=rows, values=values),
        raw.UpperBound(sorted_inputs=rows, values=values, out_type=tf.int64),
    )


def sorted_rows(rng, shape, _):
    return np.sort(rng.integers(-5, 6, shape))


def permutation(rng, shape, _):
    return rng.permutation(shape[0])


FLOATS_THAT_REPEAT = [np.nan, 0.0, -0.0, 1.5, -2.0, np.inf]

CASES = [
    *(
        case(f"gather_{x.dtype.name}", gathers, x, i32("K", 2, high=3), exact=True)
        for x in (f32("N>=3", 3, 4, special=True), string(3, 3, 4), boolean(3, 3, 4), c64(3, 3, 4))
    ),
    case("gather_nothing", tf.gather, f32("N", 2), i64("K", high="N"), empty="K"),
    case("gather_scalar", lambda x, i: tf.gather(x, i, axis=1), f32(2, "N"), i32(high="N")),
    case(
        "gather_batched", batched_gathers, f32("N", 3, 4, 5), i32("N", 3, "K", high=3), empty=True
    ),
    case(
        "gather_run_time_axis",
        lambda x, indices, axis: tf.gather(x, indices, axis=axis),
        f32("N", 3),
        i32(2, 2, high=1),
        i32(values=lambda s: s["N"] - 3),
        sizes=[{"N": n} for n in range(1, 5)],
    ),
    case(
        "gather_nd_depths",
        lambda x, i: [tf.gather_nd(x, i[..., :depth]) for depth in range(4)],
        f32("N>=2", 2, 3),
        i64("K", 2, 3, high=2),
        empty="K",
    ),
    case(
        "gather_nd_batched",
        lambda x, i: tf.gather_nd(x, i, batch_dims=1),
        f32("N", 4, 3),
        i32("N", "K", 2, high=3),
    ),
    case(
        "gather_nd_unknown_depth",
        tf.gather_nd,
        f32(3, 3),
        i32(2, "D", high=3),
        refused="--shape",
    ),
    case(
        "gather_from_variable",
        lambda table, i: (
            table.sparse_read(i),
            table.gather_nd(i),
            raw.ResourceGather(resource=table.handle, indices=i, dtype=tf.float32, batch_dims=1),
        ),
        i32(4, 2, high=4),
        setup=lambda: tf.Variable(weights(4, 5, 3)),
        route="saved_model",
    ),
    case(
        "scatter_nd_adds_repeats",
        lambda indices, updates, x: tf.scatter_nd(indices, updates, tf.shape(x)),
        i32("K", 3, 2, high=2),
        f32("K", 3, 4),
        f32("N>=2", 2, 4),
        empty="K",
        opsets=SCATTER_OPSETS,
        # ONNX Runtime's ScatterND loses updates to repeated places when it has several threads.
        nodes={"ScatterND": 0},
    ),
    case(
        "scatter_nd_booleans",
        lambda indices, updates: tf.scatter_nd(indices, updates, [4]),
        i32("K", 1, high=4),
        boolean("K"),
        opsets=(13, 18),
    ),
    case(
        "scatter_nd_strings",
        lambda updates: tf.scatter_nd([[0], [0]], updates, [4]),
        string(2),
        refused="strings",
    ),
    *(
        case(
            f"tensor_scatter_{make.args[0].name}",
            tensor_scatters,
            make("N", 3),
            i64(count, 1, high="N"),
            make(count, 3),
            opsets=SCATTER_OPSETS,
        )
        for make, count in [(f32, "K"), (i32, 7), (f64, 1)]
    ),
    case(
        "tensor_scatter_keeps_infinities_apart",
        tf.tensor_scatter_nd_add,
        f32(6),
        i32("K", 1, high=6),
        f32("K", special=[np.inf, np.nan, 1.0]),
        opsets=(13, 18),
    ),
    *(
        case(
            f"tensor_scatter_update_{make.args[0].name}",
            tf.tensor_scatter_nd_update,
            make("N>=2", 2, 3),
            i32("K", 2, high=2),
            make("K", 3),
            exact=True,
        )
        for make in (string, boolean, f16, c64)
    ),
    case(
        "tensor_scatter_distinct_constants",
        lambda x, updates: tf.tensor_scatter_nd_update(x, [[0, 1], [0, 0]], updates),
        f32("N", 2),
        f32(2),
        nodes={"ScatterND": 1, "*": 1},
    ),
    case(
        "scatter_constants_fold",
        lambda x: x + tf.add_n(tensor_scatters(weights(4, 3), [[1], [3], [1]], weights(3, 3))),
        f32(4, 3),
        nodes={"*": 1},
    ),
    case("scattered_shapes_fold", edited_shape, f32("N", 2, 3), nodes={"*": 1}),
    case(
        "bad_indices_ignored",
        ignoring_bad_indices,
        f32("N", 3, 2),
        i32("K", 2, low=-1, high=5),
        f32("K", 2),
    ),
    case(
        "dynamic_partition",
        lambda x, p: [tf.dynamic_partition(x, part, 4) for part in (p, p[:, 0], tf.size(p) % 4)],
        f32("N", 2, 3),
        i32("N", 2, high=3),
        empty=True,
    ),
    case(
        "dynamic_stitch_last_wins",
        lambda i, x, j, y: tf.dynamic_stitch([tf.range(5), i, j], [tf.ones([5, 2]), x, y]),
        i32("N", 3, high=5),
        f32("N", 3, 2),
        i32(high=6),
        f32(2),
        empty=True,
    ),
    case(
        "parallel_dynamic_stitch",
        lambda i, x: raw.ParallelDynamicStitch(indices=[i[:1], i[1:]], data=[x[:1], x[1:]]),
        i32("N", generate=permutation),
        string("N", 2),
    ),
    case(
        "invert_permutation", tf.math.invert_permutation, i32("N", generate=permutation), empty=True
    ),
    case(
        "unravel_index",
        lambda i, dims: (tf.unravel_index(i, dims), tf.unravel_index(i[0], [2, 3, 4])),
        i32("N", high=24),
        i32(3, low=3, high=6),
    ),
    case(
        "where",
        lambda *xs: [tf.where(x) for x in xs],
        boolean("N", 3),
        f32("N", choices=FLOATS_THAT_REPEAT),
        u8(2, "N", 2, high=2),
        c64("N", choices=[0, 1, 1j]),
        empty=True,
    ),
    case("boolean_mask", tf.boolean_mask, f32("N", 2, 3), boolean("N", 2), empty=True),
    case("repeat", lambda x, n: tf.repeat(x, n, axis=0), f32("N", 2), i32("N", high=4)),
    *(
        case(
            f"unique_{x.dtype.name}",
            lambda x: (tf.unique(x), tf.unique_with_counts(x, tf.int64)),
            x,
            sizes=[{"N": n} for n in (0, 1, 20)],
            exact=True,
        )
        for x in (
            f32("N", choices=FLOATS_THAT_REPEAT),
            i32("N"),
            string("N"),
            boolean("N"),
            tensor(tf.int8, "N"),
            tensor(tf.uint64, "N", special=True),
        )
    ),
    case("unique_rows", uniques_along(0), f32("N>=12", 2, choices=[np.nan, 0.0, 1.0])),
    case("unique_columns", uniques_along(-2), i64("N", 9, 1, high=2), sizes=[{"N": 1}, {"N": 2}]),
    case(
        "list_diff",
        lambda x, y: raw.ListDiff(x=x, y=y),
        f32("N>=9", choices=FLOATS_THAT_REPEAT),
        f32("M", choices=FLOATS_THAT_REPEAT),
        empty="M",
    ),
    case(
        "list_diff_strings",
        lambda x, y: raw.ListDiff(x=x, y=y, out_idx=tf.int64),
        string("N"),
        string(3),
        empty=True,
    ),
    case(
        "list_diff_folds",
        lambda x: tf.transpose(x, tf.concat([[1], raw.ListDiff(x=tf.range(3), y=[1]).out], 0)),
        f32("N", 2, 3),
        nodes={"*": 1},
    ),
    *(
        case(
            f"search_sorted_{length}",
            searches,
            f32("B", length, generate=sorted_rows),
            f32("B", 9, choices=[-9, -2, 0, 0.5, 3, 9, np.nan]),
            empty=empty,
        )
        for length, empty in [(5, "B"), (64, "B"), ("N", "N")]
    ),
    case(
        "bucketize",
        lambda *xs: [
            raw.Bucketize(input=x, boundaries=boundaries)
            for x in xs
            for boundaries in ([], [-1.5, 0.1, 0.1, 2], np.arange(-5, 5, 0.25).tolist())
        ],
        f32("N", 3, special=[np.nan, np.inf, 2, 0.1]),
        f64("N", choices=[0.1, 2, -3]),
        i64("N"),
        empty=True,
    ),
]
