"""ONNX's own node tests, converted and run on a target."""

import warnings
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests

import tensorferry
from harness.comparison import Tolerance, assert_matches, assert_same_type
from harness.onnx_target import OnnxModel
from harness.tflite_target import TfliteModel

TARGETS = {"onnx": OnnxModel, "tflite": TfliteModel}
_OUR_DTYPES = {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1), TensorProto.BFLOAT16}


@cache
def node_tests() -> dict[str, TestCase]:
    """Those whose inputs and outputs are plain tensors of our dtypes."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    return {case.name.removeprefix("test_"): case for case in cases if _is_plain(case.model.graph)}


def _is_plain(graph: onnx.GraphProto) -> bool:
    return all(v.type.tensor_type.elem_type in _OUR_DTYPES for v in (*graph.input, *graph.output))


def as_array(value: object) -> np.ndarray:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def check_node_test(case: TestCase, target: str, folder: Path) -> None:
    """Raises ConversionError if it is refused. Of random draws, only the types are compared."""
    __tracebackhide__ = True
    source, result = folder / "source.onnx", folder / f"result.{target}"
    source.write_bytes(case.model.SerializeToString())
    tensorferry.convert(source, result)
    converted, graph = TARGETS[target](result), case.model.graph
    for inputs, outputs in case.data_sets:
        feeds = {v.name: as_array(x) for v, x in zip(graph.input, inputs, strict=True)}
        for run in converted.runners().values():
            results = run(feeds)
            for value, expected in zip(graph.output, map(as_array, outputs), strict=True):
                if "bernoulli" in case.name:
                    assert_same_type(results[value.name], expected)
                else:
                    _assert_close(results[value.name], expected, case)


def _assert_close(actual: np.ndarray, expected: np.ndarray, case: TestCase) -> None:
    """Within the test's own tolerance, or else within the one that our suite has for the dtype."""
    __tracebackhide__ = True
    try:
        assert_matches(actual, expected, tolerance=Tolerance(case.rtol, absolute=case.atol))
    except AssertionError:
        assert_matches(actual, expected)
