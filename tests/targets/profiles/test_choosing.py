"""What --for does for every profile: the format, fixed sizes, and the runtime of verify."""

import json
import re

import pytest
from harness import PROFILES, run_command, tf
from harness.command import CHECKOUT

import tensorferry

PATCHES = CHECKOUT / "examples" / "patches.pb"


def graph_of(folder, *shapes):
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder(tf.float32, s, f"x{i}") for i, s in enumerate(shapes)]
        for x in inputs:
            tf.nn.relu(x)
    path = folder / "model.pb"
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


@pytest.mark.parametrize(("runtime", "to"), [("onnxruntime", "onnx"), ("litert", "tflite")])
def test_a_formats_own_runtime_only_implies_the_format(runtime, to):
    named, plain = (
        tensorferry.convert(PATCHES, **how) for how in ({"runtime": runtime}, {"to": to})
    )
    assert named.content == plain.content


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "m.tflite", "--for", "tvm"], "TVM reads onnx, not tflite"),
        (["-o", "m", "--for", "micro", "--to", "onnx"], "TFLite Micro reads tflite, not onnx"),
        (["-o", "m", "--for", "opencv", "--to", "xla"], "OpenCV reads onnx, not xla"),
        (["-o", "m", "--for", "openvin"], "did you mean 'openvino'?"),
    ],
)
def test_a_contradiction_is_bad_usage(flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in run_command("convert", PATCHES, *flags, status=2).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("runtime", ["litert-gpu", "micro"])
def test_open_sizes_get_a_shape_to_pass_that_works(runtime):
    (obstacle,) = tensorferry.check(PATCHES, runtime=runtime).obstacles
    assert "takes no open sizes" in obstacle.reason
    (shape,) = re.findall(r"--shape (\S+),", obstacle.advice)
    report = tensorferry.convert(PATCHES, runtime=runtime, shapes=re.sub("[NHW]", "5", shape))
    assert report.inputs[0].shape == (5, 5, 5, 3)


@pytest.mark.parametrize("runtime", ["litert-gpu", "micro"])
def test_an_open_batch_alone_becomes_one(runtime, tmp_path):
    report = tensorferry.convert(graph_of(tmp_path, [None, 4], [None], [2, 3]), runtime=runtime)
    assert [each.shape for each in report.inputs] == [(1, 4), (1,), (2, 3)]
    assert any("the batch is 1" in note for note in report.notes)


def test_the_length_of_a_lone_vector_is_no_batch(tmp_path):
    (obstacle,) = tensorferry.check(graph_of(tmp_path, [None]), runtime="micro").obstacles
    assert "--shape x0:0=" in obstacle.advice


def test_the_gpu_profile_says_that_values_must_be_finite():
    report = tensorferry.check(PATCHES, runtime="litert-gpu", shapes="1,8,8,3")
    assert any("taken to be finite" in note for note in report.notes)


def test_verify_runs_the_runtime_that_the_file_is_for(profile):
    shapes = ["1,9,11,3"] if PROFILES[profile].needs_fixed_sizes else []
    result = tensorferry.verify(
        PATCHES, tensorferry.convert(PATCHES, runtime=profile, shapes=shapes)
    )
    assert result.ok, str(result)


def test_verify_tells_of_a_file_that_is_not_for_that_runtime(tmp_path):
    output = tmp_path / "patches.onnx"
    tensorferry.convert(PATCHES, output)
    result = run_command("verify", PATCHES, output, "--for", "tvm", "--json", status=1)
    assert any("convert with --for tvm" in each for each in json.loads(result.stdout)["warnings"])
    with pytest.raises(tensorferry.UsageError, match="runs tflite files, but this one is onnx"):
        tensorferry.verify(PATCHES, output, runtime="micro")
