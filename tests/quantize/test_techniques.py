"""Each technique on a network that needs it, ranges from training, and --max-error."""

import json

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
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


def by_tensorflow(network, samples):
    converter = tf.lite.TFLiteConverter.from_concrete_functions([network.function], tf.Module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([x[None]] for x in samples)
    model = Interpreter(model_content=converter.convert())
    model.allocate_tensors()

    def run(inputs):
        model.set_tensor(model.get_input_details()[0]["index"], inputs["x"])
        model.invoke()
        return {"y": model.get_tensor(model.get_output_details()[0]["index"])}

    return run


def uneven_channels(x):
    gains = np.geomspace(1, 100, 8, dtype=np.float32)
    x = tf.nn.relu(conv(x, 8) * gains)
    return conv(tf.nn.depthwise_conv2d(x, weights(3, 3, 8, 1) / gains[:, None], [1] * 4, "SAME"), 4)


def spiky_weights(x):
    """Huge weights on an input that is always 0 leave few steps for the others, which are alike."""
    x = tf.pad(tf.tile(x, (1, 1, 1, 21)), [[0, 0]] * 3 + [[1, 0]])
    return x @ (weights(64, 8) * np.float32([30] + [1] * 63)[:, None])


def wide_logits(x):
    return tf.nn.softmax(dense(x, 6) - np.float32([0, 0, 0, 0, 0, 200]))


@pytest.mark.parametrize(
    "body, technique",
    [
        (uneven_channels, "equalization"),
        (spiky_weights, "adaptive rounding"),
        (wide_logits, "ranges by error"),
    ],
)
def test_it_beats_minima_and_maxima(body, technique, tmp_path):
    network = Network(body, FIXED)
    report = network.convert(tmp_path)
    assert technique in report.accuracy.techniques
    theirs = network.snr(by_tensorflow(network, network.samples(40)))
    assert network.snr(runner(report.content, "tflite")) > theirs + 6


def test_the_bias_makes_up_for_the_mean_error_of_the_weights(tmp_path):
    """All weights but one are just under half a step, and would round to nothing."""
    column = np.float32([127] + [0.45] * 199)[:, None]
    network = Network(lambda x: x @ column - 216.55, (1, 200))
    x = np.random.default_rng(0).uniform(0.99, 1.01, (60, 200)).astype(np.float32)
    report = network.convert(tmp_path, data=x[:50])
    assert "bias correction" in report.accuracy.techniques
    run = runner(report.content, "tflite")
    errors = [run({"x": row[None]})["y"] - network.function(row[None]).numpy() for row in x[50:]]
    assert abs(np.mean(errors)) < 0.5


def test_the_report_gives_what_the_file_does(tmp_path):
    """A lone sample is its own test."""
    network = NETWORKS["classifier"]
    x = network.samples(1)
    for destination in ("onnx", "tflite"):
        report = network.convert(tmp_path, destination, data=x)
        (output,) = report.accuracy.outputs
        y = runner(report.content, destination)({"x": x})["y"]
        assert output.snr_db == pytest.approx(snr(y, network.function(x).numpy()), abs=0.01)
        assert output.error == pytest.approx(10 ** (-output.snr_db / 20))
        assert (output.agreement, report.accuracy.held_out) == (1, 0)
        assert "that same sample" in str(report.accuracy)


def cancelling(x):
    """What counts of one layer's output is a small difference beside a large common part."""
    x = tf.nn.relu(conv(x, 4, seed=1))
    filters = weights(1, 1, 4, 4) + 18 * weights(1, 1, 4, 1)
    x = tf.nn.conv2d(x, filters, 1, "SAME", name="fragile")
    x = tf.nn.conv2d(x, np.float32([[np.eye(4) - 0.25]]), 1, "SAME", name="difference")
    return conv(tf.nn.relu(conv(x, 4, seed=2)), 4, seed=3)


@pytest.mark.parametrize("destination", DESTINATIONS)
def test_a_budget_widens_the_layers_that_lose_most(destination, tmp_path):
    network = Network(cancelling, FIXED)
    plain = network.convert(tmp_path, destination).accuracy
    assert plain.losses[0].name == "fragile"
    assert plain.losses[0].share > 0.5
    assert plain.outputs[0].error > 0.05
    report = network.convert(tmp_path, destination, max_error=0.05)
    assert report.accuracy.outputs[0].error <= 0.05
    assert report.accuracy.widened.keys() >= {"fragile", "difference"}
    # Weights stay int8 beside 16-bit activations, which leaves less of the budget.
    assert len(report.accuracy.widened) <= (3 if destination == "micro" else 2)
    assert network.snr(runner(report.content, destination)) > 24
    if destination == "micro":
        assert set(report.accuracy.widened.values()) == {"int16"}
        assert float_operators(report.content) == ["QUANTIZE", "DEQUANTIZE"]


@pytest.mark.parametrize("destination", DESTINATIONS)
def test_a_budget_that_nothing_meets_fails(destination, tmp_path):
    with pytest.raises(tensorferry.ConversionError, match="the least error is 0"):
        NETWORKS["separable"].convert(tmp_path, destination, max_error=1e-7)


def test_a_budget_that_is_met_widens_nothing(tmp_path):
    loose = NETWORKS["separable"].convert(tmp_path, max_error=0.5)
    assert loose.accuracy.widened == {}
    assert loose.content == NETWORKS["separable"].convert(tmp_path).content


def trained(x):
    fake = tf.quantization.fake_quant_with_min_max_args
    filters = fake(weights(3, 3, 3, 4), -1.27, 1.27, narrow_range=True)
    x = tf.nn.conv2d(fake(x, -2.56, 2.54), filters, 1, "SAME") * np.float32([1, 2, 3, 4]) + 0.5
    return fake(tf.nn.relu(x), 0, 5.1)


@pytest.mark.parametrize("destination", DESTINATIONS)
@pytest.mark.parametrize("has_data", [False, True])
def test_ranges_from_training_are_kept(destination, has_data, tmp_path):
    network = Network(trained, FIXED)
    data = network.samples(8) / 10 if has_data else None
    report = network.convert(tmp_path, destination, data=data, io="int8")
    assert [(each.scale, each.zero_point) for each in (*report.inputs, *report.outputs)] == [
        (pytest.approx(0.02), 0),
        (pytest.approx(0.02), -128),
    ]
    x = np.random.default_rng(0).integers(-128, 128, FIXED).astype(np.int8)
    steps = runner(report.content, destination)({"x": x})["y"].astype(int) + 128
    errors = np.abs(steps - np.rint(network.function(x * np.float32(0.02)).numpy() / 0.02))
    assert errors.max() <= 1
    assert errors.mean() < 0.05


def test_a_quantized_onnx_model_keeps_its_ranges(tmp_path):
    network = NETWORKS["preactivated"]
    first = network.convert(tmp_path, "onnx", ranges=tmp_path / "ranges.json")
    (tmp_path / "first.onnx").write_bytes(first.content)
    again = tensorferry.convert(tmp_path / "first.onnx", to="tflite", quantize="int8")
    x = {"x": network.samples(1, seed=1)}
    assert snr(runner(again.content, "tflite")(x)["y"], runner(first.content, "onnx")(x)["y"]) > 40
    assert [name for name, _ in operators(again.content)].count("QUANTIZE") == 1
    assert json.loads((tmp_path / "ranges.json").read_text())["activations"]
