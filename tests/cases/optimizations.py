"""What the passes must achieve, and the look-alikes that they must leave alone."""

import numpy as np
from harness import at_most, case, f32, f64, tf, weights

IMAGE = f32("N", "H", "W", 4)
FIXED_IMAGE = f32("N", 6, 10, 4)


def conv(x, channels=4, stride=1):
    return tf.nn.conv2d(x, weights(3, 3, x.shape[-1], channels), stride, "SAME")


def batch_norm(x):
    size = x.shape[-1]
    variance = weights(size, low=0.5, high=2)
    return tf.nn.batch_normalization(x, weights(size), variance, weights(size), weights(size), 1e-3)


def dense(x):
    return tf.matmul(x, weights(x.shape[-1], 5)) + weights(5)


def squeeze_and_excite(x):
    pooled = tf.reshape(tf.reduce_mean(x, [1, 2]), [-1, 1, 1, x.shape[-1]])
    return x * tf.sigmoid(conv(pooled))


def classifier(x):
    x = tf.nn.relu6(
        batch_norm(conv(tf.pad(x / 255 - weights(4), [[0, 0], [1, 0], [0, 1], [0, 0]])))
    )
    x = tf.nn.max_pool2d(x + squeeze_and_excite(conv(x)), 3, 2, "SAME")
    x = tf.concat([conv(x[..., :2]), x[..., 2:]], -1)
    return tf.nn.softmax(dense(tf.reduce_mean(conv(x, stride=2), [1, 2])))


def used_twice(x):
    y = conv(x)
    return y * weights(4), y


def reorg(x):
    tiles = tf.image.extract_patches(conv(x), [1, 2, 2, 1], [1, 2, 2, 1], [1] * 4, "VALID")
    return tf.reduce_mean(conv(tiles), [1, 2])


def same_size_twice(x, y):
    shape = [tf.shape(x)[0] * tf.shape(x)[1], (tf.shape(x)[2] + 1) // 2 * 2, 2]
    amounts = [[0, 0], [0, 0], [0, -tf.shape(x)[2] % 2], [0, 0]]
    return tf.reshape(tf.pad(x, amounts), shape), tf.reshape(tf.pad(y, amounts), shape)


CASES = [
    case("plain_cnn", classifier, IMAGE, nodes={"Transpose": 1, "ReduceMean": 2, "Shape": 0}),
    case("plain_cnn_unoptimized", classifier, IMAGE, flags=["--no-optimize"]),
    case(
        "flatten_into_dense",
        lambda x: dense(tf.reshape(tf.nn.relu(conv(x)), [-1, 240])),
        FIXED_IMAGE,
        nodes={"Transpose": 1},
    ),
    case("flatten_as_output", lambda x: tf.reshape(conv(x), [-1, 240]), FIXED_IMAGE),
    case(
        "one_channel_needs_no_transpose",
        lambda x: conv(conv(x), 1),
        f32("N", "H", "W", 1),
        nodes={"Transpose": 0},
    ),
    case("reorg_is_one_transpose", reorg, IMAGE, sizes=[{"H": 4, "W": 7}], nodes={"Transpose": 2}),
    case(
        "batch_norm_folds",
        lambda x: batch_norm(tf.nn.bias_add(conv(x), weights(4))),
        IMAGE,
        nodes={"Mul": 0, "Add": 0},
    ),
    case(
        "spelt_out_batch_norm_folds",
        lambda x: (conv(x) - weights(4)) / weights(4, low=1, high=2) * weights(4),
        IMAGE,
        nodes={"Sub": 0, "Div": 0, "Mul": 0},
    ),
    case("scale_folds_into_dense", lambda x: batch_norm(dense(x)), f32("N", 3), nodes={"Mul": 0}),
    case("scale_along_width_stays", lambda x: conv(x) * weights(4, 1), f32("N", "H", 4, 4)),
    case("bias_that_adds_an_axis_stays", lambda x: conv(x) + weights(1, 1, 1, 1, 4), IMAGE),
    case("bias_that_widens_stays", lambda x: conv(x, 1) + weights(3), IMAGE),
    case("reversed_subtraction_stays", lambda x: weights(4) - conv(x), IMAGE),
    case("infinite_scale_stays", lambda x: conv(x) * np.float32([np.inf, 1, 0, 2]), IMAGE),
    case("shared_conv_is_not_copied", used_twice, IMAGE, nodes={"Conv": 1}),
    case(
        "padding_with_ones_stays",
        lambda x: conv(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], constant_values=1)),
        IMAGE,
    ),
    case(
        "channel_padding_stays", lambda x: conv(tf.pad(x, [[0, 0], [1, 1], [0, 0], [0, 1]])), IMAGE
    ),
    case("gelu", tf.nn.gelu, f32("N", "C"), opsets=[18], nodes={"Erf": 1, "Where": 0}),
    case("gelu_op", tf.nn.gelu, f32("N", "C"), opsets=[20], nodes={"Gelu": 1, "*": 1}),
    case("gelu_float64", tf.nn.gelu, f64("N", "C")),
    case("nearly_gelu", lambda x: 0.5 * x * tf.math.erfc(-0.7 * x), f32("N", "C")),
    case(
        "tensordot_is_one_matmul",
        lambda x: tf.tensordot(x, weights(4, 5), 1),
        IMAGE,
        nodes={"*": 1},
    ),
    case(
        "sizes_are_computed_once",
        same_size_twice,
        f32("N", "H", "W", 2),
        f32("N", "H", "W", 2),
        opsets=[18],
        nodes={"Shape": 1, "Div": 1},
    ),
    case(
        "fixed_shapes_leave_no_arithmetic",
        same_size_twice,
        f32(2, 3, 5, 2),
        f32(2, 3, 5, 2),
        nodes={"*": 4},
    ),
    case(
        "folding_does_not_inflate_the_file",
        lambda x: x + tf.reduce_sum(tf.ones([600, 600]) * x),
        f32(),
        tolerance=1e-3,
        onnx_check=lambda model: model.ByteSize() < 2000,
    ),
    case("no_inputs", lambda: tf.constant([1.0, 2.0]) * 2, nodes={"*": at_most(1)}),
    case("unused_input", lambda x, _unused: x * 2, f32("N"), f32("M", 2)),
    case("input_as_output", lambda x: (x, x), f32("N")),
]
