"""Chooses the runtime for a source and for a converted file, and stands in for it here."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tensorferry._errors import FileError, UsageError
from tensorferry._options import NativeOptions
from tensorferry._packages import require
from tensorferry._staging import FilePath
from tensorferry._verify.isolation import Remote
from tensorferry._verify.profiles import OWN_RUNTIMES, RUNTIMES, require_reader
from tensorferry._verify.protocols import Array, Arrays, CrashError, Port, Ranking
from tensorferry._verify.remote_session import RemoteSession
from tensorferry._verify.source_map import SourceMap
from tensorferry._verify.worker import Recipe

# Each costs a new process.
_MOST_CRASHES = 8


class _SourceRuntime(NamedTuple):
    title: str
    module: str
    name: str
    # The packages that it needs, and the extra that installs them.
    extra: str = "verify"
    packages: tuple[str, ...] = ("tensorflow",)


_TENSORFLOW = _SourceRuntime("TensorFlow", ".tensorflow_source", "TensorFlowSource")
_SOURCES = {
    "jax_exported": _SourceRuntime("JAX", ".jax_source", "JaxSource", "jax", ("jax",)),
    "onnx": _SourceRuntime(
        "ONNX Runtime", ".onnx_source", "OnnxSource", packages=("onnx", "onnxruntime")
    ),
    "stablehlo": _SourceRuntime("XLA", ".stablehlo_source", "StablehloSource"),
    "tflite": _SourceRuntime("LiteRT", ".tflite_source", "TfliteSource", packages=()),
}


class RemoteSource:
    """A Source, chosen by the report's format."""

    def __init__(self, source: SourceMap) -> None:
        self._encoding = source.encoding
        source = replace(source, inputs=self._encoding.source_ports(), encoded=())
        runtime, module, name, extra, packages = _SOURCES.get(source.report.format, _TENSORFLOW)
        require("verify", extra, *packages)
        recipe = Recipe(module, name, (source,))
        self._remote = Remote(runtime, "the source", recipe)
        self.rounding: float | None = self._remote.attribute("rounding")
        self.crashes: list[str] = []

    def run(
        self,
        inputs: Arrays,
        outputs: Sequence[Port],
        given: Arrays | None = None,
        resume: bool = False,
    ) -> list[Array]:
        inputs = self._encoding.source_inputs(inputs)
        try:
            return list(self._remote.call("run", inputs, outputs, given, resume))
        except CrashError as crash:
            self.crashes.append(str(crash))
            if len(self.crashes) == _MOST_CRASHES:
                raise UsageError(
                    "the source keeps crashing its runtime; pass --shape or --data. "
                    f"The last time, {crash}"
                ) from None
            raise

    def dataflow(self) -> Mapping[str, Sequence[str]]:
        return dict(self._remote.call("dataflow"))

    def rankings(self) -> list[Ranking]:
        return list(self._remote.call("rankings"))

    def close(self) -> None:
        self._remote.close()


class RemoteConverted:
    """A Converted, chosen by its content. `options` choose among a SavedModel's signatures.

    It runs in `runtime`, or else in the one that it was converted for.
    """

    def __init__(
        self,
        converted: FilePath | bytes,
        options: NativeOptions | None = None,
        exact_integers: bool = False,
        runtime: str = "",
    ) -> None:
        file = converted if isinstance(converted, bytes) else os.fspath(converted)
        file_format, title, recipe = _choose(file, options or {}, exact_integers)
        if runtime:
            require_reader(runtime, file_format)
        self._remote = Remote(title, "the converted model", recipe)
        self.inputs = self._remote.attribute("inputs")
        self.outputs = self._remote.attribute("outputs")
        self.own_options = self._remote.attribute("own_options")
        own_runtime = OWN_RUNTIMES.get(file_format, "")
        self.meant_for: str = (self.own_options or {}).get("runtime", own_runtime)
        self.runtime = runtime or self.meant_for
        self._session = RemoteSession(self.runtime, file) if self.runtime in RUNTIMES else None

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        if self._session:
            return self._session.run(inputs, resume)
        return dict(self._remote.call("run", inputs, resume))

    def first_departure(
        self, sound: bytes, inputs: Arrays, agree: Callable[[Array, Array], bool]
    ) -> str | None:
        node: str | None = self._remote.call("first_departure", sound, inputs, agree)
        return node

    def close(self) -> None:
        self._remote.close()
        if self._session:
            self._session.close()


def _choose(
    file: str | bytes, options: NativeOptions, exact_integers: bool
) -> tuple[str, str, Recipe]:
    """The format, its own runtime, and how that reads the file."""
    if isinstance(file, str) and Path(file, "saved_model.pb").is_file():
        require("verify", "verify", "tensorflow")
        return "xla", "XLA", Recipe(".xla_target", "XlaModel", (Path(file), options))
    try:
        content = file if isinstance(file, bytes) else Path(file).read_bytes()
    except OSError as error:
        raise FileError(f"cannot read '{error.filename}': {error.strerror}") from error
    if content[4:8] == b"TFL3":
        return "tflite", "LiteRT", Recipe(".tflite_target", "TfliteModel", (content,))
    if content.startswith((b"module ", b"#loc", b"func.func ")):
        require("verify", "verify", "tensorflow")
        return "stablehlo", "XLA", Recipe(".stablehlo_target", "StablehloModel", (content,))
    require("verify", "verify", "onnx", "onnxruntime")
    return "onnx", "ONNX Runtime", Recipe(".onnx_target", "OnnxModel", (file, exact_integers))
