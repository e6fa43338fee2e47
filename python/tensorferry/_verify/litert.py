"""What it takes to run a TFLite file, be it the source or the result."""

import importlib
from collections.abc import Mapping
from typing import Any

import flatbuffers
import numpy as np

from tensorferry._errors import gist
from tensorferry._packages import is_installed, require
from tensorferry._verify.protocols import Array, RunError, decoded


def _module(in_litert: str, in_tensorflow: str) -> Any:
    if is_installed("ai_edge_litert"):
        return importlib.import_module(f"ai_edge_litert.{in_litert}")
    require("verify", "verify", "tensorflow")
    return importlib.import_module(f"tensorflow.lite.python.{in_tensorflow}")


def schema() -> Any:
    return _module("schema_py_generated", "schema_py_generated")


def unpack(content: bytes) -> Any:
    """Buffers that lie behind the FlatBuffer are taken in, since it will be packed anew."""
    model = schema().ModelT.InitFromPackedBuf(content)
    for buffer in model.buffers or []:
        if buffer.offset > 1:
            buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
            buffer.offset = buffer.size = 0
    return model


def pack(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def signature_keys(content: bytes) -> list[str]:
    root = schema().Model.GetRootAs(content)
    signatures = map(root.SignatureDefs, range(root.SignatureDefsLength()))
    return [(each.SignatureKey() or b"").decode(errors="replace") for each in signatures]


def with_one_signature(content: bytes, key: str) -> bytes:
    """The same model, but with this signature's subgraph first, where every runtime looks."""
    model = unpack(content)
    signature = model.signatureDefs[signature_keys(content).index(key)]
    model.subgraphs[0], signature.subgraphIndex = model.subgraphs[signature.subgraphIndex], 0
    model.signatureDefs = [signature]
    return pack(model)


def places(indices: Any) -> list[int]:
    """Those of a list of tensors that are not left out."""
    return [] if indices is None else [int(index) for index in indices if index >= 0]


def builtin_code(code: Any) -> int:
    return int(max(code.builtinCode, code.deprecatedBuiltinCode))


def is_flex(custom_code: bytes | None) -> bool:
    return (custom_code or b"").startswith(b"Flex")


class Interpreter:
    """LiteRT's if it is there. Its methods raise RuntimeError or ValueError."""

    def __init__(self, content: bytes) -> None:
        self.native = _module("interpreter", "interpreter").Interpreter(model_content=content)
        self._shapes: dict[int, tuple[int, ...]] | None = None

    def invoke(self, inputs: Mapping[int, Array]) -> dict[int, Array]:
        """Takes and gives arrays by the index of their tensor. Strings come as bytes."""
        shapes = {index: array.shape for index, array in inputs.items()}
        # Allocating resets variable tensors.
        if shapes != self._shapes:
            for index, shape in shapes.items():
                self.native.resize_tensor_input(index, np.array(shape, np.int32))
            self.native.allocate_tensors()
            self._shapes = shapes
        for index, array in inputs.items():
            self.native.set_tensor(index, array)
        self.native.invoke()
        return {port["index"]: self._read(port) for port in self.native.get_output_details()}

    def _read(self, port: Any) -> Array:
        # The interpreter takes an empty tensor for one that was never computed.
        if 0 in port["shape"]:
            return np.zeros(port["shape"], port["dtype"])
        return np.asarray(self.native.get_tensor(port["index"]))


class Runner:
    """Runs the first subgraph of a model, with or without Flex operators."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.interpreter: Any = Interpreter(content)
        root = schema().Model.GetRootAs(content)
        codes = (root.OperatorCodes(i).CustomCode() for i in range(root.OperatorCodesLength()))
        self._has_flex = any(map(is_flex, codes))
        self._is_fresh = not self._has_flex

    def run(self, inputs: Mapping[int, Array], resume: bool) -> dict[int, Array]:
        """Only a new interpreter starts all state afresh. Raises RunError."""
        try:
            if not (resume or self._is_fresh):
                self.interpreter = None  # Two at once would double the memory.
                self.interpreter = self._fresh()
            self._is_fresh = False
            results = self.interpreter.invoke(
                {key: _encoded(array) for key, array in inputs.items()}
            )
        except (RuntimeError, ValueError) as error:
            raise RunError(gist(error)) from error
        return {index: decoded(array) for index, array in results.items()}

    def _fresh(self) -> Any:
        if self._has_flex:
            require("verifying a model with Flex operators", "verify", "tensorflow")
            return importlib.import_module("tensorferry._verify.flex").FlexInterpreter(
                self._content
            )
        return Interpreter(self._content)


def _encoded(array: Array) -> Array:
    if array.dtype.kind != "O":
        return array
    texts = [text.encode() if isinstance(text, str) else text for text in array.flat]
    return np.array(texts, object).reshape(array.shape)
