"""Small models of the kinds that people deploy, for the tests of every runtime.

Their sizes are open. A runtime that needs fixed ones gets the second entry of `sizes`.
"""

import numpy as np
from harness import case, f32, tf, weights

CHANNELS, HEADS = 8, 2
IMAGE_SIZES = [{"N": 1, "H": 16, "W": 24}, {"N": 1, "H": 13, "W": 19}, {"N": 2, "H": 22, "W": 9}]


def filters(*shape):
    """Weights that keep the values of a deep model near 1."""
    return weights(*shape) * np.float32(np.sqrt(3 / np.prod(shape[:-1])))


def conv(x, kernel, channels, stride=1, padding="SAME", rate=1):
    kernels = filters(kernel, kernel, x.shape[-1], channels)
    return tf.nn.conv2d(x, kernels, stride, padding, dilations=rate) + weights(channels)


def dense(x, channels):
    return tf.tensordot(x, filters(x.shape[-1], channels), 1) + weights(channels)


def layer_norm(x):
    mean, variance = tf.nn.moments(x, -1, keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, weights(CHANNELS), weights(CHANNELS), 1e-5)


def with_mlp(x):
    return x + dense(tf.nn.gelu(dense(layer_norm(x), 2 * CHANNELS)), CHANNELS)


def strided_patches(x, padding):
    return tf.image.extract_patches(x, [1, 3, 3, 1], [1, 2, 2, 1], [1, 1, 1, 1], padding)


def attention(tokens, adjust=lambda scores: scores):
    """`adjust` gets scores of [batch, heads, tokens, tokens]."""
    batch, depth = tf.shape(tokens)[0], CHANNELS // HEADS
    count = tokens.shape[1] or tf.shape(tokens)[1]
    packed = tf.reshape(dense(tokens, 3 * CHANNELS), [batch, count, 3, HEADS, depth])
    queries, keys, values = tf.unstack(tf.transpose(packed, [2, 0, 3, 1, 4]))
    scores = adjust(tf.matmul(queries * depth**-0.5, keys, transpose_b=True))
    mixed = tf.transpose(tf.nn.softmax(scores) @ values, [0, 2, 1, 3])
    return dense(tf.reshape(mixed, [batch, count, CHANNELS]), CHANNELS)


def patches(image):
    """The layers of examples/patches.pb."""
    return strided_patches(tf.nn.relu(conv(image, 3, CHANNELS, 2)), "SAME")


def strided_cnn(image):
    x = tf.nn.max_pool2d(tf.nn.relu(conv(image, 7, CHANNELS, 2)), 3, 2, "SAME")
    x = tf.nn.relu6(tf.nn.depthwise_conv2d(x, filters(3, 3, CHANNELS, 1), [1, 2, 2, 1], "SAME"))
    x = tf.nn.avg_pool2d(tf.nn.relu(conv(x, 3, 16, rate=2)), 3, 2, "SAME")
    return tf.nn.softmax(dense(tf.reduce_mean(x, [1, 2]), 5))


def unet(image):
    """One level goes back up by a transposed convolution, and the other by resizing."""
    top = tf.nn.relu(conv(image, 3, 4))
    middle = tf.nn.relu(conv(tf.nn.max_pool2d(top, 2, 2, "SAME"), 3, CHANNELS))
    bottom = tf.nn.relu(conv(middle, 3, CHANNELS, 2))
    up = tf.nn.conv2d_transpose(bottom, filters(3, 3, CHANNELS, CHANNELS), tf.shape(middle), 2)
    x = tf.nn.relu(conv(tf.concat([up, middle], -1), 3, 4))
    up = tf.image.resize(x, tf.shape(top)[1:3])
    return tf.sigmoid(conv(tf.concat([up, top], -1), 1, 2))


def volo_block(x):
    """Outlook attention. TensorFlow has no fold, but the gradient of patches is one."""
    normal = layer_norm(x)
    values = tf.pad(dense(normal, CHANNELS), [[0, 0], [1, 1], [1, 1], [0, 0]])
    with tf.GradientTape() as tape:
        tape.watch(values)
        windows = strided_patches(values, "VALID")
    taps = tf.transpose(tf.reshape(windows, [-1, 9, HEADS, CHANNELS // HEADS]), [0, 2, 1, 3])
    scores = dense(tf.nn.avg_pool2d(normal, 2, 2, "SAME"), HEADS * 81)
    mixed = tf.nn.softmax(tf.reshape(scores, [-1, HEADS, 9, 9])) @ taps
    mixed = tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), tf.shape(windows))
    folded = tape.gradient(windows, values, mixed)[:, 1:-1, 1:-1]
    return with_mlp(x + dense(tf.ensure_shape(folded, x.shape), CHANNELS))


def lstm(sequence):
    units = 6
    kernel, bias = filters(sequence.shape[-1] + units, 4 * units), weights(4 * units)

    def step(state, x):
        h, c = state
        i, f, g, o = tf.split(tf.concat([x, h], 1) @ kernel + bias, 4, 1)
        c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
        return tf.sigmoid(o) * tf.tanh(c), c

    zeros = tf.zeros([tf.shape(sequence)[0], units])
    outputs, _ = tf.scan(step, tf.transpose(sequence, [1, 0, 2]), (zeros, zeros))
    return dense(outputs[-1], 3)


def vit_block(image):
    batch = tf.shape(image)[0]
    tokens = tf.reshape(conv(image, 4, CHANNELS, 4, "VALID"), [batch, -1, CHANNELS])
    tokens = tf.concat([tf.tile(weights(1, 1, CHANNELS), [batch, 1, 1]), tokens], 1)
    tokens += tf.constant(weights(1, 64, CHANNELS))[:, : tf.shape(tokens)[1]]
    return dense(with_mlp(tokens + attention(layer_norm(tokens)))[:, 0], 5)


def swin_block(x):
    """Attention in shifted windows of 4 by 4, with a bias for relative positions."""
    side, shift, cells = 4, 2, 16
    batch, height, width = tf.unstack(tf.shape(x)[:3])
    rows, columns = height // side, width // side

    def to_windows(image):
        grid = tf.reshape(image, [-1, rows, side, columns, side, image.shape[-1]])
        return tf.reshape(tf.transpose(grid, [0, 1, 3, 2, 4, 5]), [-1, cells, image.shape[-1]])

    def adjust(scores):
        row, column = np.divmod(np.arange(cells), side)
        offsets = [place[:, None] - place + side - 1 for place in (row, column)]
        bias = tf.gather(weights(HEADS, 49), offsets[0] * 7 + offsets[1], axis=1)
        # Pixels that the shift has wrapped round must not see their new neighbours.
        wraps = [tf.cast(tf.range(size) >= size - shift, tf.float32) for size in (height, width)]
        zones = to_windows((2 * wraps[0][:, None] + wraps[1])[None, :, :, None])
        mask = tf.where(tf.equal(zones, tf.transpose(zones, [0, 2, 1])), 0.0, -100.0)
        by_image = tf.reshape(scores + bias, [batch, rows * columns, HEADS, cells, cells])
        return tf.reshape(by_image + mask[:, None], [-1, HEADS, cells, cells])

    windows = attention(to_windows(tf.roll(layer_norm(x), [-shift, -shift], [1, 2])), adjust)
    grid = tf.reshape(windows, [batch, rows, columns, side, side, CHANNELS])
    image = tf.reshape(tf.transpose(grid, [0, 1, 3, 2, 4, 5]), [batch, height, width, CHANNELS])
    return with_mlp(x + tf.roll(image, [shift, shift], [1, 2]))


def _on_images(function, channels):
    return case(function.__name__, function, f32("N", "H", "W", channels), sizes=IMAGE_SIZES)


MODELS = {
    each.name: each
    for each in (
        *(_on_images(function, 3) for function in (patches, strided_cnn, unet, vit_block)),
        _on_images(volo_block, CHANNELS),
        case(
            "swin_block",
            swin_block,
            f32("N", "4*h", "4*w", CHANNELS),
            sizes=[{"N": 1, "h": 1, "w": 2}, {"N": 1, "h": 3, "w": 2}, {"N": 2, "h": 2, "w": 5}],
        ),
        case("lstm", lstm, f32("N", 5, 4), sizes=[{"N": 2}, {"N": 1}, {"N": 3}]),
    )
}
