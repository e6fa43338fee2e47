"""Runs TFLite files in LiteRT, or else in the interpreter that comes with TensorFlow."""

import re
from collections.abc import Callable
from typing import Any

from tensorferry._errors import FileError, gist
from tensorferry._options import NativeOptions
from tensorferry._report import Endpoint
from tensorferry._verify import litert
from tensorferry._verify.protocols import Array, Arrays

# The description in the files that we write.
_OWN_MARK = re.compile(
    rb"tensorferry [0-9.]+(?: --for (?P<runtime>[\w-]+))?(?: --weights (?P<weights>\w+))?"
    rb"(?: --quantize (?P<quantize>\w+))?\0"
)


class TfliteModel:
    def __init__(self, content: bytes) -> None:
        try:
            self._runner = litert.Runner(content)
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
            flags = {key: value.decode() for key, value in mark.groupdict().items() if value}
            self.own_options = {"to": "tflite"} | flags

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        arrays = {self._inputs[name]["index"]: array for name, array in inputs.items()}
        results = self._runner.run(arrays, resume)
        return {name: results[port["index"]] for name, port in self._outputs.items()}

    def first_departure(
        self, sound: bytes, inputs: Arrays, agree: Callable[[Array, Array], bool]
    ) -> str | None:
        """The interpreter gives no safe access to the tensors in between."""
        return None

    def _ports(self, side: str) -> dict[str, Any]:
        """In the file's order, by their names in its signature if it has just one."""
        interpreter, details = self._runner.interpreter.native, f"get_{side}_details"
        names = {}
        if len(interpreter.get_signature_list()) == 1:
            signed = getattr(interpreter.get_signature_runner(), details)()
            names = {port["index"]: name for name, port in signed.items()}
        ports = getattr(interpreter, details)()
        return {names.get(port["index"], port["name"]): port for port in ports}
