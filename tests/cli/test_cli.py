"""The command's exit codes, messages and files."""

import json
import os
import pty
import re
import shutil
import subprocess

import onnx
import pytest
from harness import convert, run_command, tf, weights
from harness.command import executable
from harness.handmade import EXAMPLE, graph_written_to, inspect, placeholder, refusal, traced

PATCHES_SHAPE = "[N, ceil(H/4), ceil(W/4), 72]"


@pytest.fixture
def example(tmp_path):
    return shutil.copyfile(EXAMPLE, tmp_path / EXAMPLE.name)


@pytest.fixture
def obstructed(tmp_path):
    """Obstacles side by side and one behind another."""
    path = tmp_path / "obstructed.pb"
    with graph_written_to(path):
        x = placeholder("x", [None, 2])
        first = tf.raw_ops.PyFunc(input=[x], token="f", Tout=[tf.float32], name="first")[0]
        second = tf.raw_ops.PyFunc(input=[x], token="f", Tout=[tf.float32], name="second")[0]
        image = tf.cast(first + second, tf.uint8)
        tf.raw_ops.EncodePng(image=image, name="encode")
    return path


def test_version():
    assert re.fullmatch(r"tensorferry \d+\.\d+\.\d+\n", run_command("--version").stdout)


@pytest.mark.parametrize(
    "command", [[], ["convert"], ["inspect"], ["check"], ["verify"], ["completion"]]
)
def test_help_has_examples(command):
    examples = run_command(*command, "--help").stdout.partition("Examples:")[2]
    assert " ".join(["tensorferry", *command]) in examples


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "a command is required"),
        (["convrt"], "did you mean 'convert'"),
        (["inspect"], "MODEL"),
        (["convert", EXAMPLE], "--output"),
        (["check", EXAMPLE, "--frobnicate"], "--frobnicate"),
        (["check", EXAMPLE, "--opst=13"], "did you mean '--opset'"),
        (["convert", "-o", "out.onnx"], "MODEL"),
        (["verify", EXAMPLE], "CONVERTED"),
        (["check", EXAMPLE, "--to", "abacus"], "abacus"),
        (["check", EXAMPLE, "--opset", "new"], "--opset"),
        (["check", EXAMPLE, "--opset", "12"], "13"),
        (["check", EXAMPLE, "--opset", "29"], "28"),
        (["check", EXAMPLE, "--for", "tvm", "--opset", "24"], "23"),
        (["inspect", EXAMPLE, "--json", "--graph"], "--graph"),
    ],
)
def test_bad_usage(arguments, message):
    result = run_command(*arguments, status=2)
    assert message in result.stderr
    assert not result.stdout


def test_a_missing_model(tmp_path):
    assert "absent.pb" in refusal(tmp_path / "absent.pb", status=2)


def test_an_unwritable_output(tmp_path):
    output = tmp_path / "absent" / "out.onnx"
    assert str(output) in run_command("convert", EXAMPLE, "-o", output, status=2).stderr


def test_the_model_is_never_overwritten(example):
    run_command("convert", example, "-o", example, "--to", "onnx", status=2)
    assert example.read_bytes() == EXAMPLE.read_bytes()


def test_the_format_is_found_from_the_content(example):
    assert inspect(example.rename(example.with_name("model.h5")))["format"] == "graphdef"


def test_the_target_follows_from_the_extension_unless_given(tmp_path):
    named, unnamed = tmp_path / "out.onnx", tmp_path / "out.bin"
    assert "--to" in run_command("convert", EXAMPLE, "-o", unnamed, status=2).stderr
    run_command("convert", EXAMPLE, "-o", unnamed, "--to", "onnx")
    run_command("convert", EXAMPLE, "-o", named)
    assert unnamed.read_bytes() == named.read_bytes()
    assert onnx.load(named).opset_import[0].version == 18


def test_the_summary_shows_expressions(tmp_path):
    result = run_command("convert", EXAMPLE, "-o", tmp_path / "out.onnx")
    assert re.search(r"image:0 +float32 \[N, H, W, 3\]", result.stdout)
    assert re.search(rf"patches:0 +float32 {re.escape(PATCHES_SHAPE)}", result.stdout)
    assert not result.stderr


def test_quiet_silences_success_only(obstructed, tmp_path):
    assert not run_command("convert", EXAMPLE, "-o", tmp_path / "out.onnx", "--quiet").stdout
    assert (tmp_path / "out.onnx").exists()
    assert not run_command("check", EXAMPLE, "--quiet").stdout
    assert "PyFunc" in refusal(obstructed, "--quiet", status=1)


def test_inspect():
    text = run_command("inspect", EXAMPLE).stdout
    assert "graphdef" in text
    assert PATCHES_SHAPE in text
    assert "ExtractImagePatches 1" in text


def test_inspect_graph():
    listing = run_command("inspect", EXAMPLE, "--graph").stdout
    assert "conv" in listing.lower()
    assert "ceil(H/2)" in listing


@pytest.mark.parametrize("command", ["inspect", "check"])
def test_json(command):
    report = json.loads(run_command(command, EXAMPLE, "--json").stdout)
    ops = report.pop("ops")
    assert (ops["Conv2D"], ops["ExtractImagePatches"]) == (1, 1)
    assert report == {
        "format": "graphdef",
        "signature": None,
        "signatures": [],
        "inputs": [{"name": "image:0", "dtype": "float32", "shape": ["N", "H", "W", 3]}],
        "outputs": [
            {"name": "patches:0", "dtype": "float32", "shape": ["N", "ceil(H/4)", "ceil(W/4)", 72]}
        ],
        "notes": [],
        "state": [],
        "layers": [],
        "file": None,
        "others": [],
        "accuracy": None,
        "obstacles": [],
    }


def test_check_writes_nothing(example, monkeypatch):
    monkeypatch.chdir(example.parent)
    assert PATCHES_SHAPE in run_command("check", example, "--to", "onnx").stdout
    assert list(example.parent.iterdir()) == [example]


def test_every_obstacle_is_listed_at_once_by_op(obstructed):
    report = json.loads(run_command("check", obstructed, "--json", status=1).stdout)
    listed = [(obstacle["op"], sorted(obstacle["nodes"])) for obstacle in report["obstacles"]]
    assert listed == [("EncodePng", ["encode"]), ("PyFunc", ["first", "second"])]


def test_all_commands_show_the_same_obstacles(obstructed):
    listed = run_command("check", obstructed, status=1).stdout
    assert all(word in listed for word in ("EncodePng", "encode", "PyFunc", "first", "second"))
    assert refusal(obstructed, status=1) == f"error: {listed}"
    assert run_command("inspect", obstructed).stdout.endswith(listed)


def test_a_failure_keeps_an_earlier_output(obstructed, tmp_path):
    output = tmp_path / "out.onnx"
    output.write_bytes(b"earlier")
    run_command("convert", obstructed, "-o", output, status=1)
    run_command("convert", EXAMPLE, "-o", output, "--shape", "1,2", status=2)
    assert output.read_bytes() == b"earlier"
    assert set(tmp_path.iterdir()) == {obstructed, output}
    run_command("convert", EXAMPLE, "-o", output)
    onnx.checker.check_model(output)


def test_a_failure_while_writing_leaves_no_part(tmp_path):
    output = tmp_path / "out.onnx"
    output.write_bytes(b"earlier")
    # A limit of one block on the size of files stands in for a full disk.
    script = 'trap "" XFSZ; ulimit -f 1; exec "$@"'
    command = ["sh", "-c", script, "sh", executable(), "convert", EXAMPLE, "-o", output]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "out.onnx" in result.stderr) == (2, True)
    assert output.read_bytes() == b"earlier"
    assert list(tmp_path.iterdir()) == [output]


def test_the_same_model_gives_the_same_bytes_wherever_it_lies(tmp_path):
    def model(x):
        x = tf.nn.conv2d(x, root.kernel, 2, "SAME")
        size = tf.shape(x)
        tokens = tf.reshape(tf.roll(x, 1, 2), [size[0], size[1] * size[2], 4])
        return {"tokens": tf.nn.softmax(tokens), "pooled": tf.nn.avg_pool2d(x, 3, 2, "SAME")}

    root = tf.Module()
    root.kernel = tf.Variable(weights(3, 3, 3, 4, seed=0))
    original = tmp_path / "original"
    tf.saved_model.save(root, str(original), traced(model, x=[None, None, None, 3]))
    contents = set()
    for index in range(5):
        copy = shutil.copytree(original, tmp_path / f"copy{index}")
        contents.add(convert(copy, copy).path.read_bytes())
    assert len(contents) == 1


def test_no_optimize_leaves_fusions_out(tmp_path):
    with graph_written_to(tmp_path / "scaled.pb"):
        features = tf.nn.conv2d(placeholder("x", [1, 4, 4, 2]), weights(1, 1, 2, 3), 1, "VALID")
        tf.multiply(features, weights(3))
    assert convert(tmp_path / "scaled.pb", tmp_path).node_counts["Mul"] == 0
    assert convert(tmp_path / "scaled.pb", tmp_path, "--no-optimize").node_counts["Mul"] == 1


def test_unroll(tmp_path):
    with graph_written_to(tmp_path / "loop.pb"):
        start = (0, placeholder("x", [2]))
        results = tf.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, tf.sin(x)), start)
        tf.identity(results[1], "y")
    counts = convert(tmp_path / "loop.pb", tmp_path, "--outputs", "y:0", "--unroll").node_counts
    assert (counts["Loop"], counts["Sin"]) == (0, 3)


@pytest.mark.parametrize("arguments", [["inspect"], ["inspect", "--json"], ["check"]])
def test_control_characters_in_names_are_escaped(arguments, tmp_path):
    graph = tf.compat.v1.GraphDef.FromString(EXAMPLE.read_bytes())
    graph.node[-1].name = "né\x1b[2J\x07\x9b\r\nend"
    graph.node[-1].op = "Odd\x1b[31m"
    (tmp_path / "odd.pb").write_bytes(graph.SerializeToString())
    result = subprocess.run([executable(), *arguments, tmp_path / "odd.pb"], capture_output=True)
    text = (result.stdout + result.stderr).decode()
    assert "Odd" in text
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|\nend", text)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(no_color, coloured):
    reader, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    try:
        command = [executable(), "inspect", EXAMPLE]
        subprocess.run(command, stdout=terminal, env=environment, check=True)
        assert (b"\x1b[" in os.read(reader, 4096)) == coloured
    finally:
        os.close(reader)
        os.close(terminal)


def test_no_colour_in_a_pipe():
    assert "\x1b" not in run_command("inspect", EXAMPLE).stdout
