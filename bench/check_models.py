#!/usr/bin/env python3
"""Converts the benchmark models and compares ONNX Runtime's results with TensorFlow's."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from catalog import MODELS, add_names_argument
from model_store import Reference, add_dir_argument, load_references, model_path

TOLERANCE = 1e-3
DEFAULT_TENSORFERRY = Path(__file__).resolve().parents[1] / "build" / "release" / "tensorferry"
GNU_TIME = "/usr/bin/time"
COLUMNS = ("Model", "Sizes checked", "Worst error / peak", "Seconds", "MB", "Nodes", "Transposes")


class CheckError(Exception):
    """The model gave no results that could be compared."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float


@dataclass(frozen=True)
class Result:
    size_labels: list[str]
    worst_error: float
    cost: Cost
    op_types: list[str]

    @property
    def matches(self) -> bool:
        return self.worst_error <= TOLERANCE

    def cells(self) -> list[str]:
        return [
            ", ".join(self.size_labels),
            f"{self.worst_error:.1e}" + ("" if self.matches else " FAILED"),
            f"{self.cost.seconds:.2f}",
            f"{self.cost.peak_megabytes:.0f}",
            str(len(self.op_types)),
            str(self.op_types.count("Transpose")),
        ]


def run_measured(command: list[str]) -> Cost:
    # A child's ru_maxrss starts at its parent's size, so the small GNU time is made the parent.
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.perf_counter()
        process = subprocess.run(
            [GNU_TIME, "--format=%M", f"--output={report.name}", *command],
            capture_output=True,
            text=True,
            errors="replace",
        )
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            raise CheckError(f"tensorferry exited with {process.returncode}\n{process.stderr}")
        return Cost(seconds, int(report.read()) * 1024 / 1e6)


def run_onnx(path: Path, references: list[Reference]) -> list[Reference]:
    # ONNX Runtime's errors have no common base class below Exception.
    try:
        session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
        names = [output.name for output in session.get_outputs()]
        return [
            Reference(r.inputs, dict(zip(names, session.run(names, r.inputs), strict=True)))
            for r in references
        ]
    except Exception as error:
        raise CheckError(f"ONNX Runtime: {error}") from error


def error_relative_to_peak(actual: Reference, expected: Reference) -> float:
    if actual.outputs.keys() != expected.outputs.keys():
        raise CheckError(f"outputs are {list(actual.outputs)}, not {list(expected.outputs)}")
    errors = []
    for name, wanted in expected.outputs.items():
        got = actual.outputs[name]
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            raise CheckError(
                f"at {expected.size_label}, '{name}' is {got.dtype}{list(got.shape)}, "
                f"not {wanted.dtype}{list(wanted.shape)}"
            )
        if not np.isfinite(got).all():
            raise CheckError(f"at {expected.size_label}, '{name}' holds NaN or Inf")
        errors.append(float(np.abs(got - wanted).max() / np.abs(wanted).max()))
    return max(errors)


def op_types(graph: onnx.GraphProto) -> list[str]:
    """The type of every node, those in the bodies of loops and branches included."""
    types = []
    for node in graph.node:
        types.append(node.op_type)
        for attribute in node.attribute:
            if attribute.HasField("g"):
                types += op_types(attribute.g)
    return types


def check(name: str, models_dir: Path, tensorferry: str, options: list[str]) -> Result:
    folder = models_dir / name
    references = load_references(folder)
    if not references:
        raise CheckError(f"not built in {models_dir}; run bench/build_models.py {name}")
    model = model_path(folder, MODELS[name].framework)
    with tempfile.TemporaryDirectory() as scratch:
        converted = Path(scratch) / f"{name}.onnx"
        cost = run_measured([tensorferry, "convert", str(model), "-o", str(converted), *options])
        runs = run_onnx(converted, references)
        return Result(
            [reference.size_label for reference in references],
            max(map(error_relative_to_peak, runs, references)),
            cost,
            op_types(onnx.load(converted, load_external_data=False).graph),
        )


def print_row(*cells: str) -> None:
    padded = cells + ("",) * (len(COLUMNS) - len(cells))
    print(f"| {' | '.join(padded)} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_names_argument(parser)
    add_dir_argument(parser)
    parser.add_argument(
        "--tensorferry",
        metavar="PATH",
        default=str(DEFAULT_TENSORFERRY),
        help="the converter (default: build/release/tensorferry)",
    )
    parser.add_argument("--opset", metavar="N", type=int, help="passed to the converter")
    args = parser.parse_args()
    for program in (args.tensorferry, GNU_TIME):
        if not shutil.which(program):
            parser.error(f"{program} is not an executable file")
    options = [] if args.opset is None else ["--opset", str(args.opset)]

    print_row(*COLUMNS)
    print_row("---", "---", *["---:"] * (len(COLUMNS) - 2))
    all_match = True
    for name in args.names:
        try:
            result = check(name, args.dir, args.tensorferry, options)
        except CheckError as error:
            print_row(name, "", "FAILED")
            print(f"{name}: {error}", file=sys.stderr)
            all_match = False
        else:
            print_row(name, *result.cells())
            all_match &= result.matches
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())
