"""Runs TFLite files in LiteRT, or else in the interpreter that comes with TensorFlow."""

import importlib
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorferry._errors import FileError, gist
from tensorferry._options import NativeOptions
from tensorferry._packages import is_installed
from tensorferry._report import Endpoint
from tensorferry._verify.runtimes import Array, Arrays, RunError, decoded

# The description in the files that we write.
_OWN_MARK = re.compile(rb"tensorferry [0-9.]+(?: --weights (\w+))?\0")


class TfliteModel:
    def __init__(self, content: bytes) -> None:
        try:
            self._interpreter = _interpreter_class()(model_content=content)
            self._inputs, self._outputs = self._ports("input"), self._ports("output")
        except (RuntimeError, ValueError) as error:
            raise FileError(f"LiteRT cannot load the converted model: {gist(error)}") from error
        self.inputs = [
            Endpoint(
                name=name,
                dtype=None,
                shape=tuple(int(size) if size >= 0 else "" for size in port["shape_signature"]),
            )
            for name, port in self._inputs.items()
        ]
        self.outputs = list(self._outputs)
        self.own_options: NativeOptions | None = None
        if mark := _OWN_MARK.search(content):
            self.own_options = {"to": "tflite"} | ({"weights": mark[1].decode()} if mark[1] else {})

    def run(self, inputs: Arrays) -> Arrays:
        arrays = {self._inputs[name]["index"]: _encoded(array) for name, array in inputs.items()}
        try:
            for index, array in arrays.items():
                self._interpreter.resize_tensor_input(index, np.array(array.shape, np.int32))
            self._interpreter.allocate_tensors()
            for index, array in arrays.items():
                self._interpreter.set_tensor(index, array)
            self._interpreter.invoke()
            now = {port["index"]: port for port in self._interpreter.get_output_details()}
            return {name: self._read(now[port["index"]]) for name, port in self._outputs.items()}
        except (RuntimeError, ValueError) as error:
            raise RunError(gist(error)) from error

    def first_departure(
        self, sound: bytes, inputs: Arrays, agree: Callable[[Array, Array], bool]
    ) -> str | None:
        """The interpreter gives no safe access to the tensors in between."""
        return None

    def _ports(self, side: str) -> dict[str, Any]:
        """In the file's order, by their names in its signature if it has just one."""
        details = f"get_{side}_details"
        names = {}
        if len(self._interpreter.get_signature_list()) == 1:
            signed = getattr(self._interpreter.get_signature_runner(), details)()
            names = {port["index"]: name for name, port in signed.items()}
        ports = getattr(self._interpreter, details)()
        return {names.get(port["index"], port["name"]): port for port in ports}

    def _read(self, port: Any) -> Array:
        # The interpreter takes an empty tensor for one that was never computed.
        is_empty = 0 in port["shape"]
        return decoded(
            np.zeros(port["shape"], port["dtype"])
            if is_empty
            else np.asarray(self._interpreter.get_tensor(port["index"]))
        )


def _interpreter_class() -> Any:
    if is_installed("ai_edge_litert"):
        return importlib.import_module("ai_edge_litert.interpreter").Interpreter
    return importlib.import_module("tensorflow").lite.Interpreter


def _encoded(array: Array) -> Array:
    if array.dtype.kind != "O":
        return array
    return np.array([text.encode() for text in array.flat], object).reshape(array.shape)
