#!/usr/bin/env python3
"""Converts every model of keras.applications from its file, and compares the results with Keras's.

The models have seeded weights and small inputs. Those of Keras 3 take 7 GB of disk.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from measuring.accuracy import TOLERANCE, error_relative_to_peak
from measuring.check_error import CheckError
from measuring.processes import add_tensorferry_argument, run_checked
from models.store import CACHE, load_references
from runtimes.loading import LoadedModel

TARGETS = ("onnx", "tflite")
SUFFIXES = {"3": ".keras", "2": ".h5"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="such as ResNet50 (default: all)")
    parser.add_argument(
        "--keras", choices=SUFFIXES, default="3", help="3 saves .keras files, and 2 .h5 files"
    )
    parser.add_argument("--build-only", action="store_true", help="convert nothing")
    parser.add_argument(
        "--dir",
        type=Path,
        default=CACHE / "applications",
        help="keeps the models and Keras's results (default: %(default)s)",
    )
    add_tensorferry_argument(parser)
    return parser.parse_args()


def input_size(name: str) -> tuple[int, int]:
    """Odd, and just large enough to leave the last layers several pixels."""
    return (107, 115) if name.startswith("Inception") else (75, 83)


def worst_error(tensorferry: str, model: Path, target: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        converted = Path(scratch, f"model.{target}")
        run_checked(tensorferry, "convert", model, "--output", converted)
        loaded = LoadedModel(converted)
        references = load_references(model.parent)
        return max(error_relative_to_peak(loaded.run(each.inputs), each) for each in references)


def check(name: str, tensorferry: str, model: Path) -> bool:
    cells = []
    for target in TARGETS:
        try:
            error = worst_error(tensorferry, model, target)
        except CheckError as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            cells.append("FAILED")
        else:
            cells.append(f"{error:.1e}" + ("" if error <= TOLERANCE else " FAILED"))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return not any(cell.endswith("FAILED") for cell in cells)


def main() -> int:
    arguments = parse_arguments()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    os.environ["TF_USE_LEGACY_KERAS"] = "1" if arguments.keras == "2" else "0"
    # TensorFlow reads those as it loads.
    from models.applications import application_names, save_application

    print(f"| Model | {' | '.join(f'Error / peak, {target}' for target in TARGETS)} |")
    print("| --- |" + " ---: |" * len(TARGETS))
    all_match = True
    for name in arguments.names or application_names():
        model = (
            arguments.dir / f"keras{arguments.keras}" / name / f"model{SUFFIXES[arguments.keras]}"
        )
        if not load_references(model.parent):
            save_application(name, input_size(name), [model])
        if not arguments.build_only:
            all_match &= check(name, arguments.tensorferry, model)
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())
