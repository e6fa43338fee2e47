"""Runs StableHLO modules in XLA on the CPU, through TensorFlow."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from tensorferry._errors import FileError, gist
from tensorferry._options import NativeOptions
from tensorferry._report import Endpoint
from tensorferry._verify.protocols import Array, Arrays, RunError

# The first version of the op in which every feature that we use exists, and one that stays.
_CALLING_CONVENTION = 9
_SIGNATURE = re.compile(rb"func\.func public @main\((.*?)\n  \) -> \((.*?)\n  \) \{\n", re.DOTALL)
_PORT = re.compile(
    r"tensor<(?:[\d?]+x)*(?P<element>\w+)> "
    r'\{tensorferry\.name = "(?P<name>[^"]*)"(?:, tensorferry\.shape = "\[(?P<shape>[^"]*)\]")?\}'
)
_KINDS = {"i": "int", "ui": "uint", "f": "float", "bf": "bfloat"}


@dataclass(frozen=True)
class _Port:
    name: str
    dtype: str
    shape: tuple[int | str, ...]


class StablehloModel:
    def __init__(self, content: bytes) -> None:
        signature = _SIGNATURE.search(content)
        if not signature or b"tensorferry.version" not in content[: signature.start()]:
            raise FileError(
                "the MLIR file does not name its inputs and outputs; "
                "only one that tensorferry wrote can be verified"
            )
        self._content = content
        arguments, self._results = map(_ports_in, signature.groups())
        self.inputs = [Endpoint(name=x.name, dtype=x.dtype, shape=x.shape) for x in arguments]
        self.outputs = [port.name for port in self._results]
        self.own_options: NativeOptions | None = {"to": "stablehlo"}

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        arguments = [(inputs[port.name], str(port.dtype)) for port in self.inputs]
        results = call_module(self._content, arguments, [port.dtype for port in self._results])
        return dict(zip(self.outputs, results, strict=True))

    def first_departure(
        self, sound: bytes, inputs: Arrays, agree: Callable[[Array, Array], bool]
    ) -> str | None:
        """XLA keeps no tensors in between."""
        return None


def call_module(
    content: bytes,
    arguments: Sequence[tuple[Array, str]],
    result_dtypes: Sequence[str],
    platforms: Sequence[str] = ("CPU",),
) -> list[Array]:
    """Each argument comes with its dtype. Raises RunError."""
    try:
        with tf.device("CPU"):
            results = xla.call_module(
                [tf.constant(array, dtype) for array, dtype in arguments],
                version=_CALLING_CONVENTION,
                module=content,
                Tout=list(map(tf.as_dtype, result_dtypes)),
                Sout=[None] * len(result_dtypes),
                platforms=list(platforms),
            )
    except tf.errors.OpError as error:
        raise RunError(_reason(error)) from error
    return [np.asarray(result.numpy()) for result in results]


def _ports_in(text: bytes) -> list[_Port]:
    return [
        _Port(
            _unescaped(port["name"]),
            _dtype_of(port["element"]),
            tuple(_size_of(size) for size in (port["shape"] or "").split(", ") if size),
        )
        for port in _PORT.finditer(text.decode("ascii", "replace"))
    ]


def _unescaped(literal: str) -> str:
    raw = re.sub(rb"\\([0-9A-F]{2})", lambda code: bytes([int(code[1], 16)]), literal.encode())
    return raw.decode(errors="replace")


def _dtype_of(element: str) -> str:
    kind = element.rstrip("0123456789")
    if kind not in _KINDS:
        raise FileError(f"the MLIR file has an input or output of the unknown type {element}")
    return "bool" if element == "i1" else _KINDS[kind] + element.removeprefix(kind)


def _size_of(text: str) -> int | str:
    return int(text) if text.isdigit() else _unescaped(text)


def _reason(error: Any) -> str:
    return gist(Exception(re.sub(r"\{\{function_node .*?\}\} ", "", error.message)))
