"""Runs ONNX files in ONNX Runtime."""

import re
from collections.abc import Callable

import onnx
from google.protobuf.message import DecodeError

from tensorferry._errors import FileError
from tensorferry._options import NativeOptions
from tensorferry._report import Endpoint
from tensorferry._verify.onnx_runtime import open_session, run
from tensorferry._verify.protocols import Array, Arrays, RunError

_EXTENSIONS_DOMAIN = "ai.onnx.contrib"


class OnnxModel:
    def __init__(self, converted: str | bytes, exact_integers: bool) -> None:
        self._file = converted
        label = "the converted model" if isinstance(converted, bytes) else f"'{converted}'"
        try:
            proto = self._read(weights=False)
            self._session = open_session(self._file, _needs_extensions(proto), exact_integers)
        except (DecodeError, UnicodeDecodeError) as error:
            raise FileError(f"{label} is neither ONNX nor TFLite") from error
        except RunError as error:
            raise FileError(f"ONNX Runtime cannot load {label}: {error}") from error
        required = {item.name for item in self._session.get_inputs()}
        self.outputs: list[str] = [item.name for item in proto.graph.output]
        if proto.producer_name == "tensorferry":
            # An input that has a default and is not state is one of the signature's.
            names = (item.name for item in proto.graph.input)
            required |= {name for name in names if f"{name}_next" not in self.outputs}
        self.inputs = [_describe(item) for item in proto.graph.input if item.name in required]
        self.own_options: NativeOptions | None = None
        if proto.producer_name == "tensorferry":
            self.own_options = {"to": "onnx", "opset": proto.opset_import[0].version}
            if _needs_extensions(proto):
                self.own_options["allow_extensions"] = True
            for entry in proto.metadata_props:
                if entry.key in (
                    "tensorferry.runtime",
                    "tensorferry.weights",
                    "tensorferry.quantize",
                ):
                    self.own_options[entry.key.removeprefix("tensorferry.")] = entry.value

    def run(self, inputs: Arrays, resume: bool = False) -> Arrays:
        return run(self._session, inputs)

    def first_departure(
        self, sound: bytes, inputs: Arrays, agree: Callable[[Array, Array], bool]
    ) -> str | None:
        reference = onnx.load_from_string(sound)
        try:
            actual = _every_value(self._read(weights=True), inputs)
            expected = _every_value(reference, inputs)
        except RunError as error:
            return error.node and _source_node(error.node)
        for node in reference.graph.node:
            shared = [name for name in node.output if name in actual and name in expected]
            if not all(agree(actual[name], expected[name]) for name in shared):
                return _source_node(node.name)
        return None

    def _read(self, weights: bool) -> onnx.ModelProto:
        if isinstance(self._file, bytes):
            return onnx.load_from_string(self._file)
        return onnx.load(self._file, format="protobuf", load_external_data=weights)


def _describe(value: onnx.ValueInfoProto) -> Endpoint:
    tensor = value.type.tensor_type
    shape = tuple(
        size.dim_value if size.HasField("dim_value") and size.dim_value >= 0 else size.dim_param
        for size in tensor.shape.dim
    )
    return Endpoint(name=value.name, dtype=None, shape=shape if tensor.HasField("shape") else None)


def _source_node(name: str) -> str:
    """Without the number of a node that is one of several, and what the runtime adds to it."""
    return re.sub(r"(__\d+)?(:\d+\w*)?$", "", name)


def _every_value(proto: onnx.ModelProto, inputs: Arrays) -> Arrays:
    shown = {item.name for item in proto.graph.output}
    for node in proto.graph.node:
        for name in node.output:
            if name and name not in shown:
                proto.graph.output.add().name = name
    return run(open_session(proto.SerializeToString(), _needs_extensions(proto)), inputs)


def _needs_extensions(proto: onnx.ModelProto) -> bool:
    return any(opset.domain == _EXTENSIONS_DOMAIN for opset in proto.opset_import)
