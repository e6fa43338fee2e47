"""What a source and a target must offer to be verified. A new one gets a line in this module."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tensorferry import _native
from tensorferry._errors import FileError
from tensorferry._options import NativeOptions, encode
from tensorferry._packages import require
from tensorferry._report import Endpoint, Report, report_from
from tensorferry._staging import FilePath

Array = NDArray[Any]
Arrays = dict[str, Array]


class RunError(Exception):
    """A runtime rejected these inputs."""

    def __init__(self, message: str, node: str | None = None) -> None:
        super().__init__(message)
        self.node = node


@dataclass(frozen=True)
class Port:
    """Where an endpoint of the report lies in the source."""

    tensor: str
    nchw: bool = False

    def to_source(self, array: Array, is_complex: bool) -> Array:
        """From the form in which a conversion takes it."""
        if is_complex:
            array = array[..., 0] + 1j * array[..., 1]
        return np.moveaxis(array, 1, 3) if self.nchw else array

    def from_source(self, array: Array) -> Array:
        """To the form in which a conversion gives it."""
        if self.nchw:
            array = np.moveaxis(array, 3, 1)
        if array.dtype.kind == "c":
            return np.stack([array.real, array.imag], axis=-1)
        return array


@dataclass(frozen=True)
class SourceMap:
    """What the library has found out about a source; see src/api/pipeline.h."""

    report: Report
    graph_file: str
    checkpoint: str
    tags: list[str]
    # By their names in the report, without the variables that the model assigns to.
    inputs: dict[str, Port]
    outputs: dict[str, Port]
    # Whether quantized tensors are taken and given as the reals that they stand for.
    dequantized: bool


class Source(Protocol):
    """Takes and gives arrays in the form that a conversion does, and starts afresh on each run."""

    rounding: float | None
    """For a quantized model, the largest step of its outputs, or 0; otherwise None."""

    def run(self, inputs: Arrays, outputs: Sequence[Port]) -> list[Array]:
        """Raises RunError."""

    def dataflow(self) -> Mapping[str, Sequence[str]]:
        """The tensors from which each tensor is computed, named as --outputs names them."""

    def close(self) -> None: ...


class Converted(Protocol):
    inputs: list[Endpoint]
    """Those that must be fed. A size without a name is ""."""
    outputs: list[str]
    own_options: NativeOptions | None
    """The target's options with which tensorferry wrote it; None if another converter did."""

    def run(self, inputs: Arrays) -> Arrays:
        """Raises RunError."""

    def first_departure(
        self, sound: bytes, inputs: Arrays, agree: Callable[[Array, Array], bool]
    ) -> str | None:
        """The first source node at which it departs from a sound conversion of the same model."""


def decoded(array: Array) -> Array:
    """Byte strings as `str` objects, which is how they are compared; any other array as it is."""
    if array.dtype.kind not in "OS":
        return array
    texts = [item.decode(errors="replace") for item in array.flat]
    return np.array(texts, object).reshape(array.shape)


def map_source(path: str, options: NativeOptions) -> SourceMap:
    text, graph_file, checkpoint = _native.source_map(os.fsencode(path), encode(options))
    facts = json.loads(text)
    report = report_from(facts["report"])

    def ports(side: str, endpoints: Sequence[Endpoint]) -> dict[str, Port]:
        nchw = options.get(f"{side}_as_nchw", [])
        return {
            endpoint.name: Port(tensor, name in nchw or name.removesuffix(":0") in nchw)
            for endpoint, (name, tensor) in zip(endpoints, facts[side], strict=False)
        }

    files = os.fsdecode(graph_file), os.fsdecode(checkpoint)
    inputs, outputs = ports("inputs", report.inputs), ports("outputs", report.outputs)
    return SourceMap(
        report, *files, facts["tags"], inputs, outputs, bool(options.get("dequantize"))
    )


def open_source(source: SourceMap) -> Source:
    """By `source.report.format`."""
    if source.report.format == "tflite":
        from tensorferry._verify.tflite_source import TfliteSource

        return TfliteSource(source)
    require("verify", "verify", "tensorflow")
    from tensorferry._verify.tensorflow_source import TensorFlowSource

    return TensorFlowSource(source)


def open_converted(converted: FilePath | bytes, options: NativeOptions | None = None) -> Converted:
    """By its content. `options` choose among the graphs and signatures of a SavedModel."""
    if not isinstance(converted, bytes) and Path(converted, "saved_model.pb").is_file():
        require("verify", "verify", "tensorflow")
        from tensorferry._verify.xla_target import XlaModel

        return XlaModel(Path(converted), options or {})
    try:
        content = converted if isinstance(converted, bytes) else Path(converted).read_bytes()
    except OSError as error:
        raise FileError(f"cannot read '{error.filename}': {error.strerror}") from error
    if content[4:8] == b"TFL3":
        from tensorferry._verify.tflite_target import TfliteModel

        return TfliteModel(content)
    if content.startswith((b"module ", b"#loc", b"func.func ")):
        require("verify", "verify", "tensorflow")
        from tensorferry._verify.stablehlo_target import StablehloModel

        return StablehloModel(content)
    require("verify", "verify", "onnx", "onnxruntime")
    from tensorferry._verify.onnx_target import OnnxModel

    return OnnxModel(converted)
