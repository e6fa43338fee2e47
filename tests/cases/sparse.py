"""Sparse and ragged tensors."""

import numpy as np
from harness import boolean, case, f32, f64, i32, i64, string, tf

from cases._sparse import masked

raw = tf.raw_ops


def on_sparse(name, function, *others, values=f32, dims=("N", "M"), **options):
    return case(
        name,
        lambda x, mask, *rest: function(masked(x, mask), *rest),
        values(*dims),
        boolean(*dims),
        *others,
        **options,
    )


def backwards(x):
    return tf.SparseTensor(x.indices[::-1], x.values[::-1], x.dense_shape)


def fill_empty_rows(x, default):
    return raw.SparseFillEmptyRows(
        indices=x.indices, values=x.values, dense_shape=x.dense_shape, default_value=default
    )


def ragged(values, lengths):
    """Rows of these lengths, from as many of the values as they need."""
    return tf.RaggedTensor.from_row_lengths(
        values[: tf.reduce_sum(lengths)], lengths, validate=False
    )


def nested(values, inner, outer):
    return ragged(ragged(values, inner), outer)


def by_row_ids(x):
    rows = tf.RaggedTensor.from_value_rowids
    inner = rows(x.flat_values, x.values.value_rowids(), x.values.nrows(), validate=False)
    return rows(inner, x.value_rowids(), x.nrows(), validate=False)


LENGTHS = i64("N", high=4)
NESTED = f32(60, 2), i64(20, high=4), i64("N<=6", high=4)

CASES = [
    on_sparse("to_dense", tf.sparse.to_dense, f32(), empty=True),
    on_sparse("to_dense_strings", tf.sparse.to_dense, values=string, dims=("N", 2, 3)),
    case(
        "to_dense_short_forms",
        lambda i: [
            raw.SparseToDense(
                sparse_indices=indices, output_shape=[9], sparse_values=5, default_value=-1
            )
            for indices in (i, tf.stack([i, i + 2]))
        ],
        i32(high=6),
    ),
    on_sparse(
        "reshape",
        lambda x, shape: [tf.sparse.reshape(x, to) for to in ([-1], [3, -1, 2], shape)],
        i64(2, values=[-1, 3]),
        dims=("N", 6),
    ),
    on_sparse("reorder", lambda x: (tf.sparse.reorder(backwards(x)), tf.sparse.transpose(x))),
    on_sparse("slice", tf.sparse.slice, i64(2, high=3), i64(2, high=5)),
    on_sparse(
        "fill_empty_rows",
        lambda x, default: (fill_empty_rows(x, default), fill_empty_rows(backwards(x), default)),
        f32(),
        dims=("N", 2),
        empty=True,
        opsets=(13, 18),
    ),
    on_sparse("add_to_dense", tf.sparse.add, f32("N", "M"), empty=True),
    on_sparse(
        "multiply_by_dense",
        lambda x, y, z: (
            tf.sparse.sparse_dense_matmul(x, y),
            tf.sparse.sparse_dense_matmul(x, z, adjoint_a=True, adjoint_b=True),
        ),
        f32("M", 3, special=[np.inf]),
        f32(2, "N"),
    ),
    on_sparse(
        "embedding_lookup",
        lambda ids, table: tf.nn.safe_embedding_lookup_sparse(table, ids),
        f32(9, 4),
        values=lambda *dims: i64(*dims, low=-1, high=9),
    ),
    case(
        "ragged_range",
        lambda starts, limits, deltas: (
            tf.ragged.range(starts, limits, deltas),
            tf.ragged.range(limits, row_splits_dtype=tf.int32),
        ),
        i32("N"),
        i32("N"),
        i32("N", choices=[-3, -1, 1, 2]),
        empty=True,
        opsets=(13, 18),
    ),
    case("ragged_range_floats", tf.ragged.range, f64("N"), f64(), f64(low=0.2, high=0.9)),
    case(
        "ragged_gather",
        lambda values, lengths, i: [tf.gather(ragged(values, lengths), at) for at in (i, i[:, 0])],
        string(60, 2),
        LENGTHS,
        i32("K", 2, high="N"),
        empty="K",
    ),
    case(
        "ragged_gather_nested",
        lambda values, inner, outer, i: tf.gather(nested(values, inner, outer), i),
        *NESTED,
        i64("K", high="N"),
    ),
    case("ragged_to_sparse", lambda *parts: nested(*parts).to_sparse(), *NESTED, empty=True),
    case(
        "ragged_to_dense",
        lambda values, lengths, default: [
            ragged(values, lengths).to_tensor(default, shape=shape)
            for shape in (None, [3, None, 2], [None, 2, None])
        ],
        f32(60, 2),
        LENGTHS,
        f32(2),
        empty=True,
    ),
    case(
        "ragged_to_dense_run_time_shape",
        lambda values, lengths, shape: ragged(values, lengths).to_tensor(shape=shape),
        string(60),
        LENGTHS,
        i64(2, low=-1, high=5),
    ),
    case(
        "ragged_to_dense_nested",
        lambda *parts: (nested(*parts).to_tensor(), by_row_ids(nested(*parts)).to_tensor(-1.0)),
        *NESTED,
    ),
]
