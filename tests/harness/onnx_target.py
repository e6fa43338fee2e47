"""ONNX files, run by ONNX Runtime's CPU provider and by the standard's own implementation."""

import ctypes
import os
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime import OrtValue

from harness.comparison import as_reals, as_text
from harness.declared_shapes import DeclaredShape, assert_shapes_hold
from harness.definition import Case, assert_accepts
from harness.reference import Sample
from harness.target import ConvertedModel, RunFailure, Runner

_DEFAULT_OPSET = 18
_STANDARD_DOMAINS = {"", "ai.onnx.ml"}
_EXTENSIONS_DOMAIN = "ai.onnx.contrib"
_BFLOAT16 = "tensor(bfloat16)"
_LOG_ERRORS_ONLY = 3


class OnnxModel(ConvertedModel):
    suffix = ".onnx"
    runtimes = ("ONNX Runtime",)
    second_opinions = ("onnx.reference",)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.proto = onnx.load(path)
        graph = self.proto.graph
        onnx.checker.check_model(path, full_check=True)
        domains = {item.domain for item in (*self.proto.opset_import, *_nodes_in(graph))}
        self.needs_extensions = _EXTENSIONS_DOMAIN in domains
        assert domains <= {*_STANDARD_DOMAINS, _EXTENSIONS_DOMAIN}, f"it has the domains {domains}"

        self.input_names = [value.name for value in graph.input]
        self.output_names = [value.name for value in graph.output]
        self.shapes = {value.name: _shape_of(value) for value in (*graph.input, *graph.output)}
        self.node_counts = Counter(node.op_type for node in _needed_nodes(graph))

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _LOG_ERRORS_ONLY
        if self.needs_extensions:
            extensions = pytest.importorskip("onnxruntime_extensions")
            options.register_custom_ops_library(extensions.get_library_path())
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    @staticmethod
    def flag_sets(case: Case | None) -> list[list[str]]:
        opset = int(os.environ.get("TENSORFERRY_OPSET") or _DEFAULT_OPSET)
        opsets = (case.opsets or [max(opset, case.min_opset or opset)]) if case else [opset]
        return [["--opset", str(each)] for each in opsets]

    def check_structure(self, case: Case) -> None:
        __tracebackhide__ = True
        assert self.needs_extensions == ("--allow-extensions" in case.flags)
        for op, allowed in case.nodes.items():
            count = self.node_counts.total() if op == "*" else self.node_counts[op]
            if count not in (allowed if isinstance(allowed, range) else [allowed]):
                raise AssertionError(f"{count} {op} nodes, not {allowed}: {self.node_counts}")
        if case.onnx_check:
            assert_accepts(case.onnx_check, self.proto)

    def runners_for_cases(self) -> dict[str, Runner]:
        return {**self.runners(), "onnx.reference": self.run_reference}

    def schedule(self, case: Case, samples: list[Sample]) -> list[tuple[str, Sample]]:
        """Which faults of onnx.reference show depends on the opset, and the table has only one."""
        runs = super().schedule(case, samples)
        if os.environ.get("TENSORFERRY_OPSET") or self.needs_extensions:
            return [run for run in runs if run[0] in self.runtimes]
        return runs

    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return self._run_with(self._run_session, inputs)

    def run_reference(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return self._run_with(self._evaluate, inputs)

    def _run_with(
        self,
        runtime: Callable[[dict[str, np.ndarray]], list[np.ndarray]],
        inputs: Mapping[str, np.ndarray],
    ) -> dict[str, np.ndarray]:
        arrays = {name: as_text(as_reals(np.asarray(array))) for name, array in inputs.items()}
        outputs = dict(zip(self.output_names, runtime(arrays), strict=True))
        assert_shapes_hold(
            self.shapes,
            {name: array.shape for name, array in arrays.items()},
            {name: array.shape for name, array in outputs.items()},
        )
        return outputs

    def _run_session(self, arrays: dict[str, np.ndarray]) -> list[np.ndarray]:
        # The plain call knows strings but not bfloat16, and OrtValues the other way round.
        endpoints = (*self._session.get_inputs(), *self._session.get_outputs())
        if all(endpoint.type != _BFLOAT16 for endpoint in endpoints):
            return self._session.run(self.output_names, arrays)
        feeds = {name: _to_ort_value(array) for name, array in arrays.items()}
        results = self._session.run_with_ort_values(self.output_names, feeds)
        return [_from_ort_value(result) for result in results]

    @cached_property
    def _evaluator(self) -> ReferenceEvaluator:
        return ReferenceEvaluator(self.proto)

    def _evaluate(self, arrays: dict[str, np.ndarray]) -> list[np.ndarray]:
        try:
            with np.errstate(all="ignore"):
                return [as_text(np.asarray(y)) for y in self._evaluator.run(None, arrays)]
        except Exception as error:
            raise RunFailure(_describe(error)) from None


def _describe(error: BaseException) -> str:
    """With the module of onnx.reference that raised it, which names the op."""
    modules = [Path(frame.filename).stem for frame in traceback.extract_tb(error.__traceback__)]
    ops = [name for name in modules if name.startswith("op_") and name != "op_run"]
    return ": ".join([*ops[-1:], str(error)])


def _nodes_in(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _nodes_in(attribute.g)


def _needed_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """All but those that only check what --shape promised."""
    needed, found = {value.name for value in graph.output}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            inside = list(_nodes_in(onnx.GraphProto(node=[node])))
            needed.update(name for each in inside for name in each.input)
            found += inside
    return found


def _shape_of(value: onnx.ValueInfoProto) -> DeclaredShape:
    return [
        dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None
        for dim in value.type.tensor_type.shape.dim
    ]


def _to_ort_value(array: np.ndarray) -> OrtValue:
    if array.dtype != ml_dtypes.bfloat16:
        return OrtValue.ortvalue_from_numpy(array)
    bits = array.view(np.uint16)
    return OrtValue.ortvalue_from_numpy_with_onnx_type(bits, onnx.TensorProto.BFLOAT16)


def _from_ort_value(value: OrtValue) -> np.ndarray:
    if value.data_type() != _BFLOAT16:
        return value.numpy().copy()
    content = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(content, ml_dtypes.bfloat16).reshape(value.shape())
