"""Ragged rows through map_fn, sets, and arithmetic on sparse tensors."""

from harness import boolean, case, f32, i32, i64, string, tf

from cases._sparse import masked, parts

raw = tf.raw_ops


def mapped_rows(x, mask):
    rows = tf.ragged.boolean_mask(x, mask)
    longer = tf.map_fn(lambda row: tf.concat([row, row[:1] * 2], 0), rows)
    sums = tf.map_fn(tf.reduce_sum, rows, fn_output_signature=tf.float32)
    return longer.values, longer.row_splits, sums


def mapped_to_ragged(x):
    spec = tf.RaggedTensorSpec([None, 2], tf.int32, ragged_rank=0)
    rows = tf.map_fn(lambda n: tf.fill([n, 2], n), x, fn_output_signature=spec)
    return rows.values, rows.row_splits


def mapped_words(x):
    spec = tf.RaggedTensorSpec([None], tf.string)
    return tf.map_fn(
        lambda row: row[::-1], tf.strings.split(x), fn_output_signature=spec
    ).to_tensor()


def filled_rows(starts, limits):
    rows = tf.ragged.range(starts, limits, 2)
    return raw.RaggedFillEmptyRows(
        value_rowids=rows.value_rowids(), values=rows.values, nrows=rows.nrows(), default_value=99
    )


def sets(x, y, mask):
    return (
        parts(tf.sets.union(x, y)),
        parts(tf.sets.intersection(x, masked(y, mask))),
        parts(tf.sets.difference(masked(y, ~mask), masked(y, mask), aminusb=False)),
        parts(tf.sets.difference(x, y)),
        tf.sets.size(masked(y, mask)),
    )


def sparse_arithmetic(x, mask, other, dense):
    first, second = masked(x, mask), masked(-x * dense, other)
    operands = dict(zip(("sp_indices", "sp_values", "sp_shape"), parts(first), strict=True))
    return (
        parts(tf.sparse.concat(-1, [first, second])),
        parts(tf.sparse.add(first, second, threshold=0.5)),
        ((first * dense).values, (first / x[:, :1]).values),
        raw.SparseDenseCwiseAdd(**operands, dense=dense),
        tf.sparse.reduce_sum(first, -1),
        tf.sparse.reduce_max(first, 0, keepdims=True),
        tf.sparse.reduce_sum(first),
    )


def sparse_counts(x, mask):
    ids = masked(x, mask)
    return raw.SparseBincount(
        indices=ids.indices, values=ids.values, dense_shape=ids.dense_shape, size=5, weights=[]
    )


MASK = boolean("N", "M")

CASES = [
    case("mapped_rows", mapped_rows, f32("N", "M"), MASK),
    case("mapped_to_ragged", mapped_to_ragged, i32("N", high=4)),
    case("mapped_words", mapped_words, string("N")),
    case("filled_rows", filled_rows, i32("N"), i32()),
    case("sets", sets, i64("N", 2, 5), i64("N", 2, "M"), boolean("N", 2, "M")),
    case("sets_of_words", lambda x, y: parts(tf.sets.union(x, y)), string("N", 4), string("N", 3)),
    case("sparse_arithmetic", sparse_arithmetic, f32("N", "M"), MASK, MASK, f32("M")),
    case("sparse_counts", sparse_counts, i32("N", "M", high=5), MASK),
]
