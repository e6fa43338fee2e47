"""Runs a converted file in its own runtime, on one thread, and lists its nodes."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import onnx
import onnxruntime
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from measuring.check_error import CheckError
from models.store import Tensors

from runtimes import stablehlo_modules

Runner = Callable[[Tensors], Tensors]


@dataclass(frozen=True)
class Runtime:
    name: str
    load: Callable[[Path], Runner]
    # The type of every node, those in the bodies of loops and branches included.
    op_types: Callable[[Path], list[str]]


class LoadedModel:
    """Raises CheckError for whatever its runtime raises."""

    def __init__(self, path: Path) -> None:
        self._runtime = RUNTIMES[path.suffix]
        with self._checked():
            self._run = self._runtime.load(path)

    def run(self, inputs: Tensors) -> Tensors:
        with self._checked():
            return self._run(inputs)

    @contextmanager
    def _checked(self) -> Iterator[None]:
        # ONNX Runtime's errors have no common base class below Exception.
        try:
            yield
        except Exception as error:
            raise CheckError(f"{self._runtime.name}: {error}") from error


def best_latencies(rounds: int, paths: Sequence[Path], inputs: Tensors) -> list[float]:
    """The files take turns, so that a busy moment falls on all alike."""
    models = [LoadedModel(path) for path in paths]
    best = [math.inf] * len(models)
    for _ in range(rounds):
        for index, model in enumerate(models):
            start = time.perf_counter()
            model.run(inputs)
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def count_nodes(path: Path) -> tuple[int, int]:
    """All of them, and the transposes."""
    types = [name.lower() for name in RUNTIMES[path.suffix].op_types(path)]
    return len(types), types.count("transpose")


def _load_onnx(path: Path) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def _onnx_op_types(path: Path) -> list[str]:
    def types_in(graph: onnx.GraphProto) -> Iterator[str]:
        for node in graph.node:
            yield node.op_type
            for attribute in node.attribute:
                if attribute.HasField("g"):
                    yield from types_in(attribute.g)

    return list(types_in(onnx.load(path, load_external_data=False).graph))


def _load_tflite(path: Path) -> Runner:
    signature = Interpreter(str(path), num_threads=1).get_signature_runner()
    return lambda inputs: dict(signature(**inputs))


def _tflite_op_types(path: Path) -> list[str]:
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    return [
        names[model.operatorCodes[op.opcodeIndex].builtinCode]
        for subgraph in model.subgraphs
        for op in subgraph.operators
    ]


def _load_openvino(path: Path) -> Runner:
    # Only ./dev bench installs it.
    import openvino

    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    model = openvino.Core().compile_model(path, "CPU", settings)
    return lambda inputs: {port.any_name: value for port, value in model(inputs).items()}


def _openvino_op_types(path: Path) -> list[str]:
    types = [layer.attrib["type"] for layer in ElementTree.parse(path).iter("layer")]
    return [name for name in types if name not in ("Const", "Parameter", "Result")]


# By the suffix of the file.
RUNTIMES = {
    ".onnx": Runtime("ONNX Runtime", _load_onnx, _onnx_op_types),
    ".tflite": Runtime("LiteRT", _load_tflite, _tflite_op_types),
    ".mlir": Runtime("XLA", stablehlo_modules.load_in_xla, stablehlo_modules.op_types),
    ".xml": Runtime("OpenVINO", _load_openvino, _openvino_op_types),
}
