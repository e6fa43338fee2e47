#!/usr/bin/env python3
"""Builds the sdist, and wheels for Linux and Windows, into dist/. Run it by ./dev wheels."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "dist"
CACHE = Path(os.environ["TENSORFERRY_CACHE"])
#: The last one's wheel has the stable ABI. Before it, nanobind would need a package at run time.
VERSIONS = ("3.10", "3.11", "3.12")


@dataclass(frozen=True)
class Platform:
    #: As conda names it.
    name: str
    triple: str
    tag: str

    @property
    def is_windows(self) -> bool:
        return self.tag.startswith("win")

    def python(self, version: str) -> Path:
        return CACHE / "pythons" / f"{self.name}-{version}"

    def python_settings(self, version: str) -> dict[str, object]:
        """CMake cannot ask a Python of another platform."""
        home, digits = self.python(version), version.replace(".", "")
        if self.is_windows:
            settings: dict[str, object] = {
                "Python_INCLUDE_DIR": home / "include",
                "Python_LIBRARY": home / "libs" / f"python{digits}.lib",
                "Python_SABI_LIBRARY": home / "libs" / "python3.lib",
                # nanobind takes a name of two parts for a mistake, and asks the host's Python.
                "NB_SUFFIX": f".cp{digits}-{self.tag}.pyd",
            }
            own_abi, stable_abi = f"cp{digits}-{self.tag}", ""
        else:
            settings = {"Python_INCLUDE_DIR": home / "include" / f"python{version}"}
            own_abi, stable_abi = f"cpython-{digits}-{self.triple.replace('-conda', '')}", "abi3"
        return settings | {"SKBUILD_SOABI": own_abi, "SKBUILD_SOSABI": stable_abi}


HOST = Platform("linux-64", "x86_64-conda-linux-gnu", "linux_x86_64")
PLATFORMS = {
    platform.name: platform
    for platform in (
        HOST,
        Platform("linux-aarch64", "aarch64-conda-linux-gnu", "linux_aarch64"),
        Platform("win-64", "x86_64-w64-mingw32", "win_amd64"),
    )
}


def host_python(version: str) -> Path:
    return HOST.python(version) / "bin" / "python"


def run_build(version: str, *flags: object, **environment: str) -> None:
    command = [host_python(version), "-m", "build", "--no-isolation", *flags, ROOT]
    subprocess.run(list(map(str, command)), env=os.environ | environment, check=True)


def build(platform: Platform, version: str, folder: Path) -> Path:
    defines = {
        "CMAKE_C_COMPILER_LAUNCHER": "ccache",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CMAKE_TOOLCHAIN_FILE": ROOT / "cmake" / "ClangToolchain.cmake",
        "Python_EXECUTABLE": host_python(version),
        "TENSORFERRY_SOURCES": CACHE / "sources",
        "TENSORFERRY_TRIPLE": platform.triple,
        **platform.python_settings(version),
    }
    settings = [
        f"build-dir=build/wheel-{platform.name}-{version}",
        "cmake.python-hints=false",
        *(f"cmake.define.{name}={value}" for name, value in defines.items()),
    ]
    flags = [f"--config-setting={setting}" for setting in settings]
    run_build(version, "--wheel", "--outdir", folder, *flags, _PYTHON_HOST_PLATFORM=platform.tag)
    (wheel,) = folder.iterdir()
    return wheel


def add_to_dist(wheel: Path, platform: Platform) -> None:
    if platform.is_windows:
        shutil.copy(wheel, DIST)
    else:
        repair = [sys.executable, "-m", "auditwheel", "repair", "--only-plat"]
        subprocess.run([*repair, "--wheel-dir", str(DIST), str(wheel)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", action="append", choices=PLATFORMS, help="default: all")
    parser.add_argument("--python", action="append", choices=VERSIONS, help="default: all")
    chosen = parser.parse_args()
    run_build(VERSIONS[-1], "--sdist", "--outdir", DIST)
    for name in chosen.platform or PLATFORMS:
        for version in chosen.python or VERSIONS:
            with tempfile.TemporaryDirectory() as folder:
                add_to_dist(build(PLATFORMS[name], version, Path(folder)), PLATFORMS[name])


if __name__ == "__main__":
    main()
