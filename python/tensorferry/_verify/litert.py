"""What it takes to run a TFLite file, be it the source or the result."""

import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from tensorferry._packages import is_installed, require
from tensorferry._verify.protocols import Array, decoded


def _module(in_litert: str, in_tensorflow: str) -> Any:
    if is_installed("ai_edge_litert"):
        return importlib.import_module(f"ai_edge_litert.{in_litert}")
    require("verify", "verify", "tensorflow")
    return importlib.import_module(f"tensorflow.lite.python.{in_tensorflow}")


def schema() -> Any:
    return _module("schema_py_generated", "schema_py_generated")


def load(content: bytes, *, flex: bool = False) -> Any:
    """In LiteRT if it is there. Only TensorFlow's own interpreter has the Flex operators."""
    if flex:
        require("verifying a model with Flex operators", "verify", "tensorflow")
        return importlib.import_module("tensorflow").lite.Interpreter(model_content=content)
    return _module("interpreter", "interpreter").Interpreter(model_content=content)


def invoke(interpreter: Any, inputs: Mapping[int, Array]) -> dict[int, Array]:
    """Takes and gives arrays by the index of their tensor. Raises RuntimeError or ValueError."""
    for index, array in inputs.items():
        interpreter.resize_tensor_input(index, np.array(array.shape, np.int32))
    interpreter.allocate_tensors()
    for index, array in inputs.items():
        interpreter.set_tensor(index, _encoded(array))
    interpreter.invoke()
    return {port["index"]: _read(interpreter, port) for port in interpreter.get_output_details()}


def _read(interpreter: Any, port: Any) -> Array:
    # The interpreter takes an empty tensor for one that was never computed.
    is_empty = 0 in port["shape"]
    return decoded(
        np.zeros(port["shape"], port["dtype"])
        if is_empty
        else np.asarray(interpreter.get_tensor(port["index"]))
    )


def _encoded(array: Array) -> Array:
    if array.dtype.kind != "O":
        return array
    return np.array([text.encode() for text in array.flat], object).reshape(array.shape)
