"""Runs the probes and the results in real runtimes, with their state carried from call to call."""

from typing import Any, Protocol

import numpy as np

from tensorferry._report import Endpoint, QuantizedEndpoint, Report
from tensorferry._verify import onnx_runtime
from tensorferry._verify.protocols import Array, Arrays


class Runner(Protocol):
    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        """Raises RunError."""


class OnnxRunner:
    def __init__(self, file: str | bytes, extensions: bool) -> None:
        self._session = onnx_runtime.open_session(file, extensions)

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        return onnx_runtime.run(self._session, inputs)


class Stream:
    """Takes and gives reals, whatever --io has made of the endpoints."""

    def __init__(self, runner: Runner, report: Report) -> None:
        self._runner = runner
        self._report = report
        self._variables = [each for each in report.state if each.input and each.output]
        self.restart()

    def restart(self) -> None:
        self._has_run = False
        self._state: Arrays = {
            str(each.input): np.resize(np.array(each.start, each.dtype), each.shape)
            for each in self._variables
            if each.start is not None and each.shape is not None
        }

    def __call__(self, inputs: Arrays) -> Arrays:
        fed = inputs | {
            port.name: _as_taken(inputs[port.name], port)
            for port in self._report.inputs
            if port.name in inputs
        }
        resume = self._has_run or not self._report.state
        results = self._runner.run(fed | self._state, resume)
        self._has_run = True
        self._state = {str(each.input): results.pop(str(each.output)) for each in self._variables}
        return results | {
            port.name: (results[port.name].astype(np.float32) - port.zero_point) * port.scale
            for port in self._report.outputs
            if isinstance(port, QuantizedEndpoint)
        }


def _as_taken(reals: Array, port: Endpoint) -> Array:
    if not isinstance(port, QuantizedEndpoint):  # Micro takes int64 indices as int32.
        return reals.astype(np.int32) if port.dtype == "int32" else reals
    limits: Any = np.iinfo(np.dtype(port.dtype))
    steps = np.rint(reals / np.float32(port.scale)) + port.zero_point
    return np.asarray(np.clip(steps, limits.min, limits.max), port.dtype)
