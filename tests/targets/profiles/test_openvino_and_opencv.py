"""What OpenVINO and OpenCV must do beyond the op cases."""

import json
import sys

import numpy as np
import pytest
from harness import assert_matches, case, check, convert, f32, i32, i64, run_command, tf, weights
from harness.command import output_of
from harness.quantized_models import draw, network, quantized
from harness.reference import Reference
from harness.target import RunFailure
from targets.profiles.models import MODELS, attention, strided_cnn
from targets.tflite.test_tflite_state import save

both = pytest.mark.parametrize("runtime", ["openvino", "opencv"])
with_tvm = pytest.mark.parametrize("runtime", ["openvino", "opencv", "tvm"])
LARGE = {"low": -(2**31) + 1, "high": 2**31}


def written(subject, folder):
    reference = Reference(subject, folder)
    return reference.model, [*reference.endpoint_flags, *reference.shape_flags]


@both
@pytest.mark.parametrize("name", MODELS)
def test_one_file_serves_every_size(name, runtime):
    check(MODELS[name], runtime)


@with_tvm
def test_unique_values_and_counts_need_no_reader_of_the_indices(runtime):
    repeats = i32("N>=9", high=4)
    check(case("unique", lambda x: tf.unique_with_counts(x)[::2], repeats, exact=True), runtime)


@with_tvm
def test_state_is_fed_and_its_start_is_in_the_report(runtime, tmp_path):
    function = save(tmp_path, lambda total, x: {"y": total.assign_add(x)}, {"t": [1.0, 2]}, x=[2])
    report = run_command("check", tmp_path / "model", "--for", runtime, "--json").stdout
    (variable,) = json.loads(report)["state"]
    converted = convert(tmp_path / "model", tmp_path, "--verify", target=runtime)
    state, x = np.float32(variable["start"]), np.float32([4, -5])
    for _ in range(3):
        results = converted.run({"x": x, variable["input"]: state})
        state = results[variable["output"]]
        assert_matches(results["y"], function(tf.constant(x))["y"].numpy())


@with_tvm
@pytest.mark.parametrize("mode", ["int8", "uint8", "hybrid", "float16"])
def test_a_quantized_network_verifies(runtime, mode, tmp_path):
    model = tmp_path / "model.tflite"
    model.write_bytes(quantized(network, mode))
    convert(model, tmp_path, "--verify", target=runtime)


@with_tvm
@pytest.mark.parametrize("dtype", ["int8", "fp16"])
def test_small_weights_give_what_they_do_in_onnx_runtime(runtime, dtype, tmp_path):
    model, flags = written(case("cnn", strided_cnn, f32(2, 9, 8, 16)), tmp_path)
    converted = convert(model, tmp_path, *flags, "--weights", dtype, target=runtime)
    inputs = {converted.input_names[0]: draw(0)}
    for name, wanted in converted.plain.run(inputs).items():
        assert_matches(converted.run(inputs)[name], wanted)


def ranked(x):
    return [*tf.math.top_k(x, 40), tf.argsort(x, stable=True)]


def stacked_after_a_branch(x):
    chosen = tf.cond(tf.shape(x)[2] % 2 == 1, lambda: tf.tanh(x), lambda: -x)
    blocks = tf.transpose(tf.nn.depth_to_space(chosen, 2), [3, 0, 1, 2])
    return tf.concat([blocks, blocks], 0) * 2


def rows_of(x):
    return tf.size(x) // 3, tf.size(x) % 1000


HARD_FOR_OPENVINO = [
    case("attention", attention, f32("N", "T", 8), sizes=[{"N": 1, "T": t} for t in (1, 13, 8)]),
    case("stacked", stacked_after_a_branch, f32("N", 2, "W", 4)),
    case("ties", ranked, i32("N", 300, high=3)),
    case("quotients", lambda x, y: (x // y, x % y), i32(999, **LARGE), i32(999, low=1, high=99)),
    case("large_divisors", tf.truncatediv, i32(999, **LARGE), i32(999, **LARGE)),
    case("many_elements", rows_of, i32("N", 4099, values=0), sizes=[{"N": 4097}]),
    case("choice", lambda x, i: tf.where(x > 0, i, i + 1), f32("N", 9), i32("N", 9, **LARGE)),
    case("remainder", lambda x: (x * 1e6) % 0.1, f32("N", 9)),
    case("masked_maximum", lambda x: tf.reduce_max(x - np.inf, 1), f32("N", 9)),
]


@pytest.mark.parametrize("subject", HARD_FOR_OPENVINO, ids=lambda each: each.name)
def test_openvino_gets_another_form(subject):
    check(subject, "openvino")


def test_int64_indices_need_no_check_in_openvino(tmp_path):
    def model(ids, mask):
        return tf.argmax(tf.gather(weights(9, 4), ids + 1) * tf.cast(mask, tf.float32), 1)

    subject = case("ids", model, i64("N", high=8), i64("N", 1, high=2))
    check(subject, "openvino", tmp_path)
    assert b"must fit" not in (tmp_path / "converted.onnx").read_bytes()


@pytest.mark.parametrize("beyond", [2**31 + 5, -(2**40), 2**16])
def test_an_int64_beyond_32_bits_stops_openvino(beyond, tmp_path):
    model, flags = written(case("squares", lambda x: x * x, i64(2)), tmp_path)
    converted = convert(model, tmp_path, *flags, target="openvino")
    (name,) = converted.input_names
    (squares,) = converted.run({name: np.int64([-3, 46_000])}).values()
    assert squares.tolist() == [9, 46_000**2]
    with pytest.raises(RunFailure, match="must fit in 32 bits"):
        converted.run({name: np.int64([1, beyond])})


def test_a_broken_promise_stops_openvino(tmp_path):
    subject = case("halves", lambda x: x[: tf.shape(x)[0] // 2] + 1, f32("2*n"))
    model, flags = written(subject, tmp_path)
    converted = convert(model, tmp_path, *flags, target="openvino")
    with pytest.raises(RunFailure, match="axis 0 of"):
        converted.run({converted.input_names[0]: np.zeros(5, np.float32)})


def test_what_a_runtime_lacks_is_refused_by_its_node(tmp_path):
    model, flags = written(case("far", lambda x: tf.add(x, 2**40, "far"), i64(2)), tmp_path)
    message = run_command("check", model, *flags, "--for", "openvino", status=1)
    assert "it needs int64, which OpenVINO computes in int32" in message.stdout + message.stderr
    assert "at far" in message.stdout + message.stderr


def test_the_part_of_openvino_that_sends_telemetry_is_not_imported():
    script = (
        "import sys; sys.path = sys.argv[1:]; import tensorferry._verify.profiles.openvino; "
        "print([name for name, module in sys.modules.items() if module and 'ovc' in name])"
    )
    assert output_of(sys.executable, "-c", script, *sys.path).strip() == "[]"
