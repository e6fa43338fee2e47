"""Runs ONNX files in OpenVINO's CPU plugin."""

import importlib
import sys
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from tensorferry._errors import gist
from tensorferry._verify.protocols import Array, Arrays, RunError

# By default it computes in 16 bits on processors that are faster so.
_FLOAT32 = {"INFERENCE_PRECISION_HINT": "f32"}
_BFLOAT16 = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)


def _import_runtime() -> Any:
    """Without its converter, which is optional, and sends telemetry as it is imported."""
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    return importlib.import_module("openvino")


_ov = _import_runtime()
_core = _ov.Core()


class Session:
    def __init__(self, file: str | bytes) -> None:
        try:
            self._model = _core.compile_model(_core.read_model(file), "CPU", _FLOAT32)
        except RuntimeError as error:
            raise RunError(gist(error)) from error

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        try:
            request = self._model.create_infer_request()
            request.infer({name: _to_tensor(array) for name, array in inputs.items()})
        except RuntimeError as error:
            raise RunError(gist(error)) from error
        outputs = zip(self._model.outputs, request.output_tensors, strict=True)
        return {name: _to_array(tensor) for port, tensor in outputs for name in port.names}


def _to_tensor(array: Array) -> Any:
    if array.dtype == _BFLOAT16:
        return _ov.Tensor(array.copy().view(np.uint16), _ov.Shape(array.shape), _ov.Type.bf16)
    return _ov.Tensor(array.astype(str) if array.dtype.kind == "O" else array.copy())


def _to_array(tensor: Any) -> Array:
    if tensor.element_type == _ov.Type.string:
        return np.array(tensor.str_data, object)
    array = np.array(tensor.data)
    return array.view(_BFLOAT16) if tensor.element_type == _ov.Type.bf16 else array
