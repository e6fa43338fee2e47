"""Compiles ONNX files for the CPU with TVM, once for all sizes."""

from typing import Any

import numpy as np
import onnx
import tvm
from tvm.relax.frontend.onnx import from_onnx

from tensorferry._errors import gist
from tensorferry._verify.protocols import Array, Arrays, RunError


class Session:
    def __init__(self, file: str | bytes) -> None:
        model = onnx.load_from_string(file) if isinstance(file, bytes) else onnx.load(file)
        # TVM takes an input that has a default for a constant.
        constants = {each.name for each in model.graph.initializer}
        self._inputs = [each.name for each in model.graph.input if each.name not in constants]
        self._outputs = [each.name for each in model.graph.output]
        # Its errors have no common base class below Exception.
        try:
            executable = tvm.compile(from_onnx(model), "llvm")
            self._machine = tvm.relax.VirtualMachine(executable, tvm.cpu())
        except Exception as error:
            raise RunError(gist(error)) from error

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        try:
            given = self._machine["main"](*(tvm.runtime.tensor(inputs[x]) for x in self._inputs))
        except Exception as error:
            raise RunError(gist(error)) from error
        results = given if len(self._outputs) > 1 else [given]
        return dict(zip(self._outputs, map(_as_array, results), strict=True))


def _as_array(result: Any) -> Array:
    """The result of a Shape node is a tuple."""
    return np.array(result.numpy() if isinstance(result, tvm.runtime.Tensor) else result)
