"""XLA's general gather, scatter, padding, reductions and sorts, as old jax2tf writes them."""

import numpy as np
from harness import at_most, c64, case, f32, i32, tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

FLOAT, INT = tf.TensorSpec([], tf.float32), tf.TensorSpec([], tf.int32)
TIES = {"choices": [-2.0, -0.5, 0.0, 1.0, 2.5]}
CORNERS = {"choices": [-np.inf, -1.0, -0.0, 0.0, 1.0, np.inf, np.nan]}


def xla_case(name, function, *inputs, **options):
    return case(
        name, function, *inputs, reference=tf.function(function, jit_compile=True), **options
    )


def scalars(function, *specs):
    return tf.function(function, autograph=False).get_concrete_function(*(specs or [FLOAT] * 2))


def gather(x, indices, sizes, **axes):
    return xla.gather(x, indices, xla_data_pb2.GatherDimensionNumbers(**axes), sizes)


def scatter(x, indices, updates, join, **axes):
    numbers = xla_data_pb2.ScatterDimensionNumbers(**axes)
    return xla.scatter(x, indices, updates, scalars(join), numbers)


def embedding(table, ids):
    axes = {"offset_dims": [2], "collapsed_slice_dims": [0], "start_index_map": [0]}
    return gather(table, ids, [1, 3], index_vector_dim=2, **axes)


def crops(x, corners):
    axes = {"offset_dims": [0, 2, 3], "start_index_map": [2, 0], "index_vector_dim": 0}
    return gather(x, corners, [2, 1, 3], **axes)


def add_rows(x, ids, rows):
    axes = {"update_window_dims": [1], "inserted_window_dims": [0], "index_vector_dim": 1}
    return scatter(x, ids, rows, tf.add, scatter_dims_to_operand_dims=[0], **axes)


def blend_blocks(x, corners, blocks):
    axes = {"update_window_dims": [0, 2], "scatter_dims_to_operand_dims": [1, 0]}
    return scatter(x, corners, blocks, lambda old, new: old / 2 + new, index_vector_dim=1, **axes)


def first_greatest(a, i, b, j):
    wins = (a > b) | tf.not_equal(a, a)
    return tf.where(wins, a, b), tf.where(wins | (tf.equal(a, b) & (i < j)), i, j)


def argmax(x):
    places = tf.broadcast_to(tf.range(tf.shape(x)[1]), tf.shape(x))
    reducer = scalars(first_greatest, FLOAT, INT, FLOAT, INT)
    return xla.variadic_reduce((x, places), (-np.inf, 0), [1], reducer)[1]


def reductions(x):
    hypot = scalars(lambda a, b: tf.sqrt(a * a + b * b))
    both = scalars(lambda a, b, c, d: (a + c, b + d), *[FLOAT] * 4)
    return [
        xla.reduce(x, 1.5, [2, 0], scalars(tf.maximum)),
        xla.reduce(x, 0.0, [0, 1], hypot),
        gen_xla_ops.xla_variadic_reduce([x, -x], [0.0, 0.0], [1], both),
    ]


def windows(x):
    add, margins = scalars(tf.add), [[0, 0], [1, 1], [0, 1], [0, 0]]
    return [
        xla.reduce_window(
            x, -np.inf, scalars(tf.maximum), [1, 3, 2, 1], [1, 2, 2, 1], padding=margins
        ),
        xla.reduce_window(x, 0.0, add, [1, 2, 2, 1], None, [1, 2, 1, 1], [1, 1, 2, 1], margins),
    ]


def running(x):
    n = tf.shape(x)[0]
    total = xla.reduce_window(x, 0.0, scalars(tf.add), [n, 1], padding=[[n - 1, 0], [0, 0]])
    return total, xla.reduce_window(
        x, np.inf, scalars(tf.minimum), [n, 1], padding=[[0, n - 1], [0, 0]]
    )


def unpool(x):
    window, margins = [1, 3, 2], [[0, 0], [1, 1], [0, 0]]
    pooled = xla.reduce_window(x, -np.inf, scalars(tf.maximum), window, [1, 2, 1], padding=margins)
    choice, add = scalars(tf.greater_equal), scalars(tf.add)
    return xla.select_and_scatter(x, window, [1, 2, 1], margins, pooled + 3, 0.0, choice, add)


def sort_by(comparator):
    function = lambda: scalars(comparator, INT, INT, FLOAT, FLOAT)  # noqa: E731
    return lambda keys, x: xla.variadic_sort([keys, x], 0, function(), is_stable=True)


def products(x, y):
    axes = xla_data_pb2.DotDimensionNumbers(
        lhs_contracting_dimensions=[0], rhs_contracting_dimensions=[1]
    )
    return xla.dot_general(x, y, axes, use_v2=False), xla.einsum(x, y, "ab,ca->cb")


def plumbing(x, row):
    x, row = xla.optimization_barrier(gen_xla_ops.xla_sharding(x), row)
    return tf.add(*gen_xla_ops.xla_broadcast_helper(x, row, [0]))


def loop(x):
    rows = tf.TensorSpec([3], tf.float32)
    goes_on = scalars(lambda i, y: i < 3, INT, rows)
    return xla.while_loop([0, x], goes_on, scalars(lambda i, y: (i + 1, y * 2), INT, rows))[1]


CASES = [
    xla_case("embedding", embedding, f32(6, 3), i32("N", "T", low=-2, high=8), nodes={"Gather": 1}),
    xla_case("crops", crops, f32("H>=2", 2, 5), i32(2, "K", low=-2, high=6)),
    xla_case("add_rows", add_rows, f32(5, 3), i32("K", 1, low=-2, high=7), f32("K", 3)),
    xla_case("blend_blocks", blend_blocks, f32("H>=2", 4), i32(6, 2, low=-1, high=4), f32(2, 6, 2)),
    xla_case("pad", lambda x: xla.pad(x, 7.0, [1, -1], [-1, 2], [0, 2]), f32("N", "W")),
    xla_case("pad_complex", lambda x: xla.pad(x, x[0], [2], [-1], [1]), c64(3)),
    xla_case("argmax", argmax, f32("N", "W", **CORNERS), nodes={"ArgMax": 1, "Loop": 0}),
    xla_case("reductions", reductions, f32("N", 3, 4)),
    xla_case("windows", windows, f32("N", 5, 6, 2), nodes={"MaxPool": 2, "Conv": 1}),
    xla_case("running", running, f32("N", 3), nodes={"CumSum": 1}),
    xla_case("select_and_scatter", unpool, f32("N", 5, 3, **TIES)),
    xla_case("sort", xla.sort, f32("N", "W", **CORNERS), nodes={"TopK": 1}),
    xla_case("key_value_sort", lambda x: xla.key_value_sort(x, x * 2), i32("N", 6)),
    xla_case(
        "sort_by_two_keys",
        sort_by(lambda i, j, a, b: (i < j) | (tf.equal(i, j) & (tf.abs(a) > tf.abs(b)))),
        i32("N", 3, low=0, high=3),
        f32("N", 3),
        nodes={"TopK": 2, "Loop": 0},
    ),
    xla_case(
        "sort_by_any_comparator",
        sort_by(lambda i, j, a, b: i - j < 0),
        i32("N", 2, low=0, high=4),
        f32("N", 2),
    ),
    xla_case("products", products, f32(4, "N"), f32(3, 4), nodes={"MatMul": at_most(2)}),
    xla_case("reduce_precision", lambda x: xla.reduce_precision(x, 5, 3), f32("N", 3), exact=True),
    xla_case("plumbing", plumbing, f32("N", 3), f32("N")),
    xla_case("loop", loop, f32(3)),
]
