#!/usr/bin/env python3
"""Converts the benchmark models for each runtime, runs them there, and compares with TensorFlow."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring.accuracy import TOLERANCE, error_relative_to_peak
from measuring.check_error import CheckError
from measuring.processes import add_tensorferry_argument, run_checked
from models.catalog import add_names_argument
from models.store import Reference, add_dir_argument, load_built

from tensorferry._verify.profiles import RUNTIMES
from tensorferry._verify.protocols import RunError
from tensorferry._verify.remote_session import RemoteSession

# These get a model at the first of its sizes. The others run one file at all of them.
NEED_FIXED_SIZES = ("litert-gpu", "micro")
COLUMNS = ("Model", "Runtime", "Sizes checked", "Worst error / peak, or refusal")


def refusal(tensorferry: str, model: Path, flags: list[str]) -> str:
    """The first obstacle, or nothing."""
    command = [tensorferry, "check", str(model), "--json", *flags]
    process = subprocess.run(command, capture_output=True, text=True)
    if not process.stdout:
        raise CheckError(process.stderr)
    obstacles = json.loads(process.stdout)["obstacles"]
    return f"{obstacles[0]['op']}: {obstacles[0]['reason']}" if obstacles else ""


def worst_error(runtime: str, file: Path, references: list[Reference]) -> float:
    session = RemoteSession(runtime, str(file))
    try:
        return max(error_relative_to_peak(session.run(each.inputs), each) for each in references)
    except RunError as error:
        raise CheckError(error) from None
    finally:
        session.close()


def check(name: str, runtime: str, args: argparse.Namespace) -> bool:
    """Prints a row. A refusal passes."""
    model, references = load_built(name, args.dir)
    flags = [f"--to={RUNTIMES[runtime].format}" if args.default_file else f"--for={runtime}"]
    if runtime in NEED_FIXED_SIZES:
        references = references[:1]
        for input_name, array in references[0].inputs.items():
            flags.append(f"--shape={input_name}={','.join(map(str, array.shape))}")
    if args.weights:
        flags.append(f"--weights={args.weights}")
    if reason := refusal(args.tensorferry, model, flags):
        print_row(name, runtime, "", f"refused: {reason}")
        return True
    with tempfile.TemporaryDirectory() as scratch:
        converted = Path(scratch) / f"{name}.{RUNTIMES[runtime].format}"
        run_checked(args.tensorferry, "convert", model, "-o", converted, *flags)
        error = worst_error(runtime, converted, references)
    passes = error <= TOLERANCE or args.weights is not None
    sizes = ", ".join(each.size_label for each in references)
    print_row(name, runtime, sizes, f"{error:.1e}" + ("" if passes else " FAILED"))
    return passes


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_names_argument(parser)
    add_dir_argument(parser)
    add_tensorferry_argument(parser)
    parser.add_argument(
        "--for", dest="runtimes", action="append", choices=RUNTIMES, help="(default: all)"
    )
    parser.add_argument("--weights", metavar="FORMAT", help="passed on; then any error passes")
    parser.add_argument("--default-file", action="store_true", help="convert without --for")
    args = parser.parse_args()

    print_row(*COLUMNS)
    print_row(*["---"] * len(COLUMNS))
    all_pass = True
    for runtime in args.runtimes or RUNTIMES:
        for name in args.names:
            try:
                all_pass &= check(name, runtime, args)
            except CheckError as error:
                print_row(name, runtime, "", "FAILED")
                print(f"{name} in {runtime}: {error}", file=sys.stderr)
                all_pass = False
    return 0 if all_pass else 1


if __name__ == "__main__":
    sys.exit(main())
