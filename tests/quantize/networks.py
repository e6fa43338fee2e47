"""Small networks in TensorFlow, which is the oracle, and the means to judge their conversions."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

import tensorferry
from tensorferry._quantize.runners import OnnxRunner
from tensorferry._verify.profiles import micro
from tensorferry._verify.tflite_target import TfliteModel
from tensorferry.tf import fold

DESTINATIONS = {
    "onnx": {"to": "onnx"},
    "tflite": {"to": "tflite"},
    "micro": {"runtime": "micro"},
}
BUILTINS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def weights(*shape, seed=0):
    rng = np.random.default_rng([seed, *shape])
    return (rng.normal(size=shape) / np.prod(shape[:-1] or [9]) ** 0.5).astype(np.float32)


def conv(x, outputs, size=3, stride=1, seed=0):
    filters = weights(size, size, x.shape[-1], outputs, seed=seed)
    return tf.nn.conv2d(x, filters, stride, "SAME") + weights(outputs, seed=seed)


def dense(x, outputs, seed=0):
    return x @ weights(x.shape[-1], outputs, seed=seed) + weights(outputs, seed=seed)


@dataclass(frozen=True)
class Network:
    body: object
    # None is an open size.
    shape: tuple = (None, None, None, 3)
    size: int = 12

    @cached_property
    def function(self):
        named = tf.function(lambda x: tf.identity(self.body(x), "y"), autograph=False)
        return named.get_concrete_function(tf.TensorSpec(self.shape, name="x"))

    def write(self, folder):
        path = Path(folder, "model.pb")
        path.write_bytes(self.function.graph.as_graph_def().SerializeToString())
        return path

    def samples(self, count, size=None, seed=0):
        """Neighbours are alike, as in real signals."""
        shape = [count, *(each or size or self.size for each in self.shape[1:])]
        rng = np.random.default_rng([seed, zlib.crc32(repr(shape).encode())])
        noise = rng.uniform(-1, 1, shape)
        return (noise + noise.mean(-1, keepdims=True) + np.roll(noise, 1, 1)).astype(np.float32)

    def convert(self, folder, destination="tflite", **options):
        options = {
            "quantize": "int8",
            "data": self.samples(40),
            **DESTINATIONS[destination],
        } | options
        if destination == "micro":
            options["shapes"] = ",".join(map(str, self.samples(1).shape))
        return tensorferry.convert(
            self.write(folder), outputs="y:0", rename_inputs="x", rename_outputs="y", **options
        )

    def snr(self, run, size=None, count=16):
        """On samples that calibration has not seen."""
        samples = self.samples(count, size, seed=1)
        expected = np.concatenate([self.function(x[None]).numpy() for x in samples])
        return snr(np.concatenate([run({"x": x[None]})["y"] for x in samples]), expected)


def snr(actual, expected):
    assert actual.shape == expected.shape
    noise = np.square(actual - expected, dtype=np.float64).sum()
    return 10 * np.log10(np.square(expected, dtype=np.float64).sum() / (noise + 1e-300))


def runner(content, destination):
    if destination == "onnx":
        return OnnxRunner(content, extensions=False).run
    return (micro.Session if destination == "micro" else TfliteModel)(content).run


def operators(content):
    """Each builtin's name, with the dtypes of all of its tensors."""
    model = schema.ModelT.InitFromPackedBuf(content)
    dtypes = {
        code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()
    }
    return [
        (
            BUILTINS[model.operatorCodes[op.opcodeIndex].builtinCode],
            {
                dtypes[graph.tensors[index].type]
                for index in (*op.inputs, *op.outputs)
                if index >= 0
            },
        )
        for graph in model.subgraphs
        for op in graph.operators
    ]


def float_operators(content):
    return [name for name, dtypes in operators(content) if "float32" in dtypes]


def classifier(x):
    x = tf.nn.relu(conv(x, 8, stride=2))
    x = tf.nn.relu(x + conv(tf.nn.relu(conv(x, 8, seed=1)), 8, seed=2))
    x = tf.nn.max_pool2d(x, 2, 2, "SAME")
    return tf.nn.softmax(dense(tf.reduce_mean(x, (1, 2)), 5))


def separable(x):
    x = tf.nn.relu6(conv(x, 8, 1))
    x = tf.nn.depthwise_conv2d(x, weights(3, 3, 8, 2) * 2, [1] * 4, "SAME")
    x = x * tf.nn.relu6(x + 3) / 6
    gate = tf.sigmoid(conv(tf.reduce_mean(x, (1, 2), keepdims=True), 16, 1))
    return conv(x * gate, 4, 1)


def hourglass(x):
    skip = tf.nn.leaky_relu(conv(x, 6))
    low = tf.nn.relu(conv(tf.nn.avg_pool2d(skip, 2, 2, "VALID"), 8))
    wide = tf.nn.conv2d_transpose(low, weights(2, 2, 4, 8), [1, 12, 12, 4], 2)
    return tf.tanh(conv(tf.concat([skip, wide, tf.image.resize(low, (12, 12))], -1), 2))


def preactivated(x):
    x = conv(x, 8)
    inner = tf.nn.relu(x * np.geomspace(0.05, 3, 8, dtype=np.float32) + weights(8, seed=3))
    return x + conv(inner, 8, seed=1)


def upscaler(x):
    x = conv(x, 8, 5)
    x = tf.nn.relu(x) - weights(8) * tf.nn.relu(-x)
    return tf.nn.depth_to_space(conv(x, 4), 2)


def patches(x):
    x = tf.image.extract_patches(conv(x, 4), [1, 3, 3, 1], [1, 2, 2, 1], [1] * 4, "SAME")
    return dense(x, 6)


def folded(x):
    window = [1, 3, 3, 1], [1, 2, 2, 1], [1] * 4, "SAME"
    cut = tf.image.extract_patches(conv(x, 2), *window)
    return conv(fold(dense(cut, 18), (12, 12), *window), 2)


def folded_by_gradient(x):
    """The gradient of patches adds them up again."""
    x = conv(x, 2)
    with tf.GradientTape() as tape:
        tape.watch(x)
        cut = tf.image.extract_patches(x, [1, 3, 3, 1], [1, 2, 2, 1], [1] * 4, "SAME")
    return tape.gradient(cut, x, dense(cut, 18))


def windows(x):
    x = tf.roll(tf.pad(conv(x, 4), [[0, 0], [0, 4], [0, 4], [0, 0]]), (-2, -2), (1, 2))
    x = tf.transpose(tf.reshape(x, (4, 4, 4, 4, 4)), (0, 2, 1, 3, 4))
    return dense(tf.reshape(x, (1, 16, 16, 4)), 4)


def normalized(x):
    mean, variance = tf.nn.moments(x, -1, keepdims=True)
    width = x.shape[-1]
    return (x - mean) * tf.math.rsqrt(variance + 1e-5) * (1 + weights(width)) + weights(
        width, seed=1
    )


def transformer(x):
    x = dense(x, 16)
    query, key, value = (dense(normalized(x), 16, seed) for seed in (1, 2, 3))
    causal = np.triu(np.full((12, 12), -1e9, np.float32), 1)
    x += tf.nn.softmax(tf.matmul(query, key, transpose_b=True) / 4 + causal) @ value
    return x + dense(tf.nn.gelu(dense(normalized(x), 32)), 16)


def temporal(x):
    x = tf.nn.relu(tf.nn.conv1d(x, weights(3, 6, 8), 1, "SAME", dilations=2))
    x = tf.clip_by_value(tf.nn.conv1d(x, weights(3, 8, 8), 2, "SAME"), -0.5, 0.7)
    return dense(tf.reduce_max(tf.nn.elu(x), 1), 3)


FIXED = (1, 12, 12, 3)
NETWORKS = {
    "classifier": Network(classifier),
    "separable": Network(separable),
    "hourglass": Network(hourglass, FIXED),
    "preactivated": Network(preactivated),
    "upscaler": Network(upscaler),
    "patches": Network(patches),
    "folded": Network(folded, FIXED),
    "folded_by_gradient": Network(folded_by_gradient, FIXED),
    "windows": Network(windows, FIXED),
    "transformer": Network(transformer, (1, 12, 6)),
    "temporal": Network(temporal, (None, None, 6), 20),
}
