"""The files in dist/, and installing from them or from git."""

import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from machines import ARM, CACHE, CHECKOUT, LINUX, MODELS, WINDOWS

VERSIONS = ["3.10", "3.11", "3.12"]
KERAS_FILE = MODELS / "network.keras"
CONVERT = "import sys, tensorferry; tensorferry.convert(*sys.argv[1:])"


def names(value):
    return getattr(value, "name", None)


@pytest.fixture
def expected(command_on, folder):
    shutil.copy(KERAS_FILE, "é.keras")
    return command_on(LINUX)("convert", "é.keras", "-o", "-").stdout


def fresh_environment(version, home):
    LINUX.run(LINUX.python(version), "-m", "venv", home)
    return home / "bin"


def assert_converts(programs, expected):
    # Nothing else is on the path, so no compiler either.
    alone = {"PATH": str(programs)}
    LINUX.run(programs / "tensorferry", "convert", "é.keras", "-o", "command.onnx", env=alone)
    LINUX.run(programs / "python", "-c", CONVERT, "é.keras", "module ü.onnx", env=alone)
    assert Path("command.onnx").read_bytes() == Path("module ü.onnx").read_bytes() == expected


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("machine", [LINUX, ARM], ids=names)
def test_auditwheel_agrees_with_the_tag(machine, version):
    shown = LINUX.run(sys.executable, "-m", "auditwheel", "show", machine.wheel(version)).stdout
    (glibc,) = re.findall(r'following\s+platform\s+tag:\s+"manylinux_2_(\d+)_', shown.decode())
    assert int(glibc) <= 28


@pytest.mark.parametrize("machine", [LINUX, ARM, WINDOWS], ids=names)
def test_the_last_wheel_keeps_to_the_stable_abi(machine):
    assert "-cp312-abi3-" in machine.wheel().name
    LINUX.run(sys.executable, "-m", "abi3audit", "--strict", machine.wheel())


@pytest.mark.parametrize("machine", [LINUX, ARM, WINDOWS], ids=names)
def test_a_wheel_has_the_notice_of_each_library(machine):
    with zipfile.ZipFile(machine.wheel()) as wheel:
        noticed = {Path(name).parent.name for name in wheel.namelist() if "/copyright" in name}
    assert noticed == {source.name for source in (CACHE / "sources").iterdir()}


@pytest.mark.parametrize("version", [*VERSIONS, "newest"])
def test_a_wheel_installs_with_no_compiler(version, folder, expected):
    programs = fresh_environment(version, folder / "environment")
    install = "install", "--no-index", "--only-binary=:all:", "--find-links", CHECKOUT / "dist"
    LINUX.run(
        programs / "python", "-m", "pip", *install, "tensorferry", env={"PATH": str(programs)}
    )
    assert_converts(programs, expected)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("machine", [ARM, WINDOWS], ids=names)
def test_the_module_of_another_platform(machine, version, folder, expected):
    with zipfile.ZipFile(machine.wheel(version)) as wheel:
        wheel.extractall("site")
    python = machine.python(version)
    machine.run(python, "-c", CONVERT, "é.keras", "ü.onnx", env={"PYTHONPATH": "site"})
    assert Path("ü.onnx").read_bytes() == expected


def test_the_windows_command_starts_the_python_beside_it(wine, folder):
    # Wine lacks a function that pip calls, so the files are put where pip would put them.
    WINDOWS.run(WINDOWS.python("3.12"), "-m", "venv", "--without-pip", "environment")
    packages = Path("environment/Lib/site-packages")
    with zipfile.ZipFile(WINDOWS.wheel()) as wheel:
        wheel.extractall(packages)
    (script,) = packages.glob("*.data/scripts/tensorferry.exe")
    command = shutil.move(script, "environment/Scripts")
    shutil.copy(KERAS_FILE, "é.keras")
    # Only Python knows what is missing, and it has read the request and the path to say so.
    result = WINDOWS.run(command, "check", "é.keras", "--trust-code", "--to=xla", status=2)
    assert result.stderr.endswith(b"pip install 'tensorferry[keras]'\n")
    absent = {"TENSORFERRY_PYTHON": "nö python"}
    result = WINDOWS.run(command, "verify", "é.keras", "é.onnx", status=2, env=absent)
    assert "which 'nö python' does not have" in result.stderr.decode()


@pytest.mark.parametrize("origin", ["sdist", "git"])
def test_installing_from_source(origin, tmp_path, monkeypatch):
    """With the dev preset's flags, and a build folder as deep, so that ccache has the objects."""
    presets = json.loads((CHECKOUT / "CMakePresets.json").read_text())["configurePresets"]
    (dev,) = (preset["cacheVariables"] for preset in presets if preset["name"] == "dev")
    defines = [f"cmake.define.{key}={dev[key]}" for key in dev if key != "TENSORFERRY_TESTS"]
    settings = ["build-dir=build/wheel", "cmake.define.CMAKE_CXX_COMPILER=/usr/bin/c++", *defines]
    (sdist,) = (CHECKOUT / "dist").glob("tensorferry-*.tar.gz")
    source = sdist if origin == "sdist" else f"git+{CHECKOUT.as_uri()}"
    programs = fresh_environment("newest", tmp_path / "environment")
    install = "install", "--no-cache-dir", source, *(f"-C{setting}" for setting in settings)
    scratch = {"TMPDIR": str(tmp_path), "CCACHE_BASEDIR": str(tmp_path), "CCACHE_NOHASHDIR": "1"}
    LINUX.run(programs / "python", "-m", "pip", *install, env=scratch)

    monkeypatch.chdir(tmp_path)
    shutil.copy(KERAS_FILE, "é.keras")
    built_here = CHECKOUT / "build" / "dev" / "tensorferry"
    assert_converts(programs, LINUX.run(built_here, "convert", "é.keras", "-o", "-").stdout)


def test_the_release_workflow_passes_actionlint():
    workflows = sorted((CHECKOUT / ".github" / "workflows").iterdir())
    assert workflows
    LINUX.run(CACHE / "cross" / "bin" / "actionlint", *workflows)
