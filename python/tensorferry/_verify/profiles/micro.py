"""Runs TFLite files in TFLite Micro's interpreter, with its reference kernels."""

import math
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from tflite_micro.python.tflite_micro import runtime

from tensorferry._errors import gist
from tensorferry._verify.protocols import Array, Arrays, RunError

# The arena has room for every tensor at once. Pages that the plan leaves out are never touched.
_BYTES_PER_ELEMENT = 8
_BYTES_PER_TENSOR = 1024
_LARGEST_ARENA = 2**31 - 1


class Session:
    def __init__(self, file: str | bytes) -> None:
        self._content = file if isinstance(file, bytes) else Path(file).read_bytes()
        model = runtime.convert_bytearray_to_object(self._content)
        main = model.subgraphs[0]
        (signature,) = model.signatureDefs if len(model.signatureDefs or ()) == 1 else [None]
        self._inputs = _names(main, main.inputs, signature and signature.inputs)
        self._outputs = _names(main, main.outputs, signature and signature.outputs)
        self._arena_size = _arena_size(model)
        self._interpreter: Any = None

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        with _complaints_as_errors():
            # Micro's own reset sets variables to 0, and not to their starts.
            if self._interpreter is None or not resume:
                self._interpreter = runtime.Interpreter.from_bytes(
                    self._content, arena_size=self._arena_size
                )
            for index, name in enumerate(self._inputs):
                dtype = self._interpreter.get_input_details(index)["dtype"]
                self._interpreter.set_input(_narrowed(inputs[name], dtype), index)
            self._interpreter.invoke()
            return {
                name: np.asarray(self._interpreter.get_output(index))
                for index, name in enumerate(self._outputs)
            }


def _names(graph: Any, tensors: Any, ports: Any) -> list[str]:
    """Micro goes by position. A name is that in the signature, or else the tensor's own."""
    signed = {port.tensorIndex: port.name for port in ports or ()}
    return [signed.get(each, graph.tensors[each].name).decode() for each in tensors]


def _arena_size(model: Any) -> int:
    shapes = [tensor.shape for graph in model.subgraphs for tensor in graph.tensors]
    counts = [1 if shape is None else math.prod(map(int, shape)) for shape in shapes]
    return min(
        (len(counts) + 64) * _BYTES_PER_TENSOR + sum(counts) * _BYTES_PER_ELEMENT, _LARGEST_ARENA
    )


def _narrowed(array: Array, dtype: type) -> Array:
    """A file takes the source's int64 indices as int32."""
    if array.dtype != np.int64 or dtype != np.int32:
        return array
    narrow = array.astype(np.int32)
    if not np.array_equal(narrow, array):
        raise RunError("the file takes this input as int32, which its numbers do not fit")
    return narrow


@contextmanager
def _complaints_as_errors() -> Iterator[None]:
    """Micro prints its reasons, and some kernels go on after printing that they cannot."""
    failure = ""
    with tempfile.TemporaryFile() as log:
        sys.stderr.flush()
        original = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield
        except (RuntimeError, ValueError) as error:
            failure = str(error)
        finally:
            os.dup2(original, 2)
            os.close(original)
        log.seek(0)
        if message := f"{log.read().decode(errors='replace')} {failure}".strip():
            raise RunError(gist(message))
