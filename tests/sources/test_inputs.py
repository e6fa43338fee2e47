"""The forms in which a model reaches us, whole or damaged. Each runs under caps."""

import bz2
import codecs
import gzip
import hashlib
import io
import json
import lzma
import pickle
import shutil
import struct
import tarfile
import zipfile

import numpy as np
import pytest
from harness import run_command, tf, weights
from harness.handmade import EXAMPLE, placeholder, refusal, traced
from harness.oracle import open_session, v1_graph
from harness.tfjs_files import write_tfjs

v1 = tf.compat.v1
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
WEB_PAGE = b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>"
BROKEN_DOWNLOADS = {
    "empty": (lambda content: b"", "download or export"),
    "truncated": (lambda content: content[: len(content) // 2], "download or export"),
    "zeros": (lambda content: bytes(len(content)), "download or export"),
    "lfs": (lambda content: LFS_POINTER, "git lfs pull"),
    "html": (lambda content: WEB_PAGE, "HTML page"),
}


def save_model(folder, seed=0):
    root = tf.Module()
    root.kernel = tf.Variable(weights(60, 40, seed=seed))
    tf.saved_model.save(root, str(folder), traced(lambda x: x @ root.kernel, x=[None, 60]))
    return folder


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    save_model(folder / "saved")
    with v1_graph() as graph, open_session(graph) as session:
        tf.matmul(placeholder("x", [None, 60]), v1.Variable(weights(60, 40)), name="y")
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(session, str(folder / "checkpoint" / "model"))
    example = v1.GraphDef.FromString(EXAMPLE.read_bytes())
    (folder / "graph.pb").write_bytes(EXAMPLE.read_bytes())
    tf.io.write_graph(example, str(folder), "graph.pbtxt")
    (folder / "tfjs").mkdir()
    write_tfjs(folder / "tfjs", example)
    run_command("convert", EXAMPLE, "-o", folder / "lite.tflite")
    return folder


@pytest.fixture
def models(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "models")


@pytest.fixture
def result_of(tmp_path):
    def convert(model, *flags):
        output = tmp_path / "résultat final.ONNX"
        run_command("convert", model, "-o", output, *flags, capped=True)
        return output.read_bytes()

    return convert


@pytest.mark.parametrize(
    ("folder", "entry"),
    [
        ("saved", "saved/saved_model.pb"),
        ("saved", "saved/"),
        ("checkpoint", "checkpoint/model"),
        ("checkpoint", "checkpoint/model.meta"),
        ("checkpoint", "checkpoint/model.index"),
        ("tfjs", "tfjs/model.json"),
        ("graph.pb", "graph.pbtxt"),
    ],
)
def test_other_ways_to_name_a_model(folder, entry, models, result_of):
    assert result_of(f"{models}/{entry}") == result_of(models / folder)


def test_a_serving_folder_gives_its_newest_version(tmp_path, result_of):
    serving = tmp_path / "serving"
    for version in ("0009", "10"):
        save_model(serving / version, seed=int(version))
    (serving / "11").mkdir()  # Still being written.
    assert result_of(serving) == result_of(serving / "10") != result_of(serving / "0009")
    assert f"newest version in the folder is used: '{serving / '10'}'" in (
        run_command("inspect", serving).stdout
    )


@pytest.mark.parametrize("file", ["graph.pb", "graph.pbtxt", "lite.tflite", "tfjs/model.json"])
@pytest.mark.parametrize("name", ["model", "MODEL.PB", "mon modèle (1).onnx"])
def test_a_files_name_does_not_matter(file, name, models, result_of):
    expected = result_of(models / file)
    assert result_of((models / file).rename((models / file).with_name(name))) == expected


@pytest.mark.parametrize("name", ["saved", "checkpoint", "tfjs", "graph.pb", "lite.tflite"])
def test_read_only_and_linked_models(name, models, tmp_path, result_of):
    expected = result_of(models / name)
    # As a download cache keeps them: every file is a link into one store.
    links, store = tmp_path / "téléchargés ici", tmp_path / "store"
    store.mkdir()
    models.rename(links)
    for path in sorted(filter(lambda path: path.is_file(), links.rglob("*"))):
        path.symlink_to(path.rename(store / hashlib.sha256(path.read_bytes()).hexdigest()))
        path.chmod(0o444)
    (tmp_path / "link").symlink_to(links / name)
    assert result_of(links / name) == result_of(tmp_path / "link") == expected


@pytest.mark.parametrize("file", ["graph.pbtxt", "tfjs/model.json"])
def test_text_as_windows_saves_it(file, models, result_of):
    expected = result_of(models / file)
    text = (models / file).read_bytes()
    if file.endswith("pbtxt"):
        text = b"# A comment.\n" + text.replace(b"node {", b"node {  # another")
    (models / file).write_bytes(codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"))
    assert result_of(models / file) == expected


@pytest.mark.parametrize(
    "shape", ["image=-1,8,?,3", "image:0=[None, 8, -1, 3]", "(None, 8, None, 3)", " ? ,8,?,3"]
)
def test_spellings_of_a_shape(shape, result_of):
    assert result_of(EXAMPLE, f"--shape={shape}") == result_of(EXAMPLE, "--shape=image:0=N,8,W,3")


@pytest.mark.parametrize("how", BROKEN_DOWNLOADS)
@pytest.mark.parametrize(
    "pattern",
    [
        "graph.pb",
        "lite.tflite",
        "saved/saved_model.pb",
        "saved/variables/variables.index",
        "saved/variables/variables.data-*",
        "checkpoint/model.meta",
        "tfjs/model.json",
    ],
)
def test_a_broken_download_of_any_file(pattern, how, models):
    damage, cure = BROKEN_DOWNLOADS[how]
    (file,) = models.glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    message = refusal(models / pattern.partition("/")[0], status=2)
    assert file.name in message
    assert cure in message
    assert message.count("\n") == 1


def test_json_with_a_comment_is_told_where_its_fault_is(models):
    file = models / "tfjs/model.json"
    file.write_text("// Exported on Monday.\n" + file.read_text())
    assert "line 1, column 1" in refusal(file, status=2)


def zipped(member):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(member, b"content")
    return buffer.getvalue()


def tarred():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        archive.add(EXAMPLE, "model.pb")
    return buffer.getvalue()


def safetensors():
    header = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(4)


MISTAKES = {
    "zip": (zipped("saved/saved_model.pb"), "zip archive; unpack it"),
    "tar": (tarred(), "tar archive; unpack it"),
    "gzip": (gzip.compress(tarred()), "gzip archive; unpack it"),
    "bzip2": (bz2.compress(tarred()), "bzip2 archive; unpack it"),
    "xz": (lzma.compress(tarred()), "xz archive; unpack it"),
    "pytorch": (zipped("model/data.pkl"), "PyTorch"),
    "old pytorch": (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "PyTorch"),
    "pickle": (pickle.dumps(np.zeros(3)), "pickle"),
    "safetensors": (safetensors(), "safetensors"),
    "server error": (b'<?xml version="1.0"?><Error>AccessDenied</Error>', "server's error"),
    "prose": (b"not a model\n", "holds no TensorFlow graph"),
    "noise": (bytes(range(256)), "holds no TensorFlow graph"),
}


@pytest.mark.parametrize("kind", MISTAKES)
def test_a_file_of_another_kind(kind, tmp_path):
    content, message = MISTAKES[kind]
    (tmp_path / "model.pb").write_bytes(content)
    assert message in refusal(tmp_path / "model.pb", status=2)


def test_a_saved_model_without_its_variables(models):
    shutil.rmtree(models / "saved" / "variables")
    assert "all of its variables" in refusal(models / "saved", status=1)


def test_a_checkpoint_file_cannot_point_out_of_its_folder(models, tmp_path):
    (tmp_path / "bait").mkdir()
    for target in (models / "checkpoint" / "model", "../models/checkpoint/model"):
        (tmp_path / "bait" / "checkpoint").write_text(f'model_checkpoint_path: "{target}"')
        assert "is not in its folder" in refusal(tmp_path / "bait", status=2)


@pytest.mark.parametrize("output", ["saved", "saved/saved_model.pb", "tfjs", "."])
def test_the_output_replaces_no_model_and_no_folder(output, target, models):
    def files():
        return {path: path.read_bytes() for path in models.rglob("*") if path.is_file()}

    before = files()
    arguments = [models / "saved", "-o", models / output, "--to", target]
    run_command("convert", *arguments, status=2, capped=True)
    assert files() == before
