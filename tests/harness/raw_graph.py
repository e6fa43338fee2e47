"""Graphs written node by node, for what TensorFlow itself would not build, or only slowly."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness.oracle import tf

AttrValue = tf.compat.v1.AttrValue


def _attr(value: Any) -> AttrValue:
    if isinstance(value, AttrValue):
        return value
    if isinstance(value, tf.DType):
        return AttrValue(type=value.as_datatype_enum)
    if isinstance(value, tf.TensorShape):
        return AttrValue(shape=value.as_proto())
    if isinstance(value, np.ndarray | np.generic):
        return AttrValue(tensor=tf.make_tensor_proto(value))
    if isinstance(value, list):
        return AttrValue(list={"i": value})
    return AttrValue(s=value.encode()) if isinstance(value, str) else AttrValue(i=value)


def function_named(name: str) -> AttrValue:
    return AttrValue(func={"name": name})


class RawNodes:
    """The nodes of a graph or of a function."""

    def __init__(self, nodes: Any) -> None:
        self._nodes = nodes

    def add(self, op: str, *inputs: str, name: str = "", **attrs: Any) -> str:
        name = name or f"n{len(self._nodes)}"
        attr = {key: _attr(value) for key, value in attrs.items()}
        self._nodes.add(name=name, op=op, input=inputs, attr=attr)
        return name

    def constant(self, value: Any, dtype: Any = np.int32) -> str:
        array = np.asarray(value, dtype)
        return self.add("Const", value=array, dtype=tf.as_dtype(array.dtype))


class RawGraph(RawNodes):
    def __init__(self) -> None:
        self.proto = tf.compat.v1.GraphDef(versions={"producer": 1000})
        super().__init__(self.proto.node)

    def placeholder(self, shape: Sequence[int | None], dtype: Any = tf.float32, name: str = "x"):
        return self.add("Placeholder", name=name, dtype=dtype, shape=tf.TensorShape(shape))

    def function(self, name: str) -> RawNodes:
        """A function of the argument `x`, whose result is that of the node named `y`."""
        signature = {"name": name, "input_arg": [{"name": "x"}], "output_arg": [{"name": "y"}]}
        function = self.proto.library.function.add(signature=signature, ret={"y": "y"})
        return RawNodes(function.node_def)

    def write(self, folder: Path) -> Path:
        path = folder / "model.pb"
        path.write_bytes(self.proto.SerializeToString())
        return path
