"""What docs/reference/files.md promises, on each platform."""

import shutil
import subprocess
from pathlib import Path

import pytest
from machines import ARM, CHECKOUT, LINUX, MODELS, WEB, WINDOWS, files_in, write_constant

EXAMPLE = CHECKOUT / "examples" / "patches.pb"
NATIVE = [LINUX, ARM, WINDOWS]


def on(machines):
    return pytest.mark.parametrize("machine", machines, ids=lambda machine: machine.name)


@pytest.fixture
def command(machine, command_on, folder):
    return command_on(machine)


@on([*NATIVE, WEB])
def test_an_output_is_replaced_only_by_a_whole_one(command, folder):
    Path("é.onnx").write_bytes(b"earlier")
    command("convert", EXAMPLE, "-o", "é.onnx", "--outputs", "absent", status=2)
    assert files_in(folder) == {"é.onnx": b"earlier"}
    command("convert", EXAMPLE, "-o", "é.onnx")
    command("convert", EXAMPLE, "-o", "new.onnx")
    new = Path("new.onnx").read_bytes()
    assert files_in(folder) == {"é.onnx": new, "new.onnx": new}


@on([*NATIVE, WEB])
def test_a_folder_is_replaced_and_keeps_other_files(command, folder):
    command("convert", MODELS / "network", "--to=xla", "-o", "fresh")
    command("convert", MODELS / "table", "--to=xla", "-o", "ü")
    command("convert", MODELS / "network", "--to=xla", "-o", "ü")
    assert files_in(folder / "ü") == files_in(folder / "fresh")
    Path("ü/notes é.txt").write_bytes(b"mine")
    command("convert", MODELS / "network", "--to=xla", "-o", "ü")
    assert files_in(folder / "ü") == files_in(folder / "fresh") | {"notes é.txt": b"mine"}
    assert sorted(path.name for path in folder.iterdir()) == ["fresh", "ü"]


@on(NATIVE)
def test_standard_output_is_binary(command):
    command("convert", MODELS / "network.keras", "-o", "file.onnx")
    written = command("convert", MODELS / "network.keras", "-o", "-").stdout
    assert b"\n" in written and written == Path("file.onnx").read_bytes()


@on(NATIVE)
def test_abandoned_drafts_are_removed(command, folder):
    Path("tensorferry-1-0.partial").touch()
    Path("tensorferry-1-1.partial/new").mkdir(parents=True)
    Path("tensorferry-1-1.partial/new/é").touch()
    command("convert", EXAMPLE, "-o", "model.onnx")
    assert [path.name for path in folder.iterdir()] == ["model.onnx"]


@on([*NATIVE, WEB])
def test_drafts_in_use_stay(command, folder):
    command("convert", MODELS / "graph.pbtxt", "--to=tflite", "-o", "model.cc")
    assert sorted(files_in(folder)) == ["model.cc", "model.h"]


@on([*NATIVE, WEB])
def test_the_source_is_not_overwritten(command):
    shutil.copy(EXAMPLE, "é.pb")
    result = command("convert", "é.pb", "--to=onnx", "-o", "./é.pb", status=2)
    assert b"is a file of the model itself" in result.stderr
    assert Path("é.pb").read_bytes() == EXAMPLE.read_bytes()


@on([*NATIVE, WEB])
def test_errors_name_the_file(command):
    assert "模型.pb" in command("inspect", "模型.pb", status=2).stderr.decode()
    error = command("convert", EXAMPLE, "-o", "absent/é.onnx", status=2).stderr.decode()
    assert error == "error: cannot write 'absent/é.onnx': No such file or directory\n"


@on([*NATIVE, WEB])
def test_a_damaged_checkpoint_fails_its_checksum(command):
    shutil.copytree(MODELS / "network", "model")
    (data,) = Path("model/variables").glob("*.data-*")
    content = bytearray(data.read_bytes())
    content[::50_000] = bytes(byte ^ 1 for byte in content[::50_000])
    data.write_bytes(content)
    assert b"checksum" in command("convert", "model", "-o", "model.onnx", status=2).stderr


@on([WINDOWS])
def test_a_path_may_have_a_drive_and_backslashes(command, folder):
    shutil.copytree(MODELS / "network", "é")
    absolute = "Z:" + str(folder).replace("/", "\\")
    command("convert", f"{absolute}\\é\\", "-o", f"{absolute}\\é\\..\\one.onnx")
    command("convert", "é", "-o", "other.onnx")
    assert Path("one.onnx").read_bytes() == Path("other.onnx").read_bytes()


@on([WEB])
def test_a_file_beyond_32_bits_is_not_cut_short(command):
    with Path("model.pb").open("wb") as file:
        file.write(EXAMPLE.read_bytes())
        file.truncate(2**32 + EXAMPLE.stat().st_size)
    assert b"File too large" in command("inspect", "model.pb", status=2).stderr


@on([WEB])
def test_a_tensor_beyond_32_bits_is_not_cut_short(command):
    """Cut to 32 bits, its size would be the four bytes that it has."""
    shape = f"tensor_shape {{ dim {{ size: {2**30 + 1} }} }}"
    write_constant("model.pbtxt", "DT_FLOAT", f'{shape} tensor_content: "abcd"')
    result = command("convert", "model.pbtxt", "--outputs=y", "-o", "model.onnx", status=1)
    assert result.stderr == b"error: out of memory\n"


def test_arm_has_its_own_instructions(programs):
    listing = subprocess.check_output(["llvm-objdump-19", "-d", programs[ARM.name]], text=True)
    assert "\tcrc32cx\t" in listing
    assert "\tzip1\t" in listing
