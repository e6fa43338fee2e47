"""ONNX models in their text form, checked against ONNX Runtime at several sizes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import tensorferry
from harness.comparison import assert_matches
from harness.target import ConvertedModel
from harness.targets import TARGETS

#: For each run, the sizes that a case's names may stand for.
SIZES = [
    {"N": 2, "H": 8, "W": 6, "L": 4, "K": 3},
    {"N": 1, "H": 7, "W": 11, "L": 1, "K": 5},
    {"N": 3, "H": 5, "W": 9, "L": 7, "K": 1},
]
_LOG_ERRORS_ONLY = 3

Maker = Callable[[np.random.Generator, list[int]], np.ndarray]


def _random(value: onnx.ValueInfoProto, sizes: Mapping[str, int], rng, makers) -> np.ndarray:
    tensor = value.type.tensor_type
    shape = [sizes[d.dim_param] if d.dim_param else d.dim_value for d in tensor.shape.dim]
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    if value.name in makers:
        return np.asarray(makers[value.name](rng, shape), dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.7)
    if dtype.kind in "iu" and dtype.itemsize == 1:
        return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape), dtype)
    return np.asarray(
        rng.integers(-3, 3, shape) if dtype.kind == "i" else rng.normal(size=shape), dtype
    )


def build_model(
    inputs: str, body: str, opset: int = 18, constants: str = "", functions: str = ""
) -> onnx.ModelProto:
    """Inputs whose names start with w become random weights, and values that do with y outputs."""
    domains = f'"": {opset}, "ai.onnx.ml": 3, "com.microsoft": 1, "local": 1'
    header = f"<ir_version: 10, opset_import: [{domains}]>"
    listed = f"<{constants}>" if constants else ""
    model = onnx.parser.parse_model(f"{header} g ({inputs}) => () {listed} {{{body}}} {functions}")
    graph, rng = model.graph, np.random.default_rng(0)
    for value in [each for each in graph.input if each.name.startswith("w")]:
        graph.initializer.append(numpy_helper.from_array(_random(value, {}, rng, {}), value.name))
        graph.input.remove(value)
    results = [name for node in graph.node for name in node.output if name.startswith("y")]
    graph.output.extend(map(helper.make_empty_tensor_value_info, results))
    return model


def run_in_onnx_runtime(path: Path, feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each op as it is written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = _LOG_ERRORS_ONLY
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [value.name for value in session.get_outputs()]
    return dict(zip(names, session.run(names, dict(feeds)), strict=True))


def save(model: onnx.ModelProto, folder: Path) -> Path:
    (folder / "source.onnx").write_bytes(model.SerializeToString())
    return folder / "source.onnx"


def convert_onnx(path: Path, target: str, **options) -> ConvertedModel:
    result = path.with_name(f"result{TARGETS[target].suffix}")
    tensorferry.convert(path, result, **options)
    return TARGETS[target](result)


def check_onnx(
    path: Path, target: str, makers: Mapping[str, Maker] | None = None, **limits
) -> ConvertedModel:
    """Asserts that the file's result on the target is ONNX Runtime's, at each of the SIZES."""
    __tracebackhide__ = True
    converted, rng = convert_onnx(path, target), np.random.default_rng(1)
    declared = onnx.load(path, load_external_data=False).graph.input
    for sizes in SIZES:
        fed = [value for value in declared if value.name in converted.input_names]
        feeds = {value.name: _random(value, sizes, rng, makers or {}) for value in fed}
        expected = run_in_onnx_runtime(path, feeds)
        for runtime, run in converted.runners().items():
            results = run(feeds)
            for name, wanted in expected.items():
                try:
                    assert_matches(results[name], wanted, **limits)
                except AssertionError as error:
                    error.add_note(f"in {name}, in {runtime} at {sizes}")
                    raise
    return converted


@dataclass(frozen=True)
class OnnxCase:
    inputs: str
    body: str
    constants: str = ""
    opset: int = 18
    functions: str = ""
    #: For the inputs that plain random numbers do not suit.
    makers: Mapping[str, Maker] = field(default_factory=dict)

    def model(self) -> onnx.ModelProto:
        return build_model(self.inputs, self.body, self.opset, self.constants, self.functions)


def each_of(*nodes: str) -> str:
    """A body in which each of these calls gives an output."""
    return "\n".join(f"y{index} = {node}" for index, node in enumerate(nodes))
