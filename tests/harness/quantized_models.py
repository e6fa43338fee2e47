"""Small models, and the files that TensorFlow's converter makes as it quantizes them."""

from functools import cache

import numpy as np

from harness.oracle import open_session, tf, v1_graph

SHAPE = (2, 9, 8, 16)
INTEGER_MODES = ["int8", "int8_per_tensor", "uint8", "int16"]


def weights(*shape):
    values = np.random.default_rng(shape).normal(0, 1, shape) * np.linspace(0.3, 1, shape[-1])
    return (values / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)


def conv(x, kernel, channels, stride=1, padding="SAME"):
    filters = weights(kernel, kernel, x.shape[-1], channels)
    return tf.nn.conv2d(x, filters, stride, padding) + weights(channels)


def depthwise(x, stride=1, padding="SAME"):
    filters = weights(3, 3, x.shape[-1], 1)
    return tf.nn.depthwise_conv2d(x, filters, [1, stride, stride, 1], padding)


def network(x):
    """The blocks of MobileNet, ResNet and Inception, with both kinds of head."""
    x = tf.nn.relu6(conv(x, 3, 128))
    x = tf.nn.relu(x + conv(tf.nn.relu6(depthwise(x)), 1, 128))
    x = depthwise(tf.pad(x, [[0, 0], [0, 1], [1, 1], [0, 0]]), 2, "VALID")
    x = tf.concat([conv(x, 1, 16), tf.nn.max_pool2d(x, 2, 1, "SAME")], -1)
    pooled = tf.reduce_mean(x, [1, 2]) @ weights(144, 10) + weights(10)
    flat = tf.reshape(x, [-1, 4 * 4 * 144]) @ weights(4 * 4 * 144, 10) + weights(10)
    return [tf.nn.softmax(pooled), flat]


def layers(x):
    """Each is one step from the input, so that roundings do not add up."""
    rows = tf.reshape(x, [2, 72, 16])
    return [
        conv(x, 3, 8, 2),
        tf.nn.relu(conv(x, 2, 32, padding="VALID")),
        tf.nn.relu6(tf.nn.conv2d(x, 4 * weights(3, 3, 16, 9), 1, "SAME", dilations=2)),
        tf.nn.depthwise_conv2d(x, weights(6, 6, 16, 2), [1] * 4, "SAME"),
        tf.nn.conv2d_transpose(x, weights(3, 3, 8, 16), [2, 18, 16, 8], 2),
        tf.nn.relu(tf.reshape(x, [-1, 128]) @ weights(128, 12) + weights(12)),
        rows @ weights(16, 80) + weights(80),
        x + weights(16),
        x - weights(8, 16),
        x * x[:, :1],
        tf.reduce_mean(x, [1, 2], keepdims=True),
        tf.reduce_max(x, 3),
        tf.nn.avg_pool2d(x, 3, 2, "SAME"),
        tf.nn.max_pool2d(x, 3, 2, "SAME"),
        tf.image.resize(x, [18, 16], "nearest"),
        tf.compat.v1.image.resize_bilinear(x, [18, 16]),
        tf.nn.relu(x),
        tf.nn.leaky_relu(x),
        tf.sigmoid(x),
        tf.tanh(x),
        tf.nn.softmax(x),
        tf.transpose(x, [0, 3, 1, 2]),
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        tf.gather(x, [3, 0, 3], axis=2),
        tf.concat([x[:, ::2], x], 1),
    ]


def rare_layers(x):
    """Those that have a kernel only for int8."""
    rows = tf.reshape(x, [2, 72, 16])
    return [
        tf.matmul(rows, rows, transpose_b=True),
        tf.reduce_sum(x, 1),
        tf.reduce_min(x, 1),
        tf.maximum(x, x[:1]),
        tf.abs(x),
        tf.math.squared_difference(x, x[:, :1]),
        tf.exp(x),
        tf.nn.gelu(x),
        x * tf.nn.relu6(x + 3) * (1 / 6),
        tf.nn.log_softmax(x),
        tf.nn.relu(x) + weights(16) * -1 * tf.nn.relu(-x),
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], constant_values=1.5),
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], "REFLECT"),
        tf.nn.depth_to_space(x, 2),
        tf.tile(x, [1, 2, 1, 1]),
        tf.argmax(x, 3),
    ]


def modern_blocks(x):
    """Squeeze and excite, then attention with layer normalization."""
    x = conv(x, 3, 32)
    x = x * tf.nn.relu6(x + 3) * (1 / 6)
    x = depthwise(x * tf.sigmoid(conv(tf.reduce_mean(x, [1, 2], keepdims=True), 1, 32)))
    rows = tf.reshape(conv(x, 1, 16), [2, 72, 16])
    mean, variance = tf.nn.moments(rows, 2, keepdims=True)
    rows = (rows - mean) * tf.math.rsqrt(variance + 0.1)
    heads = tf.transpose(tf.reshape(rows @ weights(16, 16), [2, 72, 2, 8]), [0, 2, 1, 3])
    return [x, tf.nn.softmax(tf.matmul(heads, heads, transpose_b=True) / 8) @ heads]


def residual_blocks(x):
    return [tf.nn.relu(x + depthwise(conv(x, 3, 16))), conv(x, 3, 4, 2)]


def draw(seed, shape=SHAPE):
    return np.random.default_rng(seed).uniform(-2, 3, shape).astype(np.float32)


def converter_to_uint8(function):
    with v1_graph() as graph:
        x = tf.compat.v1.placeholder(tf.float32, SHAPE, "x")
        outputs = function(x)
        with open_session(graph) as session:
            converter = tf.compat.v1.lite.TFLiteConverter.from_session(session, [x], outputs)
    converter.inference_type = tf.uint8
    converter.quantized_input_stats = {"x": (102, 51)}
    converter.default_ranges_stats = (-4, 7)
    return converter


@cache
def quantized(function, mode, shape=SHAPE):
    if mode == "uint8":
        return converter_to_uint8(function).convert()
    traced = tf.function(function, autograph=False)
    concrete = traced.get_concrete_function(tf.TensorSpec(shape, tf.float32, "x"))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], traced)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode == "float16":
        converter.target_spec.supported_types = [tf.float16]
    elif mode != "hybrid":
        converter.representative_dataset = lambda: ([draw(seed)] for seed in range(3))
        converter._experimental_disable_per_channel = mode == "int8_per_tensor"
    if mode == "int16":
        ops = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [ops]
    if mode in INTEGER_MODES:
        dtype = tf.int16 if mode == "int16" else tf.int8
        converter.inference_input_type = converter.inference_output_type = dtype
    return converter.convert()
