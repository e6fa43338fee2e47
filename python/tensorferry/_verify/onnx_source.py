"""Runs an ONNX model in ONNX Runtime as it is written, cut at whichever values are asked for."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tensorferry._errors import FileError
from tensorferry._verify import onnx_runtime
from tensorferry._verify.protocols import Array, Arrays, Port, Ranking, RunError
from tensorferry._verify.source_map import SourceMap

_QUANTIZERS = "QuantizeLinear", "DynamicQuantizeLinear", "DynamicQuantizeMatMul", "QLinear"


class OnnxSource:
    def __init__(self, source: SourceMap) -> None:
        self._source = source
        self._model = onnx.load(source.graph_file, format="protobuf", load_external_data=False)
        self._graph = self._model.graph
        self._producers = {name: node for node in self._graph.node for name in node.output if name}
        self._sessions: dict[object, Any] = {}
        self.rounding = self._largest_step()
        self._rankings = [*filter(None, map(self._ranking, list(self._graph.node)))]

    def run(
        self,
        inputs: Arrays,
        outputs: Sequence[Port],
        given: Arrays | None = None,
        resume: bool = False,
    ) -> list[Array]:
        feeds = {
            port.tensor: np.asarray(port.to_source(inputs[name], is_complex=False), order="C")
            for name, port in self._source.inputs.items()
        } | (given or {})
        session = self._session(feeds, [port.tensor for port in outputs])
        results = onnx_runtime.run(session, feeds)
        return [port.from_source(results[port.tensor]) for port in outputs]

    def dataflow(self) -> Mapping[str, Sequence[str]]:
        return {name: list(_needs(node)) for name, node in self._producers.items()}

    def rankings(self) -> list[Ranking]:
        return self._rankings

    def _ranking(self, node: onnx.NodeProto) -> Ranking | None:
        if node.op_type not in ("ArgMax", "ArgMin", "TopK"):
            return None
        settings = {each.name: each.i for each in node.attribute}
        if node.op_type == "TopK":
            values, indices = node.output
            ranking = Ranking(node.input[0], indices, None, values, settings.get("sorted") != 0)
            return ranking if settings.get("axis", -1) == -1 else None
        # A ranking's axis is a tensor.
        axis = numpy_helper.from_array(np.array(settings.get("axis", 0)), f"{node.output[0]}/axis")
        self._graph.initializer.append(axis)
        return Ranking(node.input[0], node.output[0], axis=axis.name)

    def _largest_step(self) -> float | None:
        """A float output has the step of the integers that it is dequantized from."""
        if not any(node.op_type.startswith(_QUANTIZERS) for node in self._graph.node):
            return None
        last = [self._producers.get(port.tensor) for port in self._source.outputs.values()]
        scales = {node.input[1] for node in last if node and node.op_type == "DequantizeLinear"}
        folder = str(Path(self._source.graph_file).parent)
        stored = (each for each in self._graph.initializer if each.name in scales)
        return max((float(numpy_helper.to_array(each, folder).max()) for each in stored), default=0)

    def _session(self, feeds: Arrays, outputs: list[str]) -> Any:
        key = tuple(feeds), tuple(outputs)
        if key not in self._sessions:
            path = Path(self._source.graph_file)
            try:
                # Only the last is kept, as each holds a copy of the model.
                content = self._cut(feeds, outputs).SerializeToString()
                self._sessions = {key: onnx_runtime.open_as_written(content, path.parent)}
            except RunError as error:
                raise FileError(f"ONNX Runtime cannot load '{path}': {error}") from error
        return self._sessions[key]

    def _cut(self, feeds: Arrays, outputs: list[str]) -> onnx.ModelProto:
        """The model, with just what these outputs need."""
        needed: set[str] = set()
        waiting = list(outputs)
        while waiting:
            if (name := waiting.pop()) not in needed and name not in feeds:
                needed.add(name)
                waiting += _needs(self._producers[name]) if name in self._producers else ()
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        graph = model.graph
        for field in "node", "input", "output", "initializer", "value_info":
            graph.ClearField(field)
        graph.node.extend(node for node in self._graph.node if needed.intersection(node.output))
        for node in graph.node:
            node.output[:] = [f"{name}/unused" if name in feeds else name for name in node.output]
        graph.initializer.extend(each for each in self._graph.initializer if each.name in needed)
        declared = {each.name: each for each in self._graph.input}
        graph.input.extend(declared.get(name) or _value_like(name, feeds[name]) for name in feeds)
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in dict.fromkeys(outputs))
        # Before version 4, every initializer had to be an input too.
        model.ir_version = max(model.ir_version, 4)
        return model


def _value_like(name: str, array: Array) -> onnx.ValueInfoProto:
    dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, dtype, [None] * array.ndim)


def _needs(node: onnx.NodeProto) -> Iterator[str]:
    """Its operands, and all that its subgraphs name."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        yield from (each.name for each in attribute.g.output)
        for inner in attribute.g.node:
            yield from _needs(inner)
