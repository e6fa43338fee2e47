"""Each step takes the random source, a wire and all wires so far. None means it does not apply."""

import numpy as np
from harness import tf

from random_graphs.wire import ceil_div, plus, times

HIGHEST_RANK = 6


def halves(draw, *shape):
    """Multiples of a half, whose sums and products are exact."""
    return np.float32(np.random.default_rng(draw.getrandbits(32)).integers(-2, 3, shape) / 2)


def any_axis(draw, x):
    return draw.randrange(x.rank)


def broadcasts_into(small, large):
    pairs = zip(reversed(small.dims), reversed(large.dims), strict=False)
    return small.rank <= large.rank and all(a in (1, b) for a, b in pairs)


def exact_unary(draw, x, _wires):
    return x.to(draw.choice([tf.abs, tf.negative, tf.nn.relu, tf.nn.relu6, tf.identity])(x.tensor))


def smooth_unary(draw, x, _wires):
    functions = [tf.tanh, tf.sigmoid, tf.nn.gelu, tf.nn.silu, tf.nn.elu, tf.nn.leaky_relu]
    return x.to(draw.choice(functions)(x.tensor), rounds=True)


def piecewise_linear(draw, x, _wires):
    slopes = halves(draw, x.dims[-1] if isinstance(x.dims[-1], int) else 1)
    choices = [
        lambda t: t * tf.nn.relu6(t + 3) / 6,
        lambda t: tf.clip_by_value(t * 0.2 + 0.5, 0, 1),
        lambda t: tf.nn.relu(t) - slopes * tf.nn.relu(-t),
        lambda t: tf.maximum(t, t * 0.25),
    ]
    return x.to(draw.choice(choices)(x.tensor), rounds=True)


def normalize(draw, x, _wires):
    axes = draw.choice([[-1], [any_axis(draw, x)], list(range(any_axis(draw, x), x.rank))])
    mean, variance = tf.nn.moments(x.tensor, axes, keepdims=True)
    if draw.chance(0.5):
        return x.to((x.tensor - mean) / tf.sqrt(variance + 1), rounds=True)
    return x.to(tf.nn.batch_normalization(x.tensor, mean, variance, 0.5, 2.0, 1), rounds=True)


def jump(draw, x, _wires):
    if not x.exact:
        return None
    whole = tf.cast(x.tensor * 2, draw.choice([tf.int32, tf.int64]))
    divisor = draw.choice([-3, 2, 5])
    choices = [
        lambda: tf.floor(x.tensor),
        lambda: tf.round(x.tensor),
        lambda: whole // divisor,
        lambda: whole % divisor,
        lambda: tf.cast(whole, tf.bool),
        lambda: tf.where(x.tensor > 0, x.tensor - 1, -x.tensor),
    ]
    return x.to(tf.cast(draw.choice(choices)(), tf.float32))


def binary(draw, x, wires):
    y = draw.choice([wire for wire in wires if broadcasts_into(wire, x)])
    function = draw.choice([tf.add, tf.subtract, tf.maximum, tf.minimum, tf.multiply])
    operand = tf.tanh(y.tensor) if function is tf.multiply else y.tensor
    operands = draw.sample([x.tensor, operand], 2)
    return x.to(function(*operands), rounds=function is tf.multiply or not y.exact)


def with_constant(draw, x, _wires):
    last = x.dims[x.rank - draw.randint(0, x.rank) :] if draw.chance(0.4) else x.dims[-1:]
    constant = halves(draw, *(size if isinstance(size, int) else 1 for size in last))
    return x.to(draw.choice([tf.add, tf.subtract, tf.multiply])(x.tensor, constant))


def with_own_size(draw, x, _wires):
    size = tf.shape(x.tensor)[any_axis(draw, x)]
    number = draw.choice([size % 3, -size // 2 % 4, tf.minimum(size, 4), (size - 4) // 3 % 2])
    return x.to(x.tensor + tf.cast(number, tf.float32))


def transpose(draw, x, _wires):
    order = draw.sample(range(x.rank), x.rank)
    return x.to(tf.transpose(x.tensor, order), [x.dims[axis] for axis in order])


def merge_axes(draw, x, _wires):
    if x.rank < 2:
        return None
    axis, size = draw.randrange(x.rank - 1), tf.unstack(tf.shape(x.tensor))
    merged = draw.choice([-1, size[axis] * size[axis + 1]])
    return x.to(
        tf.reshape(x.tensor, [*size[:axis], merged, *size[axis + 2 :]]),
        x.replacing(axis, times(*x.dims[axis : axis + 2]), count=2),
    )


def split_axis(draw, x, _wires):
    if x.rank == HIGHEST_RANK:
        return None
    axis, block, size = any_axis(draw, x), draw.randint(2, 3), tf.unstack(tf.shape(x.tensor))
    amounts = [[0, -size[i] % block if i == axis else 0] for i in range(x.rank)]
    return x.to(
        tf.reshape(tf.pad(x.tensor, amounts), [*size[:axis], -1, block, *size[axis + 1 :]]),
        x.replacing(axis, ceil_div(x.dims[axis], block), block),
    )


def add_or_drop_axis(draw, x, _wires):
    axis = any_axis(draw, x)
    if x.rank > 1 and x.dims[axis] == 1:
        return x.to(tf.squeeze(x.tensor, axis), x.replacing(axis))
    if x.rank > 4:
        return x.to(tf.gather(x.tensor, 0, axis=axis), x.replacing(axis))
    return x.to(tf.expand_dims(x.tensor, axis), x.replacing(axis, 1, count=0))


def strided_slice(draw, x, _wires):
    axis, step, count = any_axis(draw, x), draw.choice([1, 2, 3, -1, -2]), draw.randint(1, 3)
    size = x.dims[axis]
    capped = min(size, count) if isinstance(size, int) else f"min({size},{count})"
    index, kept = draw.choice(
        [
            (slice(None, None, step), ceil_div(size, abs(step))),
            (slice(None, count), capped),
            (slice(-count, None), capped),
            (slice(count - 1, None, -1), capped),
        ]
    )
    return x.to(x.tensor[(slice(None),) * axis + (index,)], x.replacing(axis, kept))


def pad(draw, x, _wires):
    axis, mode = any_axis(draw, x), draw.choice(["CONSTANT", "SYMMETRIC"])
    if x.rank == HIGHEST_RANK:
        mode = "CONSTANT"  # TensorFlow mirrors five axes at most.
    low, high = draw.integers(2, 0, 1)
    amounts = [[low, high] if i == axis else [0, 0] for i in range(x.rank)]
    return x.to(tf.pad(x.tensor, amounts, mode), x.replacing(axis, plus(x.dims[axis], low + high)))


def concat(draw, x, wires):
    axis = any_axis(draw, x)
    y = draw.choice(
        [w for w in wires if w.rank == x.rank and w.replacing(axis) == x.replacing(axis)]
    )
    dims = x.replacing(axis, plus(x.dims[axis], y.dims[axis]))
    return x.to(tf.concat([x.tensor, y.tensor], axis), dims, rounds=not y.exact)


def tile(draw, x, _wires):
    axis = any_axis(draw, x)
    multiples = [2 if i == axis else 1 for i in range(x.rank)]
    return x.to(tf.tile(x.tensor, multiples), x.replacing(axis, times(x.dims[axis], 2)))


def reorder(draw, x, _wires):
    axis = any_axis(draw, x)
    if draw.chance(0.5):
        return x.to(tf.roll(x.tensor, draw.randint(-5, 5), axis))
    size = tf.shape(x.tensor)[axis]
    return x.to(tf.gather(x.tensor, tf.range(size) * 2 % size, axis=axis))


def reduce(draw, x, _wires):
    axes = draw.sample(range(x.rank), draw.randint(1, min(x.rank, 2)))
    keep = len(axes) == x.rank or draw.chance(0.6)
    function = draw.choice([tf.reduce_max, tf.reduce_min, tf.reduce_mean])
    dims = [1 if i in axes else size for i, size in enumerate(x.dims) if keep or i not in axes]
    return x.to(function(x.tensor, axes, keep), dims, rounds=function is tf.reduce_mean)


def along_axis(draw, x, _wires):
    axis = any_axis(draw, x)
    if x.exact and draw.chance(0.5):
        places = tf.cast(tf.argmax(x.tensor, axis) % 5, tf.float32)
        return x.to(tf.expand_dims(places, axis), x.replacing(axis, 1))
    shares = tf.nn.softmax(tf.tanh(x.tensor), axis)
    return x.to(tf.cumsum(shares, axis, reverse=draw.chance(0.5)), rounds=True)


def dense(draw, x, _wires):
    if not isinstance(x.dims[-1], int):
        return None
    units = draw.randint(1, 4)
    kernel = halves(draw, x.dims[-1], units) / x.dims[-1]
    return x.to(tf.tensordot(x.tensor, kernel, 1), (*x.dims[:-1], units), rounds=True)


def gram(_draw, x, _wires):
    if x.rank < 2 or not isinstance(x.dims[-1], int) or x.dims[-1] > 8:
        return None
    product = tf.matmul(tf.tanh(x.tensor), tf.sigmoid(x.tensor), transpose_a=True)
    rows = tf.cast(tf.shape(x.tensor)[-2], tf.float32)
    return x.to(product / rows, (*x.dims[:-2], x.dims[-1], x.dims[-1]), rounds=True)


def window(draw, x, _wires):
    if x.rank != 4 or not isinstance(x.dims[-1], int) or x.dims[-1] > 24:
        return None
    size, stride, channels = draw.randint(1, 3), draw.randint(1, 3), x.dims[-1]
    kernel = halves(draw, size, size, channels, 2) / (size * channels)
    sizes, strides = [1, size, size, 1], [1, stride, stride, 1]
    build, depth, rounds = draw.choice(
        [
            (lambda t: tf.nn.conv2d(t, kernel, stride, "SAME"), 2, True),
            (lambda t: tf.nn.conv2d(t, kernel, stride, "SAME") + kernel[0, 0, 0], 2, True),
            (lambda t: tf.nn.depthwise_conv2d(t, kernel, strides, "SAME"), 2 * channels, True),
            (lambda t: tf.nn.max_pool2d(t, size, stride, "SAME"), channels, False),
            (lambda t: tf.nn.avg_pool2d(t, size, stride, "SAME"), channels, True),
            (
                lambda t: tf.image.extract_patches(t, sizes, strides, [1] * 4, "SAME"),
                channels * size * size,
                False,
            ),
        ]
    )
    spatial = (ceil_div(length, stride) for length in x.dims[1:3])
    return x.to(build(x.tensor), (x.dims[0], *spatial, depth), rounds=rounds)


def upsample(draw, x, _wires):
    if x.rank != 4 or not isinstance(x.dims[-1], int):
        return None
    size, channels = tf.shape(x.tensor), x.dims[-1]
    dims = (x.dims[0], times(x.dims[1], 2), times(x.dims[2], 2))
    if channels % 4 == 0:
        return x.to(tf.nn.depth_to_space(x.tensor, 2), (*dims, channels // 4))
    kernel = halves(draw, 3, 2, 2, channels) / channels
    grown = tf.nn.conv2d_transpose(x.tensor, kernel, [size[0], size[1] * 2, size[2] * 2, 2], 2)
    return x.to(grown, (*dims, 2), rounds=True)


def branch(draw, x, _wires):
    is_odd = tf.shape(x.tensor)[any_axis(draw, x)] % 2 == 1
    axis = any_axis(draw, x)
    return x.to(tf.cond(is_odd, lambda: tf.reverse(x.tensor, [axis]) - 1, lambda: tf.abs(x.tensor)))


def loop(draw, x, _wires):
    turns, axis = tf.shape(x.tensor)[any_axis(draw, x)] % 3, any_axis(draw, x)
    _, last = tf.while_loop(
        lambda turn, _: turn < turns,
        lambda turn, value: (turn + 1, tf.maximum(tf.roll(value, turn + 1, axis), x.tensor - 1)),
        (0, x.tensor),
    )
    return x.to(last)


def keep_some(draw, x, _wires):
    """A size that depends on the data. The first slice always stays."""
    if not x.exact:
        return None
    axis = any_axis(draw, x)
    peaks = tf.reduce_max(x.tensor, [other for other in range(x.rank) if other != axis])
    kept = tf.boolean_mask(x.tensor, peaks >= peaks[0], axis=axis)
    return x.to(kept, x.replacing(axis, f"kept{draw.getrandbits(32)}"))


STEPS = [
    *(exact_unary, smooth_unary, jump, binary, binary, with_constant, with_constant, with_own_size),
    *(transpose, transpose, merge_axes, split_axis, add_or_drop_axis, strided_slice, pad, concat),
    *(tile, reorder, reduce, along_axis, dense, gram, window, window, window, window, upsample),
    *(branch, loop, keep_some, piecewise_linear, normalize),
]
