#!/usr/bin/env python3
"""Measures the conversion of ResNet50 from .keras and .h5, and the latency of what comes out."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from measuring.accuracy import TOLERANCE, error_relative_to_peak
from measuring.processes import add_tensorferry_argument, best_cost, run_checked, run_measured
from models.store import CACHE, load_references
from runtimes.loading import LoadedModel, best_latencies

TARGETS = ("onnx", "tflite")
FILES = ("model.keras", "model.h5")
SAVED_MODEL = "saved_model"
LOAD_AND_EXPORT = (
    "import sys, keras; keras.models.load_model(sys.argv[1], compile=False).export(sys.argv[2])"
)

LEAST_SPEEDUP = 100
MOST_COPIES = 3
MOST_MEGABYTES = 100
# Two runs of one file differ by about this much.
MOST_LATENCY_RATIO = 1.03


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10, help="each time is the best of these")
    parser.add_argument(
        "--dir",
        type=Path,
        default=CACHE / "applications" / "speed",
        help="keeps the model (default: %(default)s)",
    )
    add_tensorferry_argument(parser)
    return parser.parse_args()


def measure(arguments: argparse.Namespace, model: Path, scratch: Path) -> bool:
    (reference,) = load_references(model.parent)
    keras = run_measured(
        [sys.executable, "-c", LOAD_AND_EXPORT, str(model), str(scratch / SAVED_MODEL)]
    )
    copy = best_cost(arguments.rounds, scratch / "copy", "cp", "--reflink=never", model)
    passed = True
    for target in TARGETS:
        own, other = scratch / f"own.{target}", scratch / f"other.{target}"
        cost = best_cost(arguments.rounds, own, arguments.tensorferry, "convert", model, "--output")
        error = error_relative_to_peak(LoadedModel(own).run(reference.inputs), reference)
        ((name, images),) = reference.inputs.items()
        renaming = f"--rename-inputs={name}"
        run_checked(
            arguments.tensorferry, "convert", scratch / SAVED_MODEL, "--output", other, renaming
        )
        latency, other_latency = best_latencies(arguments.rounds, [own, other], {name: images[:1]})
        speedup, copies = keras.seconds / cost.seconds, cost.seconds / copy.seconds
        print(
            f"| {model.suffix} | {target} | {cost.seconds:.3f} "
            f"| {keras.seconds:.1f} ({speedup:.0f}x) | {copy.seconds:.3f} ({copies:.1f}x) "
            f"| {cost.peak_megabytes:.0f} | {latency * 1e3:.1f} | {other_latency * 1e3:.1f} |",
            flush=True,
        )
        passed &= (
            error <= TOLERANCE
            and speedup >= LEAST_SPEEDUP
            and copies <= MOST_COPIES
            and cost.peak_megabytes < MOST_MEGABYTES
            and latency <= other_latency * MOST_LATENCY_RATIO
        )
    return passed


def main() -> int:
    arguments = parse_arguments()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    models = [arguments.dir / name for name in FILES]
    if not load_references(arguments.dir):
        from models.applications import save_application

        save_application("ResNet50", (224, 224), models)
    print(
        "| File | Target | Seconds | Keras loads and exports | Copying | Peak MB | Latency, ms "
        "| By way of a SavedModel |"
    )
    print("| --- | --- |" + " ---: |" * 6)
    passed = True
    for model in models:
        with tempfile.TemporaryDirectory() as scratch:
            passed &= measure(arguments, model, Path(scratch))
    if not passed:
        print(
            f"\nMissed: a match, {LEAST_SPEEDUP}x faster than Keras, within {MOST_COPIES}x of a "
            f"copy and {MOST_MEGABYTES} MB, and no slower to run"
        )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
