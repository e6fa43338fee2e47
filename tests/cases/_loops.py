from harness import tf


def count(x):
    return tf.shape(x)[0]


def loop(turns, body, *state, invariants=None):
    """The state after `body(i, *state)` has run for each i below `turns`."""
    return tf.while_loop(
        lambda i, *_: i < turns,
        lambda i, *now: (i + 1, *body(i, *now)),
        (0, *state),
        shape_invariants=invariants and (tf.TensorShape([]), *map(tf.TensorShape, invariants)),
    )[1:]
