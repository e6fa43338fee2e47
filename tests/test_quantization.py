"""Models that TensorFlow's converter has quantized, against what LiteRT computes from them."""

from collections import Counter
from functools import cache

import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from harness import run_command, tf
from harness.onnx_target import OnnxModel
from harness.oracle import open_session, v1_graph
from harness.tflite_target import OP_NAMES, TfliteModel

SHAPE = (2, 9, 8, 16)
FLOAT32 = schema.TensorType.FLOAT32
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
        tf.exp(x),
        tf.nn.gelu(x),
        x * tf.nn.relu6(x + 3) * (1 / 6),
        tf.nn.log_softmax(x),
        tf.nn.relu(x) - weights(16) * tf.nn.relu(-x),
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], constant_values=1.5),
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], "REFLECT"),
        tf.nn.depth_to_space(x, 2),
        tf.tile(x, [1, 2, 1, 1]),
        tf.argmax(x, 3),
    ]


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


class Source:
    """A quantized file, with an input and the outputs that LiteRT's own kernels give for it."""

    def __init__(self, content, folder, shape=SHAPE):
        self.path = folder / "source.tflite"
        self.path.write_bytes(content)
        self.flatbuffer = schema.ModelT.InitFromPackedBuf(content)
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self.litert = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
        (port,) = self.litert.get_input_details()
        self.x = draw(9, shape)
        if port["dtype"] != np.float32:
            scale, zero_point = port["quantization"]
            limits = np.iinfo(port["dtype"])
            steps = np.round(self.x / scale) + zero_point
            self.x = steps.clip(limits.min, limits.max).astype(port["dtype"])
        self.litert.resize_tensor_input(port["index"], shape)
        self.litert.allocate_tensors()
        self.litert.set_tensor(port["index"], self.x)
        self.litert.invoke()
        ports = self.litert.get_output_details()
        self.expected = [self.litert.get_tensor(port["index"]) for port in ports]
        self._names = ",".join(port["name"] for port in ports)

    def convert(self, kind, *flags):
        """With the outputs in the order of `expected`."""
        path = self.path.with_name("converted" + kind.suffix)
        run_command("convert", self.path, "-o", path, *flags)
        return kind(path)

    def errors(self, model, **settings):
        """The largest difference in each output."""
        results = model.run({model.input_names[0]: self.x}, **settings)
        pairs = list(zip(map(results.get, model.output_names), self.expected, strict=True))
        assert all((got.dtype, got.shape) == (wanted.dtype, wanted.shape) for got, wanted in pairs)
        return np.array([np.abs(got.astype(float) - wanted).max() for got, wanted in pairs])


def kernels_of(model):
    """The nodes that ONNX Runtime runs, once it has optimized the model."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(model.path.with_name("optimized.onnx"))
    onnxruntime.InferenceSession(model.path, options, ["CPUExecutionProvider"])
    return Counter(node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node)


def operators_of(flatbuffer):
    """Each builtin with the dtypes that it reads and writes, and its version."""
    (main,) = flatbuffer.subgraphs
    found = {}
    for op in main.operators:
        code = flatbuffer.operatorCodes[op.opcodeIndex]
        dtypes = (main.tensors[op.inputs[0]].type, main.tensors[op.outputs[0]].type)
        key = (OP_NAMES[code.builtinCode], *dtypes)
        found[key] = max(code.version, found.get(key, 1))
    return found


def assert_same_versions(ours, theirs):
    shared = ours.keys() & theirs.keys()
    assert {key: ours[key] for key in shared} == {key: theirs[key] for key in shared}


def labels_of(flatbuffer):
    main = flatbuffer.subgraphs[0]
    labels = (main.tensors[index].quantization for index in (*main.inputs, *main.outputs))
    return [
        (*label.scale, *label.zeroPoint) if label and label.scale is not None else ()
        for label in labels
    ]


MODELS = [*((layers, mode) for mode in INTEGER_MODES), (rare_layers, "int8")]


@pytest.mark.parametrize(("function", "mode"), MODELS)
@pytest.mark.parametrize("flags", [["--opset=13"], ["--opset=21"], ["--no-optimize"]], ids=str)
def test_each_op_is_within_a_step_in_onnx(function, mode, flags, tmp_path):
    source = Source(quantized(function, mode), tmp_path)
    errors = source.errors(source.convert(OnnxModel, *flags))
    # LiteRT interpolates its int16 activations from tables.
    assert errors.max() <= (2 if mode == "int16" else 1), errors


@pytest.mark.parametrize(("function", "mode"), MODELS + [(network, each) for each in INTEGER_MODES])
def test_tflite_stays_quantized(function, mode, tmp_path):
    source = Source(quantized(function, mode), tmp_path)
    model = source.convert(TfliteModel)
    ours, theirs = operators_of(model.flatbuffer), operators_of(source.flatbuffer)
    assert {key for key in ours if FLOAT32 in key} <= theirs.keys()
    assert labels_of(model.flatbuffer) == labels_of(source.flatbuffer)
    # A MEAN that keeps its axes has a kernel of its own, which rounds differently.
    assert source.errors(model, runtime="builtin kernels").max() <= (function is network)
    assert source.errors(model, runtime="XNNPACK").max() <= 3
    if mode != "int16":  # For which TensorFlow writes the versions of int8.
        assert_same_versions(ours, theirs)


@pytest.mark.parametrize("mode", ["int8", "int8_per_tensor", "uint8", "float_endpoints"])
def test_onnx_runtime_uses_integer_kernels(mode, tmp_path):
    source = Source(quantized(network, mode), tmp_path)
    model = source.convert(OnnxModel)
    step = max(port["quantization"][0] for port in source.litert.get_output_details()) or 0.05
    assert source.errors(model).max() <= 3 * (step if mode == "float_endpoints" else 1)
    assert model.node_counts["Transpose"] == 1
    kernels = kernels_of(model)
    assert (kernels["QLinearConv"], kernels["QGemm"], kernels["QLinearAdd"]) == (5, 2, 1), kernels
    assert not kernels.keys() & {"Conv", "Gemm", "MatMul", "Add", "Relu"}


@pytest.mark.parametrize("kind", [OnnxModel, TfliteModel])
def test_open_sizes(kind, tmp_path):
    def blocks(x):
        return [tf.nn.relu(x + depthwise(conv(x, 3, 16))), conv(x, 3, 4, 2)]

    for shape in [(1, 5, 12, 16), (3, 8, 7, 16)]:
        source = Source(quantized(blocks, "int8", (None, None, None, 16)), tmp_path, shape)
        assert source.errors(source.convert(kind)).max() <= 2


@pytest.mark.parametrize("mode", ["hybrid", "float16"])
@pytest.mark.parametrize("function", [network, layers])
def test_small_weights_stay_small(function, mode, tmp_path):
    source = Source(quantized(function, mode), tmp_path)
    peaks = np.array([np.abs(y).max() for y in source.expected])
    in_onnx, in_tflite = source.convert(OnnxModel), source.convert(TfliteModel)
    for model in (in_onnx, in_tflite):
        assert model.path.stat().st_size < 1.15 * source.path.stat().st_size
    # LiteRT's hybrid kernels round their inputs to 8 bits, and ONNX Runtime does not.
    assert (source.errors(in_onnx) / peaks).max() < (3e-2 if mode == "hybrid" else 1e-5)
    assert not kernels_of(in_onnx).keys() & {"DequantizeLinear", "Cast"}
    assert (source.errors(in_tflite, runtime="builtin kernels") / peaks).max() < 1e-5
    assert (source.errors(in_tflite, runtime="XNNPACK") / peaks).max() < 3e-2
    assert ("DEQUANTIZE" in in_tflite.node_counts) == (mode == "float16")
    if mode == "hybrid":
        assert_same_versions(operators_of(in_tflite.flatbuffer), operators_of(source.flatbuffer))
