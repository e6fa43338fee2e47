"""Runs a TFLite model in LiteRT, cut at whichever tensors are asked for."""

import copy
import io
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tensorferry._errors import FileError, gist
from tensorferry._verify import litert
from tensorferry._verify.protocols import Array, Arrays, Port, Ranking
from tensorferry._verify.source_map import SourceMap

_TYPES = litert.schema().TensorType
_INTEGERS = {_TYPES.UINT8: "uint8", _TYPES.INT8: "int8", _TYPES.INT16: "int16", _TYPES.INT4: "int8"}
_CODES = litert.schema().BuiltinOperator
_COMPLEX = _TYPES.COMPLEX64, _TYPES.COMPLEX128


class TfliteSource:
    def __init__(self, source: SourceMap) -> None:
        self._source = source
        self._model = litert.unpack(_content_of(source))
        key = (source.report.signature or "").encode()
        signatures = self._model.signatureDefs or []
        self._main = next((s.subgraphIndex for s in signatures if s.signatureKey == key), 0)
        self._graph = self._model.subgraphs[self._main]
        # Old converters gave a bias the axis of its filter, which LiteRT no longer loads.
        for tensor in self._graph.tensors or []:
            if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
                tensor.quantization.quantizedDimension = 0
        self._as_reals = source.dequantized
        self._runners: dict[tuple[tuple[int, ...], ...], litert.Runner] = {}
        self._runner(
            *([*map(self._index, side.values())] for side in (source.inputs, source.outputs))
        )
        self.rounding = self._largest_step()

    def run(
        self,
        inputs: Arrays,
        outputs: Sequence[Port],
        given: Arrays | None = None,
        resume: bool = False,
    ) -> list[Array]:
        fed = [(port, inputs[name]) for name, port in self._source.inputs.items()]
        fed += [(Port(tensor), array) for tensor, array in (given or {}).items()]
        feeds = {self._index(port): self._as_stored(array, port) for port, array in fed}
        results = self._runner([*feeds], [*map(self._index, outputs)]).run(feeds, resume)
        return [self._as_converted(results[self._index(port)], port) for port in outputs]

    def dataflow(self) -> Mapping[str, Sequence[str]]:
        return {
            self._name(result): list(map(self._name, _inputs(op)))
            for op in self._operators()
            for result in _outputs(op)
        }

    def rankings(self) -> list[Ranking]:
        found = []
        for op in self._operators():
            code = litert.builtin_code(self._model.operatorCodes[op.opcodeIndex])
            operands, results = ([*map(self._name, side(op))] for side in (_inputs, _outputs))
            if code in (_CODES.ARG_MAX, _CODES.ARG_MIN):
                found.append(Ranking(operands[0], results[0], axis=operands[1]))
            elif code == _CODES.TOPK_V2:
                found.append(Ranking(operands[0], results[1], values=results[0]))
        return found

    def _name(self, index: int) -> str:
        return f"{(self._graph.tensors[index].name or b'').decode(errors='replace')}:#{index}"

    @staticmethod
    def _index(port: Port) -> int:
        return int(port.tensor.rpartition("#")[2])

    def _operators(self) -> list[Any]:
        return list(self._graph.operators or [])

    def _largest_step(self) -> float | None:
        """A float output has the step of the tensor that it is dequantized from."""
        tensors = [tensor for graph in self._model.subgraphs for tensor in graph.tensors or []]
        if not any(map(_scale_of, tensors)):
            return None
        last = [self._index(port) for port in self._source.outputs.values()]
        last += [
            i for op in self._operators() if {*_outputs(op)} & {*last} for i in _inputs(op)[:1]
        ]
        return max(_scale_of(self._graph.tensors[index]) for index in last)

    def _as_stored(self, array: Array, port: Port) -> Array:
        tensor = self._graph.tensors[self._index(port)]
        if self._as_reals and (scale := _scale_of(tensor)):
            limits = np.iinfo(_INTEGERS[tensor.type])
            steps = np.round(array / scale) + tensor.quantization.zeroPoint[0]
            array = np.clip(steps, limits.min, limits.max).astype(limits.dtype)
        return port.to_source(array, tensor.type in _COMPLEX).copy()

    def _as_converted(self, array: Array, port: Port) -> Array:
        tensor = self._graph.tensors[self._index(port)]
        if self._as_reals and (scale := _scale_of(tensor)):
            array = (array.astype(np.float32) - int(tensor.quantization.zeroPoint[0])) * scale
        return port.from_source(array)

    def _runner(self, inputs: list[int], outputs: list[int]) -> litert.Runner:
        key = tuple(inputs), tuple(outputs)
        if key not in self._runners:
            try:
                # Only the last is kept, as each holds a copy of the model.
                self._runners = {key: litert.Runner(self._cut(inputs, outputs))}
            except (RuntimeError, ValueError) as error:
                path = self._source.graph_file
                raise FileError(f"LiteRT cannot load '{path}': {gist(error)}") from error
        return self._runners[key]

    def _cut(self, inputs: list[int], outputs: list[int]) -> bytes:
        """The model, with a first graph that has just what these outputs need."""
        graph = copy.copy(self._graph)
        graph.inputs = inputs
        graph.outputs, graph.operators = outputs, []
        needed = {*outputs} - {*graph.inputs}
        for op in reversed(self._operators()):
            # One that has no result is there for its effect on a variable or a table.
            if not _outputs(op) or needed & {*_outputs(op)} or self._takes_resource(op):
                graph.operators.insert(0, op)
                needed |= {*_inputs(op)} - {*graph.inputs}
        model = copy.copy(self._model)
        # Only a signature calls the first graph, so it can make room.
        model.subgraphs, model.signatureDefs = [graph, *model.subgraphs[1:]], None
        return litert.pack(model)

    def _takes_resource(self, op: Any) -> bool:
        return any(self._graph.tensors[index].type == _TYPES.RESOURCE for index in _inputs(op))


def _content_of(source: SourceMap) -> bytes:
    """The tags of a model in a bundle are its path there."""
    content = Path(source.graph_file).read_bytes()
    for name in source.tags:
        content = zipfile.ZipFile(io.BytesIO(content)).read(name)
    return content


def _inputs(op: Any) -> list[int]:
    return litert.places(op.inputs)


def _outputs(op: Any) -> list[int]:
    return litert.places(op.outputs)


def _scale_of(tensor: Any) -> float:
    """0 unless it is quantized."""
    scales = tensor.quantization.scale if tensor.quantization else None
    return (
        float(scales[0]) if tensor.type in _INTEGERS and scales is not None and len(scales) else 0
    )
