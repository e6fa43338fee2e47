"""A TFLite file's metadata and packed files, and MediaPipe's bundles."""

import base64
import io
import json
import zipfile

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from harness import tf
from harness.handmade import graph_written_to, placeholder, refusal
from tflite_models.described import LABELS, archive, bundle, described, task_metadata
from tflite_models.writing import unpacked

import tensorferry


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    with graph_written_to(path := tmp_path_factory.mktemp("plain") / "graph.pb"):
        hidden = tf.sin(tf.exp(placeholder("x", [1, 2, 2, 3])))
        tf.negative(hidden, "a")
        tf.abs(hidden, "b")
    return tensorferry.convert(path, to="tflite").content


@pytest.fixture
def model(plain, tmp_path):
    (tmp_path / "model.tflite").write_bytes(described(plain))
    return tmp_path / "model.tflite"


def entries_of(content):
    model = unpacked(content)
    return {
        each.name.decode(): model.buffers[each.buffer].data.tobytes() for each in model.metadata
    }


def files_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as file:
        return {name: file.read(name) for name in file.namelist()}


def properties_of(model, **options):
    content = tensorferry.convert(model, **options).content
    onnx.checker.check_model(result := onnx.load_from_string(content))
    return {each.key: each.value for each in result.metadata_props}


def names_in(model, side, **options):
    subgraph = json.loads(properties_of(model, **options)["tflite_metadata"])["subgraph_metadata"][
        0
    ]
    return [each.get("name") for each in subgraph[f"{side}_tensor_metadata"]]


@pytest.mark.parametrize("options", [{}, {"rename_outputs": ["p", "q"], "weights": "fp16"}])
def test_all_survives_in_tflite_but_what_was_true_of_the_old_file(model, options):
    content = tensorferry.convert(model, to="tflite", **options).content
    entries = entries_of(content)
    assert entries.keys() == {"min_runtime_version", "TFLITE_METADATA", "owner"}
    assert (entries["TFLITE_METADATA"], entries["owner"]) == (task_metadata(), b"me")
    assert files_of(content) == LABELS
    runner = Interpreter(model_content=content).get_signature_runner()
    assert len(runner(**{"x:0": np.zeros([1, 2, 2, 3], np.float32)})) == 2


@pytest.mark.parametrize(
    ("outputs", "names"), [(["b:0", "a:0"], ["embedding", "scores"]), (["b:0"], ["embedding"])]
)
def test_it_follows_the_outputs_that_are_chosen(model, tmp_path, outputs, names):
    tensorferry.convert(model, tmp_path / "cut.tflite", outputs=outputs)
    assert names_in(tmp_path / "cut.tflite", "output") == names
    assert names_in(model, "output", outputs=outputs) == names


def test_what_is_no_longer_true_is_dropped_with_a_note(model):
    report = tensorferry.convert(model, to="tflite", inputs_as_nchw="x:0")
    assert "TFLITE_METADATA" not in entries_of(report.content)
    assert any("left behind" in note for note in report.notes)
    assert files_of(report.content) == LABELS
    assert names_in(model, "input", inputs_as_nchw="x:0") == [None]
    assert "left behind" in tensorferry.convert(model, to="stablehlo").notes[-1]


def test_it_reaches_onnx(model):
    properties = properties_of(model)
    assert properties["owner"] == "me"
    assert properties["file:labels.txt"].encode() == LABELS["labels.txt"]
    assert base64.b64decode(properties["file:pieces.bin;base64"]) == LABELS["pieces.bin"]
    description = json.loads(properties["tflite_metadata"])
    assert (description["name"], description["license"]) == ("pets", "MIT")
    (subgraph,) = description["subgraph_metadata"]
    (image,) = subgraph["input_tensor_metadata"]
    assert image["dimension_names"] == ["batch", "row"]
    assert image["content"]["content_properties"] == {"color_space": "RGB"}
    assert image["process_units"][0]["options"] == {"mean": [127.5], "std": [64]}
    labels = {"name": "labels.txt", "type": "TENSOR_AXIS_LABELS"}
    assert subgraph["output_tensor_metadata"][0]["associated_files"] == [labels]


def test_an_archive_that_was_only_concatenated_is_read(plain, tmp_path):
    (tmp_path / "m.tflite").write_bytes(plain + archive(LABELS, compression=zipfile.ZIP_DEFLATED))
    assert files_of(tensorferry.convert(tmp_path / "m.tflite", to="tflite").content) == LABELS


def test_a_bundle_of_one_model_converts(model, tmp_path):
    members = {"pets.tflite": model.read_bytes(), "geometry.binarypb": b"\1"}
    (path := tmp_path / "pets.task").write_bytes(bundle(members))
    report = tensorferry.convert(path)
    assert report.content == tensorferry.convert(model).content
    assert report.notes[0] == "the model is the bundle's 'pets.tflite', without geometry.binarypb"


def test_a_tag_chooses_among_several(model, plain, tmp_path):
    inner = bundle({"detector.tflite": plain, "landmarks.tflite": model.read_bytes()})
    (path := tmp_path / "all.task").write_bytes(
        bundle({"hand.task": inner, "TF_LITE_EMBEDDER": plain})
    )
    names = "TF_LITE_EMBEDDER, hand.task/detector.tflite, hand.task/landmarks.tflite"
    assert f"several models; choose one with --tag: {names}" in refusal(path, status=2)
    assert "no model 'face'" in refusal(path, "--tag", "face", status=2)
    report = tensorferry.convert(path, tags="landmarks")
    assert report.content == tensorferry.convert(model).content
    assert tensorferry.verify(path, report, tags="hand.task/landmarks.tflite").ok


def test_a_bundle_that_is_cut_short_is_explained(plain, tmp_path):
    (tmp_path / "m.task").write_bytes(bundle({"m.tflite": plain})[:-40])
    assert "is damaged" in refusal(tmp_path / "m.task", status=2)
