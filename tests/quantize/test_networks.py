"""Quantized networks against TensorFlow, in the runtimes that they are meant for."""

import platform
import subprocess
import sys

import keras
import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf
from harness.onnx_files import build_model
from quantize.networks import (
    DESTINATIONS,
    FIXED,
    NETWORKS,
    Network,
    conv,
    dense,
    float_operators,
    operators,
    runner,
    snr,
    weights,
)

import tensorferry

# What a handful of layers leave of the 48 dB of 8 bits.
LEAST_DB = 25


@pytest.mark.parametrize("destination", DESTINATIONS)
@pytest.mark.parametrize("name", NETWORKS)
def test_int8(name, destination, tmp_path):
    network = NETWORKS[name]
    report = network.convert(tmp_path, destination)
    run = runner(report.content, destination)
    is_open = destination != "micro" and network.shape[1] is None
    for size in (None, 17, 6) if is_open else (None,):
        assert network.snr(run, size) > LEAST_DB
    if destination != "onnx":
        assert not [note for note in report.notes if "in floats" in note]
    if destination == "micro":
        assert float_operators(report.content) == ["QUANTIZE", "DEQUANTIZE"]


@pytest.mark.parametrize("destination", DESTINATIONS)
@pytest.mark.parametrize("name", ["classifier", "hourglass", "preactivated", "transformer"])
def test_16_bits_are_closer_than_8(name, destination, tmp_path):
    network = NETWORKS[name]
    narrow, wide = (
        network.snr(
            runner(network.convert(tmp_path, destination, quantize=each).content, destination)
        )
        for each in ("int8", "int16x8")
    )
    assert wide > narrow + 4


@pytest.mark.parametrize("name", ["patches", "upscaler", "temporal"])
def test_micro_takes_8_bits_where_it_has_no_kernel_for_16(name, tmp_path):
    content = NETWORKS[name].convert(tmp_path, "micro", quantize="int16x8").content
    assert {"int8", "int16"} <= set().union(*(dtypes for _, dtypes in operators(content)))
    assert float_operators(content) == ["QUANTIZE", "DEQUANTIZE"]
    assert NETWORKS[name].snr(runner(content, "micro")) > LEAST_DB


def test_onnx_runtime_runs_integer_kernels(tmp_path):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(NETWORKS["separable"].convert(tmp_path, "onnx").content, options)
    ops = [node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node]
    assert ops.count("QLinearConv") == 4
    assert {"QLinearSigmoid", "QLinearMul", "QLinearGlobalAveragePool"} <= set(ops)


RUN_EACH = """
import sys, numpy, onnxruntime
for path in sys.argv[1:]:
    (y,) = onnxruntime.InferenceSession(path).run(None, {"x": numpy.load("x.npy")})
    numpy.save(path + ".npy", y)
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has such processors")
def test_on_a_processor_without_vnni(tmp_path):
    """Valgrind's is one. That --fast-int8 is wrong there shows that the test could fail."""

    def large_products(x):
        x = tf.nn.conv2d(x, 1 + weights(1, 1, 32, 32) / 4, 1, "SAME")
        return x @ (1 + weights(32, 8) / 4)

    network = Network(large_products, (1, 4, 4, 32))
    x = np.random.default_rng(0).uniform(0.7, 1, (40, 4, 4, 32)).astype(np.float32)
    for name in ("default", "fast"):
        report = network.convert(tmp_path, "onnx", data=x, fast_int8=name == "fast")
        assert any("VNNI" in note for note in report.notes) == (name == "fast")
        (tmp_path / name).write_bytes(report.content)
    np.save(tmp_path / "x.npy", x[:1])
    valgrind = ["valgrind", "--tool=none", "--quiet", sys.executable, "-c", RUN_EACH]
    subprocess.run([*valgrind, "default", "fast"], cwd=tmp_path, check=True)
    expected = network.function(x[:1]).numpy()
    assert snr(np.load(tmp_path / "default.npy"), expected) > 40
    assert snr(np.load(tmp_path / "fast.npy"), expected) < 20
    stored = onnx.load(tmp_path / "default").graph.initializer
    assert {each.data_type for each in stored if len(each.dims) > 1} == {onnx.TensorProto.INT8}


@pytest.mark.parametrize("destination", DESTINATIONS)
@pytest.mark.parametrize(
    "scheme, io", [("int8", "int8"), ("int8", "uint8"), ("int16x8", "int16"), ("int16x8", "int8")]
)
def test_integer_endpoints(scheme, io, destination, tmp_path):
    network = NETWORKS["preactivated"]
    report = network.convert(tmp_path, destination, quantize=scheme, io=io)
    (given,), (taken,) = report.inputs, report.outputs
    assert given.dtype == taken.dtype == io
    assert sum("is quantized" in note for note in report.notes) == 2
    run, limits = runner(report.content, destination), np.iinfo(io)

    def with_reals(inputs):
        steps = np.rint(inputs["x"] / given.scale) + given.zero_point
        y = run({"x": steps.clip(limits.min, limits.max).astype(io)})["y"]
        assert y.dtype == io
        return {"y": (y.astype(np.float32) - taken.zero_point) * taken.scale}

    assert network.snr(with_reals) > LEAST_DB
    if destination == "micro":
        assert float_operators(report.content) == []


def test_micro_refuses_what_would_compute_in_floats(tmp_path):
    network = Network(lambda x: tf.cumsum(conv(x, 4), 1, name="totals"), FIXED)
    with pytest.raises(tensorferry.ConversionError, match="integer kernels only") as caught:
        network.convert(tmp_path, "micro", data="never read")
    assert [(each.op, each.nodes) for each in caught.value.obstacles] == [("Cumsum", ("totals",))]
    report = network.convert(tmp_path, "tflite")
    assert "1 of the operators computes in floats: CUMSUM" in report.notes
    assert network.snr(runner(report.content, "tflite")) > LEAST_DB


@pytest.mark.parametrize("curve", [tf.nn.softplus, tf.sin, tf.exp, tf.nn.gelu])
def test_micro_looks_up_a_curve_that_it_has_no_kernel_for(curve, tmp_path):
    network = Network(lambda x: curve(conv(x, 4) / 2), FIXED)
    content = network.convert(tmp_path, "micro").content
    assert float_operators(content) == ["QUANTIZE", "DEQUANTIZE"]
    assert network.snr(runner(content, "micro")) > LEAST_DB


@pytest.mark.parametrize("destination", ["onnx", "tflite"])
def test_what_eight_bits_would_ruin_stays_float(destination, tmp_path):
    """Indices that come as floats, a spectrum ahead of its logarithm, and boxes beside scores."""
    table = weights(1000, 8)

    def indexed(x):
        return dense(tf.gather(table, tf.cast(x[..., 0] * 2 + 1, tf.int32)), 4)

    def spectral(x):
        return dense(tf.math.log(tf.abs(tf.signal.rfft(x)) ** 2 + 1e-9), 4)

    def detector(x):
        return tf.concat([dense(x, 4) * 640, tf.sigmoid(dense(x, 4, seed=1))], -1)

    rng = np.random.default_rng(0)
    tones = np.sin(np.arange(64) * np.pi / 8) * rng.uniform(1, 9, (60, 4, 1))
    for body, x in [
        (indexed, rng.integers(0, 499, (60, 4, 1))),
        (spectral, tones + rng.normal(size=tones.shape) / 1000),
        (detector, rng.uniform(-1, 1, (60, 4, 6))),
    ]:
        x = x.astype(np.float32)
        network = Network(body, (None, *x.shape[1:]))
        run = runner(network.convert(tmp_path, destination, data=x[:50]).content, destination)
        last = np.s_[..., -4:]
        assert snr(run({"x": x[50:]})["y"][last], network.function(x[50:]).numpy()[last]) > LEAST_DB


@pytest.mark.parametrize("destination", DESTINATIONS)
def test_weights_and_ranges_that_are_out_of_the_ordinary(destination, tmp_path):
    """A dead layer, a channel that is all bias, a layer that cancels, and weights used twice."""
    filters = weights(1, 1, 3, 4) * np.float32([1, 1e-12, 0, 1])
    twice = weights(4, 4)

    def body(x):
        dead = tf.nn.relu(conv(x, 4, 1) - 100)
        nothing = tf.nn.conv2d(
            tf.concat([x, x], -1), np.float32([[[[1]] * 3 + [[-1]] * 3]]), 1, "SAME"
        )
        y = tf.nn.conv2d(x, filters, 1, "SAME") + np.float32([0, 1, 1, 0])
        return tf.nn.relu((y + conv(dead, 4, 1) + nothing) @ twice) @ twice

    network = Network(body, FIXED)
    assert (
        network.snr(runner(network.convert(tmp_path, destination).content, destination)) > LEAST_DB
    )


@pytest.mark.parametrize("destination", ["onnx", "tflite"])
@pytest.mark.parametrize("hidden", [-1e4, np.finfo(np.float32).min])
def test_a_mask_works_though_no_sample_had_padding(hidden, destination, tmp_path):
    @tf.function(autograph=False)
    def attend(x, mask):
        scores = tf.matmul(dense(x, 8), dense(x, 8, seed=1), transpose_b=True)
        bias = (1 - tf.cast(mask[:, None], tf.float32)) * hidden
        return {"y": tf.nn.softmax(scores + bias) @ x}

    x = np.random.default_rng(0).uniform(-1, 1, (50, 6, 8)).astype(np.float32)
    mask = np.ones((50, 6), np.int32)
    specs = tf.TensorSpec((None, None, 8), name="x"), tf.TensorSpec((None, None), tf.int32, "mask")
    report = tensorferry.convert(
        attend.get_concrete_function(*specs),
        to=destination,
        quantize="int8",
        data={"x": x[:40], "mask": mask[:40]},
    )
    mask[:, 3:] = 0
    y = runner(report.content, destination)({"x": x[40:], "mask": mask[40:]})["y"]
    assert snr(y, attend(x[40:], mask[40:])["y"].numpy()) > LEAST_DB


@pytest.mark.parametrize("destination", DESTINATIONS)
def test_state_is_carried_from_sample_to_sample(destination, tmp_path):
    module = tf.Module()
    module.past = tf.Variable(tf.zeros((1, 8)))

    @tf.function(input_signature=[tf.TensorSpec((1, 4), name="x")], autograph=False)
    def step(x):
        frames = tf.concat([module.past, tf.nn.relu(dense(x, 4))], 1)
        module.past.assign(frames[:, 4:])
        return {"y": dense(frames, 3)}

    tf.saved_model.save(module, tmp_path / "model", step)
    x = np.random.default_rng(0).uniform(-1, 1, (100, 4)).astype(np.float32)
    options = DESTINATIONS[destination]
    report = tensorferry.convert(tmp_path / "model", quantize="int8", data=x[:90], **options)
    assert report.accuracy.outputs[0].snr_db > LEAST_DB
    run, state, actual = runner(report.content, destination), {}, []
    for turn, frame in enumerate(x[90:]):
        results = run({"x": frame[None], **state}, resume=turn > 0)
        state = {each.input: results[each.output] for each in report.state if each.input}
        actual.append(results["y"])
    assert snr(np.array(actual), np.array([step(frame[None])["y"] for frame in x[90:]])) > LEAST_DB


def test_a_loop_computes_in_floats_between_integer_layers(tmp_path):
    def body(x):
        x = conv(x, 4)
        turns = tf.shape(x)[1] // 4
        _, y = tf.while_loop(lambda i, y: i < turns, lambda i, y: (i + 1, tf.sin(y) + x), (0, x))
        return conv(y, 2)

    network = Network(body)
    for destination in ("onnx", "tflite"):
        assert network.snr(runner(network.convert(tmp_path, destination).content, destination)) > 20


@pytest.mark.parametrize("destination", DESTINATIONS)
def test_a_recurrent_layer_is_quantized_once_it_is_unrolled(destination, tmp_path):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((5, 4), name="x"), keras.layers.LSTM(8, name="memory")])
    model.save(tmp_path / "model.keras")
    x = np.random.default_rng(0).uniform(-1, 1, (110, 5, 4)).astype(np.float32)
    options = {"quantize": "int8", "data": x[:100], **DESTINATIONS[destination]}
    if destination == "micro":
        with pytest.raises(tensorferry.ConversionError, match="try --unroll"):
            tensorferry.convert(tmp_path / "model.keras", **options)
    else:
        notes = tensorferry.convert(tmp_path / "model.keras", **options).notes
        assert any("stay float32" in note and "--unroll" in note for note in notes)
    report = tensorferry.convert(tmp_path / "model.keras", unroll=True, **options)
    assert not [note for note in report.notes if "float" in note]
    run = runner(report.content, destination)
    actual = np.concatenate([run({"x": each[None]})["memory"] for each in x[100:]])
    assert snr(actual, model(x[100:]).numpy()) > LEAST_DB


FROM_ONNX = {
    "cropped": "u = ConvTranspose<strides=[2,2], pads=[1,1,1,1]>(x, w, wb) y = Relu(u)",
    "widened": "y = ConvTranspose<strides=[4,4], output_padding=[1,1]>(x, w, wb)",
    "dilated": "y = ConvTranspose<dilations=[2,2]>(x, w, wb)",
    "classes_first": "u = Conv(x, w, wb) y = Softmax<axis=1>(u)",
    "best_class": "u = Conv(x, w, wb) y = ArgMax<axis=1>(u)",
    "unit_length": "u = Conv(x, w) s = Mul(u, u) t = ReduceSum(s, one) r = Sqrt(t) y = Div(u, r)",
    "infinite_mask": "u = Conv(x, w) s = Mul(u, fifth) m = Add(s, mask) y = Softmax(m)",
    "chosen_mask": "u = Conv(x, w) s = Mul(u, fifth) m = Where(keep, s, never) y = Softmax(m)",
}


@pytest.mark.parametrize("destination", DESTINATIONS)
@pytest.mark.parametrize("name", FROM_ONNX)
def test_with_channels_first(name, destination, tmp_path):
    model = build_model(
        "float[1,4,6,6] x, float[4,4,4,4] w, float[4] wb",
        FROM_ONNX[name],
        constants="int64[1] one = {1}, float fifth = {0.2}, float[3] mask = {0, -inf, 0}, "
        "bool[3] keep = {1, 0, 1}, float never = {-inf}",
    )
    onnx.save(model, tmp_path / "model.onnx")
    x = np.random.default_rng(0).uniform(-1, 1, (120, 1, 4, 6, 6)).astype(np.float32)
    report = tensorferry.convert(
        tmp_path / "model.onnx", quantize="int8", data=x[:100], **DESTINATIONS[destination]
    )
    assert not [note for note in report.notes if "in floats" in note]
    actual, expected = (
        np.array([run({"x": each})["y"] for each in x[100:]])
        for run in (runner(report.content, destination), runner(model.SerializeToString(), "onnx"))
    )
    if name == "best_class":
        assert np.mean(actual == expected) > 0.95
    else:
        assert snr(actual, expected) > 20


@pytest.mark.parametrize("destination", DESTINATIONS)
def test_an_embedding_is_stored_as_bytes_and_has_rows_that_no_sample_read(destination, tmp_path):
    table = weights(20_000, 8)
    table[-1] = np.abs(table).max() * 1.5
    function = tf.function(lambda ids: {"y": tf.gather(table, ids)})
    function = function.get_concrete_function(tf.TensorSpec((1, 4), tf.int32, "ids"))
    data = np.arange(40).reshape(10, 4)
    report = tensorferry.convert(function, quantize="int8", data=data, **DESTINATIONS[destination])
    assert len(report.content) < 1.05 * table.size
    ids = np.int32([[19_999, 5000, 3, 777]])
    assert snr(runner(report.content, destination)({"ids": ids})["y"], table[ids]) > 35
