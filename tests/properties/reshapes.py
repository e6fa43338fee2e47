"""Reshapes that split and merge dynamic dimensions, as window attention does."""

from harness import case, f32, tf, weights

PAD_AMOUNTS = {
    "negated": lambda size, multiple: -size % multiple,
    "twice_reduced": lambda size, multiple: (multiple - size % multiple) % multiple,
    "rounded_up": lambda size, multiple: (size + multiple - 1) // multiple * multiple - size,
}


def partition(x, rows, columns):
    size, channels = tf.shape(x), x.shape[-1]
    x = tf.reshape(x, [-1, size[1] // rows, rows, size[2] // columns, columns, channels])
    return tf.reshape(tf.transpose(x, [0, 1, 3, 2, 4, 5]), [-1, rows * columns, channels])


def reverse(windows, rows, columns, height, width):
    channels = windows.shape[-1]
    x = tf.reshape(windows, [-1, height // rows, width // columns, rows, columns, channels])
    return tf.reshape(tf.transpose(x, [0, 1, 3, 2, 4, 5]), [-1, height, width, channels])


def mix_within_windows(x, rows, columns):
    """The windows, and the image after each place in a window has been given its own offset."""
    windows = partition(x, rows, columns)
    marked = windows + weights(rows * columns, 1)
    return windows, reverse(marked, rows, columns, tf.shape(x)[1], tf.shape(x)[2])


def window_partition(draw):
    rows, columns = draw.integers(2, 1, 5)
    height = draw.choice([f"{rows}*h", f"{rows}*h", rows * draw.randint(1, 3)])
    width = draw.choice([f"{columns}*w", f"{columns}*h", columns * draw.randint(1, 3)])
    dims = [draw.batch(), height, width, draw.randint(1, 4)]
    return case(
        f"{rows}x{columns} {dims}",
        lambda x: mix_within_windows(x, rows, columns),
        f32(*dims),
        exact=True,
    )


def shifted_windows(draw):
    rows, columns = draw.integers(2, 2, 7)
    shift = draw.choice([[0, 0], [rows // 2, columns // 2]])
    spelling = draw.choice(list(PAD_AMOUNTS))
    dims = [draw.batch(), *draw.spatial_dims([1, 1]), draw.randint(1, 4)]

    def function(x):
        height, width = tf.shape(x)[1], tf.shape(x)[2]
        below, right = PAD_AMOUNTS[spelling](height, rows), PAD_AMOUNTS[spelling](width, columns)
        padded = tf.pad(x, [[0, 0], [0, below], [0, right], [0, 0]])
        rolled = tf.roll(tf.ensure_shape(padded, [None, None, None, dims[-1]]), shift, [1, 2])
        windows, image = mix_within_windows(rolled, rows, columns)
        return windows, tf.roll(image, [-step for step in shift], [1, 2])[:, :height, :width]

    return case(f"{rows}x{columns} {shift} {spelling} {dims}", function, f32(*dims), exact=True)


def pad_to_multiple(draw):
    multiple, spelling = draw.randint(1, 9), draw.choice(list(PAD_AMOUNTS))
    dims = [draw.batch(), draw.dim("L")]

    def function(x):
        amount = PAD_AMOUNTS[spelling](tf.shape(x)[1], multiple)
        padded = tf.pad(x, [[0, 0], [amount // 2, amount - amount // 2]])
        return tf.reshape(padded, [tf.shape(x)[0], -1, multiple])

    return case(f"{multiple} {spelling} {dims}", function, f32(*dims, special=True), exact=True)


def roll(draw):
    dims = [draw.dim(name) for name in "ABC"[: draw.randint(1, 3)]]
    count = draw.randint(1, 3)
    axes, shifts = draw.integers(count, -len(dims), len(dims) - 1), draw.integers(count, -20, 20)
    by_half_the_size = draw.chance(0.3)

    def function(x):
        first = -(tf.shape(x)[axes[0]] // 2) if by_half_the_size else shifts[0]
        return tf.roll(x, [first, *shifts[1:]], axes)

    return case(f"{shifts} along {axes} {dims}", function, f32(*dims, special=True), exact=True)


def tensordot(draw):
    def free_dims(names):
        return [draw.choice([name, name, 1, 3]) for name in names[: draw.randint(0, len(names))]]

    def shuffled(shared, free):
        order = draw.sample(range(len(shared + free)), len(shared + free))
        return [(shared + free)[i] for i in order], [order.index(i) for i in range(len(shared))]

    shared = [draw.choice([name, 2, 4]) for name in "JK"[: draw.randint(1, 2)]]
    left, left_axes = shuffled(shared, free_dims("AB"))
    right, right_axes = shuffled(shared, free_dims("CD"))
    return case(
        f"{left} {left_axes} with {right} {right_axes}",
        lambda a, b: tf.tensordot(a, b, [left_axes, right_axes]),
        f32(*left),
        f32(*right),
    )


PROPERTIES = [window_partition, shifted_windows, pad_to_multiple, roll, tensordot]
