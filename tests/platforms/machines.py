"""Runs the programs of each platform on this one, with what ./dev test-platforms has set up."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ["TENSORFERRY_CACHE"])
MODELS = CHECKOUT / "build" / "platform-models"
AWKWARD_NAME = "mes modèles 模型 🙂"
OUTPUTS = {"onnx": "ä b.onnx", "tflite": "ä b.tflite", "stablehlo": "ä b.mlir", "xla": "ä b"}
HANG_SECONDS = 1800


@dataclass(frozen=True)
class Machine:
    #: As conda names it.
    name: str
    wheel_tag: str = ""
    launcher: tuple = ()
    settings: dict = field(default_factory=dict)

    def environment(self):
        return os.environ | self.settings

    def run(self, *command, status=0, env=None, **settings):
        """`status` may be None, for any."""
        result = subprocess.run(
            [*map(str, [*self.launcher, *command])],
            env=self.environment() | (env or {}),
            capture_output=True,
            stdin=subprocess.DEVNULL,
            timeout=HANG_SECONDS,
            **settings,
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def wheel(self, version="3.12"):
        pattern = f"tensorferry-*-cp{version.replace('.', '')}-*-{self.wheel_tag}.whl"
        (wheel,) = (CHECKOUT / "dist").glob(pattern)
        return wheel

    def python(self, version):
        home = CACHE / "pythons" / f"{self.name}-{version}"
        return home / "python.exe" if self is WINDOWS else home / "bin" / "python"


_ARM_ROOT = CACHE / "cross" / "aarch64-conda-linux-gnu"
(_ARM_GCC,) = (CACHE / "cross" / "lib" / "gcc" / _ARM_ROOT.name).iterdir()
LINUX = Machine("linux-64", "manylinux_2_28_x86_64")
# With the oldest glibc that the wheel is for.
ARM = Machine(
    "linux-aarch64",
    "manylinux_2_28_aarch64",
    ("qemu-aarch64", "-cpu", "cortex-a72", "-L", _ARM_ROOT / "sysroot"),
    {"QEMU_SET_ENV": f"LD_LIBRARY_PATH={_ARM_GCC}"},
)
WINDOWS = Machine(
    "win-64",
    "win_amd64",
    ("wine",),
    {"WINEPREFIX": str(CACHE / "wine"), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"},
)
WEB = Machine("wasm32", launcher=(CACHE / "emscripten" / "bin" / "node",))


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def write_constant(path, dtype, fields):
    """A graph in text of one constant, y."""
    Path(path).write_text(
        f'node {{ name: "y" op: "Const" attr {{ key: "dtype" value {{ type: {dtype} }} }} '
        f'attr {{ key: "value" value {{ tensor {{ dtype: {dtype} {fields} }} }} }} }}'
    )
