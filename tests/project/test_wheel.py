"""The wheel, installed in an environment that has nothing else."""

import json
import os
import re
import sys

from harness.command import BUILD_DIR, CHECKOUT, output_of
from harness.handmade import EXAMPLE


def build_wheel(folder):
    """With the dev preset's flags and as deep in the checkout, so that ccache has every object."""
    presets = json.loads((CHECKOUT / "CMakePresets.json").read_text())["configurePresets"]
    (dev,) = (preset["cacheVariables"] for preset in presets if preset["name"] == "dev")
    defines = [f"cmake.define.{key}={dev[key]}" for key in dev if key != "TENSORFERRY_TESTS"]
    # ccache tells g++, which the build backend would choose, from c++.
    cache = (BUILD_DIR / "CMakeCache.txt").read_text()
    compiler = re.findall(r"^CMAKE_CXX_COMPILER:\w+=(.*)", cache, re.MULTILINE)[0]
    defines.append(f"cmake.define.CMAKE_CXX_COMPILER={compiler}")
    settings = [f"--config-settings={item}" for item in ["build-dir=build/wheel", *defines]]
    environment = {**os.environ, "CCACHE_BASEDIR": str(CHECKOUT), "CCACHE_NOHASHDIR": "1"}
    command = [sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps"]
    output_of(*command, *settings, "--wheel-dir", folder, CHECKOUT, env=environment)
    return next(folder.glob("*.whl"))


# One test, so that parallel workers never build in the same folder.
def test_the_wheel(tmp_path, monkeypatch):
    home = tmp_path / "environment"
    python, command = home / "bin" / "python", home / "bin" / "tensorferry"
    output_of(sys.executable, "-m", "venv", "--without-pip", home)
    wheel = build_wheel(tmp_path)
    output_of(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", wheel)
    (package,) = home.glob("lib/*/site-packages/tensorferry")
    monkeypatch.chdir(tmp_path)

    output_of(command, "convert", EXAMPLE, "-o", "command.onnx")
    script = f"import tensorferry; tensorferry.convert({str(EXAMPLE)!r}, 'api.onnx')"
    output_of(python, "-c", script)
    assert (tmp_path / "api.onnx").read_bytes() == (tmp_path / "command.onnx").read_bytes()
    assert {"py.typed", "_native.pyi"} <= {path.name for path in package.iterdir()}

    assert_names_the_extras(command, tmp_path)
    assert_self_contained(command, *package.glob("*.so"))
    for first, then in [("tensorferry", "onnx, tensorflow"), ("tensorflow, onnx", "tensorferry")]:
        imports = f"import {first}, google.protobuf.message, {then}, onnxruntime"
        check = f"assert tensorferry.verify({str(EXAMPLE)!r}, 'api.onnx')"
        beside = {**os.environ, "PYTHONPATH": str(package.parent)}
        output_of(sys.executable, "-c", f"{imports}; {check}", env=beside)


def assert_names_the_extras(command, folder):
    (folder / "model.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    traced = "check", "model.h5", "--trust-code", "--to=xla"
    for extra, *words in [("keras", *traced), ("verify", "verify", EXAMPLE, "a")]:
        (line,) = output_of(command, *words, status=2).splitlines()
        assert line.endswith(f"pip install 'tensorferry[{extra}]'")


def assert_self_contained(command, module):
    for binary in (command, module):
        needed = output_of("readelf", "--dynamic", binary)
        assert not any(f"lib{name}." in needed for name in ("fmt", "snappy", "deflate"))
    exported = output_of("nm", "--dynamic", "--defined-only", module)
    assert [line.split()[-1] for line in exported.splitlines()] == ["PyInit__native"]
