"""Turns a TensorFlow.js graph model back into a GraphDef that TensorFlow runs.

It shares nothing with the library's reader, which it is there to check. That one has accepted the
files by now, so their paths and sizes are sound.
"""

import base64
import json
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import json_format
from tensorflow.python.framework import op_def_registry

from tensorferry._tfjs_weights import read_weights
from tensorferry._verify.protocols import Arrays

v1 = tf.compat.v1

_INITIALIZER = "modelInitializer/"
_FIRST_OPS = {
    "_FusedConv2D": "Conv2D",
    "_FusedMatMul": "MatMul",
    "_FusedDepthwiseConv2dNative": "DepthwiseConv2dNative",
    "FusedDepthwiseConv2dNative": "DepthwiseConv2dNative",
}
_SETTINGS = (
    *("strides", "dilations", "padding", "explicit_paddings", "data_format"),
    *("transpose_a", "transpose_b"),
)


def load_graph(path: Path) -> tuple[Any, list[str]]:
    """The graph, and the nodes that fill its tables."""
    model = json.loads(path.read_bytes())
    weights = dict(read_weights(path.parent, model.get("weightsManifest", [])))
    graph = _graph(model["modelTopology"], weights)
    initializer = _graph(model.get("modelInitializer") or {}, weights)
    known = {function.signature.name for function in graph.library.function}
    graph.library.function.extend(
        each for each in initializer.library.function if each.signature.name not in known
    )
    tables = {node.name: node.name for node in initializer.node if "HashTable" in node.op}
    signature = model.get("signature") or model.get("userDefinedMetadata", {}).get("signature", {})
    made = _by_resource(model.get("initializerSignature", {}).get("outputs", {}))
    for number, tensor in _by_resource(signature.get("inputs", {})).items():
        tables[tensor.partition(":")[0]] = made[number]
    for node in graph.node:
        if node.name in tables:
            node.CopyFrom(_node(node.name, "Identity", [_scoped(tables[node.name])], tf.resource))
    for node in initializer.node:
        node.name = _scoped(node.name)
        node.input[:] = [_scoped(edge) for edge in node.input]
    graph.node.extend(initializer.node)
    return graph, [node.name for node in initializer.node]


def _scoped(edge: str) -> str:
    return f"^{_INITIALIZER}{edge[1:]}" if edge.startswith("^") else _INITIALIZER + edge


def _by_resource(endpoints: dict[str, Any]) -> dict[int, str]:
    return {each["resourceId"]: each["name"] for each in endpoints.values() if "resourceId" in each}


def _with_base64(value: Any, key: str = "") -> Any:
    """The first converters wrote the bytes of an attribute as a list of numbers."""
    if isinstance(value, dict):
        return {name: _with_base64(item, name) for name, item in value.items()}
    if not isinstance(value, list):
        return value
    if key == "s" and value and isinstance(value[0], int):
        return base64.b64encode(bytes(value)).decode()
    return [_with_base64(item, key) for item in value]


def _graph(topology: dict[str, Any], weights: Arrays) -> Any:
    graph = json_format.ParseDict(_with_base64(topology), v1.GraphDef(), ignore_unknown_fields=True)
    _restore(graph.node, weights, in_function=False)
    for function in graph.library.function:
        _restore(function.node_def, weights, in_function=True)
        _rename_results(function)
    return graph


def _rename_results(function: Any) -> None:
    """An edge names its producer's result, and a node may have become an Identity or an Add."""
    names = {"Identity": "output", "Add": "z"}
    results = {node.name: names[node.op] for node in function.node_def if node.op in names}

    def renamed(edge: str) -> str:
        name, colon, _ = edge.partition(":")
        return f"{name}:{results[name]}:0" if colon and name in results else edge

    for node in function.node_def:
        node.input[:] = [renamed(edge) for edge in node.input]
    function.ret.update({result: renamed(edge) for result, edge in function.ret.items()})


def _restore(nodes: Any, weights: Arrays, *, in_function: bool) -> None:
    for node in list(nodes):
        node.device = ""
        node.attr.pop("_class", None)
        if node.op == "Const" and node.name in weights:
            tensor = node.attr["value"].tensor
            dtype = tf.as_dtype(tensor.dtype)
            value = weights[node.name].astype(dtype.as_numpy_dtype)
            tensor.CopyFrom(tf.make_tensor_proto(value, dtype))
        elif node.op == "BiasAdd" and _bias_op(node) == "Add":
            node.op = "Add"
            node.attr.pop("data_format", None)
        elif node.op == "Prelu" or node.op in _FIRST_OPS:
            steps = _Steps(node, in_function)
            steps.unfuse()
            nodes.extend(steps.nodes[:-1])
            node.CopyFrom(steps.nodes[-1])


def _bias_op(node: Any) -> str:
    """TensorFlow.js broadcasts a bias, so it may have a shape such as [1, C]."""
    is_channels_first = "data_format" in node.attr and node.attr["data_format"].s == b"NCHW"
    return "BiasAdd" if is_channels_first else "Add"


def _node(name: str, op: str, inputs: list[str], dtype: Any) -> Any:
    dtype = v1.AttrValue(type=tf.as_dtype(dtype).as_datatype_enum)
    return v1.NodeDef(name=name, op=op, input=inputs, attr={"T": dtype})


class _Steps:
    """The plain nodes that a fused one stands for. The last one has its name."""

    def __init__(self, fused: Any, in_function: bool) -> None:
        self._fused = fused
        self._in_function = in_function
        self.nodes: list[Any] = []

    def unfuse(self) -> None:
        attributes = self._fused.attr
        operands = iter(self._fused.input)
        y = next(operands)
        steps = ["Prelu"]
        if self._fused.op != "Prelu":
            y = self._add(_FIRST_OPS[self._fused.op], y, next(operands), settings=_SETTINGS)
            steps = [step.decode() for step in attributes["fused_ops"].list.s if step != b"NoOp"]
        for step in steps:
            if step == "Prelu":
                positive = self._add("Relu", y)
                scaled = self._add("Mul", self._add("Sub", y, positive), next(operands))
                y = self._add("Add", positive, scaled)
            elif step in ("BiasAdd", "Add"):
                op = _bias_op(self._fused) if step == "BiasAdd" else step
                settings = ("data_format",) if op == "BiasAdd" else ()
                y = self._add(op, y, next(operands), settings=settings)
            else:
                y = self._add(step, y)
            if step == "LeakyRelu" and "leakyrelu_alpha" in attributes:
                self.nodes[-1].attr["alpha"].CopyFrom(attributes["leakyrelu_alpha"])
        self._add("Identity", y, *operands)  # What is left are control inputs.
        self.nodes[-1].name = self._fused.name

    def _add(self, op: str, *inputs: str, settings: tuple[str, ...] = ()) -> str:
        attributes = self._fused.attr
        dtype = attributes["T"].type if "T" in attributes else tf.float32
        node = _node(f"{self._fused.name}/step_{len(self.nodes)}", op, list(inputs), dtype)
        for setting in set(settings).intersection(attributes):
            node.attr[setting].CopyFrom(attributes[setting])
        self.nodes.append(node)
        result = op_def_registry.get(op).output_arg[0].name
        return f"{node.name}:{result}:0" if self._in_function else node.name
