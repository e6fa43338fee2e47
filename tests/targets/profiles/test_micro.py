"""--for micro: what runs in TFLite Micro, and what the report tells its firmware to provide."""

import json
import re
import sys

import numpy as np
import pytest
from harness import PROFILES, assert_matches, case, check, f32, i32, i64, run_command, tf, u8
from harness.command import CHECKOUT, output_of
from harness.constants import weights
from harness.reference import Reference
from targets.profiles.models import MODELS
from targets.tflite.test_tflite_state import save
from tflite_micro.python.tflite_micro import runtime
from tflite_models import quantized
from tflite_models.model import by_converter, in_file_order, invoke, litert

import tensorferry
from tensorferry._verify.profiles.micro import Session

QUANTIZED = {model.case.name: model for model in quantized.MODELS}


def for_micro(model, folder, *flags):
    """The loaded file, and the notes of its report."""
    path = folder / "micro.tflite"
    text = run_command("convert", model, "-o", path, "--for", "micro", *flags).stdout
    return PROFILES["micro"](path), text


def written(subject, folder):
    """A case's model, and the flags that convert it at one size."""
    reference = Reference(subject, folder).at_one_size(finite=False)
    return reference.model, [*reference.endpoint_flags, *reference.shape_flags]


def assert_report_holds(converted, text, capfd):
    count, calls = re.search(r"MicroMutableOpResolver<(\d+)> resolver; (.*)", text).groups()
    registered = [name.upper() for name in re.findall(r"resolver\.Add(\w+)\(\);", calls)]
    assert sorted(registered) == sorted(name.replace("_", "") for name in converted.node_counts)
    assert int(count) == len(registered)

    runtime.Interpreter.from_file(converted.path, arena_size=1 << 26).print_allocations()
    (planned,) = re.findall(r"Arena allocation head (\d+) bytes", capfd.readouterr().err)
    assert f"its activations take {planned} bytes" in text


def test_the_table_of_kernels_is_what_the_runtime_has():
    table = CHECKOUT / "src/export/tflite/profiles/micro/kernels.inc"
    assert (
        output_of(sys.executable, CHECKOUT / "tools/generate_micro_kernels.py") == table.read_text()
    )


@pytest.mark.parametrize("name", MODELS)
def test_a_small_model_matches_and_its_report_holds(name, tmp_path, capfd):
    check(MODELS[name], "micro", tmp_path)
    model, flags = written(MODELS[name], tmp_path)
    assert_report_holds(*for_micro(model, tmp_path, *flags), capfd)


def test_the_resolvers_methods_are_spelt_as_it_spells_them(tmp_path):
    def function(x):
        image = tf.pad(x, [[0, 0], [1, 1], [0, 0], [0, 0]], constant_values=2)
        image = tf.nn.relu6(tf.nn.max_pool2d(image, 2, 1, "VALID")[:, ::-1])
        return tf.where(x > 0, x, 1), tf.cumsum(image @ tf.linalg.matrix_transpose(image), 1)

    model, flags = written(case("spelling", function, f32(1, 3, 3, 2)), tmp_path)
    _, text = for_micro(model, tmp_path, *flags)
    for method in ("BatchMatMul", "CumSum", "MaxPool2D", "PadV2", "Relu6", "ReverseV2", "SelectV2"):
        assert f"resolver.Add{method}();" in text


def assert_runs_as_in_litert(model, converted):
    _, drawn = next(iter(model.case.samples()))
    source = litert(model.content)
    inputs = in_file_order(source, drawn)
    results = converted.run(dict(zip(converted.input_names, inputs, strict=True)))
    for got, wanted in zip(results.values(), invoke(source, inputs), strict=True):
        if wanted.dtype == np.int64:
            assert got.tolist() == wanted.tolist()
        elif wanted.dtype.kind == "f":
            assert_matches(got, wanted, tolerance=model.case.tolerance)
        else:
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            assert np.abs(got.astype(np.int64) - wanted).max() <= model.steps


def quantized_for_micro(model, folder):
    _, drawn = next(iter(model.case.samples()))
    path = model.write(folder)
    names = [each.name for each in tensorferry.inspect(path).inputs]
    arrays = in_file_order(litert(model.content), drawn)
    shapes = zip(names, (",".join(map(str, array.shape)) for array in arrays), strict=True)
    return for_micro(path, folder, *(f"--shape={name}={shape}" for name, shape in shapes))


@pytest.mark.parametrize("name", QUANTIZED)
def test_a_quantized_source_matches_and_its_report_holds(name, tmp_path, capfd):
    converted, text = quantized_for_micro(QUANTIZED[name], tmp_path)
    assert_runs_as_in_litert(QUANTIZED[name], converted)
    assert_report_holds(converted, text, capfd)


def gelu_layer(x):
    return tf.nn.gelu(x @ weights(8, 8)) @ weights(8, 3)


@pytest.mark.parametrize(
    "model",
    [
        QUANTIZED["int8_network"],
        by_converter(
            "gelu", gelu_layer, f32(4, 8), settings=quantized.integer_only(tf.int8), steps=1
        ),
    ],
    ids=lambda model: model.case.name,
)
def test_an_integer_network_has_no_floats(model, tmp_path):
    converted, _ = quantized_for_micro(model, tmp_path)
    float32 = 0
    assert float32 not in {each.type for each in converted.plain.flatbuffer.subgraphs[0].tensors}
    assert_runs_as_in_litert(model, converted)


def test_state_carries_from_call_to_call_and_starts_afresh(tmp_path, capfd):
    def model(total, calls, x):
        return {"mean": total.assign_add(x) / tf.cast(calls.assign_add(1), tf.float32)}

    starts = {"total": np.float32([1, 2, 3]), "calls": np.int32(1)}
    function = save(tmp_path, model, starts, x=[3])
    converted, text = for_micro(tmp_path / "model", tmp_path)
    assert "MicroResourceVariables::Create(allocator, 2)" in text
    assert_report_holds(converted, text, capfd)

    session, x = Session(str(converted.path)), np.float32([4, -5, 9])
    wanted = [function(tf.constant(x))["mean"].numpy() for _ in range(3)]
    for call in (0, 1, 2, 0):
        assert_matches(session.run({"x": x}, resume=call > 0)["mean"], wanted[call])


def counted(x):
    start = tf.constant(0, tf.int64), x
    return tf.while_loop(
        lambda i, _: i < 5, lambda i, y: (i + 1, y + tf.cast(i, tf.float32)), start
    )


def bounded_place(x):
    return tf.gather(x, tf.clip_by_value(tf.cast(x, tf.int64), 0, 3))


EXTREMES = [0.5, 2.5, -7, 2**31, -(2**31), 2**31 + 256, 3e9, -3e9, 2**40 + 2**20, -1e18]
NARROWED = [
    case("place", lambda x: tf.argmax(x, 1) * 3 + 1, f32(4, 5)),
    case("ids", lambda ids: tf.gather(weights(9, 2), ids), i64(4, high=9)),
    case("counter", counted, f32(3)),
    case("bounded_floats", bounded_place, f32(values=EXTREMES)),
    case(
        "low_bits_of_floats",
        lambda x: tf.cast(tf.cast(x, tf.int64) + 1, tf.int32),
        f32(values=EXTREMES),
    ),
    case(
        "low_bits_of_products",
        lambda x: tf.cast(tf.cast(x, tf.int64) * (2**33 + 2**20 + 1), tf.int32),
        i32(6, low=-(2**31), high=2**31),
    ),
    case("bytes", lambda x: [tf.cast(x, tf.float32), tf.transpose(x) + 200], u8(3, 4, high=256)),
]


@pytest.mark.parametrize("subject", NARROWED, ids=lambda each: each.name)
def test_integers_that_micro_lacks_are_computed_in_others(subject):
    check(subject, "micro")


def test_a_narrowed_endpoint_is_reported_and_verified(tmp_path):
    subject = case("best", lambda ids: tf.argmax(tf.gather(weights(9, 4), ids), 1), i64(3, high=9))
    model, flags = written(subject, tmp_path)
    report = json.loads(run_command("check", model, "--for", "micro", "--json", *flags).stdout)
    assert [end["dtype"] for end in report["inputs"] + report["outputs"]] == ["int32", "int32"]
    assert sum("is int32 in the file" in note for note in report["notes"]) == 2
    for_micro(model, tmp_path, *flags, "--verify")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tf.cast(x, tf.int64) + 1,
        lambda x: tf.cast(x, tf.int64) * 2 < 5,
        lambda x: tf.cast(tf.cast(x, tf.int64) * 3 // 4, tf.int32),
    ],
)
def test_int64_that_may_not_fit_is_refused(function, tmp_path):
    model, flags = written(case("wide", function, i32(3)), tmp_path)
    message = run_command("check", model, "--for", "micro", *flags, status=1).stdout
    assert "may not fit int32" in message
    assert "use int32 here in the model" in message


def test_a_loop_whose_sizes_change_runs_once_it_is_unrolled(tmp_path):
    def prefix_sums(x):
        start = 0, tf.zeros(2)
        return tf.while_loop(
            lambda i, _: i < 4, lambda i, y: (i + 1, y + tf.reduce_sum(x[: i + 1], 0)), start
        )[1]

    model, flags = written(case("prefixes", prefix_sums, f32(4, 2)), tmp_path)
    assert "try --unroll" in run_command("check", model, "--for", "micro", *flags, status=1).stdout
    for_micro(model, tmp_path, *flags, "--unroll", "--verify")


def test_a_power_that_is_rounded_must_be_exact(tmp_path):
    exponents = f32(values=[0, 1, 3, 10, 23, 24, 100])
    check(case("of_two", lambda y: tf.floor(tf.pow(2.0, y)), exponents, exact=True), "micro")
    model, flags = written(case("of_ten", lambda y: tf.floor(tf.pow(10.0, y)), f32(3)), tmp_path)
    assert "has no POW" in run_command("check", model, "--for", "micro", *flags, status=1).stdout


def test_weights_stay_small_only_as_int8(tmp_path):
    model, flags = written(case("dense", lambda x: x @ weights(256, 128), f32(2, 256)), tmp_path)
    converted, _ = for_micro(model, tmp_path, *flags, "--weights", "int8", "--verify")
    assert converted.path.stat().st_size < 256 * 128 * 1.1
    refusal = run_command("check", model, "--for", "micro", "--weights", "fp16", *flags, status=2)
    assert "pass --weights int8" in refusal.stderr
