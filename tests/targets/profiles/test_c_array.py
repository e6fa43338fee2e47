"""-o model.cc writes the file for TFLite Micro as an array, and its header."""

import re
import shutil
import subprocess

import pytest
from harness import run_command
from harness.command import CHECKOUT, output_of

import tensorferry

PATCHES = CHECKOUT / "examples" / "patches.pb"
SHAPE = "1,8,8,3"
PRINTER = """
#include <cstdint>
#include <cstdio>
#include "header.h"
#include "header.h"
int main() {{
  std::fwrite({0}, 1, {0}_size, stdout);
  return reinterpret_cast<std::uintptr_t>({0}) % 16;
}}
"""


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_array_holds_the_file(tmp_path):
    report = tensorferry.convert(PATCHES, tmp_path / 'é "x"\n*.cc', shapes=SHAPE)
    (source,), (header,) = tmp_path.glob("*.cc"), tmp_path.glob("*.h")
    assert "tflite::GetModel(x_tflite)" in report.notes[-1]
    header.rename(tmp_path / "header.h")
    (tmp_path / "main.cc").write_text(PRINTER.format("x_tflite"))
    strictly = ["-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    output_of("g++", *strictly, source, "main.cc", "-o", "print", cwd=tmp_path)
    printed = subprocess.run([tmp_path / "print"], capture_output=True, check=True).stdout
    assert printed == tensorferry.convert(PATCHES, runtime="micro", shapes=SHAPE).content


@pytest.mark.parametrize(
    ("name", "identifier"),
    [
        ("model.cc", "model_tflite"),
        ("int.cpp", "int_tflite"),
        ("8-bit v1.2.cc", "model_8_bit_v1_2_tflite"),
        ("__Net__.cc", "Net_tflite"),
        ("模型.cc", "model_tflite"),
    ],
)
def test_the_identifier_is_made_from_the_name(name, identifier, tmp_path):
    run_command("convert", PATCHES, "--shape", SHAPE, "-o", tmp_path / name)
    header = (tmp_path / name).with_suffix(".h").read_text()
    assert re.findall(r"char (\S+)\[\]", header) == [identifier]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ([], 1, "takes no open sizes"),
        (["--shape", SHAPE, "--for", "tvm"], 2, "which is for micro, not for tvm"),
        (["--shape", SHAPE, "--to", "onnx"], 2, "TFLite Micro reads tflite, not onnx"),
        (["--shape", SHAPE, "--to", "xla"], 2, "TFLite Micro reads tflite, not xla"),
        (["--shape", SHAPE, "--verify"], 2, "-o model.tflite --for micro --verify"),
    ],
)
def test_a_refusal_writes_neither_file(flags, status, message, tmp_path):
    result = run_command("convert", PATCHES, "-o", tmp_path / "model.cc", *flags, status=status)
    assert message in result.stderr
    assert names_in(tmp_path) == []


@pytest.mark.parametrize("taken", ["model.cc", "model.h"])
def test_neither_is_written_if_one_cannot_be(taken, tmp_path):
    (tmp_path / taken).mkdir()
    with pytest.raises(tensorferry.Error, match=taken):
        tensorferry.convert(PATCHES, tmp_path / "model.cc", shapes=SHAPE)
    assert names_in(tmp_path) == [taken]


@pytest.mark.parametrize("name", ["model.cc", "model.h"])
def test_neither_replaces_the_source(name, tmp_path):
    source = shutil.copy(PATCHES, tmp_path / name)
    result = run_command("convert", source, "--shape", SHAPE, "-o", tmp_path / "model.cc", status=2)
    assert "is a file of the model itself" in result.stderr
    assert names_in(tmp_path) == [name]
    assert source.read_bytes() == PATCHES.read_bytes()
