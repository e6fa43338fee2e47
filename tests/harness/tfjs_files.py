"""Writes a GraphDef as the files of a TensorFlow.js graph model."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.json_format import MessageToDict

from harness.oracle import tf

# TensorFlow.js has no others.
_STORED_AS = {"int64": "int32", "uint8": "int32", "float64": "float32", "float16": "float32"}


def _take_constants(graph: Any) -> dict[str, np.ndarray]:
    """Moves the values out. A constant in a function gets the function's name in front of its."""
    for function in graph.library.function:
        prefix = function.signature.name + "/"
        constants = {node.name for node in function.node_def if node.op == "Const"}
        for node in function.node_def:
            node.input[:] = [prefix * (e.split(":")[0] in constants) + e for e in node.input]
            node.name = prefix * (node.name in constants) + node.name
    values = {}
    for nodes in [graph.node, *(function.node_def for function in graph.library.function)]:
        for node in (node for node in nodes if node.op == "Const"):
            tensor = node.attr["value"].tensor
            values[node.name] = tf.make_ndarray(tensor)
            tensor.CopyFrom(type(tensor)(dtype=tensor.dtype, tensor_shape=tensor.tensor_shape))
    return values


def _encode(name: str, value: np.ndarray, quantize: str | None) -> tuple[dict[str, Any], bytes]:
    entry = {"name": name, "shape": list(value.shape), "dtype": "string"}
    if value.dtype == object:
        return entry, b"".join(len(text).to_bytes(4, "little") + text for text in value.flat)
    entry["dtype"] = _STORED_AS.get(value.dtype.name, value.dtype.name)
    if quantize is None or value.size < 2 or value.dtype.kind not in "fi":
        return entry, value.astype(entry["dtype"]).tobytes()
    entry["quantization"] = {"dtype": quantize}
    if quantize != "float16":
        lowest, scale = float(value.min()), float(np.ptp(value)) / np.iinfo(quantize).max
        entry["quantization"] |= {"min": lowest, "scale": scale}
        value = np.round((value - lowest) / scale)
    return entry, value.astype(quantize).tobytes()


def write_tfjs(
    folder: Path,
    graph: Any,
    *,
    initializer: Any = None,
    quantize: str | None = None,
    shard_size: int = 1 << 22,
    **fields: Any,
) -> Path:
    """Empties the constants of the graphs, and gives model.json, which also has these `fields`."""
    graphs = {"modelTopology": graph} | ({"modelInitializer": initializer} if initializer else {})
    groups = []
    for number, each in enumerate(graphs.values(), 1):
        encoded = [_encode(*item, quantize) for item in _take_constants(each).items()]
        content = b"".join(data for _, data in encoded)
        shards = {
            f"group{number}-shard{start}.bin": content[start : start + shard_size]
            for start in range(0, len(content), shard_size)
        }
        for name, data in shards.items():
            (folder / name).write_bytes(data)
        groups.append({"paths": list(shards), "weights": [entry for entry, _ in encoded]})
    model = {key: MessageToDict(each) for key, each in graphs.items()}
    path = folder / "model.json"
    path.write_text(
        json.dumps({"format": "graph-model", "weightsManifest": groups} | model | fields)
    )
    return path
