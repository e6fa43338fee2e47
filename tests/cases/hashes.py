"""Hashes of integers and strings, and crossed features."""

import numpy as np
from harness import boolean, case, i32, i64, string, tf

from cases._sparse import masked, parts

raw = tf.raw_ops
EXTENSIONS = ["--allow-extensions"]
KEY = [-3, 2**62 + 5]


def of_every_length(rng, shape, sizes):
    signs = rng.choice([-1, 1], shape)
    return signs * (rng.integers(2**62, 2**63, shape) // 10 ** rng.integers(0, 20, shape))


def texts_of_every_length(rng, shape, sizes):
    letters = list("abc é\0😀")
    texts = ["".join(rng.choice(letters, length)) + "." * (length > 0) for length in range(*shape)]
    return np.array(texts, object)


def all_hashes(x):
    return (
        tf.strings.to_hash_bucket_fast(x, 2**63 - 1),
        tf.strings.to_hash_bucket_strong(x, 1000, KEY),
        tf.strings.to_hash_bucket(x, 7),
    )


def crossed_integers(x, mask, y):
    ragged = tf.ragged.cross_hashed([y, tf.ragged.boolean_mask(x, mask), masked(x, ~mask)], 100, 7)
    return parts(tf.sparse.cross_hashed([masked(x, mask), y])), ragged.values, ragged.row_splits


def crossed_as_text(x, mask, y):
    features = [masked(x, mask), y]
    return parts(tf.sparse.cross(features)), parts(tf.sparse.cross(features, separator="+"))


def crossed_strings(x, mask, y):
    words = masked(x, mask)
    operands = {"indices": [words.indices], "values": [words.values], "shapes": [words.dense_shape]}
    return parts(tf.sparse.cross_hashed([words, y], 50)), [
        raw.SparseCrossHashed(**operands, dense_inputs=[x], num_buckets=0, strong_hash=s, salt=KEY)
        for s in (False, True)
    ]


def unknown_ids():
    entries = tf.lookup.KeyValueTensorInitializer(np.int64([4, -2]), np.int64([0, 1]))
    words = tf.lookup.KeyValueTensorInitializer(["4", "04", "-2", "x"], [1, 2, 3, 4])
    return tf.lookup.StaticVocabularyTable(entries, 5), tf.lookup.StaticHashTable(words, 0)


FEATURES = (i64("N", 3, special=True), boolean("N", 3), i64("N", 2))
WORD_FEATURES = (string("N", 3), boolean("N", 3), i64("N", 2))

CASES = [
    case(
        "integers",
        lambda x: all_hashes(tf.as_string(x)),
        i64("N", 40, generate=of_every_length, special=[-(2**63), 2**63 - 1, 0, *range(-9, 9)]),
        empty=True,
    ),
    case(
        "joined_integers",
        lambda x, y: tf.strings.to_hash_bucket_fast(
            tf.strings.join([tf.as_string(x), tf.as_string(y, width=6, fill="0")], " and "), 99
        ),
        i32("N", 9, special=True),
        i32(),
    ),
    case(
        "strings",
        all_hashes,
        string("N", generate=texts_of_every_length),
        sizes=[{"N": 3}, {"N": 130}],
        empty=True,
        flags=EXTENSIONS,
    ),
    case(
        "unknown_ids",
        lambda tables, x: (tables[0].lookup(x), tables[1].lookup(tf.as_string(x))),
        i64("N", 9),
        setup=unknown_ids,
        route="saved_model",
    ),
    case("dense_cross", lambda x: tf.sparse.cross_hashed([x, x[:, :1]], 9).values, i64("N", 2)),
    case("crossed_integers", crossed_integers, *FEATURES, empty=True),
    case("crossed_as_text", crossed_as_text, *WORD_FEATURES),
    case("crossed_strings", crossed_strings, *WORD_FEATURES, flags=EXTENSIONS),
]
