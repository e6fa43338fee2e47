"""--for litert-gpu, and the faults of that back end which the default file avoids too."""

import numpy as np
import pytest
from harness import (
    PROFILES,
    assert_matches,
    case,
    check,
    convert,
    f32,
    i32,
    run_command,
    tf,
    weights,
)
from harness.command import CHECKOUT
from harness.reference import Reference
from harness.target import RunFailure
from targets.profiles.models import MODELS, conv, dense
from targets.profiles.test_micro import QUANTIZED, assert_runs_as_in_litert
from targets.tflite.test_tflite_state import save
from tflite_models.model import in_file_order, litert
from tflite_models.writing import by_hand

import tensorferry

GPU = "litert-gpu"
BORDER = [[0, 0], [1, 1], [1, 1], [0, 0]]


def by_name(*cases):
    return pytest.mark.parametrize("subject", cases, ids=lambda each: each.name)


def assert_runs_on_the_gpu(subject, folder, target, *flags):
    """Gives the file. It is converted for `target`, at one size."""
    reference = Reference(subject, folder).at_one_size(finite=True)
    flags = (*reference.endpoint_flags, *reference.shape_flags, *flags)
    converted = PROFILES[GPU](convert(reference.model, folder, *flags, target=target).path)
    sample = reference.samples[0]
    results = converted.run(dict(zip(converted.input_names, sample.inputs, strict=True)))
    for name, wanted in zip(converted.output_names, sample.expected, strict=True):
        assert_matches(results[name], wanted, tolerance=subject.tolerance)
    return converted


@by_name(*MODELS.values())
def test_a_small_model_runs_wholly_on_the_gpu(subject):
    check(subject, GPU)


def test_the_example_verifies(tmp_path):
    flags = "--for", GPU, "--shape", "1,37,51,3", "--verify"
    run_command("convert", CHECKOUT / "examples/patches.pb", "-o", tmp_path / "m.tflite", *flags)


@pytest.mark.parametrize(("activation", "pools"), [(tf.nn.relu, 1), (tf.nn.leaky_relu, 0)])
def test_a_max_pool_gives_large_negative_numbers(activation, pools, tmp_path):
    def pooled(x):
        return tf.nn.max_pool2d(activation(conv(x * 1e6, 1, 4)), 2, 2, "SAME")

    converted = assert_runs_on_the_gpu(case("pool", pooled, f32(1, 5, 7, 3)), tmp_path, GPU)
    assert converted.node_counts["MAX_POOL_2D"] == pools


def upsampled(x, kernel, stride):
    sizes = [1, x.shape[1] * stride, x.shape[2] * stride, 4]
    return tf.nn.conv2d_transpose(x, weights(kernel, kernel, 4, 3), sizes, stride) + weights(4)


def grouped(x):
    return tf.nn.conv2d(x * weights(8), weights(3, 3, 4, 8), 1, "SAME")


def feature_and_its_scaling(x):
    feature = conv(x, 3, 4)
    return feature, feature * weights(4)


COMMON_FAULTS = by_name(
    case("stride_3_same", lambda x: upsampled(x, 3, 3), f32(1, 4, 4, 3)),
    case("stride_2_same_of_odd_sizes", lambda x: upsampled(x, 3, 2), f32(1, 5, 3, 3)),
    case("table_after_a_dense_layer", lambda x: dense(x, 8) + weights(5, 8), f32(5, 6)),
    case("table_that_stretches", lambda x: dense(x, 8) + weights(2, 5, 8), f32(2, 1, 6)),
    case("bias_for_each_head", lambda x: tf.nn.softmax(x + weights(3, 5, 5)), f32(3, 5, 5)),
    case("vectors", lambda x: tf.nn.softmax(x * weights(7)), f32(7)),
    case(
        "normalized_colours",
        lambda x: conv((x - [0.4, 0.5, 0.6]) / [0.2, 0.3, 0.4], 4, 8, 4),
        f32(1, 8, 8, 3),
    ),
    case(
        "zeros_in_an_average",
        lambda x: tf.nn.avg_pool2d(tf.pad(x, BORDER), 3, 2, "VALID"),
        f32(1, 6, 6, 4),
    ),
    case(
        "zeros_in_a_maximum",
        lambda x: tf.nn.max_pool2d(tf.pad(conv(x, 1, 4) - 9, BORDER), 3, 2, "VALID"),
        f32(1, 6, 6, 4),
    ),
    case(
        "ones_round_a_convolution",
        lambda x: conv(tf.pad(x, BORDER, constant_values=1), 3, 4, padding="VALID"),
        f32(1, 6, 6, 4),
    ),
    case("padded_sequences", lambda x: tf.pad(x, BORDER[1:]), f32(2, 5, 4)),
    case("scaled_groups", grouped, f32(1, 5, 5, 8)),
    case("output_that_is_read", feature_and_its_scaling, f32(1, 5, 5, 3)),
    case("output_that_is_doubled", lambda x: (y := dense(x, 4), y + y), f32(1, 5, 5, 3)),
    case("powers_of_two", lambda x: 2.0**x, f32(1, 3, 3, 4)),
)


@COMMON_FAULTS
@pytest.mark.parametrize("file_for", [GPU, "tflite"])
def test_a_common_layer_is_right_on_the_gpu(subject, file_for, tmp_path):
    assert_runs_on_the_gpu(subject, tmp_path, file_for)


@COMMON_FAULTS
def test_its_form_is_right_on_the_processor(subject):
    check(subject, "tflite")


@by_name(
    case("blue_green_red", lambda x: conv(x[..., ::-1], 3, 4), f32(1, 5, 5, 3)),
    case("top_k", lambda x: tf.math.top_k(x, 3).values, f32(2, 6)),
    case("sums_from_the_end", lambda x: tf.cumsum(x, 1, reverse=True), f32(1, 3, 3, 4)),
)
def test_the_default_file_keeps_a_wrong_kernel_off_the_gpu(subject, tmp_path):
    with pytest.raises(RunFailure, match="not supported by GPU"):
        assert_runs_on_the_gpu(subject, tmp_path, "tflite")
    check(subject, "tflite")
    check(subject, GPU)


def many_axes(x):
    """Each step needs its own way down to four axes."""
    y = tf.transpose(tf.reshape(x, [2, 3, 2, 3, 2, 3, 2]), [6, 4, 2, 0, 5, 3, 1])
    y = y * weights(2, 1, 2, 1, 3, 1, 3) + tf.reduce_max(y, [1, 3, 5], keepdims=True)
    y = tf.pad(y, [[1, 0], [0, 0], [0, 1], [0, 0], [1, 1], [0, 0], [0, 0]])
    y = y[1:, ::-1, :2, ::-1, ::2, :, 1:]
    y = tf.tile(tf.nn.softmax(tf.concat([y, -y], 3), 2), [1, 2, 1, 1, 1, 2, 1])
    y = tf.gather(tf.cumsum(y, 4), [[1, 0], [1, 1]], axis=2)
    return tf.reshape(y @ tf.linalg.matrix_transpose(y[:1]), [-1, 6])


def many_axes_in_tensorflow(x):
    """Its own kernels stop at five or six."""
    return tf.function(many_axes, jit_compile=True)(x)


def masked(x):
    """Each row hides one more of its first elements."""
    return tf.where(np.triu(np.ones((6, 7), bool), 1), x, -np.inf)


def layer_after(function):
    return lambda x, y: dense(function(x, y), 4)


POSITIVE = f32(1, 4, 3, low=0.5, high=2)


@by_name(
    case("many_axes", many_axes, f32(18, 24), reference=many_axes_in_tensorflow),
    case("spare_lanes_of_a_quotient", layer_after(tf.divide), POSITIVE, POSITIVE),
    case("spare_lanes_of_a_root", layer_after(lambda x, y: x * tf.math.rsqrt(y)), *[POSITIVE] * 2),
    case("one_operand_twice", lambda x: tf.matmul(x, x, transpose_b=True), f32(3, 5)),
    case("integer_table_first", lambda x: np.int32([7, 2**30, -5]) - x, i32(2, 3)),
    case("large_integer", lambda x: x + 123456789, i32(2, 3)),
    case(
        "one_tap_for_two_results",
        lambda x: tf.nn.depthwise_conv2d(x, weights(1, 1, 3, 2), [1, 2, 2, 1], "SAME"),
        f32(1, 5, 5, 3),
    ),
    case("rectified_upsampling", lambda x: tf.nn.relu(upsampled(x, 3, 3)), f32(1, 4, 4, 3)),
    case("masked_softmax", lambda x: tf.nn.softmax(masked(x)), f32(6, 7)),
    case("masked_maximum", lambda x: tf.reduce_max(masked(x), -1), f32(6, 7)),
    case(
        "along_a_batch_of_one",
        lambda x: (tf.cumsum(x), tf.gather(x, [0, 0]), tf.pad(x, [[1, 2], *BORDER[1:]])),
        f32(1, 3, 3, 2),
    ),
    case("steep_leak", lambda x: tf.nn.leaky_relu(x, 2), f32(2, 5)),
    case("few_of_equals", lambda x: tuple(tf.math.top_k(x, 3)), f32(3, 13, choices=[-1, 0, 2])),
    case("many_of_equals", lambda x: tuple(tf.math.top_k(x, 11)), f32(3, 13, choices=[-1, 0, 2])),
    case(
        "patches_of_a_large_image",
        lambda x: tf.image.extract_patches(x, [1, 5, 5, 1], [1, 1, 1, 1], [1, 1, 1, 1], "SAME"),
        f32(1, 61, 59, 16),
        exact=True,
    ),
)
def test_a_form_of_the_profile_matches(subject):
    check(subject, GPU)


def relabelled(g, x):
    """The same bytes under another scale, and then as the integers that they are."""
    first = g.op("QUANTIZE", [x], results=[g.tensor((), "int8", 0.05, 3)])
    second = g.op("CAST", [first], results=[g.tensor((), "int8", 0.2, -7)])
    return [g.op("DEQUANTIZE", [second]), g.op("CAST", [first])]


WITH_INT16 = ("int16", "requantized", "widened")
OF_BYTES = [model for name, model in QUANTIZED.items() if name not in WITH_INT16]


@pytest.mark.parametrize(
    "model",
    [*OF_BYTES, by_hand("relabelled", relabelled, f32(2, 5))],
    ids=lambda model: model.case.name,
)
def test_a_quantized_source_matches(model, tmp_path):
    path = model.write(tmp_path)
    arrays = in_file_order(litert(model.content), model.case.samples()[0][1])
    flags = [
        f"--shape={port.name}={','.join(map(str, array.shape))}"
        for port, array in zip(tensorferry.inspect(path).inputs, arrays, strict=True)
    ]
    assert_runs_as_in_litert(model, convert(path, tmp_path, *flags, target=GPU))


def heavy(ids, x):
    x = conv(conv(tf.nn.relu(conv(x, 3, 64)), 1, 64, 2), 1, 64)
    x = tf.nn.depthwise_conv2d(x, weights(5, 5, 64, 1), [1, 1, 1, 1], "SAME")
    return dense(tf.reduce_mean(x, [1, 2]) + tf.gather(weights(40, 64), ids), 64)


@pytest.mark.parametrize(("stored", "tolerance"), [("fp16", 1e-2), ("int8", 0.3)])
def test_small_weights_stay_small(stored, tolerance, tmp_path):
    subject = case("heavy", heavy, i32(1, low=0, high=40), f32(1, 6, 6, 8), tolerance=tolerance)
    exact = assert_runs_on_the_gpu(subject, tmp_path, GPU).path.stat().st_size
    small = assert_runs_on_the_gpu(subject, tmp_path, GPU, "--weights", stored)
    assert small.path.stat().st_size < 0.75 * exact


def test_state_becomes_inputs_and_outputs(tmp_path):
    save(tmp_path, lambda total, x: {"sum": total.assign_add(x)}, {"total": np.float32([1])}, x=[1])
    output = tmp_path / "state.tflite"
    run_command("convert", tmp_path / "model", "-o", output, "--for", GPU, "--verify")
    assert len(PROFILES[GPU](output).input_names) == 2


@pytest.mark.parametrize(
    ("subject", "words"),
    [
        (case("volume", tf.nn.relu, f32(1, 2, 3, 4, 5)), "no tensor of more than 4 axes"),
        (case("wide", tf.nn.relu, f32(1, 300001)), "so long a last axis"),
        (case("mask", lambda x: x[x > 0], f32(5)), "a size here depends on the data"),
    ],
)
def test_a_refusal_says_why(subject, words, tmp_path):
    reference = Reference(subject, tmp_path)
    assert words in run_command("check", reference.model, "--for", GPU, status=1).stdout


def test_without_a_gpu_it_says_how_to_get_swiftshader(tmp_path, monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "none.json"))
    model = Reference(case("relu", tf.nn.relu, f32(4)), tmp_path).model
    flags = "-o", tmp_path / "m.tflite", "--for", GPU, "--verify"
    assert "apt install chromium-common" in run_command("convert", model, *flags, status=2).stderr
