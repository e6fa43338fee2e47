"""Every platform writes the same files, and says the same, as x86-64 Linux."""

import hashlib
import shutil
from pathlib import Path

import pytest
from machines import (
    ARM,
    AWKWARD_NAME,
    LINUX,
    MODELS,
    OUTPUTS,
    WEB,
    WINDOWS,
    files_in,
    write_constant,
)


def outcome(command, arguments, target):
    written = Path("résultat ü")
    written.mkdir()
    result = command(
        "convert", *arguments, "--to", target, "-o", written / OUTPUTS[target], status=None
    )
    files = {name: hashlib.sha256(data).hexdigest() for name, data in files_in(written).items()}
    shutil.rmtree(written)
    text = (result.stdout + result.stderr).decode().replace("\\", "/")
    assert result.returncode in range(3) and "internal error" not in text, text
    return result.returncode, text, files


def assert_all_agree(command_on, arguments, target):
    expected = outcome(command_on(LINUX), arguments, target)
    for machine in (ARM, WINDOWS, WEB):
        assert outcome(command_on(machine), arguments, target) == expected, machine.name
    return expected[0]


def test_a_model(source, target, command_on, folder):
    model, *flags = source
    # Not to the model's own folder: Emscripten's file system for Node.js cannot list a link.
    Path(AWKWARD_NAME).symlink_to(model.parents[1])
    path = Path(AWKWARD_NAME, *model.parts[-2:])
    assert_all_agree(command_on, [path, *flags], target)


@pytest.mark.parametrize("name", ["network", "network.keras", "network.h5", "table", "onnx"])
def test_a_copy_with_an_awkward_name_converts(name, command_on, folder):
    model = Path(AWKWARD_NAME, f"é {name}")
    model.parent.mkdir()
    (shutil.copytree if (MODELS / name).is_dir() else shutil.copy)(MODELS / name, model)
    path = model / "model.onnx" if name == "onnx" else model
    assert assert_all_agree(command_on, [path], "onnx") == 0


@pytest.mark.parametrize("name", ["é.onnx", "é.tflite", "é.mlir"])
def test_what_was_written_is_read_back(name, command_on, folder):
    command_on(LINUX)("convert", MODELS / "network.keras", "-o", name)
    assert assert_all_agree(command_on, [name], "onnx") == 0


@pytest.mark.parametrize(
    ("numbers", "status"),
    [("0.1, .5f, 1e999, -1e-999, 4.9e-324, inf, -Infinity, nan", 0), ("0x10", 2), ("1e", 2)],
)
def test_floats_in_text(numbers, status, command_on, folder):
    """WebAssembly's library has no from_chars for them."""
    fields = f"tensor_shape {{ dim {{ size: 8 }} }} double_val: [{numbers}]"
    write_constant("model.pbtxt", "DT_DOUBLE", fields)
    assert assert_all_agree(command_on, ["model.pbtxt", "--outputs=y"], "onnx") == status
