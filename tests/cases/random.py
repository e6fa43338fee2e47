"""Random ops, judged by shape, range and moments. Each limit is at least six standard errors."""

import numpy as np
from harness import case, f32, i32, i64, tf

raw = tf.raw_ops
COUNT = 40_000
#: ONNX Runtime has no random kernels for later opsets.
OPSETS = [13, 21]


def drawn(name, function, judge, *inputs, **options):
    def compare(ours, _):
        return judge(*ours)

    return case(name, function, *inputs, compare=compare, opsets=OPSETS, **options)


def has_moments(x, mean, deviation):
    scaled = (x.astype(np.float64) - mean) / deviation
    return abs(scaled.mean()) < 0.04 and abs(scaled.std() - 1) < 0.04


def is_uniform(x):
    return x.min() >= 0 and x.max() < 1 and has_moments(x, 0.5, 12**-0.5)


def is_normal(x):
    return has_moments(x, 0, 1) and abs((abs(x) < 1).mean() - 0.6827) < 0.02


def is_truncated(x):
    return abs(x).max() <= 2 and abs(x).max() > 1.99 and has_moments(x, 0, 0.8796)


def are_independent(*draws):
    rows = np.vstack(draws)
    # Generators with neighbouring seeds are uncorrelated, but differences give them away.
    steps = np.diff(rows, axis=0) % 1
    return all(abs(np.corrcoef(x) - np.eye(len(x))).max() < 0.04 for x in (rows, steps))


def uniform(dtype=tf.float32):
    return raw.RandomUniform(shape=[COUNT], dtype=dtype)


def normal(dtype):
    return raw.RandomStandardNormal(shape=[COUNT], dtype=dtype)


def integers(low, high):
    return raw.RandomUniformInt(shape=[COUNT], minval=low, maxval=high)


def two_loops(turns):
    def loop():
        def turn(i, _, newer):
            return i + 1, newer, uniform()

        return tf.while_loop(lambda i, *_: i < turns, turn, (0, *[tf.zeros(COUNT)] * 2))[1:]

    return loop(), loop()


def has_shares(x, shares):
    found = np.bincount(x, minlength=len(shares)) / x.size
    return np.array_equal(found == 0, np.equal(shares, 0)) and abs(found - shares).max() < 0.02


def is_shuffled(x, y):
    return (
        np.array_equal(x[np.argsort(x[:, 0])], y)
        and abs(np.corrcoef(x[:, 0], y[:, 0])[0, 1]) < 0.04
    )


def shuffled():
    rows = tf.reshape(tf.range(2 * COUNT), [-1, 2])
    return raw.RandomShuffle(value=rows), rows


FLOATS = (tf.float16, tf.bfloat16, tf.float32, tf.float64)
LOGITS = np.array([[0, np.log(3), -np.inf, np.nan], [-np.inf, 900, 900, 900]], np.float32)

CASES = [
    *(drawn(f"uniform_{t.name}", lambda t=t: uniform(t), is_uniform) for t in FLOATS),
    *(drawn(f"normal_{t.name}", lambda t=t: normal(t), is_normal) for t in FLOATS),
    drawn("truncated", lambda: raw.TruncatedNormal(shape=[COUNT], dtype=tf.float32), is_truncated),
    drawn(
        "dynamic_shape",
        lambda x: raw.RandomUniform(shape=tf.shape(x), dtype=tf.float32),
        lambda y: ((y >= 0) & (y < 1)).all() and np.unique(y).size > y.size - 2,
        f32("N", "T"),
        empty=True,
    ),
    drawn(
        "scalar",
        lambda: raw.RandomUniform(shape=np.zeros(0, np.int32), dtype=tf.float32),
        lambda y: 0 <= y < 1,
    ),
    drawn(
        "integers", integers, lambda x: has_shares(x + 2, [0.2] * 5), i32(values=-2), i32(values=3)
    ),
    drawn(
        "large_integers",
        integers,
        lambda x: has_shares(x - 2**62, [0.25] * 4),
        i64(values=2**62),
        i64(values=2**62 + 4),
    ),
    drawn(
        "all_integers",
        lambda: integers(np.int64(-(2**63)), np.int64(2**63 - 1)),
        lambda x: is_uniform(x / 2**64 + 0.5),
    ),
    drawn("three_draws", lambda: (uniform(), uniform(), uniform()), are_independent),
    drawn("draws_in_loops", two_loops, are_independent, i32(values=3)),
    drawn("shuffle", shuffled, is_shuffled),
    drawn(
        "shuffle_dynamic",
        lambda x: (raw.RandomShuffle(value=x), x),
        lambda y, x: np.array_equal(np.sort(y), np.sort(x)),
        f32("N"),
        empty=True,
    ),
    drawn(
        "multinomial",
        lambda logits, n: raw.Multinomial(logits=logits, num_samples=n, output_dtype=tf.int32),
        lambda x: has_shares(x[0], [0.25, 0.75, 0, 0]) and has_shares(x[1], [0, *[1 / 3] * 3]),
        f32(values=LOGITS),
        i32(values=COUNT),
    ),
    case("new_opset", uniform, opsets=[22], compare=lambda ours, _: is_uniform(*ours)),
]
