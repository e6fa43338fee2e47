"""Hash tables. Those that are read from files are in test_vocabularies.py."""

import numpy as np
from harness import case, i32, i64, string, tf

raw = tf.raw_ops
Mutable = tf.lookup.experimental.MutableHashTable
WORDS = ["a", "ferry", "naïve", ""]


def static(keys, values, default):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


def saved(name, make, x, **options):
    def look_up(table, keys):
        return table.lookup(keys), table.size()

    return case(name, look_up, x, setup=make, route="saved_model", exact=True, **options)


def frozen(name, declare, initialize, find, size):
    def function(x):
        table = declare(key_dtype=tf.int64, value_dtype=tf.float32)
        keys = tf.constant([5, -2, 0], tf.int64)
        filled = initialize(table_handle=table, keys=keys, values=[0.5, 1.5, np.nan])
        tf.compat.v1.add_to_collection(tf.compat.v1.GraphKeys.TABLE_INITIALIZERS, filled)
        return find(table_handle=table, keys=x, default_value=-1.0), size(table_handle=table)

    return case(name, function, i64("N", 9), route="v1", exact=True)


def keras_lookup(name, make, x):
    def setup():
        layer = make()
        return layer, layer.lookup_table

    return case(name, lambda both, x: both[0](x), x, setup=setup, route="saved_model")


def mutable():
    table = Mutable(tf.string, tf.int64, -1)
    table.insert(WORDS, tf.range(4, dtype=tf.int64))
    return table


def of_vectors():
    table = Mutable(tf.int64, tf.float32, [0.5, -1])
    table.insert(np.int64([3, -4]), [[1.0, 2.0], [3.0, 4.0]])
    return table


def dense(keys, values, default, empty, deleted):
    """One entry is removed again, which leaves its mark in the checkpoint."""
    table = tf.lookup.experimental.DenseHashTable(
        keys.dtype, values.dtype, default, empty, deleted, initial_num_buckets=16
    )
    table.insert(keys, values)
    table.remove(keys[:1])
    return table


def with_own_defaults(table, keys):
    return table.lookup(keys, tf.cast(tf.stack([keys, -keys], -1), tf.float32))


def never_filled(x):
    table = raw.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64)
    return raw.LookupTableFindV2(table_handle=table, keys=x, default_value=np.int64(0))


layers = tf.keras.layers
BIG = np.array([2**62 + 1, -3, 4], np.int64)

CASES = [
    saved(
        "words_to_ids",
        lambda: static(WORDS, np.array([2**62 + 1, 0, 5, 7]), -1),
        string("N", "T"),
        empty=True,
        nodes={"LabelEncoder": 1, "Gather": 0},
    ),
    saved("words_to_words", lambda: static(WORDS, ["w", "x", "y", "z"], "?"), string("N")),
    saved("ids_to_words", lambda: static(BIG, WORDS[:3], "?"), i64(20, choices=[*BIG, 2**62])),
    saved("int32", lambda: static([1, -2, 3], [7, 8, 9], 0), i32("N", 9)),
    saved("scalar_to_bool", lambda: static(WORDS, [True] * 4, False), string()),
    saved("repeated_key", lambda: static(["a", "b", "a"], [1.0, 2.0, 1.0], 0.0), string(20)),
    saved("no_entries", lambda: Mutable(tf.int64, tf.int64, 3), i64("N")),
    saved("mutable", mutable, string("N", 5)),
    saved("vectors", of_vectors, i64("N", 9)),
    case("own_defaults", with_own_defaults, i64("N", 9), setup=of_vectors, route="saved_model"),
    saved(
        "dense",
        lambda: dense(tf.constant(BIG), tf.eye(3), [7.0] * 3, 100, 101),
        i64("N", choices=[*BIG, 0]),
    ),
    saved(
        "dense_words",
        lambda: dense(tf.constant(WORDS), tf.range(4), -1, "<empty>", "<deleted>"),
        string(30),
    ),
    frozen("v1", raw.HashTable, raw.InitializeTable, raw.LookupTableFind, raw.LookupTableSize),
    frozen(
        "import", raw.HashTable, raw.LookupTableImport, raw.LookupTableFind, raw.LookupTableSize
    ),
    frozen(
        "v2", raw.HashTableV2, raw.InitializeTableV2, raw.LookupTableFindV2, raw.LookupTableSizeV2
    ),
    keras_lookup(
        "string_lookup",
        lambda: layers.StringLookup(vocabulary=WORDS[:3], mask_token=""),
        string("N", 7),
    ),
    keras_lookup(
        "string_lookup_inverted",
        lambda: layers.StringLookup(vocabulary=WORDS[:3], invert=True),
        i64("N", 7, high=6),
    ),
    keras_lookup(
        "integer_lookup",
        lambda: layers.IntegerLookup(vocabulary=[4, -7, 2], mask_token=0, num_oov_indices=2),
        i64("N", 7),
    ),
    case("equal_to_a_word", lambda x: tf.equal([["ferry"]], x), string("N"), opsets=[13, 19]),
    case("never_filled", never_filled, i64(3), route="v1", refused="nothing in the model fills"),
]
