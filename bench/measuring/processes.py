"""Runs converters and other programs, and measures what they cost."""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measuring.check_error import CheckError

GNU_TIME = "/usr/bin/time"
DEFAULT_TENSORFERRY = Path(__file__).resolve().parents[2] / "build" / "release" / "tensorferry"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def add_tensorferry_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tensorferry",
        metavar="PATH",
        type=_program,
        default=str(DEFAULT_TENSORFERRY),
        help="the converter (default: build/release/tensorferry)",
    )


def _program(path: str) -> str:
    if not shutil.which(path):
        raise argparse.ArgumentTypeError(f"{path} is not an executable file")
    return path


def run_checked(*command: object) -> None:
    """Raises CheckError, with what the program said, if it fails."""
    words = list(map(str, command))
    process = subprocess.run(words, capture_output=True, text=True, errors="replace")
    if process.returncode != 0:
        raise CheckError(f"exit code {process.returncode}\n{process.stderr}")


def run_measured(command: list[str]) -> Cost:
    if not shutil.which(GNU_TIME):
        sys.exit(f"measuring needs {GNU_TIME}, which is in Debian's package 'time'")
    # A child's ru_maxrss starts at its parent's size, so the small GNU time is made the parent.
    with tempfile.NamedTemporaryFile("r") as report:
        timed = [GNU_TIME, "--format=%M", f"--output={report.name}", *command]
        cpu_start, start = _cpu_seconds_of_children(), time.perf_counter()
        run_checked(*timed)
        seconds = time.perf_counter() - start
        cpu_seconds = _cpu_seconds_of_children() - cpu_start
        return Cost(seconds, cpu_seconds, int(report.read()) * 1024 / 1e6)


def best_cost(rounds: int, output: Path, *command: object) -> Cost:
    costs = []
    for _ in range(rounds):
        output.unlink(missing_ok=True)
        costs.append(run_measured([*map(str, command), str(output)]))
    return min(costs, key=lambda cost: cost.seconds)


def _cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
