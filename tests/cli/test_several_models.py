"""`convert --output-dir` and `convert --json`."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import run_command, tf
from harness.handmade import EXAMPLE, graph_written_to, placeholder, traced


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["a.pb", "b.v2.pb", "one/model.pb", "two/Model.pb"]:
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copyfile(EXAMPLE, name)
    with graph_written_to(Path("refused.pb")):
        tf.raw_ops.PyFunc(input=[placeholder("x", [2])], token="f", Tout=[tf.float32], name="f")


def convert_json(*words, status=0):
    return json.loads(run_command("convert", *words, "--json", status=status).stdout)


def test_each_result_is_that_of_the_model_alone():
    flags = ["--shape", "1,8,8,3"]
    result = run_command("convert", "a.pb", *flags, "b.v2.pb", "--output-dir", "new/out")
    run_command("convert", "a.pb", "-o", "alone.onnx", *flags)
    assert sorted(os.listdir("new/out")) == ["a.onnx", "b.v2.onnx"]
    for name in os.listdir("new/out"):
        assert Path("new/out", name).read_bytes() == Path("alone.onnx").read_bytes()
        assert f"wrote new/out/{name}\n" in result.stdout


@pytest.mark.parametrize(
    ("flags", "ending"),
    [(["--to", "stablehlo"], ".mlir"), (["--for", "litert"], ".tflite"), (["--to", "xla"], "")],
)
def test_a_saved_model_is_called_after_its_folder(flags, ending):
    for name in ("net.v1", "other"):
        tf.saved_model.save(tf.Module(), name, traced(tf.exp, x=[2]))
    run_command("convert", "net.v1/", "other/saved_model.pb", "--output-dir", "out", *flags)
    assert sorted(os.listdir("out")) == ["net.v1" + ending, "other" + ending]


def test_models_of_one_name_get_that_of_their_folder():
    run_command("convert", "a.pb", "one/model.pb", "two/Model.pb", "--output-dir", "out")
    assert sorted(os.listdir("out")) == ["a.onnx", "one-model.onnx", "two-Model.onnx"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.pb b.v2.pb -o out.onnx", "--output-dir"),
        ("a.pb -o out.onnx --output-dir out", "excludes"),
        ("b.v2.pb a.pb ./a.pb --output-dir out", "would both become"),
        ("a.pb old.onnx --output-dir .", "would replace the model 'old.onnx'"),
        ("a.pb b.v2.pb --output-dir out --to abacus", "abacus"),
        ("a.pb b.v2.pb --output-dir out --opset 3", "13"),
        ("a.pb b.v2.pb --output-dir out --quantize int8 --ranges r.json", "--ranges"),
        ("a.pb b.v2.pb --output-dir a.pb", "cannot make the folder 'a.pb'"),
        ("a.pb -o - --json", "standard output"),
    ],
)
def test_a_mistake_stops_all_before_any_work(words, message):
    Path("old.onnx").touch()
    before = sorted(Path().rglob("*"))
    result = run_command("convert", *words.split(), status=2)
    assert (result.stderr.count("error:"), result.stdout) == (1, "")
    assert message in result.stderr
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize(
    ("failing", "status"),
    [(["refused.pb"], 1), (["absent.pb"], 2), (["absent.pb", "refused.pb"], 2)],
)
def test_a_failure_does_not_stop_the_rest(failing, status):
    result = run_command("convert", *failing, "a.pb", "--output-dir", "out", "-q", status=status)
    assert os.listdir("out") == ["a.onnx"]
    assert all(f"error: {name}: " in result.stderr for name in failing)
    assert result.stderr.endswith(f"of {len(failing) + 1} models failed: {', '.join(failing)}\n")
    assert result.stdout == ""


def test_json_is_the_report_of_check_and_more():
    checked = json.loads(run_command("check", "a.pb", "--json").stdout)
    more = {"model": "a.pb", "file": "a.onnx", "error": None, "accuracy": None, "verify": None}
    assert convert_json("a.pb", "-o", "a.onnx", "--quiet") == checked | more
    assert Path("a.onnx").exists()


def test_json_tells_of_a_failure():
    refused = convert_json("refused.pb", "-o", "a.onnx", status=1)
    assert (refused["file"], refused["obstacles"][0]["nodes"]) == (None, ["f"])
    assert "PyFunc" in refused["error"]
    absent = convert_json("absent.pb", "-o", "a.onnx", status=2)
    assert (absent["file"], absent["obstacles"]) == (None, [])
    assert "absent.pb" in absent["error"]


@pytest.mark.parametrize(
    ("models", "files", "status"),
    [(["a.pb"], ["out/a.onnx"], 0), (["refused.pb", "a.pb"], [None, "out/a.onnx"], 1)],
)
def test_json_for_a_folder_is_a_list_however_many_models_there_are(models, files, status):
    results = convert_json(*models, "--output-dir", "out", status=status)
    assert [(each["model"], each["file"]) for each in results] == [*zip(models, files, strict=True)]


def test_json_holds_the_verdict():
    (result,) = convert_json("a.pb", "--output-dir", "out", "--verify")
    assert (result["file"], result["verify"]["ok"]) == ("out/a.onnx", True)
