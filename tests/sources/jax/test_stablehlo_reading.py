"""Endpoints, sizes, obstacles and damage, in each form that StableHLO comes in."""

import json
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from harness import assert_matches, convert, run_command
from harness.jax_programs import Argument, Program, generic_text, portable_artifact
from jax_models.functions import PROGRAMS
from jax_models.handwritten import MODULES

FORMS = {
    "exported": lambda exported: bytes(exported.serialize()),
    "artifact": lambda exported: exported.mlir_module_serialized,
    "text": lambda exported: exported.mlir_module(),
    "generic": lambda exported: generic_text(exported.mlir_module()),
}
X = np.array([-1, 2, 3.5], np.float32)


def written(content, folder):
    path = folder / "model"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def report_of(path, *flags):
    return json.loads(run_command("inspect", path, "--json", *flags).stdout)


def shapes_of(path, *flags):
    report = report_of(path, *flags)
    return {each["name"]: each["shape"] for each in report["inputs"] + report["outputs"]}


def export(function, *arguments, constraints=(), **settings):
    specs = Program(function, *map(Argument, arguments), constraints=constraints).specs()
    return jax.export.export(jax.jit(function), **settings)(*specs)


@pytest.fixture(scope="module")
def polymorphic():
    def function(batch, scale):
        image = batch["image"] * scale
        return {"halves": image.reshape(-1, 2), "rest": (image + batch["extra"][0][:, None],)}

    b, h = jax.export.symbolic_shape("b, h", constraints=["h >= 2", "b <= 64"])
    image, extra, scale = (jax.ShapeDtypeStruct(s, "float32") for s in ((b, 2 * h), (b,), ()))
    return jax.export.export(jax.jit(function))({"image": image, "extra": [extra]}, scale)


@pytest.mark.parametrize("form", FORMS)
def test_endpoints_and_sizes_have_their_names(polymorphic, form, tmp_path):
    assert shapes_of(written(FORMS[form](polymorphic), tmp_path)) == {
        "batch.extra.0": ["b"],
        "batch.image": ["b", "2*h"],
        "scale": [],
        "halves": ["b*h", 2],
        "rest.0": ["b", "2*h"],
    }


@pytest.mark.parametrize(
    ("flag", "extra", "halves"),
    [("3,8", [3], [12, 2]), ("N,-1", ["N"], ["N*h", 2]), ("1,32*k", [1], ["16*k", 2])],
)
def test_shape_fixes_or_renames_a_size_everywhere(polymorphic, flag, extra, halves, tmp_path):
    path = written(bytes(polymorphic.serialize()), tmp_path)
    shapes = shapes_of(path, f"--shape=batch.image={flag}")
    assert (shapes["batch.extra.0"], shapes["halves"]) == (extra, halves)


@pytest.mark.parametrize(
    ("flag", "status", "message"),
    [
        ("3,7", 2, "has shape [3, 2*h]"),
        ("65,8", 2, "has shape [b<=64, 8]"),
        ("3,2", 1, "constraint h >= 2"),
    ],
)
def test_a_shape_that_jax_rejects_is_refused(polymorphic, flag, status, message, tmp_path):
    path = written(bytes(polymorphic.serialize()), tmp_path)
    result = run_command("check", path, f"--shape=batch.image={flag}", status=status)
    assert message in result.stdout + result.stderr


@pytest.mark.parametrize("destination", ["onnx", "tflite", "stablehlo"])
def test_the_result_fails_where_jax_does(polymorphic, destination, tmp_path):
    path = written(bytes(polymorphic.serialize()), tmp_path)
    converted = convert(path, tmp_path, target=destination)

    def run(extra, image):
        arrays = (np.ones(shape, np.float32) for shape in (extra, image, ()))
        return converted.run(
            dict(zip(["batch.extra.0", "batch.image", "scale"], arrays, strict=True))
        )

    assert run([3], [3, 4])["halves"].shape == (6, 2)
    for extra, image in (([1], [3, 4]), ([2], [2, 5]), ([3], [3, 2]), ([65], [65, 4])):
        with pytest.raises(Exception, match=r"must be|refinement failed|(?i:gather)"):
            run(extra, image)


def test_a_constraint_between_sizes_is_told(tmp_path):
    exported = export(lambda x: x + 1, "a, b", constraints=["a >= b"])
    (note,) = report_of(written(bytes(exported.serialize()), tmp_path))["notes"]
    assert "only for sizes with" in note


def test_floored_sizes_stay_symbolic(tmp_path):
    exported = export(lambda x: jnp.ones(((x.shape[0] + 2) // 3, (x.shape[0] - 5) % 4)), "n")
    graph = run_command("inspect", written(exported.mlir_module(), tmp_path), "--graph").stdout
    assert "bind(" not in graph


def test_erfc_is_found_in_its_expansion(tmp_path):
    exported = export(jax.lax.erfc, "b, 3")
    assert "stablehlo.select" in exported.mlir_module()
    graph = run_command("inspect", written(bytes(exported.serialize()), tmp_path), "--graph").stdout
    assert "erfc(" in graph
    assert "select(" not in graph


def test_an_unused_argument_stays_an_input(tmp_path):
    exported = export(lambda unused, x: -x, "2", "3")
    assert exported.module_kept_var_idx == (1,)
    shapes = shapes_of(written(bytes(exported.serialize()), tmp_path))
    assert shapes == {"input_0": [2], "x": [3], "output_0": [3]}


def test_the_platform_is_the_cpu(tmp_path):
    def function(x):
        return jax.lax.platform_dependent(x, cpu=jnp.negative, default=jnp.square)

    exported = export(function, "3", platforms=["tpu", "cpu", "cuda"])
    converted = convert(written(bytes(exported.serialize()), tmp_path), tmp_path)
    assert_matches(converted.run({"x": X})["output_0"], -X)


@pytest.mark.parametrize("form", ["text", "artifact"])
@pytest.mark.parametrize(
    ("name", "inputs", "expected"),
    [
        ("tuples", [X, np.array(True)], [-X, np.array(True)]),
        ("tokens", [X], [abs(X)]),
        (
            "rare_ops",
            [X, np.array(True)],
            [3 * X, [X, X], [X @ X] * 2, X[[2, 0]], np.array([-1, 0, 27], np.int32)],
        ),
        (
            "quantized",
            [np.array([[-1.05, 2, 100]], np.float32)],
            [np.array([[-47.5, 63.5]], np.float32), np.array([[-8, 4, 127]], np.int8)],
        ),
    ],
)
def test_handwritten_modules(name, inputs, expected, form, tmp_path):
    content = MODULES[name] if form == "text" else portable_artifact(MODULES[name])
    converted = convert(written(content, tmp_path), tmp_path)
    results = converted.run(dict(zip(converted.input_names, inputs, strict=True)))
    for result, wanted in zip(results.values(), expected, strict=True):
        assert_matches(result, wanted)


def test_signature_chooses_a_function(tmp_path):
    text = "".join(MODULES["tokens"].replace("main", name) for name in ("first", "second"))
    path = written(text, tmp_path)
    assert "--signature: first, second" in run_command("check", path, status=2).stderr
    assert report_of(path, "--signature=second")["signature"] == "second"


def with_a_custom_call(x):
    return jnp.cos(jax.ffi.ffi_call("my_kernel", x)(jnp.sin(x)))


@pytest.mark.parametrize("form", FORMS)
def test_an_obstacle_has_its_place_and_cuts_that_work(form, tmp_path):
    unchecked = [jax.export.DisabledSafetyCheck.custom_call("my_kernel")]
    path = written(
        FORMS[form](export(with_a_custom_call, "3", disabled_checks=unchecked)), tmp_path
    )
    (obstacle,) = report_of(path)["obstacles"]
    line = with_a_custom_call.__code__.co_firstlineno + 1
    assert obstacle["op"] == "@my_kernel"
    assert obstacle["reason"].endswith(f"(from test_stablehlo_reading.py:{line})")
    assert "--inputs ffi_call:0" in obstacle["advice"]
    assert "--outputs sin:0" in obstacle["advice"]
    after = convert(path, tmp_path, "--inputs", "ffi_call:0").run({"ffi_call:0": X})
    assert_matches(after["output_0"], np.cos(X))
    assert_matches(convert(path, tmp_path, "--outputs", "sin:0").run({"x": X})["sin:0"], np.sin(X))


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ('%y = "stablehlo.collective_permute"(%x) : (T) -> T', "works across devices"),
        ("%y = stablehlo.abs %x {rounding = 1} : T", "its attribute 'rounding' is not supported"),
        ("%y = stablehlo.constant dense_resource<__elided__> : T", "not written in place"),
        ("%y = stablehlo.convert %x : (T) -> tensor<3xf8E5M2>", "of type f8E5M2"),
        ("%y = stablehlo.abs %x : (T) -> tensor<4xf32>", "as declared"),
        ("%y = call @main(%x) : (T) -> T", "more than 100 deep"),
        (
            "%y = stablehlo.abs %x : T\n stablehlo.custom_call @python_callback(%x) : (T) -> ()",
            "talks to the host",
        ),
    ],
)
def test_refusals(op, message, tmp_path):
    text = f"func.func @main(%x: T) -> T {{\n {op}\n return %y : T\n}}".replace(
        "T", "tensor<3xf32>"
    )
    assert message in run_command("check", written(text, tmp_path), status=1).stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda b: b.replace(b"StableHLO_v1.", b"StableHLO_v7."), "it is StableHLO 7."),
        (lambda b: b[:4] + bytes([2 * 9 + 1]) + b[5:], "it is MLIR bytecode 9"),
        (lambda b: b[: len(b) // 2], "is damaged: it is cut short"),
    ],
)
def test_an_artifact_that_cannot_be_read_says_why(change, message, tmp_path):
    path = written(change(portable_artifact(MODULES["tokens"])), tmp_path)
    assert message in run_command("inspect", path, status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("func.func @main() {\n  return %x : tensor<f32>\n}", "line 2: %x is not defined"),
        ("module {" * 10_000, "nest more than"),
        ("#a = loc(#a)\nmodule {} loc(#a)", "nest more than"),
    ],
    ids=["undefined", "deep", "cycle"],
)
def test_damaged_text_says_where(text, message, tmp_path):
    assert message in run_command("inspect", written(text, tmp_path), status=2).stderr


@pytest.mark.parametrize("form", FORMS)
def test_no_damage_is_an_internal_error(form, tmp_path):
    whole = written(FORMS[form](PROGRAMS["while_loop"].exported), tmp_path).read_bytes()
    rng = random.Random(0)
    for _ in range(15):
        content = bytearray(whole)
        content[rng.randrange(len(whole))] = whole[rng.randrange(len(whole))]
        run_command("check", written(content, tmp_path), status=range(3), capped=True)
