"""TensorFlow.js graph models, written from TensorFlow graphs and compared with those."""

import base64
import json
from itertools import product

import numpy as np
import onnxruntime
import pytest
from harness import assert_matches, run_command, tf, weights
from harness.handmade import inspect, placeholder, refusal, traced
from harness.oracle import open_session, v1_graph
from harness.tfjs_files import write_tfjs

import tensorferry

v1 = tf.compat.v1
IMAGE = np.random.default_rng(0).normal(0, 3, (2, 7, 9, 3)).astype(np.float32)
SIGNATURE = {
    "inputs": {"image": {"name": "x:0", "dtype": "DT_FLOAT"}},
    "outputs": {"features": {"name": "y:0"}},
}


def converted(model, **inputs):
    """The outputs by name, for inputs under their keys or the names of their nodes."""
    path = model.parent / "model.onnx"
    run_command("convert", model, "-o", path)
    session = onnxruntime.InferenceSession(path)
    feeds = {each.name: inputs[each.name.removesuffix(":0")] for each in session.get_inputs()}
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


def assert_verifies(model):
    result = tensorferry.verify(model, model.parent / "model.onnx")
    assert result.ok, str(result)


def small_graph():
    """With what it makes of IMAGE."""
    with v1_graph() as graph:
        x = placeholder("x", [None, None, None, 3])
        tf.nn.relu(tf.nn.conv2d(x, weights(3, 3, 3, 4), 2, "SAME") + weights(4), name="y")
    with open_session(graph) as session:
        return graph.as_graph_def(), session.run("y:0", {x: IMAGE})


@pytest.fixture
def model(tmp_path):
    return write_tfjs(tmp_path, small_graph()[0], signature=SIGNATURE)


def edit(model, change):
    content = json.loads(model.read_text())
    change(content)
    model.write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"signature": SIGNATURE}, ["image", "features"]),
        ({"userDefinedMetadata": {"signature": SIGNATURE}}, ["image", "features"]),
        ({"signature": {"outputs": {"y": {}}}}, ["x:0", "y"]),
        ({}, ["x:0", "y:0"]),
    ],
)
def test_endpoints(fields, names, tmp_path):
    graph, expected = small_graph()
    model = write_tfjs(tmp_path, graph, shard_size=50, **fields)
    report = inspect(tmp_path)
    assert report["format"] == "tfjs"
    assert [each["name"] for each in report["inputs"] + report["outputs"]] == names
    assert_matches(converted(model, x=IMAGE, image=IMAGE)[names[1]], expected)


def test_tflite_and_flags(model):
    run_command("check", model, "--to", "tflite", "--shape", "image=1,8,8,3")
    run_command("convert", "--tfjs", model, "--output", model.parent / "out.onnx")
    assert "no tags" in refusal(model, "--tag", "serve", status=2)


@pytest.mark.parametrize(
    ("quantize", "step"), [("uint8", 255), ("uint16", 65535), ("float16", 2048)]
)
def test_quantized_weights(quantize, step, tmp_path):
    reals, integers = np.linspace(-2, 3, 40, dtype=np.float32), np.array([-3, 0, 7, 100])
    with v1_graph() as graph:
        tf.add(placeholder("x", []), reals, name="reals")
        tf.add(placeholder("i", [], tf.int64), integers, name="integers")
    model = write_tfjs(tmp_path, graph.as_graph_def(), quantize=quantize)
    results = converted(model, x=np.zeros((), np.float32), i=np.zeros((), np.int64))
    assert 0 < np.abs(results["reals:0"] - reals).max() <= 2.51 / step
    assert_matches(results["integers:0"], integers)
    assert_verifies(model)


def test_weights_of_every_dtype(tmp_path):
    tables = [
        np.array(["", "grüß", "b"], object),
        np.array([1 + 2j, 3j, -4], np.complex64),
        np.array([True, False, True]),
        *(np.array([5, 0, 200], dtype) for dtype in ("int64", "uint8", "float64", "float16")),
    ]
    with v1_graph() as graph:
        index = placeholder("index", [None], tf.int32)
        for number, table in enumerate(tables):
            tf.identity(tf.gather(table, index), f"y{number}")
    model = write_tfjs(tmp_path, graph.as_graph_def(), shard_size=3)
    results = converted(model, index=np.array([2, 1], np.int32))
    for number, table in enumerate(tables):
        assert_matches(results[f"y{number}:0"], table[[2, 1]])
    assert_verifies(model)


KERNEL, MATRIX = weights(3, 3, 3, 6), weights(6, 6)
LAYERS = {
    "_FusedConv2D": lambda x: tf.nn.conv2d(x, KERNEL, 1, "SAME", dilations=2),
    "_FusedMatMul": lambda x: tf.matmul(x[0, 0], MATRIX[:, :3], transpose_b=True),
    "FusedDepthwiseConv2dNative": lambda x: tf.nn.depthwise_conv2d(
        x, KERNEL[..., :2], [1, 2, 2, 1], "VALID"
    ),
}
LAYERS["_FusedDepthwiseConv2dNative"] = LAYERS["FusedDepthwiseConv2dNative"]
BIAS, SLOPES = weights(6), np.array([-2, -0.5, 0, 0.25, 1, 3], np.float32)
STEPS = {
    "NoOp": lambda y: y,
    "BiasAdd": lambda y: y + BIAS,
    "Add": lambda y: y + BIAS,
    "Relu": tf.nn.relu,
    "Relu6": tf.nn.relu6,
    "Elu": tf.nn.elu,
    "LeakyRelu": lambda y: tf.nn.leaky_relu(y, 0.3),
    "Sigmoid": tf.sigmoid,
    "Tanh": tf.tanh,
    "Prelu": lambda y: tf.where(y < 0, y * SLOPES, y),
}


def fuse(node, op, steps):
    operands = {"BiasAdd": "bias", "Add": "bias", "Prelu": "slopes"}
    node.op = op
    node.input.extend(operands[step] for step in steps if step in operands)
    node.attr["fused_ops"].list.s.extend(step.encode() for step in steps)
    node.attr["leakyrelu_alpha"].f = 0.3


@pytest.mark.parametrize("op", LAYERS)
def test_fused_ops(op, tmp_path):
    with v1_graph() as graph:
        x = placeholder("x", [None, None, None, 3])
        tf.constant(BIAS, name="bias")
        tf.constant(SLOPES, name="slopes")
        layers = {
            LAYERS[op](x).op.name: (first, second)
            for first, second in product(["BiasAdd", "NoOp"], STEPS.keys() - {"BiasAdd"})
        }
    definition = graph.as_graph_def()
    for node in definition.node:
        if node.name in layers:
            fuse(node, op, layers[node.name])
    model = write_tfjs(tmp_path, definition)
    results = converted(model, x=IMAGE)
    for name, (first, second) in layers.items():
        assert_matches(results[f"{name}:0"], STEPS[second](STEPS[first](LAYERS[op](IMAGE))))
    assert inspect(model)["ops"][op] == len(layers)
    assert_verifies(model)


def test_a_bias_with_more_axes(tmp_path):
    with v1_graph() as graph:
        x = placeholder("x", [None, 6])
        tf.constant(BIAS[None], name="bias")
        tf.matmul(x, MATRIX, name="fused")
        tf.nn.bias_add(x, BIAS, name="plain")
    definition = graph.as_graph_def()
    nodes = {node.name: node for node in definition.node}
    fuse(nodes["fused"], "_FusedMatMul", ["BiasAdd"])
    nodes["plain"].input[1] = "bias"
    definition.node.remove(nodes["plain/bias"])
    model = write_tfjs(tmp_path, definition)
    results = converted(model, x=MATRIX)
    assert_matches(results["fused:0"], MATRIX @ MATRIX + BIAS)
    assert_matches(results["plain:0"], MATRIX + BIAS)
    assert_verifies(model)


def test_unknown_fused_op(tmp_path):
    graph, _ = small_graph()
    fuse(next(node for node in graph.node if node.op == "Conv2D"), "_FusedConv2D", ["Mish"])
    assert "fused op Mish is not supported" in refusal(write_tfjs(tmp_path, graph), status=1)


def test_functions_with_weights_and_prelu(tmp_path):
    def repeat(x, activation):
        def turn(i, y):
            return i + 1, activation(tf.matmul(y, MATRIX), SLOPES)

        return tf.while_loop(lambda i, _: i < 3, turn, [0, x])[1]

    graph = traced(lambda x: repeat(x, tf.maximum), x=[None, 6]).graph.as_graph_def()
    for function in graph.library.function:
        for node in (node for node in function.node_def if node.op == "Maximum"):
            node.op = "Prelu"
    model = write_tfjs(tmp_path, graph)
    x = IMAGE.reshape(-1, 6)
    assert_matches(converted(model, x=x)["Identity:0"], repeat(x, lambda y, _: STEPS["Prelu"](y)))
    assert_verifies(model)


@pytest.mark.parametrize("is_input", [False, True])
def test_tables(is_input, tmp_path):
    def table():
        return tf.raw_ops.HashTableV2(key_dtype=tf.int32, value_dtype=tf.float32, name="table")

    with v1_graph() as initializer:
        handle = table()
        fill = tf.raw_ops.LookupTableImportV2(table_handle=handle, keys=[3, 8], values=[0.5, 7.0])
        with tf.control_dependencies([fill]):
            tf.identity(handle, "y")
    with v1_graph() as graph:
        handle = placeholder("unknown", [], tf.resource) if is_input else table()
        keys = placeholder("x", [None], tf.int32)
        tf.raw_ops.LookupTableFindV2(table_handle=handle, keys=keys, default_value=-1.0, name="y")
    resource = {"dtype": "DT_RESOURCE", "resourceId": 12}
    inputs = {"x": {"name": "x:0"}, "unknown:0": {"name": "unknown:0", **resource}}
    links = {
        "signature": {"inputs": inputs, "outputs": {"y:0": {"name": "y:0"}}},
        "initializerSignature": {"outputs": {"y:0": {"name": "y:0", **resource}}},
    }
    model = write_tfjs(
        tmp_path,
        graph.as_graph_def(),
        initializer=initializer.as_graph_def(),
        **(links if is_input else {}),
    )
    results = converted(model, x=np.array([8, 4, 3], np.int32))
    assert {name: y.tolist() for name, y in results.items()} == {"y:0": [7, -1, 0.5]}
    assert_verifies(model)


def test_spellings_of_json(model):
    expected = converted(model, image=IMAGE)["features"]

    def as_the_first_converters_did(content):
        nodes = content["modelTopology"]["node"]
        attributes = next(node for node in nodes if node["op"] == "Conv2D")["attr"]
        attributes["padding"]["s"] = list(base64.b64decode(attributes["padding"]["s"]))
        attributes["strides"]["list"] = {"s": [], "i": [1, 2, 2, 1]}
        attributes["T"]["type"] = 1
        attributes["_limit"] = {"f": "-Infinity"}

    edit(model, as_the_first_converters_did)
    text = json.dumps(json.loads(model.read_text()), indent=2).replace(
        "tensorShape", "tensor_shape"
    )
    model.write_text("\n" + text, encoding="utf-8-sig", newline="\r\n")
    assert_matches(converted(model, image=IMAGE)["features"], expected, exact=True)
    assert_verifies(model)


def test_verify_finds_other_weights(model):
    converted(model, image=IMAGE)
    shard = model.with_name("group1-shard0.bin")
    shard.write_bytes((2 * np.frombuffer(shard.read_bytes(), np.float32)).tobytes())
    assert tensorferry.verify(model, model.parent / "model.onnx").diverges_at == "Conv2D"


def first_weight(content):
    return content["weightsManifest"][0]["weights"][0]


def paths(content):
    return content["weightsManifest"][0]["paths"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(modelTopology={}), "has no nodes"),
        (lambda m: m.update(modelTopology={"node": [7]}), "is damaged"),
        (lambda m: m.pop("modelTopology"), "without a modelTopology"),
        (lambda m: m.pop("weightsManifest"), "no weight for the constant 'Conv2D/filter'"),
        (lambda m: first_weight(m).update(shape=[1000]), "too short"),
        (lambda m: first_weight(m).update(shape=[1]), "too long"),
        (lambda m: first_weight(m).update(shape=[-1]), "negative size"),
        (lambda m: first_weight(m).update(shape=[1 << 62, 4]), "impossibly large"),
        (lambda m: first_weight(m).update(dtype="string"), "too short"),
        (lambda m: first_weight(m).update(dtype="float7"), "dtype 'float7'"),
        (lambda m: first_weight(m).pop("shape"), "'shape' not found"),
        (lambda m: paths(m).append("absent.bin"), "absent.bin"),
        (lambda m: paths(m).append("./" + paths(m)[0]), "twice"),
        (lambda m: paths(m).append(".ssh/key"), "hidden file"),
    ],
)
def test_what_is_wrong_is_explained(model, change, message):
    edit(model, change)
    assert message in refusal(model, status=2)


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_weights_stay_in_the_folder(way, tmp_path):
    (tmp_path / "model").mkdir()
    model = write_tfjs(tmp_path / "model", small_graph()[0])
    outside = model.with_name("group1-shard0.bin").rename(tmp_path / "outside.bin")
    model.with_name("link.bin").symlink_to(outside)
    path = {"relative": "../outside.bin", "absolute": str(outside), "link": "link.bin"}[way]
    edit(model, lambda content: content["weightsManifest"][0].update(paths=[path]))
    assert "outside its folder" in refusal(model, status=2)


def test_damaged_files(model):
    shard = model.with_name("group1-shard0.bin")
    assert (
        "model itself" in run_command("convert", model, "--to=onnx", "-o", shard, status=2).stderr
    )
    shard.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refusal(model, status=2)
    model.write_text(model.read_text()[:300])
    assert "is damaged: parse error at line 1" in refusal(model, status=2)
    model.write_text('{"modelTopology": {"node": ' + "[" * 200_000 + "]" * 200_000 + "}}")
    assert "is damaged" in refusal(model, status=2)
