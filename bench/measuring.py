"""What a process costs, and how far a result is from TensorFlow's."""

import argparse
import resource
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from model_store import Reference, Tensors

GNU_TIME = "/usr/bin/time"
DEFAULT_TENSORFERRY = Path(__file__).resolve().parents[1] / "build" / "release" / "tensorferry"
# The largest error of a result that matches, as a share of TensorFlow's peak output.
TOLERANCE = 1e-3


class CheckError(Exception):
    """The model gave no results that could be compared."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def add_tensorferry_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tensorferry",
        metavar="PATH",
        type=_measurable_program,
        default=str(DEFAULT_TENSORFERRY),
        help="the converter (default: build/release/tensorferry)",
    )


def _measurable_program(path: str) -> str:
    for program in (path, GNU_TIME):
        if not shutil.which(program):
            raise argparse.ArgumentTypeError(f"{program} is not an executable file")
    return path


def run_measured(command: list[str]) -> Cost:
    # A child's ru_maxrss starts at its parent's size, so the small GNU time is made the parent.
    with tempfile.NamedTemporaryFile("r") as report:
        timed = [GNU_TIME, "--format=%M", f"--output={report.name}", *command]
        cpu_start, start = _cpu_seconds_of_children(), time.perf_counter()
        process = subprocess.run(timed, capture_output=True, text=True, errors="replace")
        seconds = time.perf_counter() - start
        cpu_seconds = _cpu_seconds_of_children() - cpu_start
        if process.returncode != 0:
            raise CheckError(f"exit code {process.returncode}\n{process.stderr}")
        return Cost(seconds, cpu_seconds, int(report.read()) * 1024 / 1e6)


def _cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def error_relative_to_peak(actual: Tensors, expected: Reference) -> float:
    if actual.keys() != expected.outputs.keys():
        raise CheckError(f"outputs are {list(actual)}, not {list(expected.outputs)}")
    errors = []
    for name, wanted in expected.outputs.items():
        got = actual[name]
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            raise CheckError(
                f"at {expected.size_label}, '{name}' is {got.dtype}{list(got.shape)}, "
                f"not {wanted.dtype}{list(wanted.shape)}"
            )
        if not np.isfinite(got).all():
            raise CheckError(f"at {expected.size_label}, '{name}' holds NaN or Inf")
        errors.append(float(np.abs(got - wanted).max() / np.abs(wanted).max()))
    return max(errors)
