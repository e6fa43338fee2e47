#!/usr/bin/env python3
"""Converts Keras models as exported on JAX and on TensorFlow, and compares what comes out."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from measuring.accuracy import TOLERANCE, error_relative_to_peak
from measuring.processes import add_tensorferry_argument, best_cost, run_checked
from models.store import CACHE, Reference, load_references
from runtimes.loading import LoadedModel, best_latencies, count_nodes

NAMES = ("MobileNetV2", "ResNet50", "EfficientNetV2B0", "ConvNeXtTiny", "LSTM", "Transformer")
BACKENDS = ("jax", "tensorflow")
TARGETS = ("onnx", "tflite")
KERAS_FILE = "model.keras"
EXPORT = f"""
import sys, keras
for folder in sys.argv[1:]:
    model = keras.models.load_model(f"{{folder}}/{KERAS_FILE}", compile=False)
    model.export(f"{{folder}}/{{keras.backend.backend()}}", verbose=False)
"""

MOST_LATENCY_RATIO = 1.05
MOST_CONVERSION_RATIO = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", metavar="NAME", nargs="*", default=NAMES, help="or any of keras.applications"
    )
    parser.add_argument("--rounds", type=int, default=30, help="each latency is the best of these")
    parser.add_argument("--conversions", type=int, default=5, help="the same for converting")
    parser.add_argument(
        "--dir", type=Path, default=CACHE / "twins", help="keeps the models (default: %(default)s)"
    )
    add_tensorferry_argument(parser)
    return parser.parse_args()


def export_missing(folders: list[Path]) -> None:
    for folder in folders:
        if not load_references(folder):
            from models.twins import save_model

            save_model(folder.name, folder / KERAS_FILE)
    for backend in BACKENDS:
        missing = [each for each in folders if not (each / backend / "saved_model.pb").exists()]
        if missing:
            run_checked("env", f"KERAS_BACKEND={backend}", sys.executable, "-c", EXPORT, *missing)


def measure(arguments: argparse.Namespace, folder: Path, target: str, scratch: Path) -> bool:
    (batch,) = load_references(folder)
    ((input_name, x),), ((output_name, y),) = batch.inputs.items(), batch.outputs.items()
    single = Reference({input_name: x[:1]}, {output_name: y[:1]})
    names = f"--rename-inputs={input_name}", f"--rename-outputs={output_name}"
    paths = [scratch / f"{backend}.{target}" for backend in BACKENDS]
    command = arguments.tensorferry, "convert", *names
    seconds = [
        best_cost(arguments.conversions, path, *command, folder / path.stem, "--output").seconds
        for path in paths
    ]
    model = LoadedModel(paths[0])
    error = max(error_relative_to_peak(model.run(each.inputs), each) for each in (batch, single))
    latencies = best_latencies(arguments.rounds, paths, single.inputs)
    row = [
        folder.name,
        target,
        f"{error:.0e}",
        " / ".join(str(count_nodes(path)[0]) for path in paths),
        " / ".join(f"{each * 1e3:.2f}" for each in latencies),
        " / ".join(f"{each:.3f}" for each in seconds),
    ]
    print(f"| {' | '.join(row)} |", flush=True)
    return (
        error <= TOLERANCE
        and latencies[0] <= latencies[1] * MOST_LATENCY_RATIO
        and seconds[0] <= seconds[1] * MOST_CONVERSION_RATIO
    )


def main() -> int:
    arguments = parse_arguments()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    folders = [arguments.dir / name for name in arguments.names]
    export_missing(folders)
    print("| Model | Target | Error | Nodes: JAX / TensorFlow | Latency, ms | Seconds to convert |")
    print("| --- | --- |" + " ---: |" * 4)
    passed = True
    for folder in folders:
        for target in TARGETS:
            with tempfile.TemporaryDirectory() as scratch:
                passed &= measure(arguments, folder, target, Path(scratch))
    if not passed:
        print(
            f"\nMissed: a match, at most {MOST_LATENCY_RATIO}x the latency from TensorFlow, and "
            f"{MOST_CONVERSION_RATIO}x the time to convert"
        )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
